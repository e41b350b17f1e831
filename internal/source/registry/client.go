// Package registry turns messages in Confluent's wire format into JSON, with
// the schemas of a Schema Registry, ahead of the router, which does no I/O.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"bronzed/internal/source/registry/internal/transcode"
	"bronzed/internal/sys/panics"
	"bronzed/internal/sys/retry"
	"bronzed/router"
	"bronzed/router/reject"
)

// Address says how to reach a registry.
type Address struct {
	URLs               []string
	Username, Password string
	TLS                *tls.Config // may be nil
}

// Connection is to one registry, for all sources of a process.
type Connection struct{ api *sr.Client }

// Config is one source's use of it.
type Config struct {
	Log *slog.Logger
	// Topic is the source's. Its subjects show whether the user may read its schemas.
	Topic string
	// NoRetry makes an outage an error, where it would be waited out.
	NoRetry bool
}

// Client fetches and remembers schemas. It is safe for concurrent use.
type Client struct {
	cfg   Config
	api   *sr.Client
	cache cache
	// lastRead is the id of the latest schema that the registry gave for one of the source's records.
	lastRead atomic.Pointer[schemaID]
}

const (
	requestTimeout = 10 * time.Second
	requestsAtOnce = 16
	mostReferences = 1000
)

// Connect connects to nothing yet.
func Connect(cfg Address) (*Connection, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     cfg.TLS,
		MaxIdleConnsPerHost: requestsAtOnce,
		IdleConnTimeout:     30 * time.Second,
	}
	options := []sr.ClientOpt{
		sr.URLs(cfg.URLs...),
		sr.UserAgent("bronzed"),
		sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout}),
	}
	if cfg.Username != "" {
		options = append(options, sr.BasicAuth(cfg.Username, cfg.Password))
	}
	api, err := sr.NewClient(options...)
	return &Connection{api: api}, err
}

// Client returns one for a source. Each has its own cache, as what a refusal means depends on the source's topic.
func (c *Connection) Client(cfg Config) *Client { return &Client{cfg: cfg, api: c.api} }

// Check asks for a schema that almost surely does not exist. Only a registry, at the right
// path and with the right credentials, answers that with the registry's own error code.
func (c *Client) Check(ctx context.Context) error {
	id := schemaID{number: math.MaxInt32}
	_, err := c.schemaOf(ctx, id)
	switch {
	case err == nil || isRegistryError(err, sr.ErrSchemaNotFound):
		return nil
	case isForbidden(err):
		return c.checkSomeSchemaIsReadable(ctx)
	}
	return fmt.Errorf("schema %s: %w", id, explain(err))
}

// answer is what the registry has said of an id: a schema, or why its messages are quarantined.
type answer struct {
	schema transcode.Schema
	fault  *router.Decoded
	size   int // of the schema's text, with its references
}

// lookUp retries until the registry answers. Nearby holds the ids of the records around the one that has this id.
func (c *Client) lookUp(ctx context.Context, id schemaID, nearby []schemaID) (answer, error) {
	return c.cache.fill(id, func() (a answer, err error) {
		err = retry.Forever(ctx, c.cfg.Log, "asking the schema registry", func() error {
			// This runs in a goroutine of its own, and compiles what others have written.
			err := panics.Catch(func() (err error) {
				a, err = c.ask(ctx, id, nearby)
				return err
			})
			if c.cfg.NoRetry {
				return retry.Final(err)
			}
			return err
		})
		if err != nil {
			return a, fmt.Errorf("ask the schema registry: %w", err)
		}
		return a, nil
	})
}

func (c *Client) ask(ctx context.Context, id schemaID, nearby []schemaID) (answer, error) {
	schema, err := c.schemaOf(ctx, id)
	if isForbidden(err) && c.mayReadSourceSchemas(ctx, id, nearby) {
		// Once more, as the right may have been granted since the first answer.
		schema, err = c.schemaOf(ctx, id)
		if isForbidden(err) {
			detail := fmt.Sprintf("the registry has no schema %s, or none that registry.username may read", id)
			return answer{fault: &router.Decoded{Reason: reject.UnknownSchema, Detail: detail}}, nil
		}
	}
	if isRegistryError(err, sr.ErrSchemaNotFound) {
		detail := fmt.Sprintf("the registry has no schema %s", id)
		return answer{fault: &router.Decoded{Reason: reject.UnknownSchema, Detail: detail}}, nil
	}
	if err != nil {
		return answer{}, fmt.Errorf("schema %s: %w", id, explain(err))
	}

	c.lastRead.Store(&id)
	return c.compile(ctx, id, schema)
}

