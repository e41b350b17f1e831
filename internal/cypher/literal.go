package cypher

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

// Date is a day, with no time and no zone.
type Date time.Time

func literal(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return quoted(v)
	case []string:
		return list(v)
	case []any:
		return list(v)
	case float64:
		text := strconv.FormatFloat(v, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0" // or it is an integer, which could overflow
		}
		return text
	case Date:
		return "date('" + time.Time(v).Format(time.DateOnly) + "')"
	case time.Time:
		return "datetime('" + v.UTC().Format(time.RFC3339Nano) + "')"
	case bool, int64:
		return fmt.Sprint(v)
	}
	panic(fmt.Sprintf("Cypher has no %T", value))
}

func list[T any](values []T) string {
	items := make([]string, len(values))
	for i, v := range values {
		items[i] = literal(v)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// quoted keeps text on one line and in ASCII, so that no client's locale or line endings can change it.
func quoted(text string) string {
	out := []byte{'\''}
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r < ' ' || r >= unicode.MaxASCII:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04X`, unit)
			}
		default:
			out = append(out, byte(r))
		}
	}
	return string(append(out, '\''))
}
