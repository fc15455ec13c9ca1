package signin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// grants says which teams a group, an e-mail address or a domain may see.
type grants struct {
	groupsClaim string
	byGroup     map[string][]string
	// byEmail is keyed by an address, or by "@" and a domain, in lower case.
	byEmail map[string][]string
}

func newGrants(o OIDC) (grants, error) {
	g := grants{cmp.Or(o.GroupsClaim, "groups"), map[string][]string{}, map[string][]string{}}
	for _, pair := range o.Groups {
		group, team := splitPair(pair)
		if group == "" || team == "" {
			return g, fmt.Errorf("--oidc-group %q: write GROUP=TEAM, or GROUP=* for everything", pair)
		}
		g.byGroup[group] = append(g.byGroup[group], team)
	}
	for _, pair := range o.Emails {
		address, team := splitPair(pair)
		address = lowerASCII(address)
		if !strings.Contains(address, "@") || strings.HasSuffix(address, "@") || strings.ContainsAny(address, "* <>") || team == "" {
			return g, fmt.Errorf("--oidc-email %q: write ADDRESS=TEAM or @DOMAIN=TEAM, with * as the team for everything", pair)
		}
		g.byEmail[address] = append(g.byEmail[address], team)
	}
	return g, nil
}

// splitPair splits at the last "=". A team is a label's value and holds none, but a directory's group name may.
func splitPair(pair string) (who, team string) {
	i := strings.LastIndex(pair, "=")
	return strings.TrimSpace(pair[:max(i, 0)]), strings.TrimSpace(pair[i+1:])
}

// lowerASCII leaves other letters alone: the Kelvin sign's lower case is "k", and must not pass for one.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}

// account is what the provider has said of someone.
type account struct {
	name string
	// groups is nil where there was no such claim.
	groups []string
	// tooManyGroups is set where Entra ID says that it has left them out.
	tooManyGroups bool
	email         string
	emailVerified bool
	// userInfoErr is why the user-info endpoint could not add to the ID token.
	userInfoErr error
}

// learn adds the claims of the ID token, and later those of the user-info endpoint.
func (a *account) learn(claims map[string]any, groupsClaim string) {
	text := func(claim any) string { s, _ := claim.(string); return s }
	isTrue := func(claim any) bool { return claim == true || claim == "true" }
	a.name = cmp.Or(a.name, text(claims["email"]), text(claims["preferred_username"]), text(claims["name"]))
	if email := text(claims["email"]); email != "" && !a.emailVerified {
		a.email = email
		a.emailVerified = isTrue(claims["email_verified"])
	}
	elsewhere, _ := claims["_claim_names"].(map[string]any)
	a.tooManyGroups = a.tooManyGroups || elsewhere[groupsClaim] != nil || isTrue(claims["hasgroups"])
	switch groups := claims[groupsClaim].(type) {
	case string: // Some providers send a lone group so.
		a.groups = append(a.groups, groups)
	case []any:
		a.groups = append([]string{}, a.groups...)
		for _, group := range groups {
			a.groups = append(a.groups, text(group))
		}
	}
}

// wantMore reports whether the ID token lacked something that a mapping needs.
func (g grants) wantMore(a account) bool {
	return len(g.byGroup) > 0 && a.groups == nil || len(g.byEmail) > 0 && !a.emailVerified
}

func (g grants) viewer(a account) Viewer {
	var teams []string
	for _, group := range a.groups {
		teams = append(teams, g.byGroup[group]...)
	}
	if address := lowerASCII(a.email); a.emailVerified && strings.Contains(address, "@") {
		teams = slices.Concat(teams, g.byEmail[address], g.byEmail[address[strings.LastIndex(address, "@"):]])
	}
	if slices.Contains(teams, "*") {
		return Viewer{Name: a.name, Everything: true}
	}
	slices.Sort(teams)
	return Viewer{Name: a.name, Teams: slices.Compact(teams)}
}

// whyNot tells an account that may see nothing what is missing, so that the right thing gets changed.
func (g grants) whyNot(a account) string {
	var reasons []string
	switch {
	case len(g.byGroup) == 0:
	case a.groups == nil && a.tooManyGroups:
		reasons = append(reasons, "It is in too many groups, so the provider sent none. Have the provider send only the groups that are assigned "+
			"to this application, or send roles and name them with --oidc-groups-claim.")
	case a.groups == nil:
		reasons = append(reasons, fmt.Sprintf("The provider sent no %q claim, in the ID token or as user info. Have it send one, "+
			"or map addresses with --oidc-email.", g.groupsClaim))
	case len(a.groups) == 0:
		reasons = append(reasons, "The provider says that it is in no group.")
	default:
		shown := a.groups[:min(len(a.groups), 5)]
		if len(shown) < len(a.groups) {
			shown = append(slices.Clone(shown), fmt.Sprintf("and %d more", len(a.groups)-len(shown)))
		}
		reasons = append(reasons, fmt.Sprintf("None of its groups (%s) is mapped to a team with --oidc-group.", strings.Join(shown, ", ")))
	}
	switch {
	case len(g.byEmail) == 0:
	case a.email == "":
		reasons = append(reasons, "The provider sent no e-mail address.")
	case !a.emailVerified:
		reasons = append(reasons, "The provider does not say that its e-mail address is verified.")
	default:
		reasons = append(reasons, "Its e-mail address is not mapped to a team with --oidc-email.")
	}
	if a.userInfoErr != nil {
		reasons = append(reasons, "The provider's user info could not be read; the server's log has the cause.")
	}
	return strings.Join(reasons, " ")
}
