package observe_test

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"evenkeel/balancer/observe"
	"evenkeel/broker/sidecar"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// batchHeader is the bytes of a record batch that come before its records.
const batchHeader = 61

// truth counts what the clients themselves wrote and read.
type truth struct {
	mutex   sync.Mutex
	since   time.Time
	in, out map[model.PartitionKey]float64
}

func (tr *truth) reset() {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	tr.since, tr.in, tr.out = time.Now(), map[model.PartitionKey]float64{}, map[model.PartitionKey]float64{}
}

func (tr *truth) OnProduceBatchWritten(_ kgo.BrokerMetadata, topic string, partition int32, m kgo.ProduceBatchMetrics) {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	tr.in[model.PartitionKey{Topic: topic, Partition: partition}] += float64(m.CompressedBytes + batchHeader)
}

func (tr *truth) OnFetchBatchRead(_ kgo.BrokerMetadata, topic string, partition int32, m kgo.FetchBatchMetrics) {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	tr.out[model.PartitionKey{Topic: topic, Partition: partition}] += float64(m.CompressedBytes + batchHeader)
}

// worstErrors gives the largest relative error of any partition's bytes in and out.
func (tr *truth) worstErrors(c *model.Cluster) (in, out float64) {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	seconds := time.Since(tr.since).Seconds()
	for key, written := range tr.in {
		_, p := c.Partition(key)
		in = max(in, math.Abs(p.BytesInPerSec*seconds/written-1))
		out = max(out, math.Abs(p.BytesOutPerSec*seconds-tr.out[key])/max(tr.out[key], written))
	}
	return in, out
}

// clients runs producers and consumers until the test ends.
type clients struct {
	*testing.T
	bed     testbed.Cluster
	truth   truth
	running sync.WaitGroup
}

func (cl *clients) start(work func(context.Context, *kgo.Client), options ...kgo.Opt) {
	client, err := testbed.Connect(cl.bed, append(options, kgo.WithHooks(&cl.truth))...)
	must(cl.T, err)
	cl.running.Go(func() {
		defer client.Close()
		work(cl.Context(), client)
	})
}

// produce sends each record in a request of its own.
func (cl *clients) produce(topic string, partition int32, recordBytes int, perSec float64) {
	value := make([]byte, recordBytes)
	rand.Read(value)
	cl.start(func(ctx context.Context, client *kgo.Client) {
		for due := time.Now(); testbed.Sleep(ctx, time.Until(due)) == nil; due = due.Add(time.Duration(float64(time.Second) / perSec)) {
			client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: value})
		}
	}, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
}

