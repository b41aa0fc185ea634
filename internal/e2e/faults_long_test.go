//go:build long

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	v1 "evenkeel/proto/evenkeel/v1"
)

func TestADrainOutlastsTheControllersAbsence(t *testing.T) {
	cluster := kafkatest.Start(t, testbed.Spec{Brokers: 4, Racks: 1})
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "orders", Partitions: 8, Bytes: 64e6}))
	producer := must(testbed.StartProducer(t.Context(), cluster, testbed.Stream{Topic: "orders", BytesPerSec: 1e4}))
	t.Cleanup(producer.Stop)
	d := serve(t, cluster, []string{"EVENKEEL_MOVES_THROTTLE=1MB/s", "EVENKEEL_TRIGGERS_JOIN=off"})
	d.await("it may act", (*v1.Status).GetActing)
	d.run("broker", "remove", "4")
	d.await("a move is copying", func(s *v1.Status) bool {
		progress := s.GetRun().GetRun().GetProgress()
		return progress.GetInFlight() > 0 && progress.GetCopiedBytes() > 0
	})

	restart, err := cluster.KillController()
	check(t, err)
	d.await("it names the controller", func(s *v1.Status) bool {
		return strings.Contains(s.GetVerdict().GetDetail(), "the controller does not")
	})
	time.Sleep(70 * time.Second) // for longer than a broker holds a request for the controller
	t.Log("\n" + d.run("status"))
	check(t, restart())
	d.await("it sees the cluster again", func(s *v1.Status) bool { return s.GetVerdict().GetOutcome() != "unreachable" })
	d.run("throttle", "20MB/s")
	d.run("broker", "remove", "4", "--wait")
	t.Log("\n" + d.run("history"))

	if runs := d.runs(); len(runs) != 1 || runs[0].GetRun().GetResult() != "complete" {
		t.Errorf("the drain was not one whole run: %v", runs)
	}
	for topic, p := range describe(t, cluster).Partitions {
		if slices.Contains(p.Holders(), 4) || len(p.Holders()) != 3 {
			t.Errorf("%s is on %v", topic.Key(p), p.Holders())
		}
	}
	checkNoThrottleIsLeft(t, cluster)
	check(t, producer.Verify(t.Context()))
}
