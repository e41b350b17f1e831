package iceberg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	spec "github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/google/uuid"

	"bronzed/internal/lake/ledger"
	"bronzed/internal/lake/store"
)

// Glue describes AWS Glue's catalog. Only Database must be set.
type Glue struct{ Database, Region, CatalogID string }

// The parameters by which Iceberg's readers know a table in Glue.
const (
	tableTypeParameter        = "table_type"
	locationParameter         = "metadata_location"
	previousLocationParameter = "previous_metadata_location"
)

// glueCatalog writes metadata files to the store, and has Glue point to the current one. It signs its
// four requests itself, as the SDK's client would link Glue's several hundred.
type glueCatalog struct {
	config Glue
	main   store.Store
	client *http.Client
	aws    *aws.Config // loaded at the first request
}

// NewGlueCatalog makes no request.
func NewGlueCatalog(config Glue, main store.Store) Catalog {
	return &glueCatalog{config: config, main: main, client: newHTTPClient()}
}

// glueTable is what an update must know of Glue's record.
type glueTable struct {
	VersionID   string            `json:"VersionId"`
	Description string            `json:"Description"`
	Parameters  map[string]string `json:"Parameters"`
}

func (c *glueCatalog) kind() string { return "glue " + c.config.Database }

func (c *glueCatalog) address(table ledger.IcebergKeys, _ string) string {
	return c.config.Database + "." + table.Table
}

func (c *glueCatalog) get(ctx context.Context, table ledger.IcebergKeys) (glueTable, error) {
	var answer struct {
		Table glueTable `json:"Table"`
	}
	err := c.call(ctx, "GetTable", map[string]any{"DatabaseName": c.config.Database, "Name": table.Table}, &answer)
	if isGlueError(err, "EntityNotFoundException") {
		return glueTable{}, errNoTable
	}
	return answer.Table, err
}

func (c *glueCatalog) load(ctx context.Context, table ledger.IcebergKeys, known *version) (*version, error) {
	var missing string
	for range mostTries {
		record, err := c.get(ctx, table)
		if err != nil {
			return nil, err
		}
		location := record.Parameters[locationParameter]
		if known != nil && known.location == location {
			return &version{metadata: known.metadata, location: location, glue: record}, nil
		}

		start := strings.LastIndex(location, table.MetadataFolder())
		if start < 0 || location == missing {
			return nil, refusal("a table of that name exists, and its metadata is not in this store; " +
				"choose another iceberg.namespace or another table in the contract, or drop it")
		}
		loaded, err := readVersion(ctx, c.main, table, location[start:])
		if err == nil {
			return &version{metadata: loaded.metadata, location: location, glue: record}, nil
		}
		if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		missing = location // a sweep may have deleted it since
	}
	return nil, errChanged
}

func (c *glueCatalog) create(ctx context.Context, table ledger.IcebergKeys, first *metadata) error {
	key := table.UniqueVersion(1, uuid.NewString())
	created, err := c.write(ctx, table, key, first)
	if err != nil {
		return err
	}

	request := map[string]any{"DatabaseName": c.config.Database, "TableInput": tableInput(table, created, glueTable{})}
	err = c.call(ctx, "CreateTable", request, nil)
	if isGlueError(err, "EntityNotFoundException") {
		database := map[string]any{"DatabaseInput": map[string]any{"Name": c.config.Database}}
		err = c.call(ctx, "CreateDatabase", database, nil)
		if err == nil || isGlueError(err, "AlreadyExistsException") {
			err = c.call(ctx, "CreateTable", request, nil)
		}
	}
	c.deleteIfRefused(ctx, key, err)
	if isGlueError(err, "AlreadyExistsException") {
		return nil
	}
	return err
}

func (c *glueCatalog) commit(
	ctx context.Context, table ledger.IcebergKeys, base *version, change change,
) (*version, error) {
	record := base.glue
	if record.VersionID == "" { // the answer to an update does not have it
		var err error
		record, err = c.get(ctx, table)
		if err != nil {
			return nil, err
		}
	}
	if record.Parameters[locationParameter] != base.location {
		return nil, errChanged
	}
	if record.VersionID == "" {
		return nil, errors.New("the table has no version id in Glue, so a commit could overwrite another commit")
	}

	key := table.UniqueVersion(base.number(table)+1, uuid.NewString())
	next, err := c.write(ctx, table, key, base.metadata.after(change, base.location))
	if err != nil {
		return nil, err
	}
	err = c.call(ctx, "UpdateTable", map[string]any{
		"DatabaseName": c.config.Database,
		"TableInput":   tableInput(table, next, record),
		"VersionId":    record.VersionID,
		"SkipArchive":  true, // Glue limits how many versions an account has
	}, nil)
	c.deleteIfRefused(ctx, key, err)
	if isGlueError(err, "ConcurrentModificationException") || isGlueError(err, "EntityNotFoundException") {
		return nil, fmt.Errorf("%w: %w", errChanged, err)
	}
	return next, err
}