// compile fetches a schema's references, and compiles it.
func (c *Client) compile(ctx context.Context, id schemaID, schema sr.Schema) (answer, error) {
	found := references{seen: map[sr.SchemaReference]bool{}}
	err := found.fetch(ctx, c.api, schema)
	isBroken := errors.As(err, new(brokenReference))
	if err != nil && !isBroken {
		return answer{}, fmt.Errorf("a reference of schema %s: %w", id, explain(err))
	}

	size := len(schema.Schema) + found.size
	if schema.Type == sr.TypeJSON {
		if isBroken { // its messages decode without the reference
			c.cfg.Log.Warn("a schema refers to another schema that is gone, so that schema's tags are not known",
				"schema", id.String(), "error", fmt.Sprintf("%.500s", err))
		}
		return answer{schema: transcode.JSONSchema(schema.Schema, found.sources, pathTagsOf(schema)), size: size}, nil
	}
	if isBroken {
		return c.unusable(id, err), nil
	}

	compile := transcode.Avro
	if schema.Type == sr.TypeProtobuf {
		compile = transcode.Protobuf
	}
	compiled, err := compile(schema.Schema, found.sources, pathTagsOf(schema))
	if err != nil {
		return c.unusable(id, err), nil
	}
	return answer{schema: compiled, size: size}, nil
}

func pathTagsOf(schema sr.Schema) transcode.PathTags {
	if schema.SchemaMetadata == nil {
		return nil
	}
	return schema.SchemaMetadata.Tags
}

var errNoSchema = errors.New("the answer holds no schema; check registry.url")

func (c *Client) schemaOf(ctx context.Context, id schemaID) (schema sr.Schema, err error) {
	if id.isGUID {
		var found sr.SubjectSchema
		found, err = c.api.SchemaByGUID(ctx, id.String())
		schema = found.Schema
	} else {
		schema, err = c.api.SchemaByID(ctx, int(id.number))
	}
	if err != nil {
		return schema, err
	}
	if schema.Schema == "" {
		return schema, errNoSchema
	}
	return schema, nil
}

// unusable returns the answer that quarantines a schema's messages.
// A schema never changes, so to wait would stop the source for good.
func (c *Client) unusable(id schemaID, cause error) answer {
	c.cfg.Log.Warn("a schema cannot be used; its messages are quarantined",
		"schema", id.String(), "error", fmt.Sprintf("%.500s", cause))
	detail := fmt.Sprintf("schema %s does not compile, or a reference of it is gone; the log says which", id)
	return answer{fault: &router.Decoded{Reason: reject.UnusableSchema, Detail: detail}}
}

// isRegistryError reports whether the registry itself gave that answer, and not something on the way to it.
func isRegistryError(err error, what *sr.Error) bool {
	response, ok := errors.AsType[*sr.ResponseError](err)
	return ok && response.StatusCode == http.StatusNotFound && response.ErrorCode == what.Code
}

// explain leaves out a response's body, which may be a proxy's page that echoes the credentials.
func explain(err error) error {
	response, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return err
	}
	text := fmt.Sprintf("%s answers %d %s", response.URL, response.StatusCode, http.StatusText(response.StatusCode))
	if response.ErrorCode != 0 {
		text += fmt.Sprintf(", error code %d", response.ErrorCode)
	}
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		text += "; check registry.username and registry.password, and that user's right to read schemas"
	case http.StatusNotFound:
		text += ", but not with a registry's error code for a missing schema; check registry.url"
	}
	return errors.New(text)
}

// references are all that a schema needs, each after those that it needs itself.
type references struct {
	seen    map[sr.SchemaReference]bool
	sources []transcode.Source
	size    int
}

// brokenReference is an error that waiting will not cure.
type brokenReference struct{ error }

func (r *references) fetch(ctx context.Context, api *sr.Client, of sr.Schema) error {
	for _, reference := range of.References {
		if r.seen[reference] {
			continue
		}
		r.seen[reference] = true
		if len(r.seen) > mostReferences {
			return brokenReference{fmt.Errorf("it has more than %d references", mostReferences)}
		}

		// Old messages outlive the soft deletion of their schemas.
		found, err := api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if isRegistryError(err, sr.ErrSubjectNotFound) || isRegistryError(err, sr.ErrVersionNotFound) {
			return brokenReference{fmt.Errorf("it refers to version %d of subject %q, which the registry lacks",
				reference.Version, reference.Subject)}
		}
		if err != nil {
			return err
		}
		if found.Schema.Schema == "" {
			return errNoSchema
		}

		if err := r.fetch(ctx, api, found.Schema); err != nil {
			return err
		}
		r.sources = append(r.sources, transcode.Source{Name: reference.Name, Text: found.Schema.Schema})
		r.size += len(found.Schema.Schema)
	}
	return nil
}
