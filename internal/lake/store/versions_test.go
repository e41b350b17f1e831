package store_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"bronzed/internal/lake/store"
	"bronzed/internal/sys/retry"
	"bronzed/test/harness/must"
)

// oneOldVersion is each platform's listing of a deleted key that has one version left.
var oneOldVersion = map[string]string{
	"s3": "<ListVersionsResult><DeleteMarker><Key>folder/a</Key><VersionId>2</VersionId></DeleteMarker>" +
		"<Version><Key>folder/a</Key><VersionId>1</VersionId></Version></ListVersionsResult>",
	"gs": `{"items":[{"name":"folder/a","generation":"1","timeDeleted":"2026-03-04T10:05:00Z"}]}`,
	"azblob": "<EnumerationResults><Blobs><Blob><Name>folder/a</Name><VersionId>1</VersionId></Blob></Blobs>" +
		"</EnumerationResults>",
}

func TestARefusedDeletionOfAVersionSaysWhatToDo(t *testing.T) {
	denied := map[string]string{"s3": "AccessDenied", "azblob": "AuthorizationPermissionMismatch"}
	for _, tc := range []struct {
		scheme string
		answer http.HandlerFunc
		want   error
		advice string
	}{
		{"s3", refusal("s3", http.StatusForbidden, denied), store.ErrDenied, "s3:DeleteObjectVersion"},
		{"gs", refusal("gs", http.StatusForbidden, denied), store.ErrDenied, "storage.objects.delete"},
		{"azblob", refusal("azblob", http.StatusForbidden, denied), store.ErrDenied, "deleteBlobVersion"},
		{
			"azblob",
			refusal("azblob", http.StatusConflict, map[string]string{"azblob": "BlobImmutableDueToLegalHold"}),
			store.ErrRetained,
			"remove the lock",
		},
	} {
		t.Run(tc.scheme+"/"+tc.advice, func(t *testing.T) {
			var deletions atomic.Int64
			handler := func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodDelete {
					fmt.Fprint(w, oneOldVersion[tc.scheme])
					return
				}
				deletions.Add(1)
				tc.answer(w, r)
			}

			err := openMock(
				t,
				tc.scheme,
				httptest.NewServer(http.HandlerFunc(handler)),
			).DeleteVersions(t.Context(), "a")
			if !errors.Is(err, tc.want) || !retry.IsFinal(err) {
				t.Fatalf("got %v, want a final %v", err, tc.want)
			}
			must.Contain(t, err.Error(), tc.advice)
			// Had S3's delete marker gone too, the version would be live again.
			must.Equal(t, "deletions tried", deletions.Load(), 1)
		})
	}
}

func TestOnlyAVersionedS3BucketNeedsTheRightToListVersions(t *testing.T) {
	denied := refusal("s3", http.StatusForbidden, map[string]string{"s3": "AccessDenied"})
	for hasMarker, want := range map[bool]error{false: nil, true: store.ErrDenied} {
		handler := func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodHead {
				denied(w, r)
				return
			}
			w.Header().Set("X-Amz-Delete-Marker", fmt.Sprint(hasMarker))
			w.WriteHeader(http.StatusNotFound)
		}

		err := openMock(t, "s3", httptest.NewServer(http.HandlerFunc(handler))).DeleteVersions(t.Context(), "a")
		if !errors.Is(err, want) {
			t.Errorf("with a delete marker %t: got %v, want %v", hasMarker, err, want)
		}
	}
}
