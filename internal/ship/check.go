package ship

import (
	"context"
	"fmt"

	"bronzed/internal/retry"
	"bronzed/internal/store"
)

// CheckStores refuses stores on which the protocol would not hold.
func (s *Shipper) CheckStores(ctx context.Context) error {
	for _, in := range s.storesInUse() {
		if err := store.Prove(ctx, in, s.ledger.PendingFolder()); err != nil {
			return fmt.Errorf("try out %s: %w", in, err)
		}
	}
	return s.checkLedgerIsThere(ctx)
}

// checkLedgerIsThere refuses to start afresh beside files whose ledger is
// missing, as their records would land a second time.
func (s *Shipper) checkLedgerIsThere(ctx context.Context) error {
	if last, err := s.ledger.Last(ctx); err != nil || last.Number > 0 {
		return err
	}
	for _, in := range s.storesInUse() {
		for _, folder := range append(s.ledger.DataFolders(), "ledger/"+s.ledger.Source()+"/") {
			for object, err := range in.List(ctx, folder) {
				if err != nil {
					return fmt.Errorf("list %s: %w", folder, err)
				}
				// Another process may have opened the ledger just now.
				if last, err := s.ledger.Last(ctx); err != nil || last.Number > 0 {
					return err
				}
				return retry.Final(fmt.Errorf("%s is missing from %s, yet %s holds %s; starting afresh would land "+
					"those records twice, so restore the ledger, or point store.url and vault.url at empty places",
					s.ledger.EntryKey(1), s.stores.Main, in, object.Key))
			}
		}
	}
	return nil
}
