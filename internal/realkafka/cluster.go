// Package realkafka runs Apache Kafka on loopback for tests and demos: KRaft with a separate controller,
// tiered storage and the JMX exporter. It needs Java, and Maven for the first fetch of each version.
package realkafka

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// startLimit allows for several clusters starting at once on two cores.
const startLimit = 4 * time.Minute

//go:embed exporter.yml
var exporterRules []byte

// Cluster is a running Kafka cluster. It implements testbed.Cluster.
type Cluster struct {
	spec    testbed.Spec
	install install
	id, dir string
	sweeper *process
	proxy   *http.Server

	mu    sync.Mutex
	nodes map[model.BrokerID]*node // nil once closed
}

var _ testbed.Cluster = (*Cluster)(nil)

// Start starts a cluster and returns once its brokers are serving. The context bounds only the start.
// Neither its processes nor its files outlive this process.
func Start(ctx context.Context, spec testbed.Spec) (*Cluster, error) {
	install, err := installKafka(ctx, Version())
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "evenkeel-kafka-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{spec: spec, install: install, id: newID(), dir: dir, proxy: &http.Server{}, nodes: map[model.BrokerID]*node{}}
	if err := c.open(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) open(ctx context.Context) (err error) {
	if c.sweeper, err = shell("/", sweeper, nil, c.dir); err != nil {
		return err
	}
	err = cmp.Or(os.Mkdir(c.remoteDir(), 0o755), os.WriteFile(c.exporterFile(), exporterRules, 0o644), c.addNode(controllerID))
	if err != nil {
		return err
	}
	if err := c.formatController(ctx); err != nil {
		return err
	}
	if err := cmp.Or(c.launch(controllerID), c.serveMetrics()); err != nil {
		return err
	}
	return c.Start(ctx, c.spec.IDs()...)
}

// Start starts brokers, new ones or ones that have ended, and returns once every broker lists them.
func (c *Cluster) Start(ctx context.Context, ids ...model.BrokerID) error {
	for _, id := range ids {
		if err := c.startNode(id); err != nil {
			return fmt.Errorf("starting broker %d: %w", id, err)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err := testbed.Await(ctx, c, startLimit, func() error {
		for _, id := range append([]model.BrokerID{controllerID}, ids...) {
			if p := c.node(id).process; p != nil && !p.running() {
				fail(fmt.Errorf("node %d ended: %w", id, p.failure()))
				return ctx.Err()
			}
		}
		// The new brokers are asked first: they are the last to answer.
		for _, id := range slices.Concat(ids, c.Running()) {
			if err := lists(ctx, c.node(id).port.Addr, ids); err != nil {
				return fmt.Errorf("broker %d: %w", id, err)
			}
		}
		return nil
	})
	return cmp.Or(context.Cause(ctx), err)
}

func (c *Cluster) startNode(id model.BrokerID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch n, known := c.nodes[id]; {
	case c.nodes == nil:
		return errors.New("the cluster is closed")
	case !known:
		if err := c.addNode(id); err != nil {
			return err
		}
	case n.process.running():
		return errors.New("it is running")
	}
	return c.launch(id)
}

// lists checks that the broker at an address has the given brokers in its metadata.
func lists(ctx context.Context, addr string, ids []model.BrokerID) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := client.SeedBrokers()[0].Request(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
	if err != nil {
		return err
	}
	listed := response.(*kmsg.MetadataResponse).Brokers
	for _, id := range ids {
		if !slices.ContainsFunc(listed, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == int32(id) }) {
			return fmt.Errorf("broker %d is not in its metadata", id)
		}
	}
	return nil
}

// node returns a copy of a node, which is empty if there is none.
func (c *Cluster) node(id model.BrokerID) node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *cmp.Or(c.nodes[id], &node{})
}

// Running lists the brokers whose processes are running.
func (c *Cluster) Running() []model.BrokerID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.nodes)), func(id model.BrokerID) bool {
		return id == controllerID || !c.nodes[id].process.running()
	})
}

// Bootstrap lists the addresses of the running brokers.
func (c *Cluster) Bootstrap() (addrs []string) {
	for _, id := range c.Running() {
		addrs = append(addrs, c.node(id).port.Addr)
	}
	return addrs
}

// BootstrapOf lists the running brokers' addresses on one of the Spec's further listeners.
func (c *Cluster) BootstrapOf(listener string) (addrs []string) {
	for _, id := range c.Running() {
		addrs = append(addrs, c.node(id).listeners[listener].Addr)
	}
	return addrs
}

// ClientOptions connects a client to the cluster.
func (c *Cluster) ClientOptions() []kgo.Opt { return []kgo.Opt{kgo.SeedBrokers(c.Bootstrap()...)} }

// LogFile is the path of a broker's warnings and errors since it last started.
func (c *Cluster) LogFile(id model.BrokerID) string { return filepath.Join(c.nodeDir(id), logName) }

// Now is the wall clock.
func (c *Cluster) Now() time.Time { return time.Now() }

// Sleep waits.
func (c *Cluster) Sleep(ctx context.Context, d time.Duration) error { return testbed.Sleep(ctx, d) }

// Close kills every node and deletes the cluster's files.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		n.process.kill()
		n.port.Release()
		n.metricsPort.Release()
		for _, port := range n.listeners {
			port.Release()
		}
	}
	c.nodes = nil
	defer c.sweeper.kill()
	return errors.Join(c.proxy.Close(), os.RemoveAll(c.dir))
}
