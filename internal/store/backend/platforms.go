package backend

import (
	"errors"
	"net/http"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"google.golang.org/api/googleapi"
)

// platform is what gocloud.dev does not make alike.
type platform struct {
	// saysAbsent is true only of the platform's own word that there is no such
	// object. The drivers also call a denied request or a failed DNS look-up
	// "not found", and a sweeper that believed them would delete committed files.
	saysAbsent func(error) bool
	// mayMeanBucket is true of such a word if a missing bucket gets the same.
	mayMeanBucket func(error) bool
	// askForChecksums is needed where the SDK does not send them unasked.
	askForChecksums  func(as func(any) bool) error
	beforeRead       func(as func(any) bool) error
	copiesAtomically bool
}

var platforms = map[string]platform{
	"s3": {
		copiesAtomically: true,
		saysAbsent:       func(err error) bool { return s3Code(err) == "NoSuchKey" || s3Code(err) == "NotFound" },
		// An answer to HEAD has no body, and so only its status for a code.
		mayMeanBucket: func(err error) bool { return s3Code(err) == "NotFound" },
		// The SDK would write a line to standard error for each object that comes without a checksum.
		beforeRead: func(as func(any) bool) error {
			if options := new(*[]func(*s3.Options)); as(options) {
				**options = append(**options, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
			}
			return nil
		},
	},
	"gs": {
		copiesAtomically: true,
		saysAbsent: func(err error) bool {
			answer, ok := errors.AsType[*googleapi.Error](err)
			return errors.Is(err, storage.ErrObjectNotExist) || ok && answer.Code == http.StatusNotFound
		},
		mayMeanBucket: func(error) bool { return true },
	},
	// Azure shows a copy's name before its content, and the copy may then fail.
	"azblob": {
		saysAbsent:    func(err error) bool { return bloberror.HasCode(err, bloberror.BlobNotFound) },
		mayMeanBucket: func(error) bool { return false },
		askForChecksums: func(as func(any) bool) error {
			if options := new(*azblob.UploadStreamOptions); as(options) {
				(*options).TransactionalValidation = azureblob.TransferValidationTypeComputeCRC64()
			}
			return nil
		},
	},
}

func s3Code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}
