package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/store"
)

// server is a running `assay serve`.
type server struct {
	address, token string
	// running ends, with the reason as its cause, when the server does or when it is told to.
	running context.Context
	stop    func()
}

func startServer(ctx context.Context, options options, kubeconfig, dataDir, logPath string) (*server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	running, end := context.WithCancelCause(ctx)
	s := &server{address: address, token: cmp.Or(os.Getenv("ASSAY_TOKEN"), rand.Text()), running: running}

	cmd := exec.CommandContext(running, options.program, "serve", "--kubeconfig", kubeconfig, "--data-dir", dataDir,
		"--listen", address, "--schedule", "@every "+options.interval.String(), "-p", options.examples+"/exceptions/log-agent.yaml")
	// A variable such as ASSAY_DATABASE_URL would point the demo at something real.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ASSAY_") })
	cmd.Env = slices.Concat(inherited, []string{"ASSAY_TOKEN=" + s.token})
	cmd.Stderr, cmd.WaitDelay = log, 20*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		end(err)
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()                  // The state says how it ended.
		text, _ := os.ReadFile(logPath) // The log only adds detail.
		end(fmt.Errorf("assay serve ended (%s):\n%s", cmd.ProcessState, text))
	}()
	s.stop = func() {
		end(nil)
		<-exited
	}
	return s, nil
}

// freeAddress prefers assay's usual port.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
	}
	return listener.Addr().String(), listener.Close()
}

func (s *server) signInURL() string {
	return "http://" + s.address + "/login#token=" + url.QueryEscape(s.token)
}

// awaitScan waits for a scan of the demo's cluster that comes after the given one.
func awaitScan(ctx context.Context, history store.Reader, after store.Scan) (store.Scan, error) {
	for ctx.Err() == nil {
		// The filter is refused until the first scan has added the cluster, so it is applied here.
		page, err := history.Scans(ctx, store.Filter{}, store.Page{Limit: 5})
		if err != nil && ctx.Err() == nil {
			return after, err
		}
		for _, scan := range page.Scans {
			if scan.Cluster == clusterName && scan.ID > after.ID {
				return scan, nil
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
	return after, context.Cause(ctx)
}
