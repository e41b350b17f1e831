package wire

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"bronzed/config"
	"bronzed/internal/lake/iceberg"
	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// Iceberg describes the source's Iceberg tables. It returns nil if iceberg.catalog is not set.
func (s *Setup) Iceberg(stores store.Pair, l *ledger.Ledger) (*iceberg.Config, error) {
	if s.Settings.Iceberg.Catalog == "" {
		return nil, nil //nolint:nilnil // having none is no error
	}
	root, err := icebergRoot(s.Settings.Store.URL)
	if err != nil {
		return nil, wrongSettings(fmt.Errorf("store.url: %w", err))
	}
	return &iceberg.Config{
		Stores:   stores,
		Ledger:   l,
		Catalog:  s.icebergCatalog(stores.Main),
		Root:     root,
		Contract: s.Contract,
		BatchAge: s.Settings.Batch.MaxAge,
		Log:      s.sourceLog(),
	}, nil
}

func (s *Setup) icebergCatalog(main store.Store) iceberg.Catalog {
	settings := s.Settings.Iceberg
	switch settings.Catalog {
	case config.StoreCatalog:
		return iceberg.NewStoreCatalog(main)
	case config.GlueCatalog:
		return iceberg.NewGlueCatalog(iceberg.Glue{
			Database:  settings.Namespace,
			Region:    settings.Glue.Region,
			CatalogID: settings.Glue.CatalogID,
		}, main)
	}
	return iceberg.NewRESTCatalog(iceberg.REST{
		URL:          settings.Catalog,
		Namespace:    settings.Namespace,
		Warehouse:    settings.REST.Warehouse,
		Token:        string(settings.REST.Token),
		ClientID:     settings.REST.ClientID,
		ClientSecret: string(settings.REST.ClientSecret),
		TokenURL:     settings.REST.TokenURL,
		Scope:        settings.REST.Scope,
	})
}

// icebergRoot returns a store's location as Iceberg's readers spell it, ending in a slash.
func icebergRoot(location string) (string, error) {
	if !strings.Contains(location, "://") {
		absolute, err := filepath.Abs(location)
		return "file://" + strings.TrimSuffix(absolute, "/") + "/", err
	}
	u, err := url.Parse(location)
	if err != nil {
		return "", err
	}
	if u.Scheme != "azblob" {
		return u.Scheme + "://" + path.Join(u.Host, u.Path) + "/", nil
	}

	account, domain := azureAccount(u.Query())
	if account == "" {
		return "", errors.New("an Iceberg table needs the storage account's name; add ?storage_account=NAME to the URL")
	}
	if cloud, ok := strings.CutPrefix(domain, "blob."); ok {
		domain = "dfs." + cloud
	}
	return "abfss://" + path.Join(u.Host+"@"+account+"."+domain, u.Path) + "/", nil
}
