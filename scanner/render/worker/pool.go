package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/kubeassay/assay/scanner/render/confine"
)

const (
	// maxTimeouts keeps many slow charts from together stalling a scan.
	maxTimeouts    = 3
	maxOutputBytes = 2 << 30
)

// Pool runs jobs. It starts a worker only when it has a job for it, and keeps it for the next.
type Pool struct {
	bounds   confine.Bounds
	timeout  time.Duration
	idle     chan *process // A nil is a place for one more.
	timeouts atomic.Int32
	received atomic.Int64
}

type process struct {
	cmd      *exec.Cmd
	requests *gob.Encoder
	outputs  *gob.Decoder
}

// NewPool makes a pool whose jobs read within bounds, and each end within a time.
func NewPool(bounds confine.Bounds, timeout time.Duration) *Pool {
	const mostWorkers = 4 // Each may take a GiB.
	p := &Pool{bounds: bounds, timeout: timeout, idle: make(chan *process, min(runtime.GOMAXPROCS(0), mostWorkers))}
	for range cap(p.idle) {
		p.idle <- nil
	}
	return p
}

// Close ends the workers.
func (p *Pool) Close() {
	for range cap(p.idle) {
		if worker := <-p.idle; worker != nil {
			worker.stop()
		}
	}
}

// Run does a job. Whatever goes wrong is in the output.
func (p *Pool) Run(ctx context.Context, job Job) Output {
	worker := <-p.idle
	output, worker, err := p.runOn(ctx, worker, job)
	p.idle <- worker
	if err != nil {
		return Output{Failed: true, Faults: []Fault{{Reason: err.Error()}}}
	}
	return output
}

// runOn also returns the worker, unless it has ended.
func (p *Pool) runOn(ctx context.Context, worker *process, job Job) (Output, *process, error) {
	var output Output
	var err error
	switch {
	case ctx.Err() != nil:
		return output, worker, context.Cause(ctx)
	case p.timeouts.Load() >= maxTimeouts:
		return output, worker, fmt.Errorf("rendering was given up after %d others took too long", maxTimeouts)
	case worker == nil:
		worker, err = p.start()
	}
	if err != nil {
		return output, nil, fmt.Errorf("the process that renders did not start: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	spare := context.AfterFunc(limited, func() { _ = worker.cmd.Process.Kill() })
	err = worker.requests.Encode(request{job, p.bounds, p.timeout})
	if err == nil {
		err = worker.outputs.Decode(&output)
	}
	if spare() && err == nil {
		return output, worker, nil
	}
	worker.stop()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case limited.Err() != nil:
		p.timeouts.Add(1)
		err = fmt.Errorf("rendering took longer than the limit of %s", p.timeout)
	case worker.cmd.ProcessState.ExitCode() == exitMemory:
		err = fmt.Errorf("rendering took more memory than the limit of %d GiB", maxMemoryBytes>>30)
	case !errors.Is(err, errTooMuchOutput):
		err = errors.New("rendering crashed, as it does when a template calls itself without end")
	}
	return output, nil, err
}

func (p *Pool) start() (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, argument)
	cmd.Env = []string{}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, gob.NewEncoder(stdin), gob.NewDecoder(countingReader{stdout, &p.received})}, cmd.Start()
}

func (w *process) stop() {
	_ = w.cmd.Process.Kill() // It may have ended by itself.
	_ = w.cmd.Wait()
}

var errTooMuchOutput = fmt.Errorf("all that was rendered is larger than the limit of %d GiB", maxOutputBytes>>30)

// countingReader bounds what all workers together can make the scan hold.
type countingReader struct {
	io.Reader
	total *atomic.Int64
}

func (r countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if r.total.Add(int64(n)) > maxOutputBytes {
		return 0, errTooMuchOutput
	}
	return n, err
}
