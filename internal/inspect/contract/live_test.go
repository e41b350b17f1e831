package contract

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bronzed/packs/studio"
	"bronzed/schemas"
	"bronzed/test/harness/must"
)

func TestARunningDaemonTakesWhatIsCompatibleOrOnlyHidesMore(t *testing.T) {
	const (
		note       = "{name: note, type: string}"
		hiddenNote = "{name: note, type: string, pii: text}"
		exemptNote = "{name: note, type: string, pii: none}"
	)
	for _, tc := range []struct {
		name, from, to string
		hidesMore      bool
		refusal        string // a part of it, or "" if the change is taken
		reverse        string // likewise, of undoing it
	}{
		{name: "batch settings", from: "dialect: {}", to: "batch: {max_age: 1s}\nkafka: {start_from: latest}"},
		{name: "a new field", from: note, to: note + "\n  - {name: size, type: integer}", reverse: "fields.name size"},
		{name: "a field is marked", from: note, to: hiddenNote, hidesMore: true, reverse: "exposes"},
		{name: "a field is exempt", from: note, to: exemptNote, refusal: "exposes"},
		{name: "a header is dropped", from: "keep_headers: [trace], ", hidesMore: true},
		{
			name: "undeclared keys are hidden", from: "undeclared: false", to: "undeclared: true",
			hidesMore: true, reverse: "pii.tokenise_undeclared",
		},
		{name: "other tokens", from: "pii: email", to: "pii: text", refusal: "stop matching", reverse: "stop matching"},
		{name: "another table", from: "PARCELS", to: "BOXES", refusal: "table", reverse: "table"},
		{name: "another topic", from: "dialect: {}", to: "topic: boxes", refusal: "topic", reverse: "topic"},
		{
			name: "it hides more, and breaks too", from: note,
			to:        "{name: note, type: string, pii: text, required: true}",
			hidesMore: true, refusal: "now required", reverse: "exposes",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			old := must.Get(schemas.Parse([]byte(parcels)))
			next := must.Get(schemas.Parse([]byte(strings.Replace(parcels, tc.from, tc.to, 1))))
			changes := Check(old, next, nil, nil)
			must.Equal(t, "it is a change", len(changes) > 0, true)
			must.Equal(t, "it hides more", slices.ContainsFunc(changes, func(c Change) bool { return c.HidesMore }),
				tc.hidesMore)
			expectRefusal(t, CheckLive(old, next, nil, nil), tc.refusal)
			expectRefusal(t, CheckLive(next, old, nil, nil), tc.reverse)
		})
	}
}

func expectRefusal(t *testing.T, err error, part string) {
	t.Helper()
	if part == "" {
		must.Succeed(t, err)
		return
	}
	must.Contain(t, fmt.Sprint(err), "restart the daemon to apply it", part)
}

func TestAPacksModelsCountInARunningDaemon(t *testing.T) {
	old := catalog["box_office"]
	next := must.Get(schemas.Parse([]byte("{name: box_office, format: csv}")))
	expectRefusal(t, CheckLive(old, next, studio.Pack(), catalog), "fails silver and gold")
}
