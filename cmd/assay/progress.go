package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// showProgress keeps one line on a terminal up to date, and shows nothing elsewhere. The second
// function clears the line; it may be called more than once.
func showProgress(w io.Writer) (setStage func(string), done func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil, func() {}
	}
	stages, stopped := make(chan string), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker, started, stage := time.NewTicker(200*time.Millisecond), time.Now(), "Starting"
		defer ticker.Stop()
		for open := true; open; {
			select {
			case stage, open = <-stages:
			case <-ticker.C:
				fmt.Fprintf(w, "\r\x1b[K%s… %.0fs", stage, time.Since(started).Seconds())
			}
		}
		fmt.Fprint(w, "\r\x1b[K")
	}()
	return func(stage string) { stages <- stage }, sync.OnceFunc(func() {
		close(stages)
		<-stopped
	})
}
