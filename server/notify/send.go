package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubeassay/assay/store"
)

const sendTimeout = 15 * time.Second

// failure is a receiver's answer other than success.
type failure struct {
	status int
	// code is the receiver's one-word reason, as Slack gives.
	code       string
	retryAfter time.Duration
}

func (f *failure) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s %s", f.status, http.StatusText(f.status), f.code))
}

// refusesDigest reports whether the fault lies with this digest, so that others may still pass.
func (f *failure) refusesDigest() bool {
	return f.status == http.StatusBadRequest || f.status == http.StatusRequestEntityTooLarge || f.status == http.StatusUnprocessableEntity
}

// send posts a digest once. No error holds any part of the receiver's URL.
func (c *Config) send(ctx context.Context, r *receiver, digest store.Digest) error {
	secrets, err := r.credentials()
	if err != nil {
		return err
	}
	message := c.messageOf(r, digest)
	var payload any = message
	if r.slack {
		payload = slackMessageOf(message)
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, secrets.url.String(), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err, secrets.url)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "assay")
	if !r.slack {
		sign(request.Header, secrets.key, digest.Key, body)
	}
	// A redirect would turn the POST into a GET whose success delivers nothing.
	client := http.Client{Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err, secrets.url)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status decides
	if response.StatusCode/100 == 2 {
		return nil
	}
	f := &failure{status: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
	if r.slack {
		f.code = string(regexp.MustCompile(`^[a-z_]{1,48}$`).Find(answer))
	}
	return f
}

// sign adds the headers of the Standard Webhooks specification.
func sign(header http.Header, key []byte, id string, body []byte) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + now + "."))
	mac.Write(body)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

// retryAfter reads the header in both of its forms, and gives zero for anything else.
func retryAfter(header string) time.Duration {
	const longest = 24 * time.Hour
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if moment, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(moment), 0), longest)
	}
	return 0
}

// withoutURL also hides the host, since some services put the token there.
func withoutURL(err error, secret *url.URL) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(strings.ReplaceAll(err.Error(), secret.Hostname(), "<receiver>"))
}
