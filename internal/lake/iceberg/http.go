package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	requestTimeout   = time.Minute
	mostAnswerBytes  = 64 << 20
	mostMessageRunes = 500
)

// newHTTPClient returns one that follows no redirect, so that requests and credentials go only where the settings say.
func newHTTPClient() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// answerError is a catalog's refusal.
type answerError struct {
	status  int
	kind    string // the exception's name
	message string
}

func (e *answerError) Error() string {
	return fmt.Sprintf("the catalog answered %d %s: %.*s", e.status, e.kind, mostMessageRunes, e.message)
}

// newRequest encodes a payload as JSON, unless it is nil.
func newRequest(ctx context.Context, method, url string, payload any) (request *http.Request, body []byte, err error) {
	if payload != nil {
		body, err = json.Marshal(payload)
		if err != nil {
			return nil, nil, err
		}
	}
	request, err = http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	return request, body, err
}

// send decodes a successful answer into result, unless that is nil.
func send(client *http.Client, request *http.Request, result any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostAnswerBytes))
	if err != nil {
		return err
	}

	if response.StatusCode >= http.StatusMultipleChoices {
		return decodeRefusal(response.StatusCode, body)
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(body, result); err != nil {
		return fmt.Errorf("the response from %s is not a valid catalog response: %w", request.URL.Host, err)
	}
	return nil
}

func decodeRefusal(status int, body []byte) *answerError {
	var decoded struct {
		REST struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"error"`
		AWSType    string `json:"__type"`
		AWSMessage string `json:"message"`
	}
	_ = json.Unmarshal(body, &decoded) // a proxy's page leaves only the status
	switch {
	case decoded.REST.Type != "":
		return &answerError{status: status, kind: decoded.REST.Type, message: decoded.REST.Message}
	case decoded.AWSType != "":
		return &answerError{status: status, kind: decoded.AWSType, message: decoded.AWSMessage}
	}
	return &answerError{status: status, kind: http.StatusText(status), message: "it gave no reason"}
}
