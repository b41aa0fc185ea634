package faults

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"evenkeel/balancer"
	"evenkeel/balancer/access"
	"evenkeel/balancer/api"
	"evenkeel/balancer/observe"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/broker/admin"
	"evenkeel/broker/sidecar"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

const partitionBytes = 1e9

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// daemon is wired as `evenkeel serve` wires it. Its fields change at each start.
type daemon struct {
	*balancer.Balancer
	t       *testing.T
	cluster *embedded.Cluster
	dataDir string
	wrongBy time.Duration // how far its clock is ahead, from the next start on

	observer *observe.Observer
	port     *bufconn.Listener
	stop     func()
}

// withDaemon runs a test on three evenly loaded brokers. It fails if any goroutine outlives the daemon and the cluster.
func withDaemon(t *testing.T, test func(*testing.T, *daemon)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cluster := must(embedded.Start(embedded.Options{Spec: testbed.Spec{Brokers: 3}, InMemory: true}))
		t.Cleanup(func() { check(t, cluster.Close()) })
		orders := model.Topic{Name: "orders", MinISR: 2}
		for id := range int32(12) {
			orders.Partitions = append(orders.Partitions, model.Partition{ID: id, LocalBytes: partitionBytes, Traffic: model.Traffic{BytesInPerSec: 1e6, BytesOutPerSec: 2e6}})
		}
		check(t, cluster.AddTopic(orders))
		d := &daemon{t: t, cluster: cluster, dataDir: t.TempDir(), stop: func() {}}
		t.Cleanup(func() { d.stop() })
		d.restart()
		d.await(time.Minute, "it is balanced", outcome(policy.Balanced))
		test(t, d)
	})
}

func (d *daemon) restart() {
	d.stop()
	wrongBy := d.wrongBy
	now := func() time.Time { return time.Now().Add(wrongBy) }
	kafka := must(admin.Connect(admin.Config{Seeds: d.cluster.Bootstrap(), Options: d.cluster.ClientOptions()}))
	stored := must(store.Open(d.dataDir, must(kafka.ClusterID(d.t.Context()))))
	observer := must(observe.New(kafka, observe.Options{History: stored, Now: now, Log: quiet}))
	loop := must(balancer.New(balancer.Options{
		Observer: observer, Kafka: kafka, Store: stored, Lock: kafka.Lock("evenkeel", must(stored.Instance()), "test"),
		Settings: balancer.DefaultSettings(), Now: now,
	}))
	tokens, port := access.Tokens(d.dataDir), bufconn.Listen(1<<14)
	check(d.t, tokens.Create())
	ctx, cancel := context.WithCancel(context.Background())
	server := api.NewServer(ctx, api.Options{Balancer: loop, Observer: observer, Guard: access.Guard{Tokens: tokens}, Log: quiet})
	var parts sync.WaitGroup
	parts.Go(func() { loop.Run(ctx) })
	parts.Go(func() { _ = server.Serve(port) })
	d.Balancer, d.observer, d.port = loop, observer, port
	d.stop = sync.OnceFunc(func() {
		cancel()
		_ = server.Close()
		parts.Wait()
		observer.Close()
		check(d.t, stored.Close())
		kafka.Close()
	})
}

type bearer string

func (bearer) RequireTransportSecurity() bool { return false }

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(token)}, nil
}

func (d *daemon) token(role access.Role) string {
	return must(access.ReadToken(access.Tokens(d.dataDir).File(role)))
}

// dial connects to the daemon that is running now.
func (d *daemon) dial(role access.Role) *grpc.ClientConn {
	port := d.port
	conn := must(grpc.NewClient("passthrough:///daemon", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(bearer(d.token(role))),
		grpc.WithStaticStreamWindowSize(1<<16),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return port.DialContext(ctx) })))
	d.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// sidecar starts one that has a broker's properties, and reads a broker's metrics.
