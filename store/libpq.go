package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// libpqOptions are the connection options that psql knows and pgx does not. pgx would pass them to the server, which
// refuses them. No error quotes their values, which could be a part of a misplaced password.
type libpqOptions map[string]string

// parseURL is pgxpool.ParseConfig, which does not look at hostaddr when it chooses between TCP and a socket.
func parseURL(databaseURL string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	addresses := hostAddresses(config.ConnConfig.RuntimeParams)
	if network, _ := pgconn.NetworkAddress(config.ConnConfig.Host, 0); addresses == "" || network != "unix" {
		return config, nil
	}
	separator := " "
	if strings.Contains(databaseURL, "://") {
		separator = "?"
		if strings.Contains(databaseURL, "?") {
			separator = "&"
		}
	}
	return pgxpool.ParseConfig(databaseURL + separator + "host=" + addresses)
}

func hostAddresses(options map[string]string) string {
	return cmp.Or(options["hostaddr"], os.Getenv("PGHOSTADDR"))
}

// applyLibpqOptions moves those options out of the server's settings, and acts on them.
func applyLibpqOptions(config *pgconn.Config) error {
	options := libpqOptions(maps.Clone(config.RuntimeParams))
	for _, name := range []string{
		"hostaddr", "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "ssl_min_protocol_version", "ssl_max_protocol_version",
		// These have no effect: none of them protects the connection, unless refuseUnsupported refuses it.
		"tcp_user_timeout", "client_encoding", "fallback_application_name", "load_balance_hosts", "sslcompression", "sslkeylogfile",
		"gssencmode", "gsslib", "gssdelegation",
	} {
		delete(config.RuntimeParams, name)
	}
	return errors.Join(options.refuseUnsupported(), options.setAddresses(config), options.setKeepalives(config), options.setTLSVersions(config))
}

// refuseUnsupported keeps a user from relying on a protection that is not there.
func (o libpqOptions) refuseUnsupported() error {
	for _, name := range []string{"sslcrl", "sslcrldir", "requirepeer", "requiressl", "oauth_issuer"} {
		if _, given := o[name]; given {
			return fmt.Errorf("%s is not supported", name)
		}
	}
	if o["gssencmode"] == "require" {
		return errors.New("gssencmode=require is not supported: use sslmode")
	}
	return nil
}

// attempts lists each way of connecting that pgx tries: every host, with and without TLS as sslmode allows.
func attempts(config *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
}

// setAddresses connects to hostaddr, and leaves the host's name for the check of the certificate.
func (o libpqOptions) setAddresses(config *pgconn.Config) error {
	if hostAddresses(o) == "" {
		return nil
	}
	addresses := strings.Split(hostAddresses(o), ",")
	hosts := slices.CompactFunc(attempts(config), func(a, b *pgconn.FallbackConfig) bool { return a.Host == b.Host && a.Port == b.Port })
	if len(hosts) != len(addresses) {
		return errors.New("hostaddr needs one address for each host")
	}
	byHost := map[string][]string{}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		if net.ParseIP(address) == nil {
			return errors.New("hostaddr must be an IP address")
		}
		byHost[hosts[i].Host] = append(byHost[hosts[i].Host], address)
	}
	lookUp := config.LookupFunc
	config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		if fixed, found := byHost[host]; found {
			return fixed, nil
		}
		return lookUp(ctx, host)
	}
	return nil
}

func (o libpqOptions) setKeepalives(config *pgconn.Config) error {
	// Zero leaves a time or a count at its default.
	numbers := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for name := range numbers {
		if o[name] == "" {
			continue
		}
		number, err := strconv.ParseUint(o[name], 10, 31)
		if err != nil {
			return fmt.Errorf("%s must be a whole number", name)
		}
		numbers[name] = int(number)
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   numbers["keepalives"] != 0,
		Idle:     time.Duration(numbers["keepalives_idle"]) * time.Second,
		Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
		Count:    numbers["keepalives_count"],
	}}
	config.DialFunc = dialer.DialContext
	return nil
}

func (o libpqOptions) setTLSVersions(config *pgconn.Config) error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	lowest, lowestKnown := versions[strings.ToLower(o["ssl_min_protocol_version"])]
	highest, highestKnown := versions[strings.ToLower(o["ssl_max_protocol_version"])]
	if !lowestKnown || !highestKnown {
		return errors.New("ssl_min_protocol_version and ssl_max_protocol_version take a version such as TLSv1.3")
	}
	for _, attempt := range attempts(config) {
		if attempt.TLSConfig != nil {
			attempt.TLSConfig.MinVersion = lowest
			attempt.TLSConfig.MaxVersion = highest
		}
	}
	return nil
}
