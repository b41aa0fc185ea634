package e2e

import (
	"math"
	"slices"
	"syscall"
	"testing"
	"time"

	"evenkeel/internal/testbed"
	"evenkeel/model"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

// TestScaleOutAndIn grows a loaded cluster from three brokers to six and drains one, with no configuration.
func TestScaleOutAndIn(t *testing.T) {
	onBothBeds(t, testbed.Spec{Brokers: 3}, func(t *testing.T, cluster testbed.Cluster) {
		producers := loadTieredTopics(t, cluster)

		started := time.Now()
		d := serve(t, cluster, nil)
		d.sidecars(1, 2, 3)
		d.run("plan")
		first := time.Since(started)
		if first > 30*time.Second { // a bound on what the daemon waits for, far above what it computes
			t.Error("the daemon waits too long for its first plan")
		}
		d.await("it knows every load", knowsEveryLoad)
		plan := ask(d, &v1.Plan{}, "plan")
		t.Logf("the first plan was ready after %.1f s, and one with every load known after %.1f s", first.Seconds(), time.Since(started).Seconds())
		if b := plan.GetBefore().GetBrokers(); len(b) != 3 || b[0].GetLoad().GetDiskBytes() == 0 || b[0].GetLoad().GetBytesInPerSec() == 0 {
			t.Errorf("the plan does not see three loaded brokers: %v", b)
		}

		before, copiedBefore := describe(t, cluster), must(testbed.CopiedBytes(t.Context(), cluster))
		check(t, cluster.Start(t.Context(), 4, 5, 6))
		d.sidecars(4, 5, 6)
		filled := d.await("the new brokers are filled", func(s *v1.Status) bool {
			return len(s.GetBrokers()) == 6 && s.GetRun() != nil && s.GetVerdict().GetOutcome() == "balanced"
		})
		for _, goal := range filled.GetAssessment().GetGoals() {
			if goal.GetMisses() > 0 && !slices.Contains(filled.GetIgnoredGoals(), goal.GetGoal()) {
				t.Errorf("not met after the fill: %v", goal)
			}
		}
		t.Log("\n" + d.run("status") + d.run("history"))
		checkOnlyHotsetsWereCopied(t, d, before, must(testbed.CopiedBytes(t.Context(), cluster))-copiedBefore)

		// With its waits cut short, a daemon that had anything left to do would do it now.
		runs := len(d.runs())
		d.stop(syscall.SIGTERM)
		d.env = []string{"EVENKEEL_WAITS_JOIN=1s", "EVENKEEL_WAITS_SETTLE=1s", "EVENKEEL_WAITS_SUSTAINED=5s", "EVENKEEL_WAITS_REST=0s", "EVENKEEL_WAITS_LEARN=0s"}
		d.restart()
		d.await("it knows every load again", knowsEveryLoad)
		checkQuiet(t, d, runs)

		d.run("broker", "remove", "6", "--wait")
		checkEmpty(t, cluster, 6)
		d.await("it is at rest", func(s *v1.Status) bool { return s.GetVerdict().GetOutcome() != "running" })
		time.Sleep(15 * time.Second)
		checkEmpty(t, cluster, 6)

		d.await("no run is in progress", runHasEnded)
		checkNothingIsLost(t, cluster, before, producers)
	})
}

// tieredTopics have nine tenths of each partition in the remote store. A segment is half of so small a hotset, and all
// partitions would drop one at the same moment, so their active segments start a quarter full and fill slowly.
var tieredTopics = []testbed.Topic{
	{Name: "clicks", Partitions: 12, Bytes: 15.6e6, LocalBytes: 1e6},
	{Name: "orders", Partitions: 6, Bytes: 25.8e6, LocalBytes: 2e6},
}

// loadTieredTopics keeps writing to them until the test ends.
func loadTieredTopics(t *testing.T, cluster testbed.Cluster) (producers []*testbed.Producer) {
	for _, topic := range tieredTopics {
		topic.Configs = map[string]string{"min.insync.replicas": "2"}
		check(t, testbed.CreateTopic(t.Context(), cluster, topic))
		producer := must(testbed.StartProducer(t.Context(), cluster, testbed.Stream{Topic: topic.Name, BytesPerSec: 1e3 * float64(topic.Partitions), RecordBytes: 200}))
		t.Cleanup(producer.Stop)
		producers = append(producers, producer)
	}
	return producers
}

func checkOnlyHotsetsWereCopied(t *testing.T, d *daemon, before *model.Cluster, copied float64) {
	planned := 0.0
	for _, run := range d.runs() {
		if run.GetBy() != "" || run.GetRun().GetResult() != "complete" {
			t.Errorf("a run was asked for, or is not complete: %v", run)
		}
		planned += run.GetRun().GetPlanned().GetBytes()
	}
	written := map[string]float64{}
	for _, topic := range tieredTopics {
		written[topic.Name] = float64(topic.Bytes)
	}
	whole := 0.0 // counting each moved partition once, however many of its replicas moved
	for topic, p := range describe(t, d.cluster).Partitions {
		if _, was := before.Partition(topic.Key(p)); was != nil && len(model.Without(p.Replicas, was.Replicas)) > 0 {
			whole += written[topic.Name]
		}
	}
	t.Logf("planned %.1f MB, Kafka copied %.1f MB, the moved partitions hold %s", planned/1e6, copied/1e6, units.Bytes(whole))
	if !(math.Abs(copied/planned-1) <= 0.1) {
		t.Error("the bytes copied are not within 10% of the plan's")
	}
	if copied >= whole/5 {
		t.Error("more than the hotset was copied")
	}
}

func checkQuiet(t *testing.T, d *daemon, runs int) {
	time.Sleep(20 * time.Second)
	if now := d.runs(); len(now) != runs {
		t.Errorf("a balanced cluster was not left alone: %v", now[0])
	}
}

func checkNothingIsLost(t *testing.T, cluster testbed.Cluster, before *model.Cluster, producers []*testbed.Producer) {
	for _, producer := range producers {
		check(t, producer.Verify(t.Context()))
		if t.Logf("%d acknowledged records read back", producer.Acknowledged()); producer.Acknowledged() == 0 {
			t.Error("nothing was written")
		}
	}
	after := describe(t, cluster)
	for topic, was := range before.Partitions {
		_, p := after.Partition(topic.Key(was))
		racks := map[string]bool{}
		for _, id := range p.Replicas {
			racks[after.Broker(id).Rack] = true
		}
		if len(p.Replicas) != len(was.Replicas) || len(racks) != len(was.Replicas) || len(p.State.ISR) != len(p.Replicas) {
			t.Errorf("%s was on %v, and is on %v in %d racks with %v in sync", topic.Key(p), was.Replicas, p.Replicas, len(racks), p.State.ISR)
		}
	}
	checkNoThrottleIsLeft(t, cluster)
}
