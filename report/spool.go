package report

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"io"
)

// spool holds back the body of a document whose head needs totals. Findings are repetitive, so
// compressed they take a small part of their size, and no writable folder is needed.
type spool struct {
	*bufio.Writer
	compressor *flate.Writer
	packed     bytes.Buffer
}

func newSpool() *spool {
	s := &spool{}
	s.compressor, _ = flate.NewWriter(&s.packed, flate.BestSpeed) // Only a wrong level fails.
	s.Writer = bufio.NewWriter(s.compressor)
	return s
}

// release writes all that was held back.
func (s *spool) release(out io.Writer) error {
	if err := errors.Join(s.Flush(), s.compressor.Close()); err != nil {
		return err
	}
	_, err := io.Copy(out, flate.NewReader(&s.packed))
	return err
}
