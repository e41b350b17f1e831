package infer

import (
	"strings"
	"testing"

	"bronzed/internal/inspect/preview"
	"bronzed/test/harness/must"
)

// A file gives a message about the sample, or a contract under which it lands. If it does not, a doubt says so.
func FuzzContract(f *testing.F) {
	for _, seed := range []string{
		`{"order":{"totalCents":5,"at":"2026-03-14T10:00:00Z"},"user_id":"a","items":[{"sku":"a","price":1.5}]}`,
		`{"a":{"b":1},"a_b":"x","email":"ann@mail.example"}` + "\n" + `{"a":[1],"ts":1773482400123,"n":"{\"x\":1}"}`,
		"Title\nday;net;name\n14.03.2026;1.234,50;Ann Lee\n15.03.2026;7;\n",
		"a,b,c\nyes,NA,007\nno,3,1\n",
		event("c", "null", `{"id":1,"total":"ALK1","due_date":20526}`) + event("d", `{"id":1}`, "null"),
		event("c", "null", `"{\"_id\":{\"$oid\":\"5f\"},\"at\":{\"$date\":1773482400000}}"`),
		wrapped(`"d":20526,"n":"ALK1"`),
	} {
		f.Add(seed)
	}

	f.Fuzz(func(t *testing.T, file string) {
		sample := fileSample(file)
		result, err := Contract(Options{Name: "feed"}, sample)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "the sample ") {
				t.Fatalf("%q: %v", file, err)
			}
			return
		}

		contract, r, err := newRouter(result.YAML)
		must.Succeed(t, err)
		for row := range preview.Rows(contract, r, sample) {
			if (row.Reason != "" || len(row.Problems) > 0) && len(result.Doubts) == 0 {
				t.Fatalf("%q gives %s%v under\n%s", file, row.Detail, row.Problems, result.YAML)
			}
		}
	})
}
