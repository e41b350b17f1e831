package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/internal/vault"
)

func newKeygen() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen",
		Short: "Print a new vault key",
		Long: `Print a new vault key.

The key is 32 random bytes, in hex. The tokens that replace personal values are made
from it. Keep it secret, and keep a copy. With another key, the same person gets
other tokens.`,
		Example: `  (umask 077; bronzed keygen > vault.key)
  export BRONZED_VAULT_KEY_FILE=vault.key`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%x\n", vault.NewKey())
			return err
		},
	}
}
