package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// newIncoming returns an empty file, locked for as long as it is open. The lock
// tells a write in progress from what a crash left, which may hold personal
// data and is removed here.
func (d *Disk) newIncoming() (*os.File, error) {
	dir := d.Path(incoming)
	if err := d.makeDirs(dir); err != nil {
		return nil, err
	}
	removeAbandoned(dir)
	for {
		file, err := os.CreateTemp(dir, "")
		if err != nil {
			return nil, err
		}
		// Until it is locked, another writer may take the file for abandoned.
		err = tryLock(file)
		if err == nil {
			if _, err = os.Stat(file.Name()); err == nil {
				return file, nil
			}
		}
		_ = file.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, os.ErrNotExist) {
			return nil, errors.Join(err, os.Remove(file.Name()))
		}
	}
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
