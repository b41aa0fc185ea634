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
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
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
		if err := c.startBroker(id); err != nil {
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

func (c *Cluster) startBroker(id model.BrokerID) error {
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

// Stop shuts a broker down cleanly.
func (c *Cluster) Stop(ctx context.Context, id model.BrokerID) error {
	return c.signal(ctx, id, syscall.SIGTERM)
}

// Kill ends a broker at once.
func (c *Cluster) Kill(id model.BrokerID) error {
	return c.signal(context.Background(), id, syscall.SIGKILL)
}

// KillController ends the only controller at once, and keeps it away until restart is called.
func (c *Cluster) KillController() (restart func() error, err error) {
	return func() error { return c.startBroker(controllerID) }, c.Kill(controllerID)
}

func (c *Cluster) signal(ctx context.Context, id model.BrokerID, signal os.Signal) error {
	p := c.node(id).process
	if !p.running() {
		return fmt.Errorf("broker %d is not running", id)
	}
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.wait(ctx)
}

// FailDisk puts a plain file in a log dir's place.
func (c *Cluster) FailDisk(id model.BrokerID, dir string) error {
	if !slices.Contains(c.LogDirs(id), dir) {
		return fmt.Errorf("broker %d has no log dir %s", id, dir)
	}
	_, err := obstruct(dir)
	return err
}

// BreakRemoteStore puts a plain file in the remote store's place.
func (c *Cluster) BreakRemoteStore() (mend func() error, err error) { return obstruct(c.remoteDir()) }

func obstruct(dir string) (undo func() error, err error) {
	aside := dir + ".aside"
	if err := os.Rename(dir, aside); err != nil {
		return nil, err
	}
	return func() error { return cmp.Or(os.Remove(dir), os.Rename(aside, dir)) }, os.WriteFile(dir, nil, 0o644)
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

// serveMetrics puts all exporters behind one address, since no URL template could name their ports.
func (c *Cluster) serveMetrics() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{id}/metrics", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			id, _ := strconv.Atoi(r.In.PathValue("id")) // no node has an address under a bad id
			r.Out.URL = &url.URL{Scheme: "http", Host: c.node(model.BrokerID(id)).metricsPort.Addr, Path: "/metrics"}
		},
		Transport: &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	})
	c.proxy.Addr, c.proxy.Handler = listener.Addr().String(), mux
	go c.proxy.Serve(listener) //nolint:errcheck // it ends at Close
	return nil
}

// MetricsTemplate is the URL of every broker's metrics, with {id} for the broker.
func (c *Cluster) MetricsTemplate() string { return "http://" + c.proxy.Addr + "/{id}/metrics" }

// HTTPClient reaches the metrics.
func (c *Cluster) HTTPClient() *http.Client { return http.DefaultClient }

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
