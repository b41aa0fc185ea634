// Package embedded runs a simulated Kafka cluster inside this process. It speaks Kafka's protocol and serves
// each broker's metrics, on loopback or in memory, by the wall clock or by one that a test moves.
// The simulation is in package sim; this package is its wire.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"evenkeel/internal/embedded/sim"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

const (
	defaultClusterID = "ZW1iZWRkZWQtY2x1c3Rlcg"
	defaultDiskBytes = 1e12
)

// Options describes a cluster.
type Options struct {
	// Spec gives empty brokers, and says what brokers that are started later are like.
	testbed.Spec
	// Capacity is that of the Spec's brokers. By default they have 1 TB, 8 handlers and 10 Gbit/s.
	Capacity model.Capacity
	// Model adds brokers and topics, with synthetic sizes and traffic. Its down and dead brokers are not started.
	Model *model.Cluster

	// Clock, if set, is the time at which the cluster stands still, except in Advance and Sleep.
	Clock time.Time
	// InMemory opens no socket: clients need ClientOptions or Dial, and HTTPClient.
	InMemory bool

	// Kafka39 gives the cluster the rules and features of Kafka 3.9, not 4.4.
	Kafka39 bool
	// Grain is how often traffic follows its shape and disks are checked for space. A minute if zero.
	Grain time.Duration
	// ConfigLag is how long a changed config still reads as it was.
	ConfigLag time.Duration
}

// Cluster is a running embedded cluster. It implements testbed.Cluster.
type Cluster struct {
	options     Options
	id          string
	metrics     *http.Server
	connections sync.WaitGroup

	mu          sync.Mutex
	sim         *sim.Cluster
	wall        time.Time // up to which the simulation has followed the wall clock
	endpoints   map[model.BrokerID]*endpoint
	groups      map[string]*group
	lastID      int64 // of producers and group members
	writes      int
	interceptor Interceptor
	dir         string // holds the server.properties files, once one is asked for
	closed      bool
}

var _ testbed.Cluster = (*Cluster)(nil)

// Start starts a cluster.
func Start(options Options) (*Cluster, error) {
	described := cmp.Or(options.Model, &model.Cluster{})
	c := &Cluster{
		options: options, id: cmp.Or(described.ID, defaultClusterID), metrics: &http.Server{},
		endpoints: map[model.BrokerID]*endpoint{}, groups: map[string]*group{},
	}
	c.sim = sim.New(sim.Settings{
		Start: cmp.Or(options.Clock, time.Now()), Properties: options.Properties,
		Kafka39: options.Kafka39, Grain: options.Grain, ConfigLag: options.ConfigLag,
	})
	c.wall = c.sim.Now()
	if err := c.populate(described); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) populate(described *model.Cluster) error {
	for _, b := range described.Brokers {
		if err := c.AddBroker(b); err != nil {
			return err
		}
	}
	if err := c.Start(context.Background(), c.options.IDs()...); err != nil {
		return err
	}
	for _, t := range described.Topics {
		if err := c.AddTopic(t); err != nil {
			return err
		}
	}
	return c.serveMetrics()
}

// lock takes the cluster's lock, brings the simulation up to the wall clock, and returns the unlock.
func (c *Cluster) lock() (unlock func()) {
	c.mu.Lock()
	if c.options.Clock.IsZero() {
		now := time.Now()
		c.advance(now.Sub(c.wall))
		c.wall = now
	}
	return c.mu.Unlock
}

func (c *Cluster) advance(d time.Duration) {
	c.sim.Advance(d)
	c.hangUpEnded() // a broker can end by itself, when its last disk fills
}

// Advance moves the cluster's clock forward. On the wall clock, it skips ahead.
func (c *Cluster) Advance(d time.Duration) {
	defer c.lock()()
	c.advance(d)
}

// Now is the cluster's time.
func (c *Cluster) Now() time.Time {
	defer c.lock()()
	return c.sim.Now()
}

// Sleep waits on the wall clock, or advances a clock that stands still.
func (c *Cluster) Sleep(ctx context.Context, d time.Duration) error {
	if c.options.Clock.IsZero() {
		return testbed.Sleep(ctx, d)
	}
	c.Advance(d)
	return ctx.Err()
}

// AddBroker adds a broker with a rack and capacity of its own, and starts it unless it is down.
func (c *Cluster) AddBroker(b model.Broker) error {
	defer c.lock()()
	added, err := c.addBroker(b)
	if err != nil || !b.Up() {
		return err
	}
	return c.startBroker(added)
}

