package backend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"
)

// request ends a call to a bucket that has stopped making progress. The SDKs
// would wait on a dead connection, or retry in silence, for ever.
type request struct {
	ctx    context.Context //nolint:containedctx // this is the call's context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

const patience = 2 * time.Minute

var errStalled = fmt.Errorf("no answer for %s", patience)

func watch(ctx context.Context) *request {
	r := new(request)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.timer = time.AfterFunc(patience, func() { r.cancel(errStalled) })
	return r
}

func (r *request) end() {
	r.timer.Stop()
	r.cancel(nil)
}

// explain makes an SDK's error fit for a log.
func (r *request) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(r.ctx), errStalled):
		return fmt.Errorf("%w: %w", errStalled, redacted{err})
	}
	return redacted{err}
}

// redacted hides the secrets in a URL, which a network error quotes: an Azure
// SAS token's signature, and the id that lets anyone continue a GCS upload.
type redacted struct{ error }

var secretInURL = regexp.MustCompile(`([?&](?:sig|upload_id)=)[^&"\s]+`)

func (e redacted) Error() string {
	return secretInURL.ReplaceAllString(e.error.Error(), "${1}REDACTED")
}
func (e redacted) Unwrap() error { return e.error }

// watchedReader counts each read as progress.
type watchedReader struct {
	io.Reader
	request *request
	err     error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.request.timer.Reset(patience)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
