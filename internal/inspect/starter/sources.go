package starter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bronzed/config"
	"bronzed/internal/sys/words"
	"bronzed/schemas"
)

// This file has the contracts that there are already, and works out the settings that name the sources.

// Contracts are those that there are already.
type Contracts struct {
	Catalog schemas.Catalog
	Faults  schemas.Faults
	Files   []schemas.File // in schemas.dir
}

// names returns those of all sources in order, with or without a valid contract.
func (c Contracts) names() []string {
	names := slices.AppendSeq(c.Catalog.Names(), maps.Keys(c.Faults))
	slices.Sort(names)
	return names
}

// validFor returns the source whose valid contract reads a topic, or "".
func (c Contracts) validFor(topic string) string {
	for _, name := range c.Catalog.Names() {
		if c.Catalog[name].TopicName() == topic {
			return name
		}
	}
	return ""
}

// badFor returns the source whose bad contract seems meant for a topic, or "".
func (c Contracts) badFor(topic string) string {
	for _, name := range slices.Sorted(maps.Keys(c.Faults)) {
		var stated []string
		for _, file := range c.Files {
			if file.Source == name && file.Topic != "" {
				stated = append(stated, file.Topic)
			}
		}
		isNamedAfterIt := name == topic || name == nameAfterTopic(topic)
		if slices.Contains(stated, topic) || (len(stated) == 0 && isNamedAfterIt) {
			return name
		}
	}
	return ""
}

func (c Contracts) describeFault(source string) string {
	return strings.ReplaceAll(c.Faults[source].Error(), "\n", "; ")
}

// GroupForSeveral returns a kafka.group that gives each source a group of its own.
func GroupForSeveral(group string) string {
	if group == "" || strings.Contains(group, config.SourceInGroup) {
		return group
	}
	return group + "-" + config.SourceInGroup
}

// nameSources makes the wanted settings land every source that has got a contract.
func (cfg *Config) nameSources(report *Report) {
	var written []string
	for _, topic := range report.with(Written) {
		written = append(written, topic.Source)
	}
	all := slices.Concat(cfg.Contracts.names(), written)

	// What a saved file says stays as far as it can: its owner may run some source elsewhere.
	var named config.Settings
	named.Sources, _ = config.ParseSources(cfg.Settings.Saved["source"]) // Load has reported any fault
	switch {
	case len(named.Sources) > 0:
		named.Sources = append(named.Sources, without(written, named.ChooseSources(all))...)
	case cfg.Settings.Saved != nil && len(all) == 1:
		return // the only source needs no naming
	default:
		named.Sources = cfg.ownSources(report)
	}

	cfg.Settings.want("source", strings.Join(named.Sources, ","))
	group := cfg.Settings.Wanted["kafka.group"]
	if named.NamesSeveralSources() && GroupForSeveral(group) != group {
		cfg.Settings.Wanted["kafka.group"] = GroupForSeveral(group)
		cfg.Settings.AsWritten["kafka.group"] += strings.TrimPrefix(GroupForSeveral(group), group)
		report.AddNote("Each source needs a group of its own, so kafka.group becomes %s.",
			words.Printable(GroupForSeveral(group)))
	}

	var kept []string
	for _, topic := range report.with(Kept) {
		kept = append(kept, topic.Source)
	}
	if leftOut := without(kept, named.ChooseSources(all)); len(leftOut) > 0 {
		report.AddNote("The setting source in %s leaves out %s.", SettingsFile, schemas.ListNames(leftOut))
	}
}

// ownSources returns a * that leaves out the embedded contracts, but for those whose topics were asked for.
func (cfg *Config) ownSources(report *Report) []string {
	sources := []string{config.AllSources}
	for _, name := range cfg.Contracts.names() {
		hasFile := slices.ContainsFunc(cfg.Contracts.Files, func(f schemas.File) bool { return f.Source == name })
		isAskedFor := slices.ContainsFunc(report.Topics, func(t *Topic) bool { return t.Source == name })
		if !hasFile && !isAskedFor {
			sources = append(sources, config.LeftOutMark+name)
		}
	}
	return sources
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// noteBadContracts mentions those that no topic's outcome does.
func (cfg *Config) noteBadContracts(report *Report) {
	var faults []string
	for _, source := range slices.Sorted(maps.Keys(cfg.Contracts.Faults)) {
		fault := cfg.Contracts.describeFault(source)
		isSaid := func(t *Topic) bool { return strings.HasSuffix(t.Reason, fault) }
		if !slices.ContainsFunc(report.Topics, isSaid) && !slices.Contains(faults, fault) {
			faults = append(faults, fault)
			report.AddNote("A bad contract is left as it is, and lands nothing until it is fixed: %s.",
				words.Printable(fault))
		}
	}
}

// failForBadContract keeps a topic from getting a second contract.
func (cfg *Config) failForBadContract(topic *Topic, source string) {
	topic.Status = Failed
	topic.Source = source
	topic.Reason = fmt.Sprintf("it has a bad one, as source %s; fix or delete that: %s",
		source, cfg.Contracts.describeFault(source))
}
