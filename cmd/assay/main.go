// Command assay audits Kubernetes clusters and manifests, and keeps the history of what it finds.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/render/worker"
)

// The exit codes. Scripts rely on them.
const (
	exitFindings exitCode = 1
	exitNoResult exitCode = 2
	exitGaps     exitCode = 3
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	worker.ServeIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if os.Getenv("GOGC") == "" {
		paceCollector(leastGrowthFor(os.Args[1:]))
	}
	klog.SetLogger(logr.Discard()) // What client-go logs reaches the user as a gap or an error.
	context.AfterFunc(ctx, stop)   // A second signal ends the process at once.
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run executes one command line. Errors are reported here, once.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	prefix := "assay:"
	for line := range strings.Lines(err.Error()) { // An error may quote a file or a cluster.
		fmt.Fprintln(stderr, prefix, report.Printable(strings.TrimSuffix(line, "\n")))
		prefix = "      "
	}
	return int(exitNoResult)
}
