//go:build !linux

package batcher

import (
	"errors"
	"os"

	"bronzed/internal/sys/scratch"
)

func createSpoolFile(dir string) (*os.File, error) { return scratch.Create(dir) }

func linkSpoolFile(*os.File, string) error { return errors.ErrUnsupported }
