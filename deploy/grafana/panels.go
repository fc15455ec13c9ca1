package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// panel is what every kind of panel has. The grid is 24 wide.
type panel struct {
	title, description string
	width, height      uint32
	sql                string
}

type panelBuilder[B any] interface {
	Title(string) B
	Description(string) B
	Span(uint32) B
	Height(uint32) B
	Datasource(common.DataSourceRef) B
	WithTarget(cog.Builder[variants.Dataquery]) B
}

func build[B panelBuilder[B]](builder B, p panel, format string) B {
	// The SDK has no type for the queries of the Postgres data source.
	query := variants.UnknownDataquery{
		"refId": "A", "datasource": datasource(), "editorMode": "code", "rawQuery": true, "format": format,
		"rawSql": strings.TrimSpace(strings.ReplaceAll(p.sql, "\t", "")),
	}
	return builder.Title(p.title).Description(p.description).Span(p.width).Height(p.height).Datasource(datasource()).
		WithTarget(variants.NewUnknownDataqueryBuilderFromObject(query))
}

// stat shows each column of a single row as a number.
func (p panel) stat() *stat.PanelBuilder {
	return build(stat.NewPanelBuilder(), p, "table").GraphMode(common.BigValueGraphModeNone).Orientation(common.VizOrientationAuto).
		Unit("locale").Thresholds(colours("text")).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

func (p panel) table() *table.PanelBuilder {
	return build(table.NewPanelBuilder(), p, "table").NoValue("-")
}

// chart asks for at most points points, since the cost of a trend grows with them.
func (p panel) chart(points float64) *timeseries.PanelBuilder {
	return build(timeseries.NewPanelBuilder(), p, "time_series").Interval("15m").MaxDataPoints(points).Decimals(0).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderNone))
}

// colours gives the colour of zero and, if there is a second, of anything more.
func colours(names ...string) *dashboard.ThresholdsConfigBuilder {
	steps := []dashboard.Threshold{{Color: names[0]}}
	for _, name := range names[1:] {
		steps = append(steps, dashboard.Threshold{Value: new(1.0), Color: name})
	}
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)
}

type properties = []dashboard.DynamicConfigValue

func fixedColour(name string) properties {
	return properties{{Id: "color", Value: map[string]string{"mode": "fixed", "fixedColor": name}}}
}

func severityColours() [][2]string {
	return [][2]string{{"critical", "dark-red"}, {"high", "orange"}, {"medium", "yellow"}, {"low", "blue"}, {"info", "#8e8e8e"}}
}

// colouredWords colours a cell by its text, which stays.
func colouredWords(words [][2]string) properties {
	options := map[string]dashboard.ValueMappingResult{}
	for _, word := range words {
		options[word[0]] = dashboard.ValueMappingResult{Color: &word[1]}
	}
	return properties{
		{Id: "mappings", Value: []dashboard.ValueMap{{Type: dashboard.MappingTypeValueToText, Options: options}}},
		{Id: "custom.cellOptions", Value: map[string]string{"type": "color-text"}},
		{Id: "custom.width", Value: 110},
	}
}

func seconds() properties { return properties{{Id: "unit", Value: "s"}, {Id: "decimals", Value: 1}} }

// doubtfulClusters heads every dashboard. With no cluster at all it must not show a green zero.
func doubtfulClusters(width uint32) *stat.PanelBuilder {
	return panel{
		"Clusters not fully checked", "Clusters whose last scan had gaps, failed, or left out a chosen namespace or team, or that have gone silent. " +
			"They may have findings that no panel shows.", width, 4, `
		SELECT sum(((health <> 'complete' OR namespaces <> '{}' AND coalesce(
			NOT ` + chosen("namespace") + ` <@ namespaces,
			` + chosen("team") + ` && teams_left_out)) IS TRUE)::int) AS clusters
		` + clustersInUse(),
	}.stat().ColorMode(common.BigValueColorModeBackground).Thresholds(colours("green", "red")).
		Mappings([]dashboard.ValueMapping{{SpecialValueMap: &dashboard.SpecialValueMap{
			Type: dashboard.MappingTypeSpecialValue,
			Options: dashboard.DashboardSpecialValueMapOptions{
				Match: dashboard.SpecialValueMatchNullAndNan, Result: dashboard.ValueMappingResult{Text: new("No scans"), Color: new("red")},
			},
		}}})
}
