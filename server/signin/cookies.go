package signin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// cookieLimit is the size over which browsers silently drop a cookie.
const cookieLimit = 4000

// cookies seals values so that a browser can neither read nor change them, nor keep them too long.
type cookies struct {
	seal        cipher.AEAD
	alwaysHTTPS bool
}

type envelope struct {
	Expires time.Time `json:"expires"`
	Value   any       `json:"value"`
}

func newCookies(secret string, alwaysHTTPS bool) (*cookies, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "assay cookies", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	return &cookies{seal, alwaysHTTPS}, err
}

// blank is a cookie with the strictest attributes that work for the request. The prefix stops a
// sibling domain from planting one; SameSite is lax so that a link from a chat opens signed in.
func (c *cookies) blank(r *http.Request, name string) *http.Cookie {
	cookie := &http.Cookie{Name: name, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.alwaysHTTPS || r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		cookie.Name = "__Host-" + name
		cookie.Secure = true
	}
	return cookie
}

func (c *cookies) write(w http.ResponseWriter, r *http.Request, name string, value any, life time.Duration) error {
	plain, err := json.Marshal(envelope{time.Now().Add(life), value})
	if err != nil {
		return err
	}
	cookie := c.blank(r, name)
	cookie.Value = base64.RawURLEncoding.EncodeToString(c.seal.Seal(nil, nil, plain, []byte(name)))
	cookie.MaxAge = int(life.Seconds())
	if len(cookie.Value) > cookieLimit {
		return errors.New("too large for a cookie")
	}
	http.SetCookie(w, cookie)
	return nil
}

func (c *cookies) read(r *http.Request, name string, value any) bool {
	cookie, err := r.Cookie(c.blank(r, name).Name)
	if err != nil {
		return false
	}
	sealed, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	if err != nil {
		return false
	}
	plain, err := c.seal.Open(nil, nil, sealed, []byte(name))
	opened := envelope{Value: value}
	return err == nil && json.Unmarshal(plain, &opened) == nil && time.Now().Before(opened.Expires)
}

func (c *cookies) remove(w http.ResponseWriter, r *http.Request, name string) {
	cookie := c.blank(r, name)
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
}
