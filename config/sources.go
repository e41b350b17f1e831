package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// AllSources stands for every contract, among the names in the setting source.
	AllSources = "*"
	// LeftOutMark takes the source whose name it precedes out of AllSources.
	LeftOutMark = "-"
	// SourceInGroup stands for the source's name in kafka.group.
	SourceInGroup = "{source}"
)

// NamesAllSources reports whether the setting source has AllSources.
func (s *Settings) NamesAllSources() bool { return slices.Contains(s.Sources, AllSources) }

// NamesSeveralSources is true for AllSources too, however few contracts there are.
func (s *Settings) NamesSeveralSources() bool { return len(s.Sources) > 1 || s.NamesAllSources() }

// NamesInFull reports whether the setting source has that very name, and does not only cover it with AllSources.
func (s *Settings) NamesInFull(source string) bool { return slices.Contains(s.Sources, source) }

// ChooseSources returns those that the setting source names, given all that there are.
func (s *Settings) ChooseSources(all []string) []string {
	if !s.NamesAllSources() {
		return s.Sources
	}
	isLeftOut := func(name string) bool { return slices.Contains(s.Sources, LeftOutMark+name) }
	return slices.DeleteFunc(slices.Clone(all), isLeftOut)
}

// LeftOutInVain returns the names that the setting source leaves out, and that are not among all that there are.
func (s *Settings) LeftOutInVain(all []string) (names []string) {
	for _, given := range s.Sources {
		name, isLeftOut := strings.CutPrefix(given, LeftOutMark)
		if isLeftOut && !slices.Contains(all, name) {
			names = append(names, name)
		}
	}
	return names
}

// ParseSources reads the setting source. It keeps the first of each name.
func ParseSources(text string) (names []string, _ error) {
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}

	isLeftOut := func(name string) bool { return strings.HasPrefix(name, LeftOutMark) }
	if slices.ContainsFunc(names, isLeftOut) && !slices.Contains(names, AllSources) {
		return nil, errors.New("-NAME only excludes a source from *, so give * too, as in '*,-NAME'")
	}
	return names, nil
}

// finishSources refuses what can hold for only one source.
func (s *Settings) finishSources() (faults []error) {
	if !s.NamesSeveralSources() {
		name := strings.Join(s.Sources, "")
		s.UseSource(name, name)
		return nil
	}

	if s.Kafka.givenTopic != "" {
		faults = append(faults,
			errors.New("kafka.topic: several sources are named; give each its topic in its contract"))
	}
	if s.Kafka.givenGroup != "" && !strings.Contains(s.Kafka.givenGroup, SourceInGroup) {
		faults = append(faults, fmt.Errorf("kafka.group: several sources are named, and each needs a group "+
			"of its own; put %s in the name, as in %s-%[1]s", SourceInGroup, s.Kafka.givenGroup))
	}
	return faults
}

// UseSource chooses the source. The topic and the group follow it, unless they were given.
func (s *Settings) UseSource(name, defaultTopic string) {
	s.Source = name
	s.Kafka.Topic = cmp.Or(s.Kafka.givenTopic, defaultTopic)
	s.Kafka.Group = strings.ReplaceAll(cmp.Or(s.Kafka.givenGroup, "bronzed-"+SourceInGroup), SourceInGroup, name)
}

// Override replaces some settings, by key, with a contract's own. They are written as in the environment.
func (s *Settings) Override(values map[string]string) error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		i := slices.IndexFunc(table, func(s setting) bool { return s.key == key })
		if err := table[i].set(s, values[key]); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", key, err))
		}
	}
	if len(values) == 0 || len(faults) > 0 {
		return errors.Join(faults...)
	}
	return s.checkBatchSizes()
}

// listFlag is a flag whose values add up when it is repeated.
type listFlag []string

func (f *listFlag) Set(text string) error {
	*f = append(*f, text)
	return nil
}

func (f *listFlag) String() string { return strings.Join(*f, ",") }

func (*listFlag) Type() string { return "string" }
