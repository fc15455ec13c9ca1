package store

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Login is a Postgres role to set up.
type Login struct {
	Name string
	// Existing takes a role that was made elsewhere, as by an operator, and leaves its password alone.
	Existing bool
	// PlainPassword sends the server the new password and not its hash, which some hosts refuse.
	PlainPassword bool
}

// CreateReaderLogin sets up a login that can read assay_v1 and nothing else. It returns the
// password that it made.
func (s *Store) CreateReaderLogin(ctx context.Context, login Login) (password string, err error) {
	return s.createLogin(ctx, login, func(tx pgx.Tx, role string) error {
		if _, err := tx.Exec(ctx, `SELECT assay.grant_access()`); err != nil {
			return err
		}
		var member bool
		err := tx.QueryRow(ctx, `SELECT coalesce(pg_has_role($1::name, to_regrole('assay_reader')::oid, 'USAGE'), false)`, login.Name).Scan(&member)
		if err != nil || member {
			return err
		}
		_, err = tx.Exec(ctx, `GRANT assay_reader TO `+role)
		owner := pgx.Identifier{tx.Conn().Config().User}.Sanitize()
		switch {
		case hasCode(err, codeNoSuchObject):
			return fmt.Errorf("the role assay_reader is missing: have an administrator run CREATE ROLE assay_reader ADMIN %s", owner)
		case hasCode(err, codeNotAllowed):
			return fmt.Errorf("this login may not grant the role assay_reader: have an administrator run GRANT assay_reader TO %s WITH ADMIN OPTION", owner)
		}
		return err
	})
}

// CreateScannerLogin sets up a login that can record scans of one cluster, and can neither read
// nor change anything else. It replaces the cluster's earlier login. A cluster that is not known
// yet takes the UID of the login's first scan. It returns the password that it made.
func (s *Store) CreateScannerLogin(ctx context.Context, login Login, cluster string) (password string, err error) {
	if cluster == "" {
		return "", badInput("cluster", "a scanner's login needs the name of its cluster")
	}
	cluster = storableName(cluster)
	return s.createLogin(ctx, login, func(tx pgx.Tx, _ string) error {
		var unbounded bool
		var other string
		err := tx.QueryRow(ctx, `
			SELECT rolsuper OR rolbypassrls OR rolcreaterole OR pg_has_role(oid, (SELECT nspowner FROM pg_namespace WHERE nspname = 'assay'), 'MEMBER'),
				coalesce((SELECT name FROM assay.cluster WHERE login = rolname AND name <> $2), '')
			FROM pg_roles WHERE rolname = $1`, login.Name, cluster).Scan(&unbounded, &other)
		switch {
		case err != nil:
			return err
		case unbounded:
			return badInput("name", "the role %s has rights that would bypass a login's limits", login.Name)
		case other != "":
			return badInput("name", "the role %s is the login of cluster %q", login.Name, other)
		}
		_, err = tx.Exec(ctx, `INSERT INTO assay.cluster (name, login) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET login = $2`, cluster, login.Name)
		if err == nil {
			_, err = tx.Exec(ctx, `SELECT assay.grant_access()`)
		}
		return err
	})
}

func (s *Store) createLogin(ctx context.Context, login Login, grant func(tx pgx.Tx, role string) error) (password string, err error) {
	if !regexp.MustCompile(`^[\w.@-]{1,63}$`).MatchString(login.Name) {
		return "", badInput("name", "%q is not a valid name for a login: use up to 63 letters, digits and any of _ . @ -", login.Name)
	}
	role := pgx.Identifier{login.Name}.Sanitize()
	err = s.write(ctx, func(tx pgx.Tx) error {
		// Grants to two roles at once would collide on the catalog's rows.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('assay migration'))`); err != nil {
			return err
		}
		if login.Existing {
			if tag, err := tx.Exec(ctx, `SELECT FROM pg_roles WHERE rolname = $1`, login.Name); err == nil && tag.RowsAffected() == 0 {
				return badInput("name", "there is no role %s", login.Name)
			}
		} else {
			// The prefix satisfies hosts that demand every class of character.
			password = "Pw1-" + rand.Text()
			if err := createRole(ctx, tx, role, password, login.PlainPassword); err != nil {
				return err
			}
		}
		return grant(tx, role)
	})
	switch {
	case hasCode(err, codeDuplicate):
		return "", badInput("name", "the role %s exists: choose another name, or give --existing to use it as it is", login.Name)
	case hasCode(err, codeNotAllowed):
		return "", fmt.Errorf("this needs the database's owner, with CREATEROLE unless an administrator makes the role and you give --existing: %w", err)
	case !login.PlainPassword && refusesPassword(err):
		return "", fmt.Errorf("this server may not accept a hashed password: try --plain-password: %w", err)
	case err != nil:
		return "", err
	}
	return password, nil
}

func createRole(ctx context.Context, tx pgx.Tx, role, password string, plain bool) (err error) {
	if !plain {
		password, err = scramVerifier(password)
		if err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, `CREATE ROLE `+role+` LOGIN PASSWORD '`+password+`'`)
	return err
}

// refusesPassword goes by the message, because each host gives this refusal a code of its own.
func refusesPassword(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.Contains(strings.ToLower(refusal.Message), "password")
}

// scramVerifier hashes a password as Postgres stores it (RFC 5803), so that the password itself
// reaches neither the server nor its log of statements.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	key := func(purpose string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(purpose))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(key("Server Key"))), err
}