func (d *daemon) sidecar(properties, metrics model.BrokerID, edit ...func(*sidecar.Options)) (stop func()) {
	options := sidecar.Options{
		BrokerConfig: d.cluster.PropertiesFile(properties), MetricsURL: testbed.MetricsURL(d.cluster, metrics),
		Cores: 8, LinkBytesPerSec: 1.25e9, HTTPClient: d.cluster.HTTPClient(), Log: quiet,
	}
	for _, edit := range edit {
		edit(&options)
	}
	conn := d.dial(access.Sidecar)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := sidecar.Run(ctx, options, conn); err != nil {
			d.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait(); _ = conn.Close() }
	d.t.Cleanup(stop)
	return stop
}

func outcome(want policy.Outcome) func(*balancer.Status) bool {
	return func(s *balancer.Status) bool { return s.Verdict.Outcome == want }
}

func alerted(words string) func(*balancer.Status) bool {
	return func(s *balancer.Status) bool { return strings.Contains(strings.Join(s.Alerts, "\n"), words) }
}

func (d *daemon) await(limit time.Duration, what string, wanted func(*balancer.Status) bool) {
	d.t.Helper()
	for deadline := time.Now().Add(limit); !wanted(d.Status()); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			d.t.Fatalf("waited %v in vain until %s: %s, with alerts %q and history:\n%s", limit, what, d.Status().Verdict, d.Status().Alerts, d.history())
		}
	}
}

// beginFill has three brokers join, and returns with some moves half made and some waiting.
func (d *daemon) beginFill() {
	d.t.Helper()
	check(d.t, d.cluster.Start(d.t.Context(), 4, 5, 6))
	d.await(time.Hour, "the fill is under way", func(s *balancer.Status) bool {
		return s.Progress.InFlight > 0 && s.Progress.CopiedBytes > 2*partitionBytes
	})
}

// finishFill checks that the first run has made every move, and that nothing is left behind.
func (d *daemon) finishFill() {
	d.t.Helper()
	d.await(time.Hour, "it is balanced again", outcome(policy.Balanced))
	if runs := d.runs(); runs[0].Run.Result != store.Complete {
		d.t.Errorf("the fill is not complete:\n%s", d.history())
	}
	d.checkTidy()
}

func (d *daemon) checkTidy() {
	d.t.Helper()
	time.Sleep(2 * time.Minute)
	for key := range d.cluster.Overrides() {
		if !strings.HasSuffix(key, "min.insync.replicas") && !strings.HasSuffix(key, "cleanup.policy") {
			d.t.Errorf("%s is left behind", key)
		}
	}
	for topic, p := range d.cluster.Snapshot().Partitions {
		if p.Moving() || len(p.Replicas) != 3 {
			d.t.Errorf("%s is on %v: %+v", topic.Key(p), p.Replicas, p.State)
		}
	}
	if alerts := d.Status().Alerts; len(alerts) > 0 {
		d.t.Errorf("alerts remain: %q", alerts)
	}
}

// runs lists the runs, the oldest first.
func (d *daemon) runs() []store.Event {
	events := slices.DeleteFunc(must(d.History(store.Query{})), func(e store.Event) bool { return e.Run == nil })
	slices.Reverse(events)
	return events
}

func (d *daemon) history() string {
	var lines strings.Builder
	for _, e := range slices.Backward(must(d.History(store.Query{}))) {
		if lines.WriteString(e.At.Format(time.DateTime) + " " + e.Summary); e.Run != nil {
			lines.WriteString(" [" + string(e.Run.Result) + " " + e.Run.Detail + "]")
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

// problemOf is what status says about a broker's source of load.
func (d *daemon) problemOf(id model.BrokerID) string {
	conn := d.dial(access.Viewer)
	defer conn.Close()
	status := must(v1.NewBalancerServiceClient(conn).GetStatus(d.t.Context(), &v1.GetStatusRequest{})).GetStatus()
	return status.GetBrokers()[id-1].GetSourceProblem()
}
