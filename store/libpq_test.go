package store_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store"
)

func TestURLTakesTheOptionsOfPsql(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(newProxy(t, testdb.URL(t)).url))
	fill := func(format string) string { return fmt.Sprintf(format, address.Port(), address.Path[1:]) }
	const plain = "postgres://assay@127.0.0.1:%s/%s?"
	for _, format := range []string{
		plain + "keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000",
		plain + "keepalives=0&gssencmode=disable&sslcompression=0&client_encoding=auto&fallback_application_name=a&load_balance_hosts=random",
		plain + "ssl_min_protocol_version=TLSv1.2",
		"postgres://assay@db.invalid:%s/%s?hostaddr=127.0.0.1",
		"postgres://assay@/%[2]s?hostaddr=127.0.0.1&port=%[1]s",
		"user=assay host=/absent hostaddr=127.0.0.1 port=%s dbname=%s",
		"user=assay host=a.invalid,b.invalid hostaddr=127.0.0.1,127.0.0.1 port=%s dbname=%s",
	} {
		db, err := store.Open(t.Context(), fill(format))
		if err != nil {
			t.Errorf("%s: %v", format, err)
			continue
		}
		db.Close()
	}
	for format, want := range map[string]string{
		plain + "keepalives_idle=hunter2":          "keepalives_idle must be a whole number",
		plain + "hostaddr=hunter2":                 "must be an IP address",
		plain + "hostaddr=127.0.0.1,127.0.0.1":     "one address for each host",
		plain + "ssl_min_protocol_version=hunter2": "such as TLSv1.3",
		plain + "sslcrl=hunter2":                   "sslcrl is not supported",
		plain + "gssencmode=require":               "use sslmode",
		// A socket needs no TLS, and hostaddr must not inherit that.
		"user=assay host=/absent hostaddr=127.0.0.1 port=%s dbname=%s sslmode=require": "refused TLS",
	} {
		if _, err := store.Open(t.Context(), fill(format)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want an error with %q", format, err, want)
		}
	}
}