func (c *glueCatalog) write(ctx context.Context, table ledger.IcebergKeys, key string, m *metadata) (*version, error) {
	written, err := newVersion(table, key, m)
	if err != nil {
		return nil, err
	}
	return written, createUnlessThere(ctx, c.main, key, written.stored)
}

// deleteIfRefused keeps a lasting refusal from leaving a file for each try. A sweep deletes any that it misses.
func (c *glueCatalog) deleteIfRefused(ctx context.Context, key string, err error) {
	status := statusOf(err)
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError && c.main.Delete(ctx, key) == nil {
		_ = c.main.DeleteVersions(ctx, key)
	}
}

// tableInput returns Glue's record of a version. It keeps what users have added to the previous one.
func tableInput(table ledger.IcebergKeys, next *version, previous glueTable) map[string]any {
	parameters := map[string]string{}
	maps.Copy(parameters, previous.Parameters)
	if location := previous.Parameters[locationParameter]; location != "" {
		parameters[previousLocationParameter] = location
	}
	parameters[tableTypeParameter] = "ICEBERG"
	parameters[locationParameter] = next.location

	var columns []map[string]any
	for _, column := range next.metadata.columns() {
		columns = append(columns, map[string]any{
			"Name": column.Name,
			"Type": glueType(column.Type),
			"Parameters": map[string]string{
				"iceberg.field.id":       strconv.Itoa(column.ID),
				"iceberg.field.optional": "true",
				"iceberg.field.current":  "true",
			},
		})
	}

	input := map[string]any{
		"Name":              table.Table,
		"TableType":         "EXTERNAL_TABLE",
		"Parameters":        parameters,
		"StorageDescriptor": map[string]any{"Location": next.metadata.Location, "Columns": columns},
	}
	if previous.Description != "" {
		input["Description"] = previous.Description
	}
	return input
}

// glueType spells a type as Hive does.
func glueType(t spec.Type) string {
	switch t := t.(type) {
	case spec.Int64Type:
		return "bigint"
	case spec.TimestampTzType:
		return "timestamp"
	case spec.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	case *spec.ListType:
		return "array<" + glueType(t.Element) + ">"
	}
	return t.String()
}

func (c *glueCatalog) call(ctx context.Context, action string, payload map[string]any, result any) error {
	if err := c.loadConfig(ctx); err != nil {
		return err
	}
	credentials, err := c.aws.Credentials.Retrieve(ctx)
	if err != nil {
		return fmt.Errorf("get credentials for Glue: %w", err)
	}

	if c.config.CatalogID != "" {
		payload["CatalogId"] = c.config.CatalogID
	}
	request, body, err := newRequest(ctx, http.MethodPost, c.endpoint(), payload)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AWSGlue."+action)
	sum := sha256.Sum256(body)
	err = signer.NewSigner().
		SignHTTP(ctx, credentials, request, hex.EncodeToString(sum[:]), "glue", c.aws.Region, time.Now())
	if err == nil {
		err = send(c.client, request, result)
	}
	if err != nil {
		return fmt.Errorf("glue:%s: %w", action, err)
	}
	return nil
}

func (c *glueCatalog) loadConfig(ctx context.Context) error {
	if c.aws != nil {
		return nil
	}
	loaded, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(c.config.Region))
	if err != nil {
		return fmt.Errorf("read the AWS configuration: %w", err)
	}
	if loaded.Region == "" {
		return refusal("Glue's region is not known; set iceberg.glue.region")
	}
	c.aws = &loaded
	return nil
}

// endpoint honours the variables that the SDKs do.
func (c *glueCatalog) endpoint() string {
	domain := "amazonaws.com"
	if strings.HasPrefix(c.aws.Region, "cn-") {
		domain += ".cn"
	}
	regional := "https://glue." + c.aws.Region + "." + domain
	return strings.TrimSuffix(
		cmp.Or(os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(c.aws.BaseEndpoint), regional),
		"/",
	) + "/"
}

// isGlueError allows for a namespace before the exception's name.
func isGlueError(err error, exception string) bool {
	answer, ok := errors.AsType[*answerError](err)
	return ok && strings.HasSuffix(answer.kind, exception)
}
