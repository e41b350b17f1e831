package scratch

import (
	"os"
	"testing"

	"bronzed/test/harness/must"
)

func TestANewFolderRemovesThoseOfDeadProcessesOnly(t *testing.T) {
	dir := t.TempDir()
	live := must.Get(Folder(dir))
	dead := must.Get(Folder(dir))
	must.Succeed(t, dead.lock.Close()) // as its process's end would

	must.Succeed(t, must.Get(Folder(dir)).Remove())
	left := must.Get(os.ReadDir(dir))
	if len(left) != 1 || dir+"/"+left[0].Name() != live.Path {
		t.Errorf("%v is left, and not just %s", left, live.Path)
	}
	must.Succeed(t, live.Remove())
}
