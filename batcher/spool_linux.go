package batcher

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"bronzed/internal/sys/scratch"
)

// createSpoolFile makes a file without a name. Unlike one that was unlinked, it can be given one later.
func createSpoolFile(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil { // the folder is not there yet, or its file system has no such files
		return scratch.Create(dir)
	}
	return file, nil
}

// linkSpoolFile goes through /proc, as a link by the descriptor itself needs a privilege.
func linkSpoolFile(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, descriptorPath(file), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}

func descriptorPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }
