package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"bronzed/internal/lake/store"
)

// bucket is a Store in S3, GCS or Azure, with the platform's usual credentials.
type bucket struct {
	blobs    *blob.Bucket
	name     string
	platform platform
	// container is the bucket's own name, and folder the store's place in it.
	container, folder string
	warnedOfUploads   atomic.Bool
	uploads           uploadLimit
}

const objectsPerPage = 1000

func openBucket(ctx context.Context, location string) (*bucket, error) {
	u, err := url.Parse(location)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, whose options may be secret
	}
	folder := strings.Trim(u.Path, "/")
	name := strings.TrimSuffix(u.Scheme+"://"+u.Host+"/"+folder, "/")
	platform, known := platforms[u.Scheme]
	if !known {
		return nil, fmt.Errorf("open %s: no such kind of store", name)
	}
	if u.Query().Has("zonal") {
		return nil, fmt.Errorf("open %s: a zonal bucket shows an object before it is whole; use another kind", name)
	}

	u.Path = ""
	limit := &silenceLimit{isOnWholeObject: platform.isOnWholeObject}
	// Credentials are refreshed under this context for as long as the bucket is used.
	blobs, err := platform.open(context.WithoutCancel(ctx), u, limit)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	if folder != "" {
		blobs = blob.PrefixedBucket(blobs, folder+"/")
	}
	return &bucket{
		blobs:     blobs,
		name:      name,
		platform:  platform,
		container: u.Host,
		folder:    folder,
		uploads:   newUploadLimit(),
	}, nil
}

func (b *bucket) String() string { return b.name }

func (b *bucket) Create(ctx context.Context, key string, content io.Reader) error {
	sized, knowsSize := content.(interface{ Size() int64 })
	if !knowsSize { // it may wait for its own source, and must not hold up the other uploads meanwhile
		return b.upload(ctx, key, content, partBytes)
	}

	size := sized.Size()
	leave, err := b.uploads.admit(ctx, size)
	if err != nil {
		return err
	}
	defer leave()
	return b.upload(ctx, key, content, size)
}

// Replace is for store.Replace.
func (b *bucket) Replace(ctx context.Context, key string, content []byte) error {
	call := watch(ctx)
	defer call.end()
	return call.explain(b.blobs.WriteAll(call.ctx, key, content, &blob.WriterOptions{
		ContentType:  contentType(key),
		CacheControl: "no-cache",
		BeforeWrite:  b.platform.askForChecksums,
		BufferSize:   b.bufferBytes(int64(len(content))),
	}))
}

// bufferBytes returns the size of a part, for an upload of some size.
func (b *bucket) bufferBytes(size int64) int {
	if b.platform.allocatesWholeParts {
		return int(min(partBytes, size+leastUploadBytes)) // with room to see the end, so that one request does
	}
	return partBytes
}

func (b *bucket) upload(ctx context.Context, key string, content io.Reader, size int64) error {
	call := watch(ctx)
	defer call.end()
	w, err := b.blobs.NewWriter(call.ctx, key, &blob.WriterOptions{
		IfNotExist:     true,
		ContentType:    contentType(key),
		BeforeWrite:    b.platform.askForChecksums,
		BufferSize:     b.bufferBytes(size),
		MaxConcurrency: partsAtOnce,
	})
	if err != nil {
		return call.explain(err)
	}

	source := &watchedReader{Reader: content, call: call}
	_, err = io.Copy(struct{ io.Writer }{w}, source)
	if source.err != nil {
		call.end() // or Close would publish the part that was written
		_ = w.Close()
		return source.err
	}

	// If a write failed, Close knows why.
	if closeErr := w.Close(); closeErr != nil {
		err = closeErr
	}
	if b.wasTaken(call.ctx, key, err) {
		return fmt.Errorf("%w: %w", store.ErrExists, err)
	}
	return call.explain(err)
}

// wasTaken reports whether a write failed because its name has an object. A caller takes that
// for its own earlier upload, so it must be true: other refusals come with the same codes.
func (b *bucket) wasTaken(ctx context.Context, key string, err error) bool {
	mayBe := gcerrors.Code(err) == gcerrors.FailedPrecondition
	if b.platform.mayMeanTaken != nil {
		mayBe = mayBe || b.platform.mayMeanTaken(err)
	}
	if !mayBe {
		return false
	}
	_, err = b.Stat(ctx, key)
	return err == nil
}

func (b *bucket) isFolder(as func(any) bool) bool {
	return b.platform.isFolder != nil && b.platform.isFolder(as)
}

func contentType(key string) string {
	if strings.HasSuffix(key, ".json") {
		return "application/json"
	}
	return "application/octet-stream"
}

func (b *bucket) Read(ctx context.Context, key string) (io.ReadCloser, error) {
	return b.download(ctx, key, 0, toTheEnd)
}

