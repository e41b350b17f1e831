// Package story is the studio's part in the demo and the smoke test: what is sent, and what is shown of it afterwards.
package story

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"bronzed/packs/studio/generate"
	"bronzed/schemas"
)

// PeopleSource is the source that has people.
const PeopleSource = "fan_interactions"

const (
	// The demo takes no settings, so its tables have the default names.
	fanTable = "RAW.SPE.FAN_INTERACTIONS_STREAM"
	fanVault = "SILVER.SECURE.FAN_INTERACTIONS_STREAM_VAULT"

	badShare  = 0.001
	smallDemo = 20_000 // fan events
)

const (
	// Question is the one that the demo answers.
	Question = "franchise-leaderboard"
	// QuestionHeading stands above the answer.
	QuestionHeading = "From gold, franchises by gross this quarter; `bronzed-sandbox query` lists nine more questions:"

	// NextQuery is a query that the demo suggests.
	NextQuery = "SELECT event_type, count(*) FROM " + fanTable + " GROUP BY 1 ORDER BY 2 DESC"
)

// Rates is a file of the invented exchange rates at which the generator sets its prices.
const Rates = `currency_code,valid_from,usd_rate
EUR,2000-01-01,1.08
GBP,2000-01-01,1.27
JPY,2000-01-01,0.0067
`

// Traffic returns what to send of a source, in a demo with a number of fan events.
func Traffic(source string, fanEvents int, today time.Time) generate.Options {
	opts := generate.Options{Source: source, Seed: 1, BadShare: badShare, Until: today}
	if source == PeopleSource {
		opts.Count = fanEvents
	}
	// The titles are so few that whether one was broken would depend on the date, and all else refers to them.
	if source == "title_metadata" {
		opts.BadShare = 0
	}
	// In a small demo, the default of two years of dumps would be most of the data.
	if source == "box_office" && fanEvents < smallDemo {
		opts.Count = fanEvents / 20
	}
	return opts
}

const (
	pageWidth = 100
	indent    = "  "
)

// Query runs a SELECT over what has landed, and returns its rows by column name.
type Query func(sql string) ([]map[string]string, error)

// Example shows one fan event of the Traffic, as it was sent and as it has landed.
func Example(fanEvents int, today time.Time, query Query) (string, error) {
	text, err := followEvent(Traffic(PeopleSource, fanEvents, today), query)
	if err != nil {
		return "", fmt.Errorf("follow one fan event: %w", err)
	}
	return text, nil
}

func followEvent(traffic generate.Options, query Query) (string, error) {
	sent, eventID, err := firstWithAPhone(traffic)
	if err != nil {
		return "", err
	}

	rows, err := query(`
		SELECT bronze._lane, bronze.raw_json, _partition, _offset, vault._subject, vault.email, vault.phone, vault.ip
		FROM ` + fanTable + ` AS bronze
		JOIN ` + fanVault + ` AS vault USING (_stream, _partition, _offset, _row)
		WHERE bronze.event_id = '` + eventID + `'`)
	if err != nil {
		return "", err
	}
	if len(rows) != 1 {
		return "", fmt.Errorf("event %s landed %d times", eventID, len(rows))
	}
	return describeEvent(string(sent), rows[0]), nil
}

// firstWithAPhone finds an event that has every kind of personal data.
func firstWithAPhone(traffic generate.Options) (sent []byte, eventID string, err error) {
	messages, err := generate.Messages(traffic)
	if err != nil {
		return nil, "", err
	}
	for m := range messages {
		var event struct {
			ID    string `json:"event_id"`
			Phone string `json:"phone"`
		}
		if m.Rows.Verified == 1 && json.Unmarshal(m.Value, &event) == nil && event.Phone != "" {
			return m.Value, event.ID, nil
		}
	}
	return nil, "", errors.New("no fan gave a phone number; send more events")
}

// describeEvent takes the columns of the event's bronze row and its vault row together.
func describeEvent(sent string, row map[string]string) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\nOne fan event, as sent (partition %s, offset %s):\n%s",
		row[schemas.PartitionColumn], row[schemas.OffsetColumn], wrapJSON(sent))
	fmt.Fprintf(&page, "\nIts raw_json in %s, lane %s, has tokens for personal data:\n%s",
		fanTable, row[schemas.LaneColumn], wrapJSON(row[schemas.RawJSONColumn]))

	fmt.Fprintf(&page, "\nIts row in %s, in a separate store, has the originals:\n", fanVault)
	for _, column := range []string{schemas.SubjectColumn, "email", "phone", "ip"} {
		fmt.Fprintf(&page, "%s%-8s  %s\n", indent, column, row[column])
	}
	return page.String()
}

// wrapJSON breaks lines between members, so that the text is still the same JSON.
func wrapJSON(text string) string {
	var lines []string
	line := indent
	for member := range strings.SplitSeq(strings.ReplaceAll(text, `,"`, ",\n\""), "\n") {
		if len(line)+len(member) > pageWidth {
			lines = append(lines, line)
			line = indent + " "
		}
		line += member
	}
	return strings.Join(append(lines, line), "\n") + "\n"
}
