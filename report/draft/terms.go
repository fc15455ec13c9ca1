package draft

import (
	"cmp"
	"strings"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/policy/native"
	"github.com/kubeassay/assay/store"
)

const defaultDays = 90

// Terms are what a person adds to a draft.
type Terms struct {
	Reason  string `json:"reason"`
	Owner   string `json:"owner"`
	Expires string `json:"expires"`
}

// Blanks are terms to be filled in. A scan refuses an exception that keeps their reason.
func (d *Draft) Blanks(now time.Time) Terms {
	return Terms{"TODO why this risk is accepted", cmp.Or(d.team, "TODO"), report.Day(now.AddDate(0, 0, defaultDays))}
}

// Checked refuses terms under which an exception would cover nothing. It turns "90d" into a date.
func (t Terms) Checked(now time.Time) (Terms, error) {
	t = Terms{strings.TrimSpace(t.Reason), strings.TrimSpace(t.Owner), strings.TrimSpace(t.Expires)}
	if length, err := timetext.ParseDuration(t.Expires); err == nil {
		t.Expires = report.Day(now.Add(length))
	}
	end, err := native.ParseExpiry(t.Expires)
	switch {
	case native.IsPlaceholder(t.Reason):
		return t, &store.InputError{Field: "reason", Problem: "say why the findings are accepted"}
	case t.Owner == "":
		return t, &store.InputError{Field: "owner", Problem: "say who is responsible for the exceptions"}
	case err != nil:
		return t, &store.InputError{Field: "expires", Problem: "give a date such as " + report.Day(now.AddDate(0, 0, defaultDays)) + ", or a time from now such as 90d"}
	case !end.After(now):
		return t, &store.InputError{Field: "expires", Problem: t.Expires + " has passed; a date means its first moment in UTC"}
	}
	return t, nil
}
