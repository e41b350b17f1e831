package warehouse

import (
	"slices"
	"testing"
)

func TestTheDataVaultOnlyAddsToThePlan(t *testing.T) {
	without, with := silverStatements(t, Environment{}, ModelOptions{}), silverStatements(t, Environment{DataVault: true}, ModelOptions{})
	if found := matching(without, "DATA_VAULT"); len(found) > 0 {
		t.Errorf("nobody asked for %q", found)
	}
	if !slices.Equal(slices.DeleteFunc(with, func(s string) bool { return len(matching([]string{s}, "DATA_VAULT")) > 0 }), without) {
		t.Error("it changes the rest of the plan")
	}
}

func TestEveryColumnOfAModelHasAType(t *testing.T) {
	for _, table := range (Environment{DataVault: true}).ModelLayouts() {
		for _, c := range table.Columns {
			if c.Type == "" {
				t.Errorf("modelTypes lacks %s, of %s", c.Name, table.Name)
			}
		}
	}
}

func TestATypeIsKnownInAnySpelling(t *testing.T) {
	for want, spellings := range map[string]map[string]bool{
		"VARCHAR":            {"VARCHAR(32)": true, "TEXT": true, "VARCHAR(16777216) COLLATE 'en-ci'": true, "VARIANT": false, "": false},
		"VARCHAR(134217728)": {"VARCHAR(134217728) COLLATE 'en'": true, "VARCHAR(16777216)": false},
		"INTEGER":            {"NUMBER(18,0)": true, "NUMBER(38,0)": true, "NUMBER(38,9)": false, "FLOAT": false},
		"DECIMAL":            {"NUMBER(18,9)": true, "NUMBER(38,0)": false, "FLOAT": false},
		"NUMBER(38,9)":       {"NUMBER(38,9)": true, "decimal(38, 9)": true, "NUMBER(38,2)": false},
		"TIMESTAMP_NTZ":      {"TIMESTAMP_NTZ(9)": true, "TIMESTAMP_NTZ(6)": true, "TIMESTAMP_LTZ(9)": false, "DATE": false},
	} {
		for live, is := range spellings {
			if (Column{Type: want}).HasType(live) != is {
				t.Errorf("%q as %s: want %t", live, want, is)
			}
		}
	}
}
