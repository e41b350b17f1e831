package manual

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"bronzed/test/harness/must"
)

// step is a command of a page, or a whole block of them, and what the page shows of its output.
type step struct {
	script string
	status int
	output []string
}

var (
	shellBlock = regexp.MustCompile("(?ms)^( *<!-- not run: [^\n]+ -->\n+)?( *)```(sh|console)\n(.*?)^ *```")
	exitsWith1 = regexp.MustCompile(`# exits with 1\b`)
)

// stepsOf reads a page's sh and console blocks.
func stepsOf(page string) (steps []step) {
	for _, match := range shellBlock.FindAllStringSubmatch(page, -1) {
		isSkipped := match[1] != ""
		text := strings.ReplaceAll("\n"+match[4], "\n"+match[2], "\n")[1:] // a block in a list is indented
		switch {
		case isSkipped:
		case match[3] == "sh":
			steps = append(steps, step{script: text})
		default:
			steps = append(steps, transcriptSteps(text)...)
		}
	}
	return steps
}

func transcriptSteps(text string) (steps []step) {
	continues := false
	for line := range strings.Lines(text) {
		command, isCommand := strings.CutPrefix(line, "$ ")
		if isCommand {
			steps = append(steps, step{})
		}
		last := &steps[len(steps)-1]
		if !isCommand && !continues {
			last.output = append(last.output, strings.TrimSuffix(line, "\n"))
			continue
		}

		last.script += command
		continues = strings.HasSuffix(line, "\\\n")
		if exitsWith1.MatchString(line) {
			last.status = 1
		}
	}
	return steps
}

// volatile matches what differs from run to run: batch ids, times, tokens, the ids of streams, and durations.
var volatile = regexp.MustCompile(`\d{8}T\d{6}Z-[0-9a-f]{12}|\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:[\d.]+)?Z?)?|` +
	`tok_[0-9a-f]{8}_[0-9a-f]{32}|\bs\d+-[a-z0-9]{8}\b|\b[\d.]+(ms|s)\b`)

func normalise(line string) string {
	return strings.Join(strings.Fields(volatile.ReplaceAllString(line, "*")), " ")
}

// shows reports whether a page's lines stand for some output. A line of three dots stands
// for any lines, and an ellipsis for any part of one. Blank lines and the widths of spaces do not count.
func shows(shown []string, output string) bool {
	var pattern, text strings.Builder
	for _, line := range shown {
		switch line = normalise(line); line {
		case "":
		case "...":
			pattern.WriteString(`(.*\n)*`)
		default:
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + `\n`)
		}
	}
	for line := range strings.Lines(output) {
		if line = normalise(line); line != "" {
			text.WriteString(line + "\n")
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(text.String())
}

func TestAPageIsReadIntoSteps(t *testing.T) {
	page := strings.ReplaceAll(
		"~~~sh\na\nb\n~~~\n\n<!-- not run: it needs an account -->\n~~~sh\nc\n~~~\n~~~yaml\nd\n~~~\n"+
			"1. Then:\n   ~~~console\n   $ e \\\n     f\n   out\n   $ g # exits with 1\n   ~~~\n",
		"~",
		"`",
	)
	var got []string
	for _, s := range stepsOf(page) {
		got = append(got, fmt.Sprint(s.script, s.status, s.output))
	}
	must.Equal(t, "the steps", fmt.Sprintf("%q", got), `["a\nb\n0 []" "e \\\n  f\n0 [out]" "g # exits with 1\n1 []"]`)
}

func TestOnlyWhatAPageLeavesOpenMayDiffer(t *testing.T) {
	const output = "landed 20 rows in 1.5s\n\nat  2027-01-01T02:00:00Z\nok\n"
	for shown, want := range map[string]bool{
		"landed 20 rows in 3s|at 2026-03-14T10:00:00Z|ok": true,
		"landed 20 …|...":  true,
		"...|ok":           true,
		"landed 21 …|...":  false,
		"landed 20 …|ok":   false,
		"...|ok|and again": false,
	} {
		must.Equal(t, shown, shows(strings.Split(shown, "|"), output), want)
	}
}
