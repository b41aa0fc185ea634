// Package testbed is what the two test beds, real Kafka and the embedded cluster, have in common:
// one interface, and the clients that load a cluster and check it.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"evenkeel/model"
)

// Cluster is a running test bed. Its methods are safe for concurrent use.
type Cluster interface {
	// Bootstrap lists the addresses of the running brokers. A broker keeps its address over a restart.
	Bootstrap() []string
	// ClientOptions connects a client to the cluster.
	ClientOptions() []kgo.Opt
	// Running lists the brokers that have been started and not ended, in order.
	Running() []model.BrokerID

	// Start starts brokers, new ones or ones that have ended, and returns once they are in the metadata.
	Start(ctx context.Context, ids ...model.BrokerID) error
	// Stop shuts a broker down cleanly: it hands over its leaders first.
	Stop(ctx context.Context, id model.BrokerID) error
	// Kill ends a broker at once. It stays in the metadata until its session runs out.
	Kill(id model.BrokerID) error
	// FailDisk breaks a log dir for good. Kafka notices at its next write there.
	FailDisk(id model.BrokerID, dir string) error
	// BreakRemoteStore makes uploads and reads of the remote store fail until mend is called.
	BreakRemoteStore() (mend func() error, err error)

	// LogDirs lists a broker's log dirs.
	LogDirs(id model.BrokerID) []string
	// PropertiesFile is the path of the server.properties of a broker that has been started.
	PropertiesFile(id model.BrokerID) string
	// MetricsTemplate is the URL of every broker's metrics, with {id} for the broker.
	MetricsTemplate() string
	// HTTPClient reaches those URLs.
	HTTPClient() *http.Client

	// Now is the cluster's time.
	Now() time.Time
	// Sleep lets so much of the cluster's time pass.
	Sleep(ctx context.Context, d time.Duration) error
	// Close ends every broker and deletes its files.
	Close() error
}

// Spec describes a cluster. Brokers that are started later follow it too.
type Spec struct {
	Brokers int // started at once, with ids from 1
	Racks   int // brokers take turns in zone-a, zone-b and so on; 3 if zero
	LogDirs int // of each broker; 1 if zero
	// Properties adds to, or overrides, each broker's server.properties.
	Properties map[string]string

	// The rest is for tests of security, which only real Kafka has.

	// Listeners gives the security protocol of each further listener, by its name.
	Listeners map[string]string
	// ControllerProperties adds to the controller's server.properties.
	ControllerProperties map[string]string
}

// IDs lists the brokers that are started at once.
func (s Spec) IDs() []model.BrokerID {
	ids := make([]model.BrokerID, s.Brokers)
	for i := range ids {
		ids[i] = model.BrokerID(i + 1)
	}
	return ids
}

// Rack is a broker's rack.
func (s Spec) Rack(id model.BrokerID) string {
	racks := cmp.Or(s.Racks, 3)
	return fmt.Sprintf("zone-%c", 'a'+(int(id)+racks-1)%racks)
}

// MetricsURL is where a broker serves its metrics.
func MetricsURL(c Cluster, id model.BrokerID) string {
	return strings.ReplaceAll(c.MetricsTemplate(), "{id}", strconv.Itoa(int(id)))
}

// Connect returns a client that notices changes in the cluster quickly.
func Connect(c Cluster, options ...kgo.Opt) (*kgo.Client, error) {
	quick := []kgo.Opt{
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 20)) * 25 * time.Millisecond }),
	}
	return kgo.NewClient(slices.Concat(c.ClientOptions(), quick, options)...)
}

// Await lets the cluster's time pass until check succeeds. Past the limit it returns check's last error.
func Await(ctx context.Context, c Cluster, limit time.Duration, check func() error) error {
	for deadline := c.Now().Add(limit); ; {
		err := check()
		if err == nil {
			return nil
		}
		if c.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", limit, err)
		}
		if ended := c.Sleep(ctx, 100*time.Millisecond); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}

// Sleep waits on the wall clock, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// FormatProperties gives the text of a Java properties file.
func FormatProperties(properties map[string]string) []byte {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		text = fmt.Appendf(text, "%s=%s\n", key, strings.ReplaceAll(properties[key], `\`, `\\`))
	}
	return text
}
