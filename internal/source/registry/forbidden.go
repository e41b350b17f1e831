package registry

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"
)

// With ACLs on, Redpanda's registry answers 403 for an id that does not exist, as it does for one that the user may
// not read. So a 403 is taken to be about its id only while the user can read another schema of the same source.

// mostSampled bounds the requests of one try. The next try picks others.
const mostSampled = 8

func isForbidden(err error) bool {
	response, ok := errors.AsType[*sr.ResponseError](err)
	return ok && response.StatusCode == http.StatusForbidden
}

// mayReadSourceSchemas asks the registry afresh, since a cached schema says nothing of today's rights.
// A schema of another topic would not do: a user without this topic's ACL can read that too.
func (c *Client) mayReadSourceSchemas(ctx context.Context, refused schemaID, nearby []schemaID) bool {
	last := c.lastRead.Load()
	if last != nil && c.canRead(ctx, *last) {
		return true
	}
	for _, id := range sample(nearby) {
		if id != refused && c.canRead(ctx, id) {
			c.lastRead.Store(&id)
			return true
		}
	}
	id, found := c.readableSchemaOf(ctx, []string{c.valueSubject()})
	if found {
		c.lastRead.Store(&id)
	}
	return found
}

// valueSubject returns the subject that serializers use by default.
func (c *Client) valueSubject() string { return c.cfg.Topic + "-value" }

// ErrNoSubjects means that the registry accepts the user, and shows no schema on which to try its rights.
var ErrNoSubjects = errors.New("the registry accepts the user, but lists no subject, " +
	"so the right to read schemas cannot be tested")

func (c *Client) checkSomeSchemaIsReadable(ctx context.Context) error {
	subjects, err := c.api.Subjects(ctx)
	if err != nil {
		return fmt.Errorf("list the subjects: %w", explain(err))
	}
	if len(subjects) == 0 {
		return ErrNoSubjects
	}
	if slices.Contains(subjects, c.valueSubject()) {
		subjects = []string{c.valueSubject()}
	}
	if _, found := c.readableSchemaOf(ctx, subjects); !found {
		return fmt.Errorf("the user may not read the schemas of subject %q; check registry.username and its ACLs",
			subjects[0])
	}
	return nil
}

func (c *Client) readableSchemaOf(ctx context.Context, subjects []string) (schemaID, bool) {
	const latestVersion = -1
	for _, subject := range sample(subjects) {
		latest, err := c.api.SchemaByVersion(ctx, subject, latestVersion)
		id := schemaID{number: int32(latest.ID)}
		if err == nil && c.canRead(ctx, id) {
			return id, true
		}
	}
	return schemaID{}, false
}

func (c *Client) canRead(ctx context.Context, id schemaID) bool {
	_, err := c.schemaOf(ctx, id)
	return err == nil
}

func sample[T any](all []T) []T {
	some := slices.Clone(all)
	rand.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
	return some[:min(len(some), mostSampled)]
}
