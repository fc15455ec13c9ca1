package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/kubeassay/assay/server/signin"
	"github.com/kubeassay/assay/server/web"
)

// webFlags say who may open the pages and the API, and whether they are served over TLS.
type webFlags struct {
	access                      signin.Options
	tokenFile, clientSecretFile string
	tls                         web.TLS
}

func (f *webFlags) register(flags *pflag.FlagSet) {
	oidc := &f.access.OIDC
	flags.StringVar(&f.access.Token, "token", "", "token for the pages and the API; set it as ASSAY_TOKEN, since other users can read a command line (default: one made and kept in the data folder)")
	flags.StringVar(&f.tokenFile, "token-file", "", "read the token from this `file`")
	flags.StringVar(&f.access.PublicURL, "public-url", "", "`URL` by which browsers reach this server, such as https://assay.example.com")
	flags.StringVar(&oidc.Issuer, "oidc-issuer", "", "let people sign in through the OpenID Connect provider at this `URL`")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "client `ID` at the provider")
	flags.StringVar(&oidc.ClientSecret, "oidc-client-secret", "", "client secret; set it as ASSAY_OIDC_CLIENT_SECRET")
	flags.StringVar(&f.clientSecretFile, "oidc-client-secret-file", "", "read the client secret from this `file`")
	flags.StringSliceVar(&oidc.Groups, "oidc-group", nil, "let a group see a team's findings, as `GROUP=TEAM`, or everything, as GROUP=* (repeatable)")
	flags.StringSliceVar(&oidc.Emails, "oidc-email", nil, "let a verified e-mail address see a team's findings, as `ADDRESS=TEAM`; @DOMAIN is every address there, and the team * everything (repeatable)")
	flags.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "groups", "`claim` of the ID token or user info that lists groups")
	flags.StringSliceVar(&oidc.Scopes, "oidc-scope", nil, "`scope` to ask for beside openid (repeatable; default profile, email, and groups where offered)")
	flags.StringVar(&f.tls.CertFile, "tls-cert-file", "", "serve HTTPS with the certificate in this `file`; a renewed one is picked up within a minute")
	flags.StringVar(&f.tls.KeyFile, "tls-key-file", "", "`file` with the certificate's private key")
}

// listen checks the flags, binds the address and says how to sign in. With no token given, it
// keeps one in dataDir.
func (f *webFlags) listen(address, dataDir string, stderr io.Writer, log *slog.Logger) (*web.Server, *signin.Gate, error) {
	options, err := f.accessOptions()
	if err != nil {
		return nil, nil, err
	}
	kept := ""
	if options.Token == "" {
		kept = filepath.Join(dataDir, "token")
		options.Token, err = signin.KeepToken(kept)
		if err != nil {
			return nil, nil, fmt.Errorf("no token is given, and none can be kept: %w; set ASSAY_TOKEN or --token-file", err)
		}
	}
	gate, err := signin.New(options)
	if err != nil {
		return nil, nil, err
	}
	server, err := web.Listen(address, f.tls, log)
	if err != nil {
		return nil, nil, err
	}
	if len(options.Token) < signin.StrongToken {
		log.Warn("the token is short enough to be guessed", "wantedLength", signin.StrongToken)
	}
	if kept == "" {
		log.Info("serving", "url", server.URL())
		return server, gate, nil
	}
	log.Info("serving", "url", server.URL(), "tokenFile", kept)
	if isPrivateTerminal(stderr) {
		// A browser does not send the fragment, so the token stays out of every proxy's log.
		fmt.Fprintf(stderr, "\n  Sign in: %s/login#token=%s\n\n", server.URL(), url.QueryEscape(options.Token))
	}
	return server, gate, nil
}

// isPrivateTerminal is false in a pod, where even a terminal's output goes to the logs.
func isPrivateTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("KUBERNETES_SERVICE_HOST") == ""
}

func (f *webFlags) accessOptions() (signin.Options, error) {
	options := f.access
	err := errors.Join(
		secretFromFile(&options.Token, f.tokenFile, "token"),
		secretFromFile(&options.OIDC.ClientSecret, f.clientSecretFile, "oidc-client-secret"))
	if err != nil || options.PublicURL == "" {
		return options, err
	}
	public, err := parsePublicURL(options.PublicURL)
	if err == nil {
		options.PublicURL = public.String()
	}
	return options, err
}

func parsePublicURL(text string) (*url.URL, error) {
	public, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" || public.String() != public.Scheme+"://"+public.Host {
		return nil, errors.New("--public-url takes a scheme and a host with no path, such as https://assay.example.com")
	}
	return public, nil
}

func secretFromFile(secret *string, path, flag string) (err error) {
	*secret = strings.TrimSpace(*secret)
	switch {
	case path == "":
		return nil
	case *secret != "":
		return fmt.Errorf("give --%[1]s or --%[1]s-file, not both; either may be set in the environment", flag)
	}
	*secret, err = signin.ReadSecret(path)
	if err != nil {
		return fmt.Errorf("--%s-file: %w", flag, err)
	}
	return nil
}
