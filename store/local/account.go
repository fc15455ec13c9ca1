//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is who the server runs as: the present user, unless that is root, which Postgres refuses.
type account struct {
	name     string
	uid, gid int
}

// accountFor picks the account for a server folder, which need not exist yet.
func accountFor(home string) (account, error) {
	if os.Geteuid() != 0 {
		return account{"this user", os.Geteuid(), os.Getegid()}, nil
	}
	if info, err := os.Stat(home); err == nil {
		if uid, gid := ownerOf(info); uid != 0 {
			return account{"user " + strconv.Itoa(uid), uid, gid}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(found.Uid)
			gid, gidErr := strconv.Atoi(found.Gid)
			return account{"user " + name, uid, gid}, errors.Join(uidErr, gidErr)
		}
	}
	return account{}, errors.New("the server does not run as root, and there is no user postgres or nobody: run assay as another user")
}

func ownerOf(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

func (a account) isOther() bool { return a.uid != os.Geteuid() }

// command prepares a program to run as the account, out of reach of the terminal's Ctrl-C. It
// gets none of assay's environment, which holds credentials and may hold PG* settings.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if a.isOther() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
	}
	return cmd
}

// privateDir makes a folder that only the account can enter, and refuses one that another user made.
func (a account) privateDir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if uid, _ := ownerOf(info); !info.IsDir() || uid != a.uid && uid != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of %s", path, a.name)
	}
	if a.isOther() {
		if err := os.Lchown(path, a.uid, a.gid); err != nil {
			return err
		}
	}
	return os.Chmod(path, 0o700)
}
