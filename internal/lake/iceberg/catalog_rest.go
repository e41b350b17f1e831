package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	spec "github.com/apache/iceberg-go"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"bronzed/internal/lake/ledger"
)

// REST describes a catalog that speaks Iceberg's REST protocol. Only URL and Namespace must be set.
type REST struct {
	URL       string
	Namespace string // with dots between its levels
	Warehouse string

	Token                  string
	ClientID, ClientSecret string
	TokenURL, Scope        string
}

// The protocol has this status for a token that has expired.
const statusAuthenticationTimeout = 419

type restCatalog struct {
	config REST
	client *http.Client
	token  *oauth2.Token // of the OAuth client, once it has one

	// These come from the catalog's configuration, at the first request.
	namespacesURL string
	separator     string
}

// NewRESTCatalog makes no request.
func NewRESTCatalog(config REST) Catalog {
	config.URL = strings.TrimSuffix(config.URL, "/")
	return &restCatalog{config: config, client: newHTTPClient()}
}

func (c *restCatalog) kind() string { return "rest " + c.config.Namespace }

func (c *restCatalog) address(table ledger.IcebergKeys, _ string) string {
	return c.config.Namespace + "." + table.Table
}

// loadedTable is the answer to a load and to a commit.
type loadedTable struct {
	Location string    `json:"metadata-location"`
	Metadata *metadata `json:"metadata"`
}

func (c *restCatalog) callTable(ctx context.Context, method, table string, payload any) (*version, error) {
	if err := c.configure(ctx); err != nil {
		return nil, err
	}
	var answer loadedTable
	if err := c.call(ctx, method, c.tablesURL()+"/"+table, payload, &answer); err != nil {
		return nil, err
	}
	if answer.Metadata == nil {
		return nil, errors.New("the catalog's answer has no table")
	}
	return &version{metadata: answer.Metadata, location: answer.Location}, nil
}

func (c *restCatalog) load(ctx context.Context, table ledger.IcebergKeys, _ *version) (*version, error) {
	// Apart, as a wrong URL also gets a 404.
	if err := c.configure(ctx); err != nil {
		return nil, err
	}
	loaded, err := c.callTable(ctx, http.MethodGet, table.Table, nil)
	if statusOf(err) == http.StatusNotFound {
		return nil, errNoTable
	}
	if err != nil {
		return nil, fmt.Errorf("load it: %w", err)
	}
	return loaded, nil
}

// create gives the table a placeholder, since a catalog numbers the columns of a new table itself.
func (c *restCatalog) create(ctx context.Context, table ledger.IcebergKeys, first *metadata) error {
	properties := maps.Clone(first.Properties)
	properties["format-version"] = strconv.Itoa(formatVersion)
	request := map[string]any{
		"name":       table.Table,
		"location":   first.Location,
		"schema":     spec.NewSchema(0, placeholder),
		"properties": properties,
	}

	if err := c.createNamespace(ctx); err != nil {
		return fmt.Errorf("create the namespace %s: %w", c.config.Namespace, err)
	}
	err := c.call(ctx, http.MethodPost, c.tablesURL(), request, nil)
	if err != nil && statusOf(err) != http.StatusConflict {
		return fmt.Errorf("create it at %s: %w", first.Location, err)
	}
	return nil
}

