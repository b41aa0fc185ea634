package embedded_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"evenkeel/internal/embedded"
	"evenkeel/internal/embedded/sim"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var midnight = time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, options embedded.Options) (*embedded.Cluster, *kgo.Client) {
	t.Helper()
	c, err := embedded.Start(options)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	client, err := testbed.Connect(c, kgo.BrokerMaxReadBytes(1<<30))
	must(t, err)
	t.Cleanup(client.Close)
	return c, client
}

func TestRecordsSurviveRestartsOnLoopback(t *testing.T) {
	ctx := t.Context()
	c, _ := start(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}})
	must(t, testbed.CreateTopic(ctx, c, testbed.Topic{Name: "orders", Partitions: 3, Bytes: 3e6, LocalBytes: 1e6}))
	must(t, c.EditLoad("orders", func(_ int32, load *sim.Load) { load.BytesInPerSec = 1e9 })) // real batches lie among synthetic ones
	producer, err := testbed.StartProducer(ctx, c, testbed.Stream{Topic: "orders", BytesPerSec: 1e6})
	must(t, err)
	for _, id := range c.Running() {
		must(t, c.Stop(ctx, id))
		if _, err := testbed.Scrape(ctx, c, id); err == nil {
			t.Errorf("stopped broker %d serves metrics", id)
		}
		before := producer.Acknowledged()
		must(t, testbed.Await(ctx, c, time.Minute, func() error {
			if producer.Acknowledged() < before+30 {
				return errors.New("writes have stopped")
			}
			return nil
		}))
		must(t, c.Start(ctx, id))
		c.Advance(time.Minute)
	}
	must(t, producer.Verify(ctx))

	path := c.PropertiesFile(2)
	properties, err := os.ReadFile(path)
	for _, line := range []string{"node.id=2", "broker.rack=zone-b", "log.dirs=" + c.LogDirs(2)[0], "listeners=PLAINTEXT://" + c.Bootstrap()[1]} {
		if !strings.Contains(string(properties), line+"\n") {
			t.Errorf("server.properties lacks %s (%v):\n%s", line, err, properties)
		}
	}
	must(t, c.Close())
	if _, err := os.Stat(path); err == nil {
		t.Error("server.properties outlives the cluster")
	}
}

func TestARetriedBatchIsWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		c, client := start(t, embedded.Options{Spec: testbed.Spec{Brokers: 1}, InMemory: true})
		produced := 0
		c.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
			if _, ok := request.(*kmsg.ProduceRequest); ok {
				if produced++; produced%3 == 0 {
					return embedded.DropResponse
				}
			}
			return embedded.NoFault
		})
		must(t, testbed.CreateTopic(ctx, c, testbed.Topic{Name: "t", Replicas: 1, Bytes: 100 * testbed.RecordBytes}))
		ends, err := kadm.NewClient(client).ListEndOffsets(ctx, "t")
		if end := ends["t"][0].Offset; err != nil || end != 100 || produced < 10 {
			t.Errorf("100 records in %d requests end at offset %d (%v)", produced, end, err)
		}
	})
}

func TestVerifyNoticesLostRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		c, _ := start(t, embedded.Options{Spec: testbed.Spec{Brokers: 2}, InMemory: true})
		must(t, testbed.CreateTopic(ctx, c, testbed.Topic{
			Name: "t", Assignment: [][]model.BrokerID{{1, 2}}, Configs: map[string]string{"unclean.leader.election.enable": "true"},
		}))
		producer, err := testbed.StartProducer(ctx, c, testbed.Stream{Topic: "t", BytesPerSec: 1e5})
		must(t, err)
		time.Sleep(time.Second)
		must(t, c.Stop(ctx, 2))
		time.Sleep(time.Second)
		producer.Stop()
		must(t, cmp.Or(c.Stop(ctx, 1), c.Start(ctx, 2)))
		if err := producer.Verify(ctx); err == nil || c.Stats().UncleanElections != 1 {
			t.Errorf("after %d unclean elections, Verify says %v", c.Stats().UncleanElections, err)
		}
	})
}

func TestFaultsSayWhetherARequestTookEffect(t *testing.T) {
	for fault, want := range map[embedded.Fault]string{embedded.DropRequest: "", embedded.DropResponse: "5", embedded.HoldResponse: "5"} {
		synctest.Test(t, func(t *testing.T) {
			c, client := start(t, embedded.Options{Spec: testbed.Spec{Brokers: 1}, InMemory: true})
			c.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
				if _, ok := request.(*kmsg.IncrementalAlterConfigsRequest); ok {
					return fault
				}
				return embedded.NoFault
			})
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			_, err := kadm.NewClient(client).AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "leader.replication.throttled.rate", Value: new("5")}}, 1)
			if got := c.Overrides()["broker 1 leader.replication.throttled.rate"]; err == nil || got != want || (c.Writes() > 0) != (want != "") {
				t.Errorf("fault %d: the client got %v, and the rate is %q after %d writes", fault, err, got, c.Writes())
			}
		})
	}
}

