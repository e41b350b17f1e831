package contract

import (
	"errors"
	"fmt"
	"strings"

	"bronzed/internal/models"
	"bronzed/schemas"
)

// CheckLive returns why a running daemon refuses a change, or nil. It takes one that breaks readers only
// by hiding more from them, since to wait for a restart would be to go on storing those values in the clear.
// The pack may be nil.
func CheckLive(old, next *schemas.Contract, pack *models.Pack, catalog schemas.Catalog) error {
	var reasons []string
	for _, change := range Check(old, next, pack, catalog) {
		if !change.Breaking || change.HidesMore {
			continue
		}
		what := strings.TrimSpace(change.Key + " " + change.Field)
		reasons = append(reasons, fmt.Sprintf("%s: %s: %s", what, change.Change, change.Reason))
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New("the change is breaking, so a running daemon refuses it; restart the daemon to apply it. " +
		strings.Join(reasons, "; "))
}
