package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

var amazonS3 = platform{
	open: openS3,
	isOnWholeObject: func(r *http.Request) bool {
		isCopy := r.Header.Get("X-Amz-Copy-Source") != ""
		joinsParts := r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
		return isCopy || joinsParts
	},
	copiesAtomically: true,
	status:           s3Status,
	delete:           deleteObject,
	versioning:       s3Versioning,
	saysAbsent:       func(err error) bool { return s3Code(err) == "NoSuchKey" || s3Code(err) == "NotFound" },
	// An answer to HEAD has no body, and so only its status for a code.
	mayMeanBucket: func(err error) bool { return s3Code(err) == "NotFound" },
	// The SDK would write a line to standard error for each object that comes without a checksum.
	beforeRead: func(as func(any) bool) error {
		var options *[]func(*s3.Options)
		if as(&options) {
			*options = append(*options, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
		}
		return nil
	},
	tidyAfterDelete: abortUploads,
}

func openS3(ctx context.Context, u *url.URL, limit *silenceLimit) (*blob.Bucket, error) {
	blobs, err := new(s3blob.URLOpener).OpenBucketURL(ctx, u)
	if err != nil {
		return nil, err
	}
	// The opener takes no HTTP client, so the client that it has made is replaced before any use.
	var client *s3.Client
	blobs.As(&client)
	options := client.Options()
	limit.send = options.HTTPClient.Do
	options.HTTPClient = limit
	*client = *s3.New(options)
	return blobs, nil
}

func s3Code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// abortUploads deletes the parts that a crashed upload to a key has left. S3 keeps those for good, and no listing of
// objects shows them. In the vault they hold personal data.
func abortUploads(ctx context.Context, b *bucket, key string) error {
	var client *s3.Client
	b.blobs.As(&client)
	key = path.Join(b.folder, key)
	listed, err := client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: &b.container, Prefix: &key})
	// A policy without that right, or a look-alike without that request, must not stop the landing.
	if isRefusedForGood(err) {
		if !b.warnedOfUploads.Swap(true) {
			slog.Warn("the parts of crashed uploads will stay in the bucket; allow s3:ListBucketMultipartUploads, "+
				"or add the lifecycle rule of docs/reference/stores.md", "store", b.name, "error", err)
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("list its unfinished uploads: %w", err)
	}
	for _, upload := range listed.Uploads {
		if aws.ToString(upload.Key) != key {
			continue
		}
		_, err := client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
			Bucket: &b.container, Key: &key, UploadId: upload.UploadId,
		})
		if err != nil && s3Code(err) != "NoSuchUpload" {
			return fmt.Errorf("abort its unfinished upload: %w", err)
		}
	}
	return nil
}

func s3Status(err error) int {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return answer.HTTPStatusCode()
	}
	return 0
}

func isRefusedForGood(err error) bool {
	switch s3Status(err) {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusNotImplemented:
		return true
	}
	return false
}
