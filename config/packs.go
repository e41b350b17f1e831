package config

import (
	"errors"
	"slices"
	"strings"
)

// NoPacks is the value of the setting packs that chooses none.
const NoPacks = "none"

// parsePacks reads names of embedded packs, and folders, with commas between them.
func parsePacks(text string) ([]string, error) {
	var packs []string
	for pack := range strings.SplitSeq(text, ",") {
		pack = strings.TrimSpace(pack)
		if pack != "" && !slices.Contains(packs, pack) {
			packs = append(packs, pack)
		}
	}

	if !slices.Contains(packs, NoPacks) {
		return packs, nil
	}
	if len(packs) > 1 {
		return nil, errors.New("none cannot be combined with other packs; to leave a pack out, do not list it")
	}
	return nil, nil
}
