package e2e

import (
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

// shortWaits leaves the grace at its default.
func shortWaits() []string {
	return []string{"EVENKEEL_WAITS_JOIN=2s", "EVENKEEL_WAITS_SETTLE=8s", "EVENKEEL_WAITS_SUSTAINED=2s", "EVENKEEL_WAITS_REST=0s"}
}

func twoRacks() testbed.Spec { return testbed.Spec{Brokers: 4, Racks: 2} }

// serveAtRest loads the cluster evenly, keeps writing to it, and starts a daemon that has nothing to do.
func serveAtRest(t *testing.T, cluster testbed.Cluster, args ...string) (*daemon, *testbed.Producer) {
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{
		Name: "orders", Bytes: 500e3,
		Assignment: slices.Repeat([][]model.BrokerID{{1, 2}, {2, 3}, {3, 4}, {4, 1}}, 6),
	}))
	producer := must(testbed.StartProducer(t.Context(), cluster, testbed.Stream{Topic: "orders", BytesPerSec: 10e3}))
	t.Cleanup(producer.Stop)
	d := serve(t, cluster, shortWaits(), args...)
	d.await("it is at rest", func(s *v1.Status) bool { return s.GetActing() && outcomeIs("balanced")(s) })
	return d, producer
}

// TestLeftAlone gives the daemon no command: the cluster loses a broker, gets it back and grows.
func TestLeftAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a minute and a half")
	}
	onBothBeds(t, twoRacks(), func(t *testing.T, cluster testbed.Cluster) {
		configuration := save(t, "evenkeel.yaml", "")
		d, producer := serveAtRest(t, cluster, "--config", configuration)
		checkOnlyOneDaemonActs(t, d)

		d.reload(configuration, "waits:\n  grace: 5s\n", "the configuration was read again")
		d.reload(configuration, "waits:\n  grace: 1h\n  setle: 1s\n", `line 3: waits: there is no key \"setle\"`)
		check(t, cluster.Kill(4))
		d.await("broker 4 is given up and its replicas are rebuilt", func(s *v1.Status) bool {
			return brokerIn(s, 4).GetHealth() == "fenced" && runHasEnded(s)
		})
		checkEmpty(t, cluster, 4)
		checkSpread(t, cluster, map[model.BrokerID][2]int{2: {24, 24}})

		check(t, cluster.Start(t.Context(), 4))
		d.awaitFilled(4)
		checkSpread(t, cluster, map[model.BrokerID][2]int{4: {8, 16}})
		check(t, cluster.Start(t.Context(), 5))
		d.awaitFilled(5)
		checkSpread(t, cluster, map[model.BrokerID][2]int{5: {5, 12}})

		check(t, producer.Verify(t.Context()))
		t.Logf("%d acknowledged records read back\n%s", producer.Acknowledged(), d.run("history", "--limit", "100"))
	})
}

func (d *daemon) awaitFilled(id model.BrokerID) {
	d.t.Helper()
	d.await("the broker is filled", func(s *v1.Status) bool {
		return brokerIn(s, id).GetReplicas() > 0 && brokerIn(s, id).GetRole() == "" && runHasEnded(s)
	})
}

func checkOnlyOneDaemonActs(t *testing.T, holder *daemon) {
	standby := serve(t, holder.cluster, nil)
	defer standby.stop(syscall.SIGTERM)
	status := standby.await("it stands by", outcomeIs("standby"))
	if status.GetActing() || !strings.Contains(status.GetVerdict().GetDetail(), holder.address) {
		t.Errorf("the second daemon does not name the first: %v", status.GetVerdict())
	}
	if r := standby.try("broker", "remove", "4"); r.code == 0 || !strings.Contains(r.stderr, holder.address) {
		t.Errorf("the second daemon takes a command: %+v", r)
	}

	holder.stop(syscall.SIGKILL)
	killed := time.Now()
	holder.restart()
	holder.await("it acts again", (*v1.Status).GetActing)
	t.Logf("the restarted daemon was acting %v after the kill", time.Since(killed).Round(time.Second/10))
	if ask(standby, &v1.Status{}, "status").GetActing() {
		t.Error("both daemons act")
	}
}

func TestRollingRestartMovesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("takes most of a minute")
	}
	t.Parallel()
	checkRollingRestartMovesNothing(t, startEmbedded(t, embedded.Options{Spec: twoRacks()}))
}

func checkRollingRestartMovesNothing(t *testing.T, cluster testbed.Cluster) {
	d, producer := serveAtRest(t, cluster)
	before, last := describe(t, d.cluster), ask(d, &v1.Status{}, "status").GetRun().GetId()
	for _, id := range d.cluster.Running() {
		check(t, d.cluster.Stop(t.Context(), id))
		d.await("it sees the broker down", func(s *v1.Status) bool { return brokerIn(s, id).GetHealth() == "down" })
		check(t, d.cluster.Start(t.Context(), id))
		d.await("the broker has caught up", func(s *v1.Status) bool { return brokerIn(s, id).GetHealth() == "up" })
	}
	d.await("the restart is over", func(s *v1.Status) bool { return !outcomeIs("settling")(s) && !outcomeIs("watching")(s) })
	for _, run := range d.runs() {
		if run.GetId() > last && run.GetRun().GetPlanned().GetReplicaMoves() > 0 {
			t.Errorf("the restart has set off %v", run)
		}
	}
	for topic, p := range describe(t, d.cluster).Partitions {
		if _, was := before.Partition(topic.Key(p)); len(model.Without(p.Holders(), was.Replicas)) > 0 {
			t.Errorf("%s has moved from %v to %v", topic.Key(p), was.Replicas, p.Replicas)
		}
	}
	check(t, producer.Verify(t.Context()))
}

// checkSpread wants each partition of orders in sync in both racks, and so many of them on some brokers.
func checkSpread(t *testing.T, cluster testbed.Cluster, want map[model.BrokerID][2]int) {
	t.Helper()
	c, held := describe(t, cluster), map[model.BrokerID]int{}
	for _, p := range c.Topic("orders").Partitions {
		if len(p.Replicas) != 2 || len(p.State.ISR) < 2 || c.Broker(p.Replicas[0]).Rack == c.Broker(p.Replicas[1]).Rack {
			t.Errorf("orders/%d is on %v, with %v in sync", p.ID, p.Replicas, p.State.ISR)
		}
		for _, id := range p.Replicas {
			held[id]++
		}
	}
	for id, bounds := range want {
		if held[id] < bounds[0] || held[id] > bounds[1] {
			t.Errorf("broker %d holds %d partitions, want %d to %d", id, held[id], bounds[0], bounds[1])
		}
	}
}

func TestDryRunChangesNothingAndLeavesTheLockFree(t *testing.T) {
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 4}})
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "orders", Bytes: 500e3, Assignment: slices.Repeat([][]model.BrokerID{{1, 2, 3}}, 8)}))
	writes := cluster.Writes()
	dry := serve(t, cluster, shortWaits(), "--dry-run")
	dry.await("it would fill the empty broker", outcomeIs("dry-run"))
	if history := dry.run("history"); !strings.Contains(history, "fill broker 4") || cluster.Writes() != writes {
		t.Errorf("Kafka was sent %d changes, and the history is:\n%s", cluster.Writes()-writes, history)
	}
	serve(t, cluster, shortWaits()).awaitFilled(4)
}

func TestADataDirRefusesAnotherCluster(t *testing.T) {
	t.Parallel()
	d := serve(t, startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}}), nil, "--dry-run")
	d.stop(syscall.SIGTERM)
	other := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}, Model: &model.Cluster{ID: "another"}})
	r := runIn(t, d.dataDir, "serve", "--bootstrap-server", other.Bootstrap()[0], "--listen", d.address)
	if r.code == 0 || !strings.Contains(r.stderr, "it belongs to cluster") {
		t.Errorf("%+v", r)
	}
}
