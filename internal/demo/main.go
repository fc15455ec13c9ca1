// Command demo runs assay against a throw-away cluster whose workloads keep changing. It is what
// `make demo` runs, from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	var options options
	flag.StringVar(&options.program, "assay", "bin/assay", "the program to run")
	flag.StringVar(&options.examples, "examples", "examples", "the folder of examples")
	flag.StringVar(&options.crds, "crds", "deploy/helm/assay/crds", "the folder of assay's CustomResourceDefinitions")
	flag.DurationVar(&options.interval, "interval", 10*time.Second, "the time between scans")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, options, os.Stdout)
	interrupted := ctx.Err() != nil
	stop()
	if !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nStopped. The cluster and the database are gone.")
}
