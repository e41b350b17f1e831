package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"bronzed/test/harness/must"
)

// resumeRig is a source with two batches in two partitions, and a topic "again" that takes few records at a time.
type resumeRig struct {
	lake  lake
	admin *kadm.Client
	sent  []string
}

const resumeRecords = 24

func newResumeRig(t *testing.T) *resumeRig {
	t.Helper()
	r := &resumeRig{lake: newLake(t, "title_metadata")}
	r.lake.startBroker(2)
	r.admin = kadm.NewClient(r.lake.harness.NewClient())
	r.land(resumeRecords / 2)
	r.land(resumeRecords / 2)
	r.sent = r.lake.consume(r.lake.source, resumeRecords)
	r.createTopic("again")
	return r
}

// land sends records that are all alike, so that only their count can say where a replay had got to.
func (r *resumeRig) land(count int) {
	var records []record
	for i := range count {
		value := fmt.Sprintf(`{"imdb_id":"tt1","title":%q}`, strings.Repeat("x", 150))
		records = append(records, record{partition: int32(i % 2), key: "tt1", value: value})
	}
	r.lake.produce(r.lake.source, records...)
	r.lake.do("run --until-caught-up")
}

func (r *resumeRig) createTopic(name string) {
	_, err := r.admin.CreateTopic(r.lake.t.Context(), 2, 1, map[string]*string{"max.message.bytes": new("700")}, name)
	must.Succeed(r.lake.t, err)
}

func (r *resumeRig) count(topic string) (records int) {
	for _, end := range must.Get(r.lake.harness.Ends(topic)) {
		records += int(end)
	}
	return records
}

func (r *resumeRig) wantEachOnce(topic string) {
	r.lake.t.Helper()
	r.lake.wantRows(r.lake.consume(topic, r.count(topic)), r.sent...)
}

// cutShort runs a replay whose requests fail after the first few, and returns the first that did.
func (r *resumeRig) cutShort(command string, requests int32) *kmsg.ProduceRequest {
	r.lake.t.Helper()
	var seen atomic.Int32
	var over atomic.Bool
	var first atomic.Pointer[kmsg.ProduceRequest]
	r.lake.cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.lake.cluster.KeepControl()
		if over.Load() || seen.Add(1) <= requests {
			return nil, nil, false //nolint:nilnil // the broker answers as usual
		}
		held := *request.(*kmsg.ProduceRequest)
		partition := &held.Topics[0].Partitions[0]
		partition.Records = slices.Clone(partition.Records)
		first.CompareAndSwap(nil, &held)
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}},
		}}
		return response, nil, true
	})
	r.lake.try(command, "").expect(r.lake.t, 1, "Run the same command again")
	time.Sleep(30 * time.Millisecond) // the broker may have yet to read the run's last requests
	over.Store(true)
	return first.Load()
}

func TestAReplayThatWasCutShortSendsEachRecordOnce(t *testing.T) {
	r := newResumeRig(t)
	for requests := range int32(8) {
		topic := fmt.Sprint("cut-", requests)
		r.createTopic(topic)
		command := "replay --to-topic " + topic
		r.cutShort(command, requests)
		left := resumeRecords - r.count(topic)
		r.lake.do(command+" --dry-run", fmt.Sprintf("Would produce %d record", left))
		r.lake.do(command, fmt.Sprintf("Produced %d record", left))
		r.lake.do(command, "Produced 0 records", "has finished")
		r.wantEachOnce(topic)
	}
}

func TestAKilledRunsLastRequestMayArriveLate(t *testing.T) {
	for _, arrival := range []string{"after the count", "after the end"} {
		t.Run(arrival, func(t *testing.T) {
			r := newResumeRig(t)
			late := r.cutShort("replay --to-topic again", 1)
			client := r.lake.harness.NewClient()
			deliver := func() {
				if _, err := late.RequestWith(t.Context(), client.Broker(0)); err != nil {
					t.Error(err)
				}
			}
			if arrival == "after the count" {
				// The next run reads the topic back once it has the end offsets.
				var delivered atomic.Bool
				r.lake.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
					if !delivered.Swap(true) {
						r.lake.cluster.SleepControl(deliver)
					}
					return nil, nil, false //nolint:nilnil // the broker answers as usual
				})
			}
			// With a rate, its batches end elsewhere than the first run's.
			r.lake.do("replay --to-topic again --rate 9")
			deliver()
			r.wantEachOnce("again")
		})
	}
}

func TestAReplayThatCannotBeSureSaysSo(t *testing.T) {
	for complaint, change := range map[string]func(r *resumeRig){
		"another producer": func(r *resumeRig) { r.lake.produce("again", record{partition: 1, value: "{}"}) },
		"created again": func(r *resumeRig) {
			_, err := r.admin.DeleteTopic(r.lake.t.Context(), "again")
			must.Succeed(r.lake.t, err)
			r.createTopic("again")
		},
		"another number of partitions": func(r *resumeRig) {
			_, err := r.admin.CreatePartitions(r.lake.t.Context(), 1, "again")
			must.Succeed(r.lake.t, err)
		},
		"have been deleted": func(r *resumeRig) {
			var upTo kadm.Offsets
			upTo.AddOffset("again", 0, 1, -1)
			_, err := r.admin.DeleteRecords(r.lake.t.Context(), upTo)
			must.Succeed(r.lake.t, err)
		},
		"changed its files": func(r *resumeRig) { r.lake.do("replay --reroute") },
	} {
		t.Run(complaint, func(t *testing.T) {
			r := newResumeRig(t)
			r.cutShort("replay --to-topic again", 2)
			change(r)
			before := r.count("again")
			r.lake.try("replay --to-topic again", "").expect(t, 1, complaint, "--again")
			for range 2 {
				r.lake.do("replay --to-topic again --again second")
			}
			if added := r.count("again") - before; added != resumeRecords {
				t.Errorf("%d records were added, want %d", added, resumeRecords)
			}
		})
	}
}

func TestAnotherSelectionSendsNoRecordTwice(t *testing.T) {
	r := newResumeRig(t)
	r.cutShort("replay --to-topic again --batch 2", 1)
	r.lake.try("replay --to-topic again", "").expect(t, 1, "(--batch 2) is unfinished")
	r.lake.do("replay --to-topic again --batch 2")
	r.lake.try("replay --to-topic again", "").expect(t, 1, "entry 2", "already")
	r.lake.do("replay --to-topic again --dry-run", "needs --again")
	r.lake.do("replay --to-topic again --batch 3-", "Produced 12 records", "retention.ms")
	r.wantEachOnce("again")

	r.land(2)
	r.lake.do("replay --to-topic again --batch 3-", "Produced 0 records", "give --batch 4-")
	r.lake.do("replay --to-topic again --batch 4-", "Produced 2 records")
}
