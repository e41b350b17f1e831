package iceberg

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bronzed/internal/lake/store"
)

// This file keeps two tables out of one folder, where each would sweep the other's files.
//
// Catalogs in two regions or accounts look alike to checkCatalog. So a table claims its folder, by storing its UUID
// there, before its first commit or sweep. The claim comes after the table is created, so a follower that dies
// half way blocks nobody. The store's catalog needs no claim, as there the folder is the table.

func (c Config) isStoreCatalog() bool {
	_, ok := c.Catalog.(storeCatalog)
	return ok
}

// load returns errNoTable only if the folder is free too.
func (t *table) load(ctx context.Context) (*version, error) {
	keys := t.definition.keys
	loaded, err := t.config.Catalog.load(ctx, keys, t.version)
	if !errors.Is(err, errNoTable) || t.config.isStoreCatalog() {
		return loaded, err
	}

	objects, err := list(ctx, t.config.Stores.Main, keys.Folder())
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(objects, t.showsUse) {
		return nil, errNoTable
	}

	// Another follower may have created it just now.
	loaded, err = t.config.Catalog.load(ctx, keys, nil)
	if errors.Is(err, errNoTable) {
		return nil, refusal("the catalog does not have this table, but %s holds a table's files. "+
			"Set the catalog URL, warehouse, region and account that the table was created with. "+
			"If you dropped the table, delete that folder",
			keys.Folder())
	}
	return loaded, err
}

// showsUse is false of a first metadata file, which a follower may have left without creating a table.
func (t *table) showsUse(object store.Object) bool {
	keys := t.definition.keys
	_, _, isManifest := keys.OwnerOf(object.Key)
	number, isVersion := keys.VersionOf(object.Key)
	return object.Key == keys.Claim() || isManifest || (isVersion && number > 1)
}

// claimFolder fails if another table has claimed it.
func (t *table) claimFolder(ctx context.Context) error {
	isClaimed, err := t.checkClaim(ctx)
	if err != nil || isClaimed {
		return err
	}
	claim := []byte(t.version.metadata.UUID + "\n")
	if err := createUnlessThere(ctx, t.config.Stores.Main, t.definition.keys.Claim(), claim); err != nil {
		return err
	}
	_, err = t.checkClaim(ctx)
	return err
}

func (t *table) checkClaim(ctx context.Context) (isClaimed bool, err error) {
	if t.config.isStoreCatalog() {
		return true, nil
	}
	keys := t.definition.keys
	claim, err := read(ctx, t.config.Stores.Main, keys.Claim())
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if owner := strings.TrimSpace(string(claim)); owner != t.version.metadata.UUID {
		return true, refusal("%s belongs to another table, whose UUID is %s. Drop the table in this catalog without "+
			"purging it, and use the settings of the catalog that has the other table. If the other table is gone, "+
			"also delete that folder",
			keys.Folder(), owner)
	}
	return true, nil
}

// confirmFolder is for a sweep that has listed some objects. It fails if a table
// other than the known one has taken the folder, as the objects may then be that table's.
func (t *table) confirmFolder(ctx context.Context, objects []store.Object) error {
	keys := t.definition.keys
	known := ""
	if t.version != nil {
		known = t.version.metadata.UUID
		if err := t.claimFolder(ctx); err != nil {
			t.distrust()
			return err
		}
	}

	isOfAnotherTable := func(object store.Object) bool {
		owner, _, isManifest := keys.OwnerOf(object.Key)
		return isManifest && owner != known
	}
	if !slices.ContainsFunc(objects, isOfAnotherTable) {
		return nil
	}
	loaded, err := t.load(ctx)
	switch {
	case errors.Is(err, errNoTable) && t.version == nil:
		return nil
	case errors.Is(err, errNoTable):
		return errChanged
	case err == nil && loaded.metadata.UUID != known:
		return errChanged
	}
	return err
}
