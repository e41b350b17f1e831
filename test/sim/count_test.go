//go:build synctests

package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"bronzed/internal/lake/files/readback"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
	"bronzed/schemas"
	"bronzed/test/harness/landed"
	"bronzed/test/harness/must"
)

var errMiscounted = errors.New("an event is lost or doubled")

// countedLanes says where each lane's files are, and which column has an event's serial number.
var countedLanes = []struct {
	name, folder, column string
	inVault              bool
}{
	{"main", "bronze/", "serial", false},
	{"vault", "vault/", "email", true},
	{"quarantine", "quarantine/", schemas.PayloadColumn, true},
}

// countEvents reads the files that are in the folders, as a warehouse would, whatever the ledger says of them.
func (w *world) countEvents(lake *landed.Lake) error {
	for _, lane := range countedLanes {
		times := map[int]int{}
		in := w.Stores.For(lane.inVault)
		var objects []store.Object
		for _, folder := range []string{lane.folder + w.name() + "/", "compacted/" + w.name() + "/" + lane.name + "/"} {
			for object, err := range in.List(w.T.Context(), folder) {
				if err != nil {
					return err
				}
				objects = append(objects, object)
			}
		}

		for _, object := range objects {
			content := must.Get(store.ReadAll(w.T.Context(), in, object.Key))
			file := ledger.File{Key: object.Key, InVault: lane.inVault, Bytes: object.Size,
				SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
			count := func(row readback.Row) error {
				if row.Values[0] != nil { // or else it was erased
					times[serialIn(row.Values[0])]++
				}
				return nil
			}
			if err := lake.EachRow(w.T.Context(), file, count, lane.column); err != nil {
				return err
			}
		}

		for serial := range w.sent {
			if want := w.lanesOf(serial)[lane.name]; times[serial] != want {
				return fmt.Errorf("%w: event %d is in lane %s %d times, want %d", errMiscounted, serial, lane.name,
					times[serial], want)
			}
			delete(times, serial)
		}
		if len(times) > 0 {
			return fmt.Errorf("%w: lane %s has events that it should not: %v", errMiscounted, lane.name, times)
		}
	}
	return nil
}

func serialIn(value any) int {
	if number, isNumber := value.(int64); isNumber {
		return int(number)
	}
	isNotDigit := func(r rune) bool { return r < '0' || r > '9' }
	return must.Get(strconv.Atoi(strings.TrimFunc(fmt.Sprintf("%s", value), isNotDigit)))
}
