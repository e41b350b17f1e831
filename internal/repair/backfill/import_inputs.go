package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bronzed/internal/lake/store"
	"bronzed/internal/lake/store/backend"
	"bronzed/internal/sys/scratch"
)

// Input is a file to import.
type Input struct {
	Name string
	Open func(context.Context) (*os.File, error)
}

// FindInputs finds the files at each place: a file, a folder, or either in a bucket. In a folder it
// skips what starts with a dot. A file of a bucket is downloaded to scratchDir when it is opened.
func FindInputs(ctx context.Context, places []string, scratchDir string) ([]Input, error) {
	var all []Input
	for i, place := range places {
		found, err := inputsAt(ctx, place, scratchDir)
		if err != nil {
			return nil, fmt.Errorf("path number %d: %w", i+1, withoutPath(err))
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("path number %d: no file was found there", i+1)
		}
		all = append(all, found...)
	}
	return all, nil
}

// withoutPath keeps a name, which may be personal, out of an error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func inputsAt(ctx context.Context, place, scratchDir string) ([]Input, error) {
	local, isFileURL := strings.CutPrefix(place, "file://")
	if isFileURL || !strings.Contains(place, "://") {
		return inputsOnDisk(local)
	}
	return inputsInBucket(ctx, place, scratchDir)
}

func inputsOnDisk(root string) ([]Input, error) {
	info, err := os.Stat(root)
	if err == nil && info.IsDir() {
		root += string(filepath.Separator) // which makes the walk follow a link to a folder
	}

	var found []Input
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := name != root && strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		if isHidden || entry.IsDir() {
			return nil
		}

		info, err := os.Stat(name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return errors.New("it is or contains a pipe, a device or a link to a folder; " +
				"import reads each file twice, so give it regular files")
		}
		open := func(context.Context) (*os.File, error) { return os.Open(name) }
		found = append(found, Input{Name: entry.Name(), Open: open})
		return nil
	})
	return found, err
}

func inputsInBucket(ctx context.Context, place, scratchDir string) ([]Input, error) {
	u, err := url.Parse(place)
	if err != nil || u.User != nil || !slices.Contains([]string{"s3", "gs", "azblob"}, u.Scheme) {
		return nil, errors.New("a URL must be s3://, gs:// or azblob://, with no user or password in it")
	}
	key := strings.Trim(u.Path, "/")
	u.Path = ""
	u.RawPath = ""

	bucket, err := backend.Open(ctx, u.String(), false)
	if err != nil {
		return nil, err
	}
	objects, err := objectsAt(ctx, bucket, key)
	if err != nil {
		return nil, err
	}

	var found []Input
	for _, object := range objects {
		open := func(ctx context.Context) (*os.File, error) { return download(ctx, bucket, object.Key, scratchDir) }
		found = append(found, Input{Name: path.Base(object.Key), Open: open})
	}
	return found, nil
}

// objectsAt returns the object that has the key, or else those in the folder of that name.
func objectsAt(ctx context.Context, bucket store.Store, key string) ([]store.Object, error) {
	folder := ""
	if key != "" {
		object, err := bucket.Stat(ctx, key)
		if !errors.Is(err, store.ErrNotFound) {
			return []store.Object{object}, err
		}
		folder = key + "/"
	}

	var objects []store.Object
	for object, err := range bucket.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		isFolder := strings.HasSuffix(object.Key, "/")
		isHidden := strings.Contains("/"+strings.TrimPrefix(object.Key, folder), "/.")
		if !isFolder && !isHidden {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

func download(ctx context.Context, from store.Store, key, dir string) (*os.File, error) {
	content, err := from.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer content.Close()

	local, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(local, content); err != nil {
		return nil, errors.Join(err, local.Close())
	}
	return local, nil
}