func TestMetricsFollowTheShapeOfTraffic(t *testing.T) {
	c, _ := start(t, embedded.Options{Spec: testbed.Spec{Brokers: 2}, InMemory: true, Clock: midnight})
	must(t, c.AddTopic(model.Topic{Name: "t", Tiered: true, Partitions: []model.Partition{{
		Replicas: []model.BrokerID{1, 2}, LocalBytes: 4e11, RemoteBytes: 9e12, TailBytes: 1e9, MessagesPerSec: 2e4,
		Traffic: model.Traffic{BytesInPerSec: 1e7, BytesOutPerSec: 3e7, LeaderCPU: 2},
	}}}))
	c.SetShape(func(_ string, at time.Time) float64 { return float64(at.Hour()) })
	c.Advance(3 * time.Hour)
	const seconds = (0 + 1 + 2) * 3600
	metrics, err := testbed.Scrape(t.Context(), c, 1)
	must(t, err)
	for name, want := range map[string]float64{
		`kafka_server_brokertopicmetrics_bytesin_total{topic="t"}`:           1e7 * seconds,
		`kafka_server_brokertopicmetrics_bytesout_total{topic="t"}`:          3e7 * seconds,
		`kafka_server_brokertopicmetrics_messagesin_total{topic="t"}`:        2e4 * seconds,
		`kafka_server_brokertopicmetrics_replicationbytesout_total`:          1e7 * seconds,
		`kafka_server_brokertopicmetrics_remotelogsizebytes{topic="t"}`:      9.4e12 - 1e9,
		`kafka_log_log_size{partition="0", topic="t"}`:                       4e11,
		`kafka_server_kafkarequesthandlerpool_requesthandleravgidle_percent`: 0.75,
	} {
		if got := metrics[name]; math.Abs(got-want) > 1e-6*want {
			t.Errorf("%s is %g, want %g", name, got, want)
		}
	}
}

// large describes a tiered cluster in three racks, with topics of 100 partitions and 3 replicas.
func large(brokers, replicas int) *model.Cluster {
	c := &model.Cluster{}
	for id := range model.BrokerID(brokers) {
		c.Brokers = append(c.Brokers, model.Broker{ID: id, Rack: fmt.Sprint(id % 3), Capacity: model.Capacity{DiskBytes: 4e12}})
	}
	for n := range replicas / 3 {
		if n%100 == 0 {
			c.Topics = append(c.Topics, model.Topic{Name: fmt.Sprintf("topic-%05d", n/100), Tiered: true})
		}
		on := func(i int) model.BrokerID { return model.BrokerID((n + i) % brokers) }
		t := &c.Topics[n/100]
		t.Partitions = append(t.Partitions, model.Partition{
			ID: int32(n % 100), Replicas: []model.BrokerID{on(0), on(1), on(2)}, LocalBytes: 1e9, RemoteBytes: 1e10,
			Traffic: model.Traffic{BytesInPerSec: 1e5, BytesOutPerSec: 2e5},
		})
	}
	return c
}

func BenchmarkAWeekOf72Brokers(b *testing.B) {
	c, _ := start(b, embedded.Options{Model: large(72, 60_000), InMemory: true, Clock: midnight, Grain: 5 * time.Minute})
	c.SetShape(func(_ string, at time.Time) float64 { return 0.5 + float64(at.Hour())/24 })
	for b.Loop() {
		c.Advance(7 * 24 * time.Hour)
	}
}

func BenchmarkStart600Brokers(b *testing.B) {
	described := large(600, 1_200_000)
	b.ReportAllocs()
	for b.Loop() {
		c, err := embedded.Start(embedded.Options{Model: described, InMemory: true, Clock: midnight})
		must(b, err)
		must(b, c.Close())
	}
}

func BenchmarkRead600Brokers(b *testing.B) {
	c, client := start(b, embedded.Options{Model: large(600, 1_200_000), InMemory: true, Clock: midnight})
	for b.Loop() {
		c.Advance(time.Second)
		_, err := kmsg.NewPtrMetadataRequest().RequestWith(b.Context(), client)
		must(b, err)
		for _, shard := range client.RequestSharded(b.Context(), kmsg.NewPtrDescribeLogDirsRequest()) {
			must(b, shard.Err)
		}
	}
}
