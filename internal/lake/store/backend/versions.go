package backend

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"

	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
)

// versioning is how a platform keeps old versions, which gocloud.dev knows nothing of.
type versioning struct {
	// list returns a deletion for all that is kept under a name but the live object, in the order to make them in.
	// The name is the whole one, with the store's folder.
	list func(ctx context.Context, b *bucket, name string) ([]deletion, error)
	// The rights are as the platform spells them, for messages.
	rightToList, rightToDelete string
}

// deletion removes one version, snapshot or delete marker.
type deletion func(context.Context) error

func (b *bucket) DeleteVersions(ctx context.Context, key string) error {
	call := watch(ctx)
	defer call.end()
	versioning := b.platform.versioning

	deletions, err := versioning.list(call.ctx, b, path.Join(b.folder, key))
	if err != nil {
		err = b.explainRefusal(call, err, versioning.rightToList)
		return fmt.Errorf("list the old versions of %s/%s: %w", b.name, key, err)
	}

	// The first failure ends it: without its delete marker, a version that has stayed would be live again.
	for _, deleteVersion := range deletions {
		call.progress()
		err := deleteVersion(call.ctx)
		isGone := err == nil || b.platform.saysAbsent(err) || b.platform.status(err) == http.StatusNotFound
		if !isGone {
			err = b.explainRefusal(call, err, versioning.rightToDelete)
			return fmt.Errorf("delete an old version of %s/%s: %w", b.name, key, err)
		}
	}
	return nil
}

// explainRefusal makes a final ErrRetained or ErrDenied of a refusal that only a person can overcome.
func (b *bucket) explainRefusal(call *storeCall, err error, right string) error {
	status := b.platform.status(err)
	isRefusal := status == http.StatusBadRequest || status == http.StatusForbidden || status == http.StatusConflict
	switch {
	case isRefusal && speaksOfRetention(err):
		return retry.Final(fmt.Errorf("%w; remove the lock, or wait until it ends: %w",
			store.ErrRetained, call.explain(err)))
	case status == http.StatusForbidden:
		return retry.Final(fmt.Errorf("%w; allow %s: %w", store.ErrDenied, right, call.explain(err)))
	}
	return call.explain(err)
}

// speaksOfRetention goes by words, as S3 and GCS refuse a locked version with the code of a missing right.
func speaksOfRetention(err error) bool {
	return retentionWords.MatchString(err.Error())
}

// An error may also quote a key or a role, so none of these can be part of one.
var retentionWords = regexp.MustCompile(`(?i)object lock|WORM protected|retention (policy|period)|under retention|` +
	`object retention|legal hold|under active [a-z-]+ hold|BlobImmutableDueTo`)
