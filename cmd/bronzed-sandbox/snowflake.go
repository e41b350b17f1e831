package main

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
	"bronzed/internal/lake/store"
	"bronzed/internal/sandbox/demo"
	"bronzed/internal/sandbox/standin"
	"bronzed/internal/snowflake/loader"
	"bronzed/internal/wire"
)

const (
	standInAccount     = "SANDBOX-LOCAL"
	standInAdmin       = "ADMIN"
	standInUser        = "BRONZED"
	standInIntegration = "SANDBOX"
)

func newSnowflake() *cobra.Command {
	var options standInOptions
	var faults standin.Faults
	cmd := &cobra.Command{
		Use:   "snowflake",
		Short: "Run an in-memory stand-in for Snowflake",
		Long: `Run an in-memory stand-in for Snowflake.

The stand-in is an imitation of Snowflake, written from its documentation. It listens
on 127.0.0.1, and prints the settings that reach it, for a shell. It runs until it
is interrupted. Its tables are lost when it stops.

Its stages can read store.url and vault.url, even if they are folders. It really
loads the sources' tables and the vault's. It only records the definitions of a
pack's tables (silver and gold). To query those, use the sql command.`,
		Example: `  bronzed-sandbox snowflake --config bronzed.yaml > snowflake.env &
  until [ -s snowflake.env ]; do sleep 0.1; done; . ./snowflake.env
  bronzed warehouse apply --config bronzed.yaml
  bronzed run --config bronzed.yaml --until-caught-up
  bronzed audit --config bronzed.yaml --warehouse`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			validPort := options.port >= 0 && options.port <= math.MaxUint16
			validRate := faults.Rate >= 0 && faults.Rate <= 1
			if !validPort || !validRate || options.delay < 0 {
				return cli.Usage(errors.New(
					"--port must be from 0 to 65535, --faults from 0 to 1, and --delay not negative"))
			}

			setup, err := cli.Load(cmd, wire.NeedSettings)
			if err != nil {
				return err
			}
			s, err := startStandIn(cmd.Context(), setup, options)
			if err != nil {
				return err
			}
			defer s.close()
			s.server.SetFaults(faults)

			if err := s.printSettings(cmd); err != nil {
				return err
			}
			cmd.PrintErrf("Standing in for Snowflake at %s. Ctrl-C stops it.\n", s.url)
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().IntVar(&options.port, "port", 0, "`port` to listen on; 0 takes any that is free")
	cmd.Flags().DurationVar(&options.delay, "delay", 2*time.Second, "longest `time` that a file takes to load")
	cmd.Flags().Float64Var(&faults.Rate, "faults", 0, "`share` of requests that fail, from 0 to 1")
	config.AddFlags(cmd.Flags(), "store", "vault.url")
	return cmd
}

type standInOptions struct {
	port  int
	delay time.Duration
}

// standIn is a running stand-in, whose two users share one throwaway key.
type standIn struct {
	server *standin.Server
	url    string
	dir    string
	key    config.Secret
}

func startStandIn(ctx context.Context, setup *wire.Setup, options standInOptions) (*standIn, error) {
	stores, err := setup.Stores(ctx)
	if err != nil {
		return nil, err
	}
	byLocation := map[string]store.Store{
		setup.Settings.Store.URL: stores.Main,
		setup.Settings.Vault.URL: stores.Vault,
	}
	buckets := map[string]store.Store{}
	for location, bucket := range byLocation {
		url, err := wire.StageURL(location)
		if err != nil {
			return nil, cli.Usage(err)
		}
		buckets[url] = bucket
	}

	key, keyPEM, err := newKeyPair()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bronzed-snowflake-")
	if err != nil {
		return nil, err
	}

	s := &standIn{dir: dir, key: keyPEM}
	s.server, err = standin.New(standin.Options{
		Account:      standInAccount,
		Admin:        standInAdmin,
		AdminKey:     &key.PublicKey,
		Buckets:      buckets,
		Integrations: []string{standInIntegration},
		Dir:          dir,
		Delay:        options.delay,
	})
	if err != nil {
		s.close()
		return nil, err
	}
	s.url, err = s.server.Listen(options.port)
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// close ignores errors: at worst, a folder is left in TMPDIR.
func (s *standIn) close() {
	if s.server != nil {
		_ = s.server.Close()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *standIn) printSettings(cmd *cobra.Command) error {
	keyFile := filepath.Join(s.dir, "key.p8")
	if err := os.WriteFile(keyFile, s.key, 0o600); err != nil {
		return err
	}

	settings := []struct{ name, value string }{
		{"loader.kind", "snowpipe"},
		{"loader.poll", "1s"},
		{"snowflake.account", standInAccount},
		{"snowflake.url", s.url},
		{"snowflake.user", standInUser},
		{"snowflake.private_key_file", keyFile},
		{"snowflake.storage_integration", standInIntegration},
		{"admin.user", standInAdmin},
		{"admin.private_key_file", keyFile},
	}
	var lines string
	for _, setting := range settings {
		lines += fmt.Sprintf("export %s=%s\n", config.EnvName(setting.name), demo.ShellLine(setting.value))
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), lines)
	return err
}

// connect points settings at the stand-in.
func (s *standIn) connect(setup *wire.Setup) {
	setup.Settings.Loader.Kind = loader.KindSnowpipe
	setup.Settings.Loader.Poll = 50 * time.Millisecond
	setup.Settings.Snowflake = config.Snowflake{
		Account:  standInAccount,
		URL:      s.url,
		Identity: config.Identity{User: standInUser, PrivateKey: s.key},
	}
	setup.Settings.Admin.Identity = config.Identity{User: standInAdmin, PrivateKey: s.key}
}

func newKeyPair() (*rsa.PrivateKey, config.Secret, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}
