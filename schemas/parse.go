package schemas

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse reads one contract from YAML and reports all of its faults.
func Parse(text []byte) (*Contract, error) {
	contract, found := parse(text)
	return contract, errors.Join(found...)
}

func parse(text []byte) (*Contract, faults) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	c := new(Contract)
	err := decoder.Decode(c)
	if errors.Is(err, io.EOF) {
		return nil, faults{errors.New("the contract is empty")}
	}
	if err != nil {
		return nil, faults{withUpgradeStep(err)}
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, faults{errors.New("there is more than one YAML document; give each contract its own file")}
	}

	c.fillDefaults()
	found := c.validate()
	if len(found) > 0 {
		return nil, found
	}
	c.lanes = c.buildLanes()
	found = c.checkFieldIDs()
	if len(found) > 0 {
		return nil, found
	}
	c.digest = sha256.Sum256(text)
	return c, nil
}

// HasSameText reports whether two contracts were read from the same text.
func (c *Contract) HasSameText(other *Contract) bool { return c.digest == other.digest }

// withUpgradeStep says what to write in place of a key that contracts once had.
func withUpgradeStep(err error) error {
	if !strings.Contains(err.Error(), "field legacy_encoding not found") {
		return err
	}
	return fmt.Errorf("%w\nEncodings are not guessed, so remove legacy_encoding, and set `encoding` under `producers` "+
		"for the senders that need it: producers: [{key: NAME, dialect: {encoding: windows-1252}}]", err)
}

func (c *Contract) fillDefaults() {
	if c.Table == "" {
		c.Table = c.Name
	}
	c.Table = strings.ToUpper(c.Table)
	if len(c.Rules) == 0 {
		c.Rules = []LaneRule{{Name: "main"}}
	}
	if slices.ContainsFunc(c.Rules, func(r LaneRule) bool { return r.Table != "" }) {
		for i := range c.Rules {
			rule := &c.Rules[i]
			rule.Table = strings.ToUpper(cmp.Or(rule.Table, c.Table+"_"+rule.Name))
		}
	}
	c.fillPrivacyDefaults()
	c.Dialect = c.Dialect.over(defaultDialect)
	for i := range c.Producers {
		c.Producers[i].Dialect = c.Producers[i].Dialect.over(c.Dialect)
	}
}
