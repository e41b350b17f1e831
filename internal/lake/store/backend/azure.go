package backend

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	azuredriver "gocloud.dev/blob/azureblob"
)

var azureBlobs = platform{
	open:            openAzure,
	isOnWholeObject: func(r *http.Request) bool { return r.URL.Query().Get("comp") == "blocklist" },
	// Azure shows a copy's name before its content, and the copy may then fail.
	copiesAtomically:    false,
	allocatesWholeParts: true,
	status:              azureStatus,
	delete:              deleteWithSnapshots,
	versioning:          azureVersioning,
	saysAbsent:          func(err error) bool { return bloberror.HasCode(err, bloberror.BlobNotFound) },
	mayMeanBucket:       func(error) bool { return false },
	askForChecksums: func(as func(any) bool) error {
		var options *azblob.UploadStreamOptions
		if as(&options) {
			options.TransactionalValidation = azureblob.TransferValidationTypeComputeCRC64()
		}
		return nil
	},
	isFolder:        isDataLakeFolder,
	tidyAfterDelete: deleteEmptyFolder,
}

func openAzure(ctx context.Context, u *url.URL, limit *silenceLimit) (*blob.Bucket, error) {
	limit.send = http.DefaultTransport.RoundTrip
	options := new(container.ClientOptions)
	options.Transport = &http.Client{Transport: limit}
	opener := azuredriver.URLOpener{
		ServiceURLOptions: *azuredriver.NewDefaultServiceURLOptions(),
		MakeClient: func(service azuredriver.ServiceURL, name azuredriver.ContainerName) (*container.Client, error) {
			return newAzureClient(string(service), string(name), options)
		},
	}
	return opener.OpenBucketURL(ctx, u)
}

// newAzureClient takes the credentials that docs/reference/stores.md lists, in that order.
func newAzureClient(service, name string, options *container.ClientOptions) (*container.Client, error) {
	address, err := url.JoinPath(service, name)
	if err != nil {
		return nil, err
	}
	account := os.Getenv("AZURE_STORAGE_ACCOUNT")
	key := os.Getenv("AZURE_STORAGE_KEY")
	connection := cmp.Or(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGEBLOB_CONNECTIONSTRING"))
	switch {
	case account != "" && key != "":
		credential, err := azblob.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	case os.Getenv("AZURE_STORAGE_SAS_TOKEN") != "": // which is part of the service's URL
		return container.NewClientWithNoCredential(address, options)
	case connection != "":
		return container.NewClientFromConnectionString(connection, name, options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}

func azureStatus(err error) int {
	if answer, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return answer.StatusCode
	}
	return 0
}

// deleteWithSnapshots is needed because Azure refuses to delete a blob and leave its snapshots.
func deleteWithSnapshots(ctx context.Context, b *bucket, key string) error {
	err := b.blobs.Delete(ctx, key)
	if !bloberror.HasCode(err, bloberror.SnapshotsPresent) {
		return err
	}
	var client *container.Client
	b.blobs.As(&client)
	options := &azureblob.DeleteOptions{DeleteSnapshots: new(azureblob.DeleteSnapshotsOptionTypeInclude)}
	_, err = client.NewBlobClient(path.Join(b.folder, key)).Delete(ctx, options)
	return err
}

// isDataLakeFolder recognises the empty blobs that stand for folders in an account with a hierarchical namespace.
func isDataLakeFolder(as func(any) bool) bool {
	var listed container.BlobItem
	if as(&listed) {
		kind := listed.Properties.ResourceType
		return kind != nil && *kind == "directory"
	}
	var properties azureblob.GetPropertiesResponse
	as(&properties)
	for name, value := range properties.Metadata {
		if strings.EqualFold(name, "hdi_isfolder") && value != nil {
			return strings.EqualFold(*value, "true")
		}
	}
	return false
}

// deleteEmptyFolder keeps each batch from leaving a folder in pending/, which every sweep would have to list.
// Azure refuses to delete a folder that holds anything, and makes one again for the next blob in it.
func deleteEmptyFolder(ctx context.Context, b *bucket, key string) error {
	folder := path.Dir(key)
	if folder == "." {
		return nil
	}
	// A folder that stays does no harm, so no failure here is the caller's.
	attributes, err := b.blobs.Attributes(ctx, folder)
	if err == nil && isDataLakeFolder(attributes.As) {
		_ = b.blobs.Delete(ctx, folder)
	}
	return nil
}
