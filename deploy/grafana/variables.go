package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	plugin = "grafana-postgresql-datasource"
	// none stands for the empty namespace and the empty team, which Grafana cannot offer as they are.
	none = "'(none)'"
	// searchText undoes the backslash that Grafana puts before a double quote, which messages are full of.
	searchText = `lower(replace(${search:sqlstring}, '\"', '"') COLLATE "C")`
)

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: new(plugin), Uid: new("${datasource}")}
}

// filters are the variables that narrow the findings.
func filters() []string {
	return []string{"cluster", "namespace", "policy", "severity", "team", "category"}
}

// chosen is a variable's values as a text[], or NULL for All. Grafana puts the word NULL in as it is.
func chosen(variable string) string {
	return fmt.Sprintf("nullif(array_replace(ARRAY[${%s:sqlstring}]::text[], %s, ''), '{NULL}')", variable, none)
}

// matches is the condition that each of these columns has one of its variable's values.
func matches(columns ...string) string {
	var conditions []string
	for _, column := range columns {
		test := fmt.Sprintf("%s = ANY (%s)", column, chosen(column))
		if column == "cluster" { // The variable holds today's names, and a row of the past has the name of its time.
			test = "cluster_id = ANY (ARRAY(SELECT cluster_id FROM assay_v1.clusters WHERE " + test + "))"
		}
		if column == "policy" {
			test += " OR policy_kind || '/' || policy = ANY (" + chosen(column) + ")"
		}
		conditions = append(conditions, fmt.Sprintf("(%s IS NULL OR %s)", chosen(column), test))
	}
	return strings.Join(conditions, "\n  AND ")
}

// slice is the filters as arguments of trend_slice and time_to_fix.
func slice() string {
	category := chosen("category")
	return sliceOf(chosen("policy"), "CASE cardinality("+category+") WHEN 1 THEN ("+category+")[1] END")
}

// sliceOf is slice with other SQL for the policies and the category.
func sliceOf(policies, category string) string {
	return fmt.Sprintf("\n  clusters => %s,\n  namespaces => %s,\n  policies => %s,\n  severities => %s,\n  teams => %s,\n  category => %s",
		chosen("cluster"), chosen("namespace"), policies, chosen("severity"), chosen("team"), category)
}

func labelled(column string) string { return fmt.Sprintf("coalesce(nullif(%s, ''), %s)", column, none) }

// openFindings is the FROM and WHERE for what was open at the end of the time range.
func openFindings() string {
	return "FROM assay_v1.findings_at($__timeTo())\nWHERE " + matches(filters()...)
}

// clustersInUse is the FROM and WHERE for the chosen clusters at the end of the time range.
func clustersInUse() string {
	return "FROM assay_v1.coverage_at($__timeTo())\nWHERE retired_at IS NULL AND " + matches("cluster")
}

// newDashboard has every filter, so that links carry them along, and shows those that apply.
func newDashboard(name, description string, shown ...string) *board {
	//nolint:staticcheck // Grafana before version 12 reads no newer format.
	builder := dashboard.NewDashboardBuilder("assay: "+name).Uid("assay-"+strings.ToLower(name)).Description(description).
		Tags([]string{"assay"}).Time("now-30d", "now").Refresh("15m").Timezone("utc").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("assay").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"assay"}).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type(plugin).Current(option("assay", "assay")))
	for _, variable := range filters() {
		hide := dashboard.VariableHideHideVariable
		if slices.Contains(shown, variable) {
			hide = dashboard.VariableHideDontHide
		}
		builder.WithVariable(dashboard.NewQueryVariableBuilder(variable).Label(strings.ToUpper(variable[:1]) + variable[1:]).Hide(hide).
			Datasource(datasource()).Query(dashboard.StringOrMap{String: new(choices(variable))}).Refresh(dashboard.VariableRefreshOnDashboardLoad).
			Multi(true).IncludeAll(true).AllValue("NULL").Current(option("All", "$__all")))
	}
	return builder
}

func choices(variable string) string {
	switch variable {
	case "cluster":
		return "SELECT cluster FROM assay_v1.clusters ORDER BY 1"
	case "category":
		return "VALUES ('configuration'), ('vulnerabilities')"
	case "severity":
		return "SELECT severity FROM assay_v1.deadlines ORDER BY severity_order"
	}
	return fmt.Sprintf("SELECT %s FROM assay_v1.open_findings\nWHERE %s\nGROUP BY %s ORDER BY 1", labelled(variable), matches("cluster"), variable)
}

func textBox(name, label string) *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder(name).Label(label).DefaultValue(dashboard.StringOrMap{String: new("")}).Current(option("", ""))
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value}}
}

// drillDown leads to the findings, keeping the time range and the filters, and sets one variable
// to the value of a cell.
func drillDown(variable, column string) dashboard.DynamicConfigValue {
	url := "/d/assay-findings?${__url_time_range}&${datasource:queryparam}"
	for _, other := range filters() {
		if other != variable {
			url += "&${" + other + ":queryparam}"
		}
	}
	url += "&var-" + variable + "=${__data.fields." + column + ":percentencode}"
	return dashboard.DynamicConfigValue{Id: "links", Value: []map[string]string{{"title": "Show this " + variable, "url": url}}}
}
