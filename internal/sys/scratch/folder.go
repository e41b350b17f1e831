package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const folderPrefix = "bronzed-named-"

// NamedFolder is for a file that a library will take only by its path. Only its owner can read it.
type NamedFolder struct {
	Path string
	lock *os.File
}

// Folder makes one in dir. Unlike a file without a name it outlasts a killed process, so this removes those too.
func Folder(dir string) (*NamedFolder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		if abandoned, err := lockFolder(filepath.Join(dir, entry.Name())); err == nil {
			_ = abandoned.Remove() // it may be another user's
		}
	}

	path, err := os.MkdirTemp(dir, folderPrefix)
	if err != nil {
		return nil, err
	}
	return lockFolder(path)
}

// lockFolder fails if a live process has the folder.
func lockFolder(path string) (*NamedFolder, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &NamedFolder{Path: path, lock: lock}, nil
}

// Remove deletes the folder and all in it.
func (f *NamedFolder) Remove() error { return errors.Join(os.RemoveAll(f.Path), f.lock.Close()) }
