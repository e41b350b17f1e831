package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/repair/erase"
	"bronzed/internal/wire"
	"bronzed/schemas"
)

// peopleSources is where erase and export look for people.
type peopleSources struct {
	searched []*wire.Setup
	// withoutVault are the other named sources, which have `pii: none`.
	withoutVault []string
	// unnamed are the contracts that the command was not told to search.
	unnamed []string
}

// open reads who the people are, and the settings of each source to search.
func (f *peopleFlags) open(cmd *cobra.Command) (peopleSources, error) {
	if err := f.read(cmd.InOrStdin()); err != nil {
		return peopleSources{}, err
	}
	setups, err := cli.LoadEach(cmd, wire.NeedKey)
	if err != nil {
		return peopleSources{}, err
	}

	all := slices.AppendSeq(setups[0].Catalog.Names(), maps.Keys(setups[0].Faults))
	// A misspelt name would let an erasure into the source that it was meant to spare.
	if unknown := setups[0].Settings.LeftOutInVain(all); len(unknown) > 0 && cmd.Flags().Changed("source") {
		return peopleSources{}, cli.Usage(fmt.Errorf("--source leaves out %s, but there is no such contract",
			schemas.ListNames(unknown)))
	}

	sources := peopleSources{unnamed: all}
	for _, setup := range setups {
		if err := sources.add(cmd, setup); err != nil {
			return peopleSources{}, err
		}
	}
	switch {
	case len(sources.searched) > 0:
		return sources, f.checkContracts(cmd, sources.searched)
	case len(sources.withoutVault) > 0:
		return peopleSources{}, cli.Usage(fmt.Errorf("the contract of %s has `pii: none`, so it knows of no people",
			strings.Join(sources.withoutVault, ", ")))
	}
	return peopleSources{}, errors.New("no source has a ledger in this store; check store.url")
}

func (s *peopleSources) add(cmd *cobra.Command, setup *wire.Setup) error {
	name := setup.Contract.Name
	s.unnamed = slices.DeleteFunc(s.unnamed, func(other string) bool { return other == name })

	// A contract that has never been used, such as one of the embedded pack's, must not get a ledger.
	if setup.Settings.NamesAllSources() {
		isUsed, err := setup.HasLedger(cmd.Context())
		if err != nil || !isUsed {
			return err
		}
	}
	if setup.Contract.HasVault() {
		s.searched = append(s.searched, setup)
	} else {
		s.withoutVault = append(s.withoutVault, name)
	}
	return nil
}

func (s *peopleSources) describeLeftOut() (lines []string) {
	if len(s.withoutVault) > 0 {
		lines = append(lines, "Sources with `pii: none`: "+strings.Join(s.withoutVault, ", ")+".")
	}
	var withoutSubject []string
	for _, setup := range s.searched {
		if setup.Contract.IDField() == "" {
			withoutSubject = append(withoutSubject, setup.Contract.Name)
		}
	}
	if len(withoutSubject) > 0 {
		lines = append(lines, "Rows that do not give the person's address or number as their own, "+
			"in the sources with no pii.subject: "+strings.Join(withoutSubject, ", ")+".")
	}
	if len(s.unnamed) > 0 {
		lines = append(lines, "Sources that were not named; --source '*' takes them all.")
	}
	return lines
}

// noteOfAddressIDs explains why one person may count as two ids: the sources search for each other's ids.
func (s *peopleSources) noteOfAddressIDs() string {
	if len(s.searched) == 1 {
		return ""
	}
	for _, setup := range s.searched {
		contract := setup.Contract
		id := contract.IDField()
		if id != "" && contract.Fields[contract.FieldIndex(id)].PII == schemas.PIIEmail {
			return fmt.Sprintf("An e-mail address also counts as an id, because it is the subject of %s.\n",
				contract.Name)
		}
	}
	return ""
}

// checkContracts refuses an id that no source can have, or that would name other people in some.
func (f *peopleFlags) checkContracts(cmd *cobra.Command, setups []*wire.Setup) error {
	var contracts []*schemas.Contract
	for _, setup := range setups {
		contracts = append(contracts, setup.Contract)
	}
	for _, id := range f.people.IDs {
		if err := erase.CheckID(id, contracts); err != nil {
			return cli.Usage(err)
		}
	}

	isEachNamed := cmd.Flags().Changed("source") && !setups[0].Settings.NamesAllSources()
	if isEachNamed || !slices.ContainsFunc(f.people.IDs, erase.IsNumber) {
		return nil
	}
	return checkSamePeople(contracts)
}

func checkSamePeople(contracts []*schemas.Contract) error {
	sourcesOf := map[string][]string{}
	for _, contract := range contracts {
		if people := erase.PeopleOf(contract); people != "" {
			sourcesOf[people] = append(sourcesOf[people], contract.Name)
		}
	}
	if len(sourcesOf) <= 1 {
		return nil
	}

	var groups []string
	for _, people := range slices.Sorted(maps.Keys(sourcesOf)) {
		groups = append(groups, fmt.Sprintf("%s ids in %s", people, strings.Join(sourcesOf[people], ",")))
	}
	return cli.Usage(fmt.Errorf("an id that is a number may be another person's in each source: there are %s. "+
		"List the sources in which it is theirs with --source, or give --email", strings.Join(groups, "; ")))
}
