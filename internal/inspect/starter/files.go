package starter

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"bronzed/internal/vault"
)

const (
	ignoreFile   = ".gitignore"
	ignoredByGit = "/" + KeyFile + "\n*.p8\n/data/\n" // a .p8 is a private key for Snowflake

	publicMode = 0o644
	secretMode = 0o600
	folderMode = 0o755
)

// Exists reports whether a name is taken, even by a link that leads nowhere.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

type file struct {
	name    string
	content []byte
	mode    fs.FileMode
	// mustBeNew makes it an error that the file exists. Otherwise the one that is there serves.
	mustBeNew bool
}

func newKeyFile() file {
	return file{name: KeyFile, content: fmt.Appendf(nil, "%x\n", vault.NewKey()), mode: secretMode}
}

// create makes the file whole or not at all, and never replaces one.
func (f file) create() (isNew bool, err error) {
	if !f.mustBeNew && Exists(f.name) {
		return false, nil
	}
	folder := filepath.Dir(f.name)
	if err := os.MkdirAll(folder, folderMode); err != nil {
		return false, err
	}

	// The dot keeps one that a crash has left from being read as a contract.
	draft := filepath.Join(folder, ".bronzed-"+rand.Text())
	defer os.Remove(draft)
	if err := f.writeTo(draft); err != nil {
		return false, err
	}

	// Unlike a rename, a link fails if the name is taken.
	err = os.Link(draft, f.name)
	if errors.Is(err, fs.ErrExist) && !f.mustBeNew {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, syncFolder(folder)
}

func (f file) writeTo(name string) error {
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.content)
	return errors.Join(err, out.Sync(), out.Close())
}

// syncFolder makes a new name last. A key that a power cut took would leave its tokens without one.
func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
