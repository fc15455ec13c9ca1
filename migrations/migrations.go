// Package migrations embeds the numbered SQL files that build the database.
//
// A released file never changes. A new one may only add, because the scanners of a fleet are
// upgraded one by one, and ends with a call of assay.grant_access.
package migrations

import "embed"

// Files holds the migrations. The nth file by name takes a database to version n.
//
//go:embed *.sql
var Files embed.FS
