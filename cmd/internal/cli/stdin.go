package cli

import (
	"context"
	"io"
)

// interruptible is standard input, which a signal does not wake by itself.
type interruptible struct {
	ctx  context.Context //nolint:containedctx // Read has no place for one
	from io.Reader
}

func (r interruptible) Read(into []byte) (int, error) {
	var n int
	own, done := make([]byte, len(into)), make(chan error, 1) // its own, as an abandoned read goes on
	go func() {
		var err error
		n, err = r.from.Read(own)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(into, own[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
