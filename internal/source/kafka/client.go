// Package kafka asks the broker about a topic, compares that with the ledger,
// and records or refuses what has changed. Package ingest does the consuming.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Config says how to reach a topic, and how to read it.
type Config struct {
	Brokers        []string
	Topic, Group   string
	StartFrom      StartFrom
	SessionTimeout time.Duration
	Options        []kgo.Opt // for every client, such as how to dial

	Rack       string // if set, the broker may have the daemon fetch from a replica there
	InstanceID string // if set, the daemon is a static member of its group
}

// Timeout bounds one round of questions to the broker.
const Timeout = 8 * time.Second

const clientID = "bronzed"

// NewClient returns a client of the cluster, which is in no group unless opts say so.
func (k *Config) NewClient(opts ...kgo.Opt) (*kgo.Client, error) {
	base := []kgo.Opt{
		kgo.SeedBrokers(k.Brokers...),
		kgo.ClientID(clientID),
		kgo.DialTimeout(Timeout / 2),
		kgo.DisableClientMetrics(),
	}
	return kgo.NewClient(slices.Concat(base, k.Options, opts)...)
}

// withAdmin runs ask on a client of its own, so that no answer comes from a cache.
func (k *Config) withAdmin(ctx context.Context, ask func(context.Context, *kadm.Client) error) error {
	return k.withClient(ctx, func(ctx context.Context, client *kgo.Client) error {
		return ask(ctx, kadm.NewClient(client))
	})
}

func (k *Config) withClient(ctx context.Context, ask func(context.Context, *kgo.Client) error) error {
	return k.withClientFor(ctx, Timeout, ask)
}

func (k *Config) withClientFor(
	ctx context.Context, limit time.Duration, ask func(context.Context, *kgo.Client) error, opts ...kgo.Opt,
) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	base := []kgo.Opt{
		kgo.WithContext(ctx),
		kgo.RequestRetries(1),
		kgo.BrokerMaxReadBytes(largestPeek),
		kgo.FetchMaxBytes(peekBytes),
	}
	client, err := k.NewClient(append(base, opts...)...)
	if err != nil {
		return err
	}
	defer client.Close()
	return ask(ctx, client)
}

// CountBrokers counts the cluster's brokers.
func (k *Config) CountBrokers(ctx context.Context) (count int, err error) {
	err = k.withAdmin(ctx, func(ctx context.Context, admin *kadm.Client) error {
		brokers, err := admin.ListBrokers(ctx)
		count = len(brokers)
		if err != nil {
			return k.explain(err)
		}
		return nil
	})
	return count, err
}

// refusalError means that the broker refuses this client, or the client its certificate. It is no outage.
type refusalError struct{ error }

func (e refusalError) Unwrap() error { return e.error }

// IsRefusal reports whether Refusal made err, or an error that it wraps.
func IsRefusal(err error) bool { return errors.As(err, new(refusalError)) }

// Refusal explains err to whoever must fix the settings or the ACLs. It returns
// nil if err is no refusal.
func (k *Config) Refusal(err error) error {
	var what string
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		what = "refuses the log-in: the user name, password or token is wrong (kafka.sasl)"
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		what = "does not offer this kafka.sasl.mechanism"
	case errors.Is(err, kerr.IllegalSaslState):
		what = "expects no SASL on this port (kafka.sasl.mechanism)"
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		what = fmt.Sprintf("refuses access to topic %q: this user needs an ACL that allows READ on it", k.Topic)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		what = fmt.Sprintf("refuses access to group %q: this user needs an ACL that allows READ on it", k.Group)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		what = "has a certificate that is not trusted (kafka.tls.ca_file, kafka.tls.server_name)"
	case errors.As(err, new(tls.RecordHeaderError)):
		what = "does not speak TLS on this port (kafka.tls.enabled)"
	case err != nil && strings.Contains(err.Error(), "tls alert record"): // the client has no type for this
		what = "speaks TLS on this port (kafka.tls.enabled)"
	case network != nil && network.Op == "remote error": // crypto/tls has no type for a peer's alert
		what = "refuses the TLS handshake: it may want a client certificate, or another one (kafka.tls.cert_file)"
	default:
		return nil
	}
	return refusalError{fmt.Errorf("kafka at %s %s: %w", strings.Join(k.Brokers, ","), what, err)}
}

// explain describes the failure of a connection's first request.
func (k *Config) explain(err error) error {
	if refused := k.Refusal(err); refused != nil {
		return refused
	}
	brokers := strings.Join(k.Brokers, ",")
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	if hungUp {
		return fmt.Errorf("cannot reach a Kafka broker at %s: it hangs up. It may be restarting, "+
			"or expect other kafka.tls or kafka.sasl settings: %w", brokers, err)
	}
	if errors.Is(err, kgo.ErrClientClosed) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot reach a Kafka broker at %s: it does not answer in time; check kafka.brokers, "+
			"and that the port speaks TLS if kafka.tls or kafka.sasl is set: %w", brokers, err)
	}
	return fmt.Errorf("cannot reach a Kafka broker at %s (kafka.brokers): %w", brokers, err)
}

// CheckAccess returns an error if the broker refuses to let this user read the
// topic or join the group. It tries both, as not every authorizer can list what
// it allows, and changes nothing. Any other failure is left for the caller to meet.
func (k *Config) CheckAccess(ctx context.Context) error {
	return k.withClient(ctx, func(ctx context.Context, client *kgo.Client) error {
		if err := k.Refusal(k.tryFetch(ctx, client)); err != nil {
			return err
		}
		return k.Refusal(k.tryHeartbeat(ctx, client))
	})
}

func (k *Config) tryFetch(ctx context.Context, client *kgo.Client) error {
	logs, err := k.Logs(ctx, client)
	if err != nil {
		return err
	}
	_, err = logs.Fetch(ctx, logs.partitionWithLeader(), 0)
	return err
}

// tryHeartbeat needs no real member, as the broker checks the ACL before it looks the member up.
func (k *Config) tryHeartbeat(ctx context.Context, client *kgo.Client) error {
	heartbeat := kmsg.NewPtrHeartbeatRequest()
	heartbeat.Group = k.Group
	heartbeat.MemberID = "bronzed-access-check"
	answer, err := heartbeat.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(answer.ErrorCode)
}
