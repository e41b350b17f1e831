package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bronzed/cmd/internal/cli"
	"bronzed/config"
)

const probeTimeout = 4 * time.Second

func newHealth() *cobra.Command {
	var ready bool
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Ask the daemon on this machine whether it is healthy",
		Long: `Ask the daemon on this machine whether it is healthy.

It requests /healthz from http.listen, or /readyz with --ready. The container image
uses it as its health check, because the image has no shell and no curl. The exit
status is 1 if the answer is no.`,
		Example: `  bronzed health
  bronzed health --ready --http.listen 127.0.0.1:9465`,
		Args: cli.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return cli.Usage(err)
			}
			if settings.HTTP.Listen == "" {
				return cli.Usage(errors.New("http.listen is off, so there is nothing to ask"))
			}

			path := "/healthz"
			if ready {
				path = "/readyz"
			}
			if err := probe(cmd.Context(), settings.HTTP.Listen, path); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return err
		},
	}
	cmd.Flags().BoolVar(&ready, "ready", false, "ask whether it is consuming")
	config.AddFlags(cmd.Flags(), "http.listen")
	return cmd
}

// probe asks the daemon that listens at an address for a path, and fails unless the answer is 200.
func probe(ctx context.Context, listen, path string) error {
	host, port, _ := net.SplitHostPort(listen) // config has validated it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		listen = net.JoinHostPort("127.0.0.1", port)
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+listen+path, nil)
	if err != nil {
		return err
	}

	direct := &http.Transport{DisableKeepAlives: true} // a proxy in the environment is for the stores
	response, err := direct.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no daemon answers at %s (http.listen): %w", listen, err)
	}
	defer response.Body.Close()

	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // the status says enough without it
	return fmt.Errorf("%s answers %d: %s", path, response.StatusCode, strings.TrimSpace(string(reason)))
}
