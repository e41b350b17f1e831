package broker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"bronzed/test/harness/must"
)

func TestAFolderIsLoadedLineByLine(t *testing.T) {
	dir := t.TempDir()
	b := start(t)
	if _, err := b.Load(t.Context(), dir, 1); err == nil || !strings.Contains(err.Error(), "no file") {
		t.Errorf("an empty folder gives %v", err)
	}

	const lines = "\ufeff{\"a\":1}\r\n\r\nk\t{\"a\":2}\n\t{\"a\":3}\nk\t"
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "shop.orders.jsonl"), []byte(lines), 0o600))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("no topic"), 0o600))
	must.Equal(t, "topics", fmt.Sprint(must.Get(b.Load(t.Context(), dir, 1))), "[shop.orders]")

	client := must.Get(kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.ConsumeTopics("shop.orders")))
	defer client.Close()
	var got []string
	for len(got) < 4 {
		for _, r := range client.PollFetches(t.Context()).Records() {
			got = append(got, fmt.Sprintf("%s=%s/%t", r.Key, r.Value, r.Value == nil))
		}
	}
	must.Equal(t, "records", strings.Join(got, " "), "={\"a\":1}/false k={\"a\":2}/false =\t{\"a\":3}/false k=/true")
}
