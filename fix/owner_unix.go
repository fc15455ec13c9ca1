//go:build unix

package fix

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner keeps a user's file theirs when root edits it, as happens in a container.
func keepOwner(file *os.File, original fs.FileInfo) error {
	if owner, ok := original.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return file.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}
