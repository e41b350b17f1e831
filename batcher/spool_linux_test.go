package batcher

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"bronzed/internal/lake/store"
	"bronzed/test/harness/must"
)

// sealOneFile skips the test where the spool's file system has no files that can be linked.
func sealOneFile(t *testing.T) (*Batch, *os.File) {
	t.Helper()
	r := newRig(t, 1e6, 2e6)
	probe := must.Get(createSpoolFile(r.batcher.opts.SpoolDir))
	defer probe.Close()
	if err := linkSpoolFile(probe, t.TempDir()+"/probe"); err != nil {
		t.Skip(err)
	}

	batch := r.open()
	r.check(errors.Join(r.add(batch, nil, `{"text":"a"}`), batch.Seal(SealAge)))
	return batch, batch.Files[0].sink.file.(*os.File)
}

func TestADiskStoreLinksASpooledFileOnceAndThenCopies(t *testing.T) {
	batch, spooled := sealOneFile(t)
	f := batch.Files[0]
	want := must.Get(io.ReadAll(f.Reader()))
	longAgo := time.Unix(1e9, 0)
	must.Succeed(t, os.Chtimes(descriptorPath(spooled), longAgo, longAgo))
	original := must.Get(spooled.Stat())

	disk := store.NewDisk(t.TempDir(), false)
	must.Succeed(t, disk.Create(t.Context(), "first", f.Reader()))
	must.Succeed(t, disk.Create(t.Context(), "second", f.Reader()))
	batch.Close()

	for key, isLinked := range map[string]bool{"first": true, "second": false} {
		stored := must.Get(os.Stat(disk.Path(key)))
		must.Equal(t, key+" is linked", os.SameFile(stored, original), isLinked)
		must.Equal(t, key+"'s mode", stored.Mode(), 0o644)
		must.Equal(t, key+" is new", stored.ModTime().After(longAgo), true)
		must.Equal(t, key+" is whole", bytes.Equal(must.Get(os.ReadFile(disk.Path(key))), want), true)
	}
	must.Equal(t, "incoming files", len(must.Get(os.ReadDir(disk.Path(".incoming")))), 0)
}

func TestADiskStoreLinksNoFileThatHasChangedInTheSpool(t *testing.T) {
	batch, spooled := sealOneFile(t)
	must.Get(spooled.WriteAt([]byte("rot"), 10))
	disk := store.NewDisk(t.TempDir(), true)
	if err := disk.Create(t.Context(), "a", batch.Files[0].Reader()); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
	must.Equal(t, "it is stored", must.Get(store.Exists(t.Context(), disk, "a")), false)
	must.Equal(t, "incoming files", len(must.Get(os.ReadDir(disk.Path(".incoming")))), 0)
}

func TestALinkReplacesNoObject(t *testing.T) {
	batch, _ := sealOneFile(t)
	disk := store.NewDisk(t.TempDir(), true)
	must.Succeed(t, disk.Create(t.Context(), "a", bytes.NewReader([]byte("earlier"))))
	if err := disk.Create(t.Context(), "a", batch.Files[0].Reader()); !errors.Is(err, store.ErrExists) {
		t.Errorf("got %v", err)
	}
	must.Equal(t, "the object", string(must.Get(os.ReadFile(disk.Path("a")))), "earlier")
}