func (cl *clients) consume(topics ...string) {
	cl.start(func(ctx context.Context, client *kgo.Client) {
		for ctx.Err() == nil {
			client.PollFetches(ctx)
		}
	}, kgo.ConsumeTopics(topics...), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
}

// loadKafka gives "tiny" and "bulk" equal bytes, and "mixed.v1", which is tiered, partitions of differing rates and
// record sizes on one leader.
func loadKafka(t *testing.T, bed testbed.Cluster) *truth {
	type ids = [][]model.BrokerID
	for _, topic := range []testbed.Topic{
		{Name: "tiny", Assignment: slices.Repeat(ids{{1, 2, 3}, {1, 3, 2}}, 3)},
		{Name: "bulk", Assignment: slices.Repeat(ids{{2, 3, 1}, {3, 1, 2}}, 3)},
		{Name: "mixed.v1", Assignment: ids{{2, 1, 3}, {2, 3, 1}, {3, 2, 1}}, Bytes: 8 << 20, LocalBytes: 2 << 20},
		{Name: "idle", Partitions: 3},
	} {
		must(t, testbed.CreateTopic(t.Context(), bed, topic))
	}
	cl := &clients{T: t, bed: bed}
	cl.truth.reset()
	t.Cleanup(cl.running.Wait)
	for partition := range int32(6) {
		cl.produce("tiny", partition, 330, 100)
		cl.produce("bulk", partition, 9930, 4)
	}
	cl.produce("mixed.v1", 0, 50_000, 8)
	cl.produce("mixed.v1", 1, 5_000, 10)
	cl.produce("mixed.v1", 2, 20_000, 5)
	cl.consume("tiny", "bulk", "mixed.v1")
	cl.consume("mixed.v1")
	return &cl.truth
}

func TestLoadOnRealKafka(t *testing.T) {
	bed := kafkatest.Start(t, testbed.Spec{Brokers: 3})
	truth := loadKafka(t, bed)
	must(t, bed.Sleep(t.Context(), 5*time.Second))
	truth.reset()
	observers := map[model.Source]*observe.Observer{
		model.SourceAdmin:   newObserver(t, bed, observe.Options{}),
		model.SourceMetrics: newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()}),
		model.SourceSidecar: newObserver(t, bed, observe.Options{}),
	}
	startSidecars(t, bed, observers[model.SourceSidecar], sidecar.Options{}, 1, 2, 3)

	seen := map[model.Source]*model.Cluster{}
	var complete time.Duration
	start := time.Now()
	var missed []model.Source
	for ; time.Since(start) < 45*time.Second || time.Since(start) < 2*time.Minute && len(missed) > 0; time.Sleep(2 * time.Second) {
		missed = nil
		for source, o := range observers {
			c := observed(t, o)
			seen[source] = c
			in, out := truth.worstErrors(c)
			if c.Brokers[0].Source != source || in > 0.2 || source != model.SourceAdmin && (max(in, out) > 0.1 || len(c.Unknown) > 0) {
				missed = append(missed, source)
			}
		}
		if len(seen[model.SourceMetrics].Unknown)+len(seen[model.SourceSidecar].Unknown) > 0 {
			complete = time.Since(start) + 2*time.Second
		}
	}
	t.Logf("every dimension was known from %v on", complete.Round(time.Second))

	t.Run("bytes match what the clients sent and read", func(t *testing.T) {
		for source, c := range seen {
			in, out := truth.worstErrors(c)
			t.Logf("%s, after %v: worst error %.1f%% in, %.1f%% out; unknown: %v", source, time.Since(start).Round(time.Second), 100*in, 100*out, c.Unknown)
		}
		for _, source := range missed {
			t.Errorf("%s is too far off; problems: %v", source, observers[source].Problems())
		}
	})
	t.Run("remote bytes match Kafka's", func(t *testing.T) {
		var kafkas float64
		for _, id := range bed.Running() {
			scraped, err := testbed.Scrape(t.Context(), bed, id)
			must(t, err)
			kafkas += scraped[`kafka_server_brokertopicmetrics_remotelogsizebytes{topic="mixed.v1"}`]
		}
		for source, c := range seen {
			var remote float64
			for _, p := range c.Topic("mixed.v1").Partitions {
				remote += p.RemoteBytes
				if !(p.TailBytes > 0 && p.TailBytes < p.LocalBytes) {
					t.Errorf("%s: the tail is %g of %g bytes", source, p.TailBytes, p.LocalBytes)
				}
			}
			t.Logf("%s: %.1f MB remote, and %.1f MB by Kafka a little later", source, remote/1e6, kafkas/1e6)
			if source != model.SourceAdmin && math.Abs(remote/kafkas-1) > 0.25 { // up to 12 s of uploads lie between the two
				t.Errorf("%s: too far off", source)
			}
		}
	})
	t.Run("tiny requests take most of the handler time", func(t *testing.T) {
		cpu := map[string]float64{}
		for topic, p := range seen[model.SourceMetrics].Partitions {
			cpu[topic.Name] += p.LeaderCPU + 2*p.FollowerCPU
		}
		if t.Logf("busy threads: tiny %.3f, bulk %.3f", cpu["tiny"], cpu["bulk"]); cpu["tiny"] <= 2*cpu["bulk"] {
			t.Fail()
		}
	})
}
