package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// Disk is a Store in a local folder. It writes aside, syncs, and then makes a
// hard link, which unlike a rename fails if the name is taken.
type Disk struct {
	root              string
	fileMode, dirMode fs.FileMode
	written           atomic.Bool // once it is set, the folder for incoming files must be there
}

// Files are written here before they get their name.
const incoming = ".incoming"

// NewDisk returns the store in root, which is made on the first write. A
// private store's files and folders are closed to all but their owner.
func NewDisk(root string, private bool) *Disk {
	if private {
		return &Disk{root: filepath.Clean(root), fileMode: 0o600, dirMode: 0o700}
	}
	return &Disk{root: filepath.Clean(root), fileMode: 0o644, dirMode: 0o755}
}

func (d *Disk) String() string { return d.root }

// Path returns where an object is on disk.
func (d *Disk) Path(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

// checkedPath keeps a key from a damaged ledger or draft inside the store, and
// sees that the store is still there.
func (d *Disk) checkedPath(key string) (string, error) {
	if !fs.ValidPath(key) || key == "." {
		return "", fmt.Errorf("%q is not a valid key", key)
	}
	return d.Path(key), d.checkPresent()
}

// Create implements Store.
func (d *Disk) Create(ctx context.Context, key string, content io.Reader) error {
	return d.write(ctx, key, content, d.link)
}

// Replace is for the function of that name.
func (d *Disk) Replace(ctx context.Context, key string, content []byte) error {
	return d.write(ctx, key, bytes.NewReader(content), func(source, target string) error {
		if err := d.makeDirs(filepath.Dir(target)); err != nil {
			return err
		}
		return os.Rename(source, target)
	})
}

// write stores content aside, and has place give it its name.
func (d *Disk) write(
	ctx context.Context, key string, content io.Reader, place func(source, target string) error,
) error {
	target, err := d.checkedPath(key)
	if err != nil {
		return err
	}
	if err := d.prepareIncoming(); err != nil {
		return err
	}

	if linked, name := d.linkIncoming(content); linked != nil {
		defer os.Remove(name)
		// Only the reading shows whether the content fails.
		if err := copyInLargeParts(io.Discard, content); err != nil {
			return err
		}
		if err := d.finishIncoming(ctx, linked); err != nil {
			return err
		}
		return place(name, target)
	}

	temp, err := d.newIncoming()
	if err != nil {
		return err
	}
	defer temp.Close()
	defer os.Remove(temp.Name())
	if err := copyInLargeParts(temp, content); err != nil {
		return err
	}
	if err := d.finishIncoming(ctx, temp); err != nil {
		return err
	}
	return place(temp.Name(), target)
}

func copyInLargeParts(to io.Writer, from io.Reader) error {
	// The wrapper hides the writer's ReadFrom, which would ignore the buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, from, make([]byte, 256<<10))
	return err
}

// finishIncoming makes an incoming file durable.
func (d *Disk) finishIncoming(ctx context.Context, file *os.File) error {
	if err := file.Chmod(d.fileMode); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return ctx.Err()
}

// Copy implements Store, with a second link: objects never change.
func (d *Disk) Copy(_ context.Context, from, to string) error {
	source, err := d.checkedPath(from)
	if err != nil {
		return err
	}
	target, err := d.checkedPath(to)
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); err != nil {
		return translate(err)
	}
	if err := d.link(source, target); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// link gives source the name target, durably. It returns ErrExists if that is taken.
func (d *Disk) link(source, target string) error {
	// Another process may remove the folder, being empty, before the link is made in it.
	const tries = 10
	var linkErr error
	for range tries {
		linkErr = d.tryLink(source, target)
		if !errors.Is(linkErr, fs.ErrNotExist) {
			break
		}
	}
	if linkErr != nil && !errors.Is(linkErr, fs.ErrExist) {
		return linkErr
	}

	// Sync also when the name is taken: the caller may now rely on what is there,
	// and its writer may have died before syncing.
	for dir := filepath.Dir(target); ; dir = filepath.Dir(dir) {
		if err := syncDir(dir); err != nil {
			return err
		}
		if dir == d.root {
			return translate(linkErr)
		}
	}
}

func (d *Disk) tryLink(source, target string) error {
	if err := d.makeDirs(filepath.Dir(target)); err != nil {
		return err
	}
	return os.Link(source, target)
}

// makeDirs makes a folder. Those above the root are open to all, as other stores may share them.
func (d *Disk) makeDirs(dir string) error {
	if err := os.MkdirAll(filepath.Dir(d.root), 0o755); err != nil {
		return err
	}
	err := os.MkdirAll(dir, d.dirMode)
	if errors.Is(err, fs.ErrExist) {
		// The folder came and went. That must not pass for a name being taken.
		return &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOENT}
	}
	return err
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // what was in it has been deleted since
	}
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Read implements Store.
func (d *Disk) Read(_ context.Context, key string) (io.ReadCloser, error) {
	path, err := d.checkedPath(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, translate(err)
	}
	return file, nil
}

