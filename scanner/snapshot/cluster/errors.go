package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// explain turns the failure of a list into the reason for a gap, which says what to do.
func explain(c *client, err error) error {
	verb := "list"
	if c.single() {
		verb = "get"
	}
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%s is forbidden for this account; grant the rules that 'assay rbac' prints (with the chart, in the value rbac.extraResources)", verb)
	case apierrors.IsNotFound(err):
		return errors.New("the server stopped serving it during the scan; the next scan will discover what is served")
	case apierrors.IsTooManyRequests(err):
		return errors.New("the API server is overloaded and refused the list (429); scan again later")
	case errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err):
		return fmt.Errorf("the server did not answer within %s; check its health, or raise --request-timeout", c.options.RequestTimeout)
	}
	return fmt.Errorf("%s failed: %w; check the API server and any conversion webhook", verb, cause(err))
}

// cause drops the request's URL, which is long and may hold a credential.
func cause(err error) error {
	if apierrors.IsUnauthorized(err) {
		return errors.New("the server refused the credentials; sign in again or renew the token")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// host is the server's address without any credential.
func (s *Source) host() string {
	if address, err := url.Parse(s.config.Host); err == nil && address.Host != "" {
		return address.Host
	}
	return "the configured address"
}
