package snowflake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"bronzed/warehouse"
)

const maxFilesPerCall = 5000

// StagedFile is a file to load. Its path starts below the pipe's stage.
type StagedFile struct {
	Path string `json:"path"`
	Size int64  `json:"size,omitempty"` // 0 if it is not known
}

// InsertFiles queues files. That loads nothing yet, and the pipe drops in
// silence any path that it remembers.
func (l Login) InsertFiles(ctx context.Context, pipe warehouse.Name, files []StagedFile) error {
	for some := range slices.Chunk(files, maxFilesPerCall) {
		body, err := json.Marshal(map[string]any{"files": some})
		if err != nil {
			return err
		}
		var reply struct {
			ResponseCode, Status  string // the second in older versions
			UnmatchedPatternFiles []string
		}
		if err := l.call(ctx, pipe, "insertFiles", url.Values{"showSkippedFiles": {"true"}}, body, &reply); err != nil {
			return err
		}

		code := cmp.Or(reply.ResponseCode, reply.Status)
		if !strings.EqualFold(code, "success") {
			return fmt.Errorf("insertFiles of %s answered %q", pipe, code)
		}
		if len(reply.UnmatchedPatternFiles) > 0 {
			return fmt.Errorf("%s has a PATTERN that leaves out %q", pipe, reply.UnmatchedPatternFiles[0])
		}
	}
	return nil
}

// The final states of a load.
const (
	Loaded          = "LOADED"
	LoadFailed      = "LOAD_FAILED"
	PartiallyLoaded = "PARTIALLY_LOADED"
)

// Load is what a pipe has done with a file so far.
type Load struct {
	Path, Status string
	RowsInserted int64
	// These may quote the file's data.
	FirstError, FirstErrorColumnName, SystemError string
}

// Report is a pipe's recent loads. It may repeat some.
type Report struct {
	Files []Load
	// Complete is false if events were missed.
	Complete   flag   `json:"completeResult"`
	NextCursor string `json:"nextBeginMark"`
}

// InsertReport returns what has happened since a cursor, or with "" in the last ten minutes.
func (l Login) InsertReport(ctx context.Context, pipe warehouse.Name, cursor string) (report Report, err error) {
	query := url.Values{}
	if cursor != "" {
		query.Set("beginMark", cursor)
	}
	err = l.call(ctx, pipe, "insertReport", query, nil, &report)
	return report, err
}

// History is a page of a pipe's loads.
type History struct {
	Files []Load
	// Complete is false if there are more, from End on.
	Complete flag   `json:"completeResult"`
	End      string `json:"rangeEndTime"`
}

// LoadHistory returns loads from a time in the last 14 days on. Snowflake allows few such calls.
func (l Login) LoadHistory(ctx context.Context, pipe warehouse.Name, from time.Time) (history History, err error) {
	query := url.Values{"startTimeInclusive": {from.UTC().Format("2006-01-02T15:04:05.000Z")}}
	err = l.call(ctx, pipe, "loadHistoryScan", query, nil, &history)
	return history, err
}

// flag is a boolean in one endpoint, and a string in the other.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	*f = strings.Trim(string(text), `"`) == "true"
	return nil
}

const (
	requestTimeout = time.Minute
	maxReplyBytes  = 64 << 20 // 10,000 files, with room for their errors
)

// refusal is an answer of the REST API other than 200.
type refusal struct {
	Status  int
	Message string
	Hint    string
}

var refusalHints = map[int]string{
	http.StatusForbidden:       "the user's default role needs OPERATE and MONITOR on the pipe",
	http.StatusNotFound:        "the pipe does not exist, or the user's default role has no privilege on it",
	http.StatusTooManyRequests: "Snowpipe is limiting the rate of requests",
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status))
	if r.Message != "" {
		text += fmt.Sprintf(" (%.300q)", r.Message)
	}
	if r.Hint != "" {
		text += ": " + r.Hint
	}
	return text
}

// call sends body, if any, to one of a pipe's endpoints, and decodes the answer into reply.
func (l Login) call(
	ctx context.Context, pipe warehouse.Name, endpoint string, query url.Values, body []byte, reply any,
) error {
	query.Set("requestId", uuid.NewString())
	address := l.Address() + "/v1/data/pipes/" + url.PathEscape(pipe.String()) + "/" + endpoint + "?" + query.Encode()
	err := l.send(ctx, address, body, reply)
	if answer, ok := errors.AsType[*refusal](err); ok && answer.Status == http.StatusUnauthorized {
		err = l.send(ctx, address, body, reply) // with a new token
	}
	if err != nil {
		return fmt.Errorf("%s of %s: %w", endpoint, pipe, err)
	}
	return nil
}

func (l Login) send(ctx context.Context, address string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := l.restToken(ctx)
	if err != nil {
		return err
	}
	request, err := l.newRequest(ctx, address, token, body)
	if err != nil {
		return err
	}

	// Not through a client, which would follow a redirect to another host.
	response, err := l.transport().RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	answer := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes))
	if response.StatusCode != http.StatusOK {
		var explanation struct{ Message string }
		_ = answer.Decode(&explanation) // not every refusal is JSON
		hint := refusalHints[response.StatusCode]
		if response.StatusCode == http.StatusUnauthorized {
			hint = l.restHint()
		}
		return &refusal{Status: response.StatusCode, Message: withhold(explanation.Message, token), Hint: hint}
	}
	if err := answer.Decode(reply); err != nil {
		return fmt.Errorf("the answer is not Snowpipe's: %w", err)
	}
	return nil
}

func (l Login) newRequest(ctx context.Context, address, token string, body []byte) (*http.Request, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	if l.Method == WorkloadIdentity {
		token = "WIF." + l.Provider + "." + token
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("X-Snowflake-Authorization-Token-Type", methods[l.Method].restType)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "bronzed")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, ctx.Err()
}