// ReadRange implements Store.
func (d *Disk) ReadRange(_ context.Context, key string, offset, length int64) ([]byte, error) {
	path, err := d.checkedPath(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, translate(err)
	}
	defer file.Close()

	content := make([]byte, length)
	n, err := file.ReadAt(content, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return content[:n], nil
}

// Stat implements Store.
func (d *Disk) Stat(_ context.Context, key string) (Object, error) {
	path, err := d.checkedPath(key)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, translate(err)
	}
	if info.IsDir() {
		return Object{}, fmt.Errorf("%w: %s is a folder", ErrNotFound, path)
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

// Delete implements Store. Like a bucket, it leaves no empty folder behind.
func (d *Disk) Delete(_ context.Context, key string) error {
	path, err := d.checkedPath(key)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	for dir := filepath.Dir(path); dir != d.root; dir = filepath.Dir(dir) {
		isRemoved := syscall.Rmdir(dir) == nil
		if !isRemoved {
			break // it is not empty, or is gone already
		}
	}
	return nil
}

// DeleteVersions implements Store. A folder keeps none.
func (d *Disk) DeleteVersions(_ context.Context, key string) error {
	_, err := d.checkedPath(key)
	return err
}

// List implements Store.
func (d *Disk) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		if err := d.walk(ctx, folder, yield); err != nil && !errors.Is(err, fs.SkipAll) {
			yield(Object{}, err)
		}
	}
}

// walk reads a folder a page at a time, as a ledger's has no bound. It passes
// over whatever is deleted meanwhile.
func (d *Disk) walk(ctx context.Context, folder string, yield func(Object, error) bool) error {
	const entriesPerPage = 1000
	dir, err := os.Open(d.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return d.checkPresent()
	}
	if err != nil {
		return err
	}
	defer dir.Close()

	for {
		page, readErr := dir.ReadDir(entriesPerPage)
		for _, entry := range page {
			if err := d.visit(ctx, folder, entry, yield); err != nil {
				return err
			}
		}

		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if errors.Is(readErr, fs.ErrNotExist) {
			return d.checkPresent()
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (d *Disk) visit(ctx context.Context, folder string, entry fs.DirEntry, yield func(Object, error) bool) error {
	if entry.IsDir() {
		return d.walk(ctx, folder+entry.Name()+"/", yield)
	}

	object, err := d.Stat(ctx, folder+entry.Name())
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if !yield(object, nil) {
		return fs.SkipAll
	}
	return nil
}

func translate(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w", ErrNotFound, err)
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%w: %w", ErrExists, err)
	}
	return err
}

// prepareIncoming makes the folder for incoming files, and removes what a crash has left there,
// which may hold personal data. A lock tells a write in progress from that.
func (d *Disk) prepareIncoming() error {
	dir := d.Path(incoming)
	if err := d.makeDirs(dir); err != nil {
		return err
	}
	d.written.Store(true)
	removeAbandoned(dir)
	return nil
}

// linker is content that is a local file which will not change, as a spooled one is.
type linker interface {
	// Link gives the file another name, and returns it, or nil. Its owner closes it.
	Link(path string) *os.File
}

// linkIncoming makes the content's own file an incoming one. It returns nil if the content must be copied.
func (d *Disk) linkIncoming(content io.Reader) (file *os.File, name string) {
	local, isLocal := content.(linker)
	if !isLocal {
		return nil, ""
	}
	name = filepath.Join(d.Path(incoming), rand.Text())
	file = local.Link(name)
	if file == nil {
		return nil, ""
	}

	// An object's age counts from when it was stored.
	if lockIncoming(file, name) != nil || os.Chtimes(name, time.Time{}, time.Now()) != nil {
		_ = os.Remove(name) // or else a later write does
		return nil, ""
	}
	return file, name
}

// newIncoming returns an empty file, locked for as long as it is open.
func (d *Disk) newIncoming() (*os.File, error) {
	for {
		file, err := os.CreateTemp(d.Path(incoming), "")
		if err != nil {
			return nil, err
		}
		err = lockIncoming(file, file.Name())
		if err == nil {
			return file, nil
		}

		_ = file.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, os.ErrNotExist) {
			return nil, errors.Join(err, os.Remove(file.Name()))
		}
	}
}

// lockIncoming locks a new file and checks that it is still there. Until it is
// locked, another writer may take it for abandoned, and lock or remove it.
func lockIncoming(file *os.File, name string) error {
	if err := tryLock(file); err != nil {
		return err
	}
	_, err := os.Stat(name)
	return err
}

// checkPresent tells a volume that has been unmounted from an empty store. Taking
// the one for the other would start a second ledger in the mount point.
func (d *Disk) checkPresent() error {
	if !d.written.Load() {
		return nil
	}
	if _, err := os.Stat(d.Path(incoming)); err != nil {
		return fmt.Errorf("the store at %s has gone away: %w", d.root, err)
	}
	return nil
}

// removeAbandoned does what it can; the next write tries again.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		file, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		if tryLock(file) == nil {
			_ = os.Remove(file.Name())
		}
		_ = file.Close()
	}
}

func tryLock(file *os.File) error {
	return os.NewSyscallError("flock", syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
}
