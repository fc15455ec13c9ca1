package scantest

import (
	"testing"
	"time"
)

// Eventually waits until check gives no error. The limit is generous, as it only ends a test that
// has failed.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
