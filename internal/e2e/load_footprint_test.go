//go:build long && linux

package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"evenkeel/balancer/store"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	"evenkeel/model/estimate"
	v1 "evenkeel/proto/evenkeel/v1"
)

// These tests check that the load is followed at scale. They only log the memory and CPU that it takes.

var (
	typicalPartition = model.Partition{LocalBytes: 2e9, RemoteBytes: 50e9, TailBytes: 3e8, Traffic: model.Traffic{BytesInPerSec: 3e5, BytesOutPerSec: 6e5}}
	largeBroker      = model.Capacity{DiskBytes: 20e12, CPU: 32, BytesInPerSec: 3e9, BytesOutPerSec: 3e9}
)

// logFootprint watches a process for three minutes, after one in which it settles.
func logFootprint(t *testing.T, p *process) {
	const span = 3 * time.Minute
	proc := must(procfs.NewProc(p.cmd.Process.Pid))
	time.Sleep(time.Minute)
	before := must(proc.Stat()).CPUTime()
	time.Sleep(span)
	t.Logf("%.0f MB resident at most, %.2f%% of a core", float64(must(proc.NewStatus()).VmHWM)/1e6, 100*(must(proc.Stat()).CPUTime()-before)/span.Seconds())
}

func TestFootprintOfTheDaemon(t *testing.T) {
	for _, size := range []struct{ brokers, topics, partitions int }{{72, 2000, 10}, {600, 10_000, 40}} {
		t.Run(fmt.Sprint(size.brokers, " brokers"), func(t *testing.T) {
			topics := evenTopics(size.topics, size.partitions, typicalPartition)
			cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: size.brokers}, Capacity: largeBroker, Model: topics})
			d := serve(t, cluster, nil, "--dry-run", "--metrics-url", cluster.MetricsTemplate())
			d.stop(syscall.SIGTERM)
			storeAWeek(t, d.dataDir, cluster.Snapshot().ID, topics)
			d.restart()
			logFootprint(t, d.process)
			if c := must(model.ParseSnapshot([]byte(d.run("snapshot")))); len(c.Unknown) > 0 || len(c.Periods) != 4 {
				t.Errorf("unknown %v, busy periods %q", c.Unknown, c.Periods)
			}
		})
	}
}

// storeAWeek gives each topic a busy hour of its own.
func storeAWeek(t *testing.T, dataDir, clusterID string, c *model.Cluster) {
	history := must(store.Open(dataDir, clusterID))
	defer history.Close()
	for ago := 7 * 24; ago > 0; ago-- {
		hour := estimate.Hour{Start: time.Now().Truncate(time.Hour).Add(-time.Duration(ago) * time.Hour), Seconds: 3600}
		for i, topic := range c.Topics {
			in := float32(typicalPartition.BytesInPerSec) * float32(len(topic.Partitions)) * (1 + float32((i+ago)%24)/24)
			hour.Topics = append(hour.Topics, estimate.TopicHour{Name: topic.Name, Means: estimate.Means{Seconds: 3600, BytesInPerSec: in, BytesOutPerSec: 2 * in}})
		}
		check(t, history.SaveLoad([]estimate.Hour{hour}, estimate.Learnt{}))
	}
}

func TestFootprintOfTheSidecar(t *testing.T) {
	topics := evenTopics(1000, 4, typicalPartition)
	cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}, Capacity: largeBroker, Model: topics})
	// The embedded broker exports little. Under the usual rules, a real one adds about ten series for each partition.
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		response, err := cluster.HTTPClient().Get(testbed.MetricsURL(cluster, 1))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		w.Header().Set("Content-Encoding", "gzip")
		page := gzip.NewWriter(w)
		defer page.Close()
		_, _ = io.Copy(page, response.Body)
		for series := range 12 {
			for topic, p := range topics.Partitions {
				fmt.Fprintf(page, "kafka_cluster_partition_other_gauge_%d{partition=\"%d\",topic=%q} 3.0\n", series, p.ID, topic.Name)
			}
		}
	}))
	defer exporter.Close()
	d := serve(t, cluster, nil, "--dry-run")
	sidecar := start(t, d.dataDir, nil, "sidecar", "--broker-config", cluster.PropertiesFile(1), "--metrics-url", exporter.URL, "--server", d.address)
	logFootprint(t, sidecar)
	d.await("the sidecar reports", func(*v1.Status) bool {
		return must(model.ParseSnapshot([]byte(d.run("snapshot")))).Broker(1).Source == model.SourceSidecar
	})
}
