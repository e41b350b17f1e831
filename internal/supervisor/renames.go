package supervisor

import (
	"fmt"
	"maps"
	"slices"
)

// This file is about files that no longer give their source's name.

// refuseRenames gives a fault to each new source that has the topic of one whose contract is gone. It would
// land that topic's history again, and under a contract that nothing has compared with the last.
func (s *supervisor) refuseRenames(contracts Contracts) Contracts {
	goneFrom := map[string]string{}
	for name, topics := range s.topics {
		if _, isNamed := contracts[name]; isNamed {
			continue
		}
		for _, topic := range topics {
			goneFrom[topic] = name
		}
	}

	checked := maps.Clone(contracts)
	for name, candidate := range contracts {
		if candidate.Contract == nil {
			continue
		}
		topic := candidate.Contract.TopicName()
		_, isKnown := s.topics[name]
		if was, isRenamed := goneFrom[topic]; isRenamed && !isKnown {
			checked[name] = Candidate{Fault: fmt.Errorf("the change is breaking, so a running daemon refuses it; "+
				"restart the daemon to apply it. name: %s to %s: it is another source, with its own ledger, "+
				"and would land topic %s again",
				was, name, topic)}
		} else if !slices.Contains(s.topics[name], topic) {
			s.topics[name] = append(s.topics[name], topic)
		}
	}
	return checked
}

// inPlaceOf returns the candidate for a source that no file names any more. That withdraws it, unless a file with
// a fault has turned up as it went: that may be its own, renamed or so broken that it goes by its file name.
func (s *supervisor) inPlaceOf(name string, contracts Contracts) Candidate {
	_, wasNamed := s.submitted[name]
	wasNamed = wasNamed || s.brokenAs[name] != ""
	for _, other := range slices.Sorted(maps.Keys(contracts)) {
		_, isKnown := s.submitted[other]
		if wasNamed && !isKnown && contracts[other].Fault != nil {
			s.brokenAs[name] = other
		}
	}

	fault := contracts[s.brokenAs[name]].Fault
	if fault == nil {
		delete(s.brokenAs, name)
	}
	return Candidate{Fault: fault}
}
