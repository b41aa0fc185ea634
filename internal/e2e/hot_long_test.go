//go:build long

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"evenkeel/broker/metrics"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// handlers are few, so that a small machine can give them enough to do.
const handlers = 2

func TestAHotBrokerOfKafkaIsRelievedOnRequest(t *testing.T) {
	checkRelief(t, "operator", 0.3, func(d *daemon, _ string) {
		d.run("apply", ask(d, &v1.Plan{}, "plan", "--goals", "cpu", "--leaders-only").GetId(), "--wait")
	})
}

// The limit lies halfway between the hot broker and the mean, so the smallest fix closes at least half of the gap.
func TestAHotBrokerOfKafkaIsRelievedUnasked(t *testing.T) {
	checkRelief(t, "overload", 0.7, func(d *daemon, configuration string) {
		hot := ask(d, &v1.Status{}, "status").GetAssessment().GetBrokers()[0]
		limit := (hot.GetLoad().GetCpu() + hot.GetFair().GetCpu()) / 2 / handlers
		d.reload(configuration, fmt.Sprintf("limits: {cpu: %.4f}", limit), "the configuration was read again")
		d.await("a run has ended", runHasEnded)
	})
}

// checkRelief wants changes of leader to leave no more than that share of the gap between broker 1 and the others.
// Handler time is wall time, which other work on the machine stretches, so the gap tells more than the amounts.
func checkRelief(t *testing.T, trigger string, left float64, relieve func(d *daemon, configuration string)) {
	cluster := kafkatest.Start(t, testbed.Spec{Brokers: 3, Properties: map[string]string{"num.io.threads": fmt.Sprint(handlers)}})
	heatBrokerOne(t, cluster)
	time.Sleep(20 * time.Second) // for the JVMs to compile
	configuration := save(t, "evenkeel.yaml", "")
	d := serve(t, cluster, []string{"EVENKEEL_TRIGGERS_IMBALANCE=off", "EVENKEEL_WAITS_SUSTAINED=5s"},
		"--config", configuration, "--metrics-url", cluster.MetricsTemplate())
	before := busyHandlers(t, cluster)
	t.Logf("measured %.2f\n%s", before, d.run("status"))

	relieve(d, configuration)
	t.Log("\n" + d.run("status"))
	after := busyHandlers(t, cluster)
	t.Logf("measured %.2f\n%s", after, d.run("history"))
	gap := func(busy []float64) float64 { return busy[0] - (busy[1]+busy[2])/2 }
	if gap(before) <= 0 || gap(after) > left*gap(before) {
		t.Fatalf("the busy handlers were %.2f and are %.2f", before, after)
	}
	runs := d.runs()
	if first := runs[len(runs)-1].GetRun(); first.GetTrigger() != trigger || first.GetResult() != "complete" || first.GetMade().GetReplicaMoves() > 0 {
		t.Errorf("the first run is %v", first)
	}
}

// busyHandlers measures each broker's busy request handlers over the next half minute.
func busyHandlers(t *testing.T, cluster testbed.Cluster) (busy []float64) {
	var readers []*metrics.Reader
	for _, id := range cluster.Running() {
		reader := metrics.NewReader(testbed.MetricsURL(cluster, id), metrics.Options{})
		must(reader.Read(t.Context()))
		readers = append(readers, reader)
	}
	const span = 30 * time.Second
	before := requestsServed(t, cluster)
	time.Sleep(span)
	for kind, served := range requestsServed(t, cluster) {
		for i := range served {
			served[i] = (served[i] - before[kind][i]) / span.Seconds()
		}
		t.Logf("%s requests a second: %.0f", kind, *served)
	}
	for _, reader := range readers {
		busy = append(busy, handlers**must(reader.Read(t.Context())).HandlersBusy)
	}
	return busy
}

// requestsServed counts what each broker has served since it started, by the kind of request.
func requestsServed(t *testing.T, cluster testbed.Cluster) map[string]*[3]float64 {
	served := map[string]*[3]float64{"Produce": {}, "FetchFollower": {}}
	for i, id := range cluster.Running() {
		for series, count := range must(testbed.Scrape(t.Context(), cluster, id)) {
			for kind := range served {
				if strings.HasPrefix(series, fmt.Sprintf("kafka_network_requestmetrics_requests_total{request=%q", kind)) {
					served[kind][i] += count
				}
			}
		}
	}
	return served
}

// heatBrokerOne gives each of three brokers the same replicas and as many leaders, but broker 1 nearly all requests.
func heatBrokerOne(t *testing.T, cluster testbed.Cluster) {
	type ids = [][]model.BrokerID
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "clicks", Assignment: slices.Repeat(ids{{1, 2, 3}, {1, 3, 2}}, 6)}))
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "orders", Assignment: slices.Repeat(ids{{2, 3, 1}, {3, 1, 2}}, 12)}))
	sendRequests(t, cluster, "clicks", 12, 200, 10*time.Millisecond)
	sendRequests(t, cluster, "orders", 24, 5000, time.Second)
}

// sendRequests sends each partition one record at a time, in a request of its own, until the test ends.
func sendRequests(t *testing.T, cluster testbed.Cluster, topic string, partitions int32, recordBytes int, every time.Duration) {
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	for partition := range partitions {
		client := must(testbed.Connect(cluster, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
			kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()))
		sending.Go(func() {
			defer client.Close()
			for due := time.Now(); testbed.Sleep(t.Context(), time.Until(due)) == nil; due = due.Add(every) {
				client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: make([]byte, recordBytes)})
			}
		})
	}
}
