package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/erase"
	"bronzed/internal/sys/words"
)

// peopleFlags name the people that erase and export look for.
type peopleFlags struct {
	people   erase.People
	listFile string
}

func (f *peopleFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.people.IDs, "subject", nil, "a person's `id`, in any subject field; may repeat")
	cmd.Flags().StringArrayVar(&f.people.Emails, "email", nil, "a person's `address`; may repeat")
	cmd.Flags().StringVar(&f.listFile, "people", "",
		"`file` with an id or an address on each line, which keeps them out of the shell's history; "+
			"- is standard input")
}

// read adds the people in the file that --people names, and checks that someone is named.
func (f *peopleFlags) read(stdin io.Reader) error {
	if f.listFile != "" {
		if err := f.readList(stdin); err != nil {
			return cli.Usage(fmt.Errorf("--people: %w", err))
		}
	}

	all := slices.Concat(f.people.IDs, f.people.Emails)
	if len(all) == 0 || slices.ContainsFunc(all, erase.IsBlank) {
		return cli.Usage(errors.New("name someone, with --subject, --email or --people; none of them may be blank"))
	}
	return nil
}

func (f *peopleFlags) readList(stdin io.Reader) error {
	content, err := readInput(stdin, f.listFile)
	if err != nil {
		return err
	}
	// In another encoding the names would match nobody, and the erasure would seem to have succeeded.
	if !utf8.Valid(content) || slices.Contains(content, 0) {
		return errors.New("the file is not text in UTF-8")
	}

	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(string(content), isLineEnd) {
		name := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if erase.IsBlank(name) {
			continue
		}
		if strings.Contains(name, "@") {
			f.people.Emails = append(f.people.Emails, name)
		} else {
			f.people.IDs = append(f.people.IDs, name)
		}
	}
	return nil
}

// describeUnreached says which rows and values were left alone.
func describeUnreached(unreached erase.Unreached) string {
	var text string
	if unreached.Mentions.Rows > 0 {
		text = fmt.Sprintf("Left out: %s of other people, in which the person is mentioned.\n",
			words.Plural(unreached.Mentions.Rows, "row", "rows"))
	}
	if len(unreached.Mentions.Subjects) > 0 {
		text += fmt.Sprintf("Among their _subject: %q.\n", unreached.Mentions.Subjects)
	}
	for _, address := range unreached.AlsoOfOthers {
		text += fmt.Sprintf("Check: the address with the token %s is also that of %s, taken for somebody else's. "+
			"If the person has several ids, look them up in bronze by that token, and give each with --subject.\n",
			address.Token, words.Plural(address.Others, "other id", "other ids"))
	}
	text += describeDevices(unreached.Devices)
	for _, skipped := range unreached.Skipped {
		what := "a subject that was asked for"
		if skipped.Token != "" {
			what = fmt.Sprintf("the %s with the token %s", skipped.Kind, skipped.Token)
		}
		text += fmt.Sprintf("Skipped: %s is also that of %s.\n",
			what, words.Plural(skipped.Others, "other person", "other people"))
	}
	return text
}

func describeDevices(devices erase.Devices) (text string) {
	const one, several = "session or anonymous id", "sessions or anonymous ids"
	if devices.Followed > 0 {
		text = fmt.Sprintf("Followed %s to the rows that have no id.\n", words.Plural(devices.Followed, one, several))
	}
	if devices.Shared > 0 {
		text += fmt.Sprintf("Did not follow %s that somebody else has used too.\n",
			words.Plural(devices.Shared, one, several))
	}
	if devices.TooMany {
		text += "There are more " + several + " than one run follows; give the rest with --people.\n"
	}
	return text
}

// checkNoneAmbiguous fails if a name that the user gave was skipped, because several people share it.
func checkNoneAmbiguous(unreached erase.Unreached) error {
	if !unreached.IsAmbiguous() {
		return nil
	}
	return errors.New("several people share a value that you gave; " +
		"look up the person's id in bronze, by that value or its token, and give --subject")
}