func (c *Cluster) addBroker(b model.Broker) (*sim.Broker, error) {
	if len(b.Dirs) == 0 {
		paths := c.defaultDirs(b.ID)
		for _, path := range paths {
			n := float64(len(paths))
			b.Dirs = append(b.Dirs, model.LogDir{Path: path, DiskBytes: b.Capacity.DiskBytes / n, OtherBytes: b.OtherDiskBytes / n})
		}
	}
	added, err := c.sim.AddBroker(b)
	if err != nil {
		return nil, err
	}
	return added, c.addEndpoint(added)
}

// defaultDirs do not exist, so that nothing mistakes this machine's disk for the broker's.
func (c *Cluster) defaultDirs(id model.BrokerID) []string {
	paths := make([]string, cmp.Or(c.options.LogDirs, 1))
	for i := range paths {
		paths[i] = fmt.Sprintf("/embedded/broker-%d/disk-%d", id, i+1)
	}
	return paths
}

// Start starts brokers, new ones or ones that have ended.
func (c *Cluster) Start(_ context.Context, ids ...model.BrokerID) (err error) {
	defer c.lock()()
	for _, id := range ids {
		b := c.sim.Broker(id)
		if b == nil {
			capacity := c.options.Capacity
			capacity.DiskBytes = cmp.Or(capacity.DiskBytes, defaultDiskBytes)
			if b, err = c.addBroker(model.Broker{ID: id, Rack: c.options.Rack(id), Capacity: capacity}); err != nil {
				return err
			}
		}
		if err := c.startBroker(b); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) startBroker(b *sim.Broker) error {
	if c.closed {
		return errors.New("the cluster is closed")
	}
	if b.Running {
		return fmt.Errorf("starting broker %d: it is running", b.ID)
	}
	if err := c.listen(c.endpoints[b.ID]); err != nil {
		return fmt.Errorf("starting broker %d: %w", b.ID, err)
	}
	c.sim.StartBroker(b)
	return nil
}

// Stop shuts a broker down cleanly.
func (c *Cluster) Stop(_ context.Context, id model.BrokerID) error {
	return c.withRunning(id, c.sim.StopBroker)
}

// Kill ends a broker at once.
func (c *Cluster) Kill(id model.BrokerID) error { return c.withRunning(id, c.sim.KillBroker) }

func (c *Cluster) withRunning(id model.BrokerID, do func(*sim.Broker)) error {
	defer c.lock()()
	b := c.sim.Broker(id)
	if b == nil || !b.Running {
		return fmt.Errorf("broker %d is not running", id)
	}
	do(b)
	c.hangUpEnded()
	return nil
}

// Running lists the running brokers.
func (c *Cluster) Running() (ids []model.BrokerID) {
	defer c.lock()()
	for _, b := range c.sim.Brokers {
		if b.Running {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// LogDirs lists a broker's log dirs.
func (c *Cluster) LogDirs(id model.BrokerID) (paths []string) {
	defer c.lock()()
	b := c.sim.Broker(id)
	if b == nil {
		return c.defaultDirs(id)
	}
	for _, d := range b.Disks {
		paths = append(paths, d.Path)
	}
	return paths
}

// PropertiesFile writes a broker's server.properties and returns its path, which is empty if that fails.
func (c *Cluster) PropertiesFile(id model.BrokerID) string {
	defer c.lock()()
	e := c.endpoints[id]
	if e == nil || c.closed {
		return ""
	}
	if c.dir == "" {
		if c.dir, _ = os.MkdirTemp("", "evenkeel-embedded-"); c.dir == "" {
			return ""
		}
	}
	path := filepath.Join(c.dir, fmt.Sprintf("broker-%d", id), "server.properties")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	properties := c.sim.ServerProperties(e.broker)
	properties["listeners"] = "PLAINTEXT://" + e.addr.Addr
	if os.Mkdir(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, testbed.FormatProperties(properties), 0o644) != nil {
		return ""
	}
	return path
}

// Close ends every broker and connection.
func (c *Cluster) Close() error {
	c.mu.Lock()
	c.closed = true
	for _, e := range c.endpoints {
		e.hangUp()
		e.addr.Release()
	}
	dir := c.dir
	c.mu.Unlock()
	c.connections.Wait()
	return errors.Join(c.metrics.Close(), os.RemoveAll(dir))
}
