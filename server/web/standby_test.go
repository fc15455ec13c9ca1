package web

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
)

func TestEveryRouteAnswersFromAHotStandby(t *testing.T) {
	primaryURL, standbyURL := testdb.Standby(t, seed.Sample())
	primary, standby := serve(t, primaryURL), serve(t, standbyURL)
	for _, clients := range [][2]*client{{primary.withToken(), standby.withToken()}, {primary.member("shop-devs"), standby.member("shop-devs")}} {
		list := clients[1].get("/findings")
		list.want(t, http.StatusOK, "sample-prod")
		fingerprint := regexp.MustCompile(`[0-9a-f]{32}`).FindString(list.body)
		for _, r := range routes() {
			path := strings.NewReplacer("{$}", "", "{fingerprint}", fingerprint).Replace(r.path)
			for _, query := range []string{"", "?at=3d"} {
				want := clients[0].get(path + query).status
				clients[1].get(path+query).want(t, want)
				if want >= http.StatusInternalServerError {
					t.Errorf("%s gives %d", path+query, want)
				}
			}
		}
	}
}
