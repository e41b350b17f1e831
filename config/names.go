package config

import (
	"fmt"
	"slices"

	"bronzed/internal/sys/sqlname"
)

// Names are the user's own for what the plan makes. Each part is as Snowflake stores it. What is empty keeps ours.
type Names struct {
	// These schemas have two parts: the database, and the schema.
	Bronze, Vault, Loads []string
	Renames              []Rename

	Owner, Loader, Analyst, PIIReader string
}

// Rename gives a database or a schema another name. Both sides have as many parts.
type Rename struct{ From, To []string }

// identifier reads a name of one part, which may be in quotes.
func identifier(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	parts, err := sqlname.Parse(text)
	if err != nil {
		return "", err
	}
	if len(parts) != 1 {
		return "", fmt.Errorf("%q must have no dot, unless it is in double quotes", text)
	}
	return parts[0], nil
}

func schemaName(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	parts, err := sqlname.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(parts) != 2 {
		return nil, fmt.Errorf("%q must be a database and a schema, such as lake.landing", text)
	}
	return parts, nil
}

func renames(text string) ([]Rename, error) {
	var all []Rename
	for _, pair := range sqlname.Split(text, ',') {
		if pair == "" {
			continue
		}
		r, err := rename(pair)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(earlier Rename) bool { return slices.Equal(earlier.From, r.From) }) {
			return nil, fmt.Errorf("%q renames a database or schema that the list has already renamed", pair)
		}
		all = append(all, r)
	}
	return all, nil
}

func rename(pair string) (Rename, error) {
	misshapen := fmt.Errorf("%q must be like gold=marts for a database, or silver.stg=lake.staging for a schema", pair)
	sides := sqlname.Split(pair, '=')
	if len(sides) != 2 {
		return Rename{}, misshapen
	}
	from, err := sqlname.Parse(sides[0])
	if err != nil {
		return Rename{}, err
	}
	to, err := sqlname.Parse(sides[1])
	if err != nil {
		return Rename{}, err
	}
	if len(from) != len(to) || len(from) > 2 {
		return Rename{}, misshapen
	}
	return Rename{From: from, To: to}, nil
}