func (b *bucket) ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	body, err := b.download(ctx, key, offset, offset+length)
	if b.platform.status(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil // the object ends before offset
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()

	// With room to spare, the buffer does not grow just to learn that the content has ended.
	content := bytes.NewBuffer(make([]byte, 0, length+bytes.MinRead))
	if _, err := content.ReadFrom(body); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

func (b *bucket) download(ctx context.Context, key string, offset, end int64) (io.ReadCloser, error) {
	d := &download{bucket: b, key: key, call: watch(ctx), offset: offset, end: end}
	if err := d.open(); err != nil {
		defer d.call.end()
		return nil, b.translate(d.call, key, err)
	}
	return d, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Object, error) {
	call := watch(ctx)
	defer call.end()
	attributes, err := b.blobs.Attributes(call.ctx, key)
	if err != nil {
		return store.Object{}, b.translate(call, key, err)
	}
	if b.isFolder(attributes.As) {
		return store.Object{}, fmt.Errorf("%w: it is a folder", store.ErrNotFound)
	}
	return store.Object{Key: key, Size: attributes.Size, Modified: attributes.ModTime}, nil
}

func (b *bucket) Copy(ctx context.Context, from, to string) error {
	if b.platform.copiesAtomically {
		return b.copyInPlace(ctx, from, to)
	}
	original, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	leave, err := b.uploads.admit(ctx, original.Size)
	if err != nil {
		return err
	}
	defer leave()

	content, err := b.Read(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := b.upload(ctx, to, content, original.Size); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

func (b *bucket) copyInPlace(ctx context.Context, from, to string) error {
	// Its size says for how long the server may be silent.
	original, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	call := watch(ctx)
	defer call.end()
	call.grow(original.Size)
	err = b.blobs.Copy(call.ctx, to, from, nil)
	if err == nil || b.wasTaken(call.ctx, to, err) {
		return nil
	}
	// Servers differ on a source that has just gone: SeaweedFS calls it an invalid argument.
	if _, statErr := b.Stat(call.ctx, from); errors.Is(statErr, store.ErrNotFound) {
		return statErr
	}
	return call.explain(err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	call := watch(ctx)
	defer call.end()
	err := b.translate(call, key, b.platform.delete(call.ctx, b, key))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if b.platform.tidyAfterDelete == nil {
		return nil
	}
	return call.explain(b.platform.tidyAfterDelete(call.ctx, b, key))
}

func deleteObject(ctx context.Context, b *bucket, key string) error { return b.blobs.Delete(ctx, key) }

func (b *bucket) List(ctx context.Context, folder string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for token := blob.FirstPageToken; len(token) > 0; {
			call := watch(ctx)
			page, next, err := b.blobs.ListPage(call.ctx, token, objectsPerPage, &blob.ListOptions{Prefix: folder})
			err = call.explain(err)
			call.end()
			if err != nil {
				yield(store.Object{}, err)
				return
			}
			for _, o := range page {
				// Consoles make empty objects to stand for folders.
				if strings.HasSuffix(o.Key, "/") || b.isFolder(o.As) {
					continue
				}
				if !yield(store.Object{Key: o.Key, Size: o.Size, Modified: o.ModTime}, nil) {
					return
				}
			}
			token = next
		}
	}
}

// translate returns ErrNotFound only if the bucket is there, and the object is not.
func (b *bucket) translate(call *storeCall, key string, err error) error {
	if err == nil || !b.platform.saysAbsent(err) {
		return call.explain(err)
	}
	if b.platform.mayMeanBucket(err) {
		// A listing fails without its bucket, and needs no further permission.
		_, _, err := b.blobs.ListPage(call.ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: key})
		if err != nil {
			return fmt.Errorf("check that the bucket exists: %w", call.explain(err))
		}
	}
	return fmt.Errorf("%w: %w", store.ErrNotFound, err)
}

// download is an object's content. If the server falls silent halfway, it asks for the rest.
type download struct {
	bucket *bucket
	key    string
	call   *storeCall
	body   *blob.Reader
	// The bytes from offset up to end are still to come.
	offset, end int64
}

// toTheEnd is gocloud.dev's length for the rest of an object.
const toTheEnd = -1

func (d *download) open() error {
	length := int64(toTheEnd)
	if d.end != toTheEnd {
		length = d.end - d.offset
	}
	options := &blob.ReaderOptions{BeforeRead: d.bucket.platform.beforeRead}
	body, err := d.bucket.blobs.NewRangeReader(d.call.ctx, d.key, d.offset, length, options)
	if err != nil {
		return err
	}
	earlier := d.body
	d.body = body
	if earlier == nil {
		return nil
	}
	_ = earlier.Close() // it has failed
	// A name of ours never gets other content, but that of a file to import may.
	if body.Size() != earlier.Size() || !body.ModTime().Equal(earlier.ModTime()) {
		return errors.New("the object changed while it was being read")
	}
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	for {
		n, err := d.body.Read(p)
		if n > 0 {
			d.offset += int64(n)
			d.call.progress()
		}
		if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			return n, err
		}
		if errors.As(err, new(silenceError)) {
			err = d.open()
		}
		if err != nil || n > 0 {
			return n, d.call.explain(err)
		}
	}
}

func (d *download) Close() error {
	defer d.call.end()
	return d.body.Close()
}
