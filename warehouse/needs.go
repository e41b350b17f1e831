package warehouse

import (
	"fmt"
	"slices"
	"strings"

	"bronzed/schemas"
)

const (
	fanSource    = "fan_interactions"
	verifiedLane = "verified"
)

// neededFields lists the fields that the models and questions read, by source and type.
var neededFields = map[string]map[schemas.Type]string{
	fanSource: {
		schemas.String:    "id session event_id event_type region loyalty_tier preference title_id currency email phone ip",
		schemas.Timestamp: "event_time", schemas.Float: "sentiment_score", schemas.Decimal: "amount",
	},
	"title_metadata": {
		schemas.String: "imdb_id title director franchise", schemas.List: "genre cast", schemas.Integer: "runtime",
		schemas.Date: "release_date", schemas.Float: "imdb_rating", schemas.Timestamp: "updated_at",
	},
	"box_office": {
		schemas.String: "distributor theater_id title_id currency", schemas.Date: "show_date", schemas.Decimal: "local_gross",
	},
	"marketing_spend": {schemas.String: "title_id", schemas.Decimal: "marketing_budget"},
}

// neverNull lists the fields that order, identify or replace rows, so that a NULL in one gives wrong answers.
var neverNull = map[string]string{
	fanSource:         "event_time",
	"box_office":      "theater_id title_id show_date local_gross",
	"marketing_spend": "marketing_budget",
}

// CheckCatalog returns a *CatalogError, or nil. Bronze needs none of what it checks.
func CheckCatalog(catalog schemas.Catalog) error {
	var faults []string
	for source, fields := range neededFields {
		c := catalog[source]
		if c == nil {
			faults = append(faults, source+" has no contract")
			continue
		}
		lacks := append(lacking(c, fields), optional(c, neverNull[source])...)
		if source == fanSource {
			lacks = append(lacks, lackingForFans(c)...)
		}
		for _, what := range lacks {
			faults = append(faults, source+" needs "+what)
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return &CatalogError{Needs: faults}
}

// CatalogError lists what silver and gold need of the contracts, and do not find.
type CatalogError struct {
	Needs []string
}

func (e *CatalogError) Error() string {
	return "silver and gold cannot be built on these contracts:\n  " + strings.Join(e.Needs, "\n  ")
}

func lacking(c *schemas.Contract, fields map[schemas.Type]string) (lacks []string) {
	for want, names := range fields {
		for name := range strings.FieldsSeq(names) {
			i := c.FieldIndex(name)
			if i < 0 || c.Fields[i].Type != want && (want != schemas.String || c.Fields[i].Type != schemas.Code) {
				lacks = append(lacks, fmt.Sprintf("a field %s of type %s", name, want))
			}
		}
	}
	return lacks
}

func optional(c *schemas.Contract, names string) (lacks []string) {
	for _, f := range c.Fields {
		mayLack := func(lane schemas.LaneRule) bool { return !f.Required && !slices.Contains(f.RequiredIn, lane.Name) }
		if slices.Contains(strings.Fields(names), f.Name) && slices.ContainsFunc(c.Rules, mayLack) {
			lacks = append(lacks, f.Name+" to be required")
		}
	}
	return lacks
}

func lackingForFans(c *schemas.Contract) (lacks []string) {
	if !slices.ContainsFunc(c.Rules, func(r schemas.LaneRule) bool { return r.Name == verifiedLane }) {
		lacks = append(lacks, "a lane "+verifiedLane)
	}
	for _, f := range c.Fields {
		// Or silver would show the values themselves, and call them tokens.
		if slices.Contains([]string{"email", "phone", "ip"}, f.Name) && f.PII == "" {
			lacks = append(lacks, f.Name+" to be marked as pii")
		}
		if f.Name == "id" && !f.Required && !slices.Contains(f.RequiredIn, verifiedLane) {
			lacks = append(lacks, "id to be required in lane "+verifiedLane)
		}
	}
	return lacks
}
