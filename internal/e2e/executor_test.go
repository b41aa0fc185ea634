package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// startWithTopic starts an embedded cluster with one topic, "orders", whose partitions are on these replicas.
func startWithTopic(t *testing.T, spec testbed.Spec, bytes float64, replicas ...[]model.BrokerID) *embedded.Cluster {
	if testing.Short() {
		t.Skip("it runs by the wall clock")
	}
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Spec: spec})
	topic := model.Topic{Name: "orders"}
	for i, on := range replicas {
		topic.Partitions = append(topic.Partitions, model.Partition{ID: int32(i), Replicas: on, LocalBytes: bytes})
	}
	check(t, cluster.AddTopic(topic))
	return cluster
}

// ordersFile writes a reassignment file for one partition of "orders".
func ordersFile(t *testing.T, partition int32, to ...model.BrokerID) string {
	target := model.Target{PartitionKey: model.PartitionKey{Topic: "orders", Partition: partition}, Replicas: to}
	return save(t, "reassignment.json", string(must(json.Marshal(model.Reassignment{Version: 1, Partitions: []model.Target{target}}))))
}

func TestAnOperatorSteersARun(t *testing.T) {
	cluster := startWithTopic(t, testbed.Spec{Brokers: 4}, 10e9, []model.BrokerID{3, 1, 2})
	d := serve(t, cluster, unaskedOff)
	d.await("it may act", (*v1.Status).GetActing)
	before := cluster.Overrides()
	d.run("throttle", "5MB/s")
	d.run("apply", "--file", ordersFile(t, 0, 4, 1, 2))
	d.await("the move is copying", copying)
	d.run("throttle", "7MB/s")
	d.await("the new rate is in force", func(*v1.Status) bool {
		return cluster.Overrides()["broker 4 "+string(model.ReceiveRate)] == "7000000"
	})
	d.run("cancel")
	d.await("the run has ended", func(*v1.Status) bool { return d.runs()[0].GetRun().GetResult() != "" })
	if p := describe(t, cluster).Topic("orders").Partitions[0]; p.Moving() || !slices.Equal(p.Replicas, []model.BrokerID{3, 1, 2}) {
		t.Errorf("the cancel has left %v", p.Holders())
	}
	if after := cluster.Overrides(); !maps.Equal(before, after) {
		t.Errorf("the configs were %v and are %v", before, after)
	}
}

func TestADrainTakesInATopicThatIsCreatedMeanwhile(t *testing.T) {
	cluster := startWithTopic(t, testbed.Spec{Brokers: 4}, 40e6, []model.BrokerID{1, 3})
	d := serve(t, cluster, append(unaskedOff, "EVENKEEL_MOVES_THROTTLE=5MB/s"))
	d.run("broker", "remove", "3")
	d.await("the move is copying", copying)
	check(t, cluster.AddTopic(model.Topic{Name: "late", Partitions: []model.Partition{{Replicas: []model.BrokerID{3, 2}, LocalBytes: 1e6}}}))
	d.run("broker", "remove", "3", "--wait")
	checkEmpty(t, cluster, 3)
	cordon := "broker 3 " + string(model.CordonedDirs)
	d.await("the broker is cordoned", func(*v1.Status) bool { return cluster.Overrides()[cordon] == "*" })
	if r := d.try("broker", "remove", "2"); r.code != 1 || !strings.Contains(r.stderr, "repl") {
		t.Errorf("a drain that leaves two brokers for three replicas is not refused: %+v", r)
	}
	d.run("broker", "restore", "3")
	d.await("the cordon is lifted", func(*v1.Status) bool { _, set := cluster.Overrides()[cordon]; return !set })
}

func TestALostDataDirLeavesThrottlesThatAreNamed(t *testing.T) {
	cluster := startWithTopic(t, testbed.Spec{Brokers: 4}, 30e6, []model.BrokerID{1})
	check(t, cluster.AddTopic(model.Topic{Name: "slow", Partitions: []model.Partition{{Replicas: []model.BrokerID{2}, LocalBytes: 10e9}}}))
	d := serve(t, cluster, append(unaskedOff, "EVENKEEL_MOVES_THROTTLE=5MB/s"))
	path := save(t, "reassignment.json", `{"partitions": [{"topic": "orders", "partition": 0, "replicas": [3]}, {"topic": "slow", "partition": 0, "replicas": [4]}]}`)
	d.run("apply", "--file", path)
	d.await("the moves are copying", copying)
	d.stop(syscall.SIGKILL)
	for cluster.Stats().Moves == 0 {
		cluster.Advance(time.Second)
	}
	d = serve(t, cluster, unaskedOff, "--dry-run")
	status := d.await("throttles are pointed out", func(s *v1.Status) bool { return s.GetStrayCount() > 0 })
	if status.GetStrayCount() != 4 || len(status.GetForeign()) != 1 || status.GetForeign()[0].GetTopic() != "slow" {
		t.Errorf("want the four settings of the move that has ended, and the other move as foreign:\n%s", d.run("status"))
	}
	if page := d.run("status"); !strings.Contains(page, "--delete-config") {
		t.Errorf("status does not say how to clear them:\n%s", page)
	}
}

func TestAFailedDiskWithNoBrokerToSpareIsExplained(t *testing.T) {
	cluster := startWithTopic(t, testbed.Spec{Brokers: 3, LogDirs: 3}, 1e6, slices.Repeat([][]model.BrokerID{{1, 2, 3}}, 6)...)
	check(t, cluster.AddTopic(model.Topic{Name: "pairs", Partitions: []model.Partition{
		{ID: 0, Replicas: []model.BrokerID{1, 3}}, {ID: 1, Replicas: []model.BrokerID{1, 3}}, {ID: 2, Replicas: []model.BrokerID{1, 3}},
	}}))
	check(t, cluster.FailDisk(3, cluster.LogDirs(3)[1]))
	d := serve(t, cluster, append(unaskedOff, "EVENKEEL_WAITS_GRACE=1s"))
	d.await("the replica that can move has", func(*v1.Status) bool { return cluster.Stats().Moves == 1 })
	d.await("the cause is named", func(*v1.Status) bool { return strings.Contains(d.run("status"), "already hold") })
}
