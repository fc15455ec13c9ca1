// Package worker renders in child processes. A template can loop for ever, take all memory or
// overflow the stack, and only a process can be stopped whatever it does. The children are this
// same program, with no environment, and so no PATH on which Kustomize would find git.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/confine"
	"github.com/kubeassay/assay/scanner/render/helm"
	"github.com/kubeassay/assay/scanner/render/kustomize"
)

const (
	// argument is a flag, so that a program which does not call ServeIfAsked refuses it.
	argument = "--render-worker"

	maxMemoryBytes = 1 << 30
	exitMemory     = 71
)

// Job is a release or a build.
type Job struct {
	Release *helm.Release
	Build   *kustomize.Build
}

// Output is what a job gave.
type Output struct {
	Documents []*document.Document
	// Faults are what was left out. If Failed is set, the last says why there is nothing at all.
	Faults  []Fault
	Failed  bool
	Skipped int
	// Read has the real paths of the files that went into it.
	Read []string
}

// Fault is a document.Problem that can be sent. Its file is empty where it concerns the whole job.
type Fault struct {
	finding.Location
	Reason string
}

type request struct {
	Job
	Bounds  confine.Bounds
	Timeout time.Duration
}

// ServeIfAsked turns the process into a worker if it was started as one, and then never returns.
// A program that renders calls it first thing in main.
func ServeIfAsked() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		return
	}
	http.DefaultTransport = kustomize.Offline{}
	debug.SetMaxStack(256 << 20)
	debug.SetMemoryLimit(maxMemoryBytes * 3 / 4)
	go watchMemory()
	requests := gob.NewDecoder(os.Stdin)
	outputs := gob.NewEncoder(os.Stdout)
	for {
		var r request
		if requests.Decode(&r) != nil {
			os.Exit(0)
		}
		// The parent stops a job sooner. This is for a parent that was killed.
		orphaned := time.AfterFunc(2*r.Timeout, func() { os.Exit(1) })
		if outputs.Encode(run(r)) != nil {
			os.Exit(1)
		}
		orphaned.Stop()
	}
}

func watchMemory() {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64() > maxMemoryBytes {
			os.Exit(exitMemory)
		}
	}
}

func run(r request) Output {
	files := &confine.Reader{Bounds: r.Bounds}
	var batch document.Batch
	var err error
	if r.Build != nil {
		batch, err = kustomize.Run(context.Background(), files, *r.Build)
	} else {
		batch, err = helm.Render(context.Background(), files, *r.Release)
	}
	output := Output{Documents: batch.Documents, Skipped: batch.Skipped, Read: files.Read}
	if err != nil {
		output = Output{Failed: true}
		problem, isLocated := errors.AsType[document.Problem](err)
		if !isLocated {
			problem.Err = err
		}
		batch.Problems = append(batch.Problems, problem)
	}
	for _, problem := range batch.Problems {
		output.Faults = append(output.Faults, Fault{problem.Location, problem.Err.Error()})
	}
	return output
}
