package config

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func anyText(text string) (string, error) { return text, nil }

// optional gives the zero value for no text.
func optional[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		if text == "" {
			var zero T
			return zero, nil
		}
		return parse(text)
	}
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%q is not one of: %s", text, strings.Join(choices, ", "))
		}
		return text, nil
	}
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", text)
}

func count(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}
}

func size(least, most uint64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		n, err := humanize.ParseBytes(text)
		// The library drops commas, and would take 1,5MB for 15MB.
		if err != nil || strings.Contains(text, ",") || n < least || n > most {
			return 0, fmt.Errorf("%q is not a size from %s to %s, such as 100MB",
				text, humanize.Bytes(least), humanize.Bytes(most))
		}
		return int64(n), nil
	}
}

func duration(least, most time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < least || d > most {
			return 0, fmt.Errorf("%q is not a time from %s to %.0fh, with its unit, such as 90s or 5m",
				text, least, most.Hours())
		}
		return d, nil
	}
}

// zeroOr also accepts no time at all, which turns something off.
func zeroOr(parse func(string) (time.Duration, error)) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		if d, err := time.ParseDuration(text); err == nil && d == 0 {
			return 0, nil
		}
		return parse(text)
	}
}

// splitList splits a list at its commas and spaces.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func brokers(text string) ([]string, error) {
	addresses := splitList(text)
	if len(addresses) == 0 {
		return nil, errors.New("must name a broker")
	}
	for _, address := range addresses {
		if strings.Contains(address, "@") {
			return nil, errors.New("an address must be host:port, with no user or password")
		}
		host, port, ok := splitAddress(address)
		if !ok || host == "" || port == 0 {
			return nil, fmt.Errorf("%q is not host:port", address)
		}
	}
	return addresses, nil
}

func listenAddress(text string) (string, error) {
	if text == "off" || text == "false" { // some YAML readers turn off into false
		return "", nil
	}
	if _, _, ok := splitAddress(text); !ok {
		return "", fmt.Errorf("%q is not host:port, :port or off", text)
	}
	return text, nil
}

func splitAddress(address string) (host string, port uint64, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, false
	}
	port, err = strconv.ParseUint(digits, 10, 16)
	return host, port, err == nil
}

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{0,249}$`)

func topicName(text string) (string, error) {
	if !legalTopic.MatchString(text) {
		return "", fmt.Errorf("%q is not one topic's name, which has only letters, digits, '.', '_' and '-'", text)
	}
	return text, nil
}

func logLevel(text string) (slog.Level, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(text)); err != nil {
		return 0, fmt.Errorf("%q is not one of: debug, info, warn, error", text)
	}
	return level, nil
}

func hexKey(text string) (Secret, error) {
	if text == "" {
		return nil, nil
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != 32 {
		return nil, errors.New("must be 64 hexadecimal digits, as `bronzed keygen` prints")
	}
	return key, nil
}

func anySecret(text string) (Secret, error) {
	if text == "" {
		return nil, nil
	}
	return Secret(text), nil
}

// plainURL does not quote the text in its error, as that may hold a password.
func plainURL(text string) (string, error) {
	u, err := url.Parse(text)
	isHTTP := strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
	if err != nil || !isHTTP || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return "", errors.New("must be an http:// or https:// URL, with no user, password or query in it")
	}
	return text, nil
}

// isHTTPSOrLoopback reports whether a credential that is sent to the URL is safe from the network.
func isHTTPSOrLoopback(u *url.URL) bool {
	isLoopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || (u.Scheme == "http" && isLoopback)
}
