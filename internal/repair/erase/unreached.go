package erase

import (
	"slices"

	"bronzed/internal/lake/files/restore"
	"bronzed/schemas"
)

// Unreached is what a search for people has had to leave aside.
type Unreached struct {
	Skipped []Shared `json:"skipped"`
	// AlsoOfOthers are the people's addresses that one or two other ids have as their own.
	AlsoOfOthers []Shared `json:"also_of_others"`
	Devices      Devices  `json:"devices"`
	Mentions     Mentions `json:"mentions"`
	// Expired is true if there are batches whose files are gone.
	Expired bool `json:"expired"`
}

func (s *search) unreached() Unreached {
	return Unreached{
		Skipped:      s.known.skipped(),
		AlsoOfOthers: s.known.alsoOfOthers(),
		Devices:      s.known.countDevices(),
		Mentions:     Mentions{Subjects: []string{}},
		Expired:      s.reader.SawExpired,
	}
}

func (u *Unreached) merge(other Unreached) {
	u.Skipped = append(u.Skipped, other.Skipped...)
	u.AlsoOfOthers = append(u.AlsoOfOthers, other.AlsoOfOthers...)
	// The sources tell each other of devices, so most are the same in each.
	u.Devices.Followed = max(u.Devices.Followed, other.Devices.Followed)
	u.Devices.Shared = max(u.Devices.Shared, other.Devices.Shared)
	u.Devices.TooMany = u.Devices.TooMany || other.Devices.TooMany
	u.Mentions.Rows += other.Mentions.Rows
	u.Mentions.Subjects = append(u.Mentions.Subjects, other.Mentions.Subjects...)
	u.Expired = u.Expired || other.Expired
}

// IsAmbiguous reports whether a name that was given was skipped, because several people have it.
func (u Unreached) IsAmbiguous() bool {
	return slices.ContainsFunc(u.Skipped, func(s Shared) bool { return s.Named })
}

// Mentions are rows that are not the people's, and yet hold a value of theirs. An export leaves them out.
// An erasure leaves none, as it takes the value out.
type Mentions struct {
	Rows int64 `json:"rows"`
	// Subjects are the first few of those rows' _subject.
	Subjects []string `json:"subjects"`
}

func (m *Mentions) add(row *restore.Row) {
	const mostListed = 10
	m.Rows++
	subject := string(row.Vault.Get(schemas.SubjectColumn))
	if subject != "" && len(m.Subjects) < mostListed && !slices.Contains(m.Subjects, subject) {
		m.Subjects = append(m.Subjects, subject)
	}
}
