package wire

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bronzed/config"
	"bronzed/internal/vault"
	"bronzed/test/harness/must"
)

func TestARunningProcessSeesAChangeToAPacksContract(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../packs/shop")); err != nil {
		t.Fatal(err)
	}
	settings := config.Defaults()
	settings.Packs = []string{dir}
	settings.Sources = []string{config.AllSources}
	setup, err := New(&settings, NeedSettings, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	folder := contractFolder{setup: setup}
	before, _ := folder.Fingerprint()

	const contract = "{name: refunds, format: json, fields: [{name: id, type: integer}]}"
	if err := os.WriteFile(filepath.Join(dir, "contracts", "refunds.yaml"), []byte(contract), 0o600); err != nil {
		t.Fatal(err)
	}
	if after, err := folder.Fingerprint(); err != nil || after == before {
		t.Errorf("the fingerprint has not changed: %v", err)
	}
	offers, err := folder.Read()
	if err != nil || offers["refunds"].Contract == nil || offers["orders"].Contract == nil {
		t.Errorf("got %v, %v", offers, err)
	}
}

func TestADaemonTakesUpAContractThoughItsPacksSQLIsWrong(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, os.DirFS("../../packs/shop")))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "models", "bad.sql"), []byte("select 'a"), 0o600))
	settings := config.Defaults()
	settings.Packs = []string{dir}
	settings.Kafka.Brokers = nil
	settings.Store.URL = t.TempDir()
	settings.Vault.URL = t.TempDir()
	settings.Spool.Dir = t.TempDir()
	settings.Vault.Key = vault.NewKey()

	var log strings.Builder
	setup := must.Get(New(&settings, NeedKey, slog.New(slog.NewTextHandler(&log, nil))))
	must.Succeed(t, setup.checkChange(setup.Contract, setup.Contract))
	must.Contain(t, log.String(), "not checked against silver and gold", "bad.sql:1")
}