// createNamespace looks first, so that one which exists takes no right to create any.
func (c *restCatalog) createNamespace(ctx context.Context) error {
	err := c.call(ctx, http.MethodGet, c.namespaceURL(), nil, nil)
	if statusOf(err) != http.StatusNotFound {
		return nil // any other fault shows when the table is created
	}
	levels := strings.Split(c.config.Namespace, ".")
	for i := range levels {
		err = c.call(ctx, http.MethodPost, c.namespacesURL, map[string]any{"namespace": levels[:i+1]}, nil)
	}
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

func (c *restCatalog) commit(
	ctx context.Context, table ledger.IcebergKeys, base *version, change change,
) (*version, error) {
	request := map[string]any{
		"identifier":   map[string]any{"namespace": strings.Split(c.config.Namespace, "."), "name": table.Table},
		"requirements": requirementsOf(base.metadata),
		"updates":      updatesOf(base.metadata, change),
	}
	committed, err := c.callTable(ctx, http.MethodPost, table.Table, request)
	if status := statusOf(err); status == http.StatusConflict || status == http.StatusNotFound {
		return nil, fmt.Errorf("%w: %w", errChanged, err)
	}
	if err != nil {
		return nil, fmt.Errorf("commit: %w", err)
	}
	return committed, nil
}

func requirementsOf(base *metadata) []map[string]any {
	var snapshotID *int64 // null demands that there is none
	if current := base.current(); current != nil {
		snapshotID = &current.ID
	}
	return []map[string]any{
		{"type": "assert-table-uuid", "uuid": base.UUID},
		{"type": "assert-ref-snapshot-id", "ref": mainBranch, "snapshot-id": snapshotID},
		{"type": "assert-current-schema-id", "current-schema-id": base.CurrentSchemaID},
	}
}

func updatesOf(base *metadata, c change) []map[string]any {
	const lastAddedSchema = -1
	var updates []map[string]any
	if c.schema != nil {
		id := c.schema.ID
		if !base.hasSchema(c.schema) {
			id = lastAddedSchema
			lastColumnID := max(base.LastColumnID, c.schema.HighestFieldID())
			updates = append(updates,
				map[string]any{"action": "add-schema", "schema": c.schema, "last-column-id": lastColumnID})
		}
		updates = append(updates, map[string]any{"action": "set-current-schema", "schema-id": id})
	}
	if len(c.properties) > 0 {
		updates = append(updates, map[string]any{"action": "set-properties", "updates": c.properties})
	}
	if s := c.snapshot; s != nil {
		updates = append(updates,
			map[string]any{"action": "add-snapshot", "snapshot": s},
			map[string]any{"action": "set-snapshot-ref", "ref-name": mainBranch, "type": "branch", "snapshot-id": s.ID})
	}
	for _, id := range c.dropped { // older servers take only one at a time
		updates = append(updates, map[string]any{"action": "remove-snapshots", "snapshot-ids": []int64{id}})
	}
	return updates
}

// configure asks for the paths to use. It ignores any other address that the catalog names.
func (c *restCatalog) configure(ctx context.Context) error {
	if c.namespacesURL != "" {
		return nil
	}
	address := c.config.URL + "/v1/config"
	if c.config.Warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(c.config.Warehouse)
	}
	var answer struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
	}
	if err := c.call(ctx, http.MethodGet, address, nil, &answer); err != nil {
		return fmt.Errorf("read the configuration of %s: %w", c.config.URL, err)
	}

	property := func(key string) string { return cmp.Or(answer.Overrides[key], answer.Defaults[key]) }
	base := c.config.URL + "/v1/"
	if prefix := strings.Trim(property("prefix"), "/"); prefix != "" {
		base += prefix + "/"
	}
	c.namespacesURL = base + "namespaces"
	c.separator = cmp.Or(property("namespace-separator"), "%1F")
	return nil
}

func (c *restCatalog) namespaceURL() string {
	return c.namespacesURL + "/" + strings.ReplaceAll(c.config.Namespace, ".", c.separator)
}

func (c *restCatalog) tablesURL() string { return c.namespaceURL() + "/tables" }

// call tries once more with a new token if the catalog has ended the old one early.
func (c *restCatalog) call(ctx context.Context, method, address string, payload, result any) error {
	hadToken := c.token.Valid()
	err := c.callOnce(ctx, method, address, payload, result)
	if status := statusOf(err); status != http.StatusUnauthorized && status != statusAuthenticationTimeout {
		return err
	}
	c.token = nil
	if !hadToken {
		return err
	}
	return c.callOnce(ctx, method, address, payload, result)
}

func (c *restCatalog) callOnce(ctx context.Context, method, address string, payload, result any) error {
	token, err := c.bearerToken(ctx)
	if err != nil {
		return err
	}
	request, _, err := newRequest(ctx, method, address, payload)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return send(c.client, request, result)
}

func (c *restCatalog) bearerToken(ctx context.Context) (string, error) {
	if c.config.ClientID == "" {
		return c.config.Token, nil
	}
	if c.token.Valid() {
		return c.token.AccessToken, nil
	}

	client := clientcredentials.Config{
		ClientID:     c.config.ClientID,
		ClientSecret: c.config.ClientSecret,
		TokenURL:     cmp.Or(c.config.TokenURL, c.config.URL+"/v1/oauth/tokens"),
		Scopes:       strings.Fields(c.config.Scope),
		AuthStyle:    oauth2.AuthStyleInParams, // as Iceberg's own clients send them
	}
	token, err := client.Token(context.WithValue(ctx, oauth2.HTTPClient, c.client))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The body may quote the request, and so the secret.
		return "", fmt.Errorf(
			"%s refused the token request: %s %s",
			client.TokenURL,
			refused.Response.Status,
			refused.ErrorCode,
		)
	}
	if err != nil {
		return "", fmt.Errorf("get a token: %w", err)
	}
	c.token = token
	return token.AccessToken, nil
}

// statusOf returns the HTTP status of a refusal, or 0.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*answerError](err); ok {
		return answer.status
	}
	return 0
}
