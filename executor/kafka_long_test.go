//go:build long

package executor_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel/balancer/observe"
	"evenkeel/executor"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

func TestRealKafkaScalesOutAtItsLimit(t *testing.T) {
	const rate = 3e6
	bed := kafkatest.Start(t, testbed.Spec{Brokers: 3, Racks: 1})
	r := newRig(t, bed, observe.Options{}, executor.Options{Rate: rate})
	for i, bytes := range []int{30e6, 12e6, 3e6} {
		r.create(testbed.Topic{Name: fmt.Sprint("topic", i), Partitions: 12, Replicas: 2, Bytes: bytes})
	}
	if err := bed.Start(t.Context(), 4, 5); err != nil {
		t.Fatal(err)
	}
	r.idle(3 * time.Second)
	moves := r.plan()
	limit := physicalLimit(r.cluster, moves, rate)
	r.start(moves...)
	took := r.finish(3 * limit)
	t.Logf("%d moves took %v, %.2f times the limit of %v", len(moves), took, took.Seconds()/limit.Seconds(), limit)
	if limit < time.Minute || took > limit*130/100 || took < limit*80/100 {
		t.Error("want a limit of a minute or more, and a time within 30% of it")
	}
}

func TestRealKafkaUnderFaults(t *testing.T) {
	bed := kafkatest.Start(t, testbed.Spec{Brokers: 4, LogDirs: 2})
	r := newRig(t, bed, observe.Options{}, executor.Options{Rate: 1.5e6, StallAfter: 30 * time.Second})
	run := func(name string, test func(*testing.T, *rig)) {
		t.Run(name, func(t *testing.T) {
			r.t = t
			test(t, r)
			_ = r.Cancel("the test is over")
			r.until("the run has ended", 2*time.Minute, func() bool { return !r.Running() })
			if left := r.settings(); len(left) > 0 {
				t.Errorf("settings are left: %v", left)
			}
		})
	}
	run("a restarted replica is not held back", testRecovery)
	run("deleted lists are put back", testWipe)
	run("an unreachable remote store is named", testRemoteStore)
	run("a disk move is throttled and can be cancelled", testDiskMove)
	run("a failed disk is evacuated", testFailedDisk)
}

// testRecovery restarts a follower of two partitions that it has fallen equally far behind on. One of them is moving.
func testRecovery(t *testing.T, r *rig) {
	for _, name := range []string{"moving", "resting"} {
		r.create(testbed.Topic{Name: name, Assignment: []ids{{1, 2, 3}}, Bytes: 100e6})
	}
	r.start(r.move("moving/0", ids{1, 2, 4}))
	r.until("the move shows", time.Minute, func() bool { return r.partition("moving/0").Moving() })
	if err := r.bed.Stop(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	size := r.partition("moving/0").LocalBytes
	var producers []*testbed.Producer
	for _, name := range []string{"moving", "resting"} {
		producers = append(producers, must(testbed.StartProducer(t.Context(), r.bed, testbed.Stream{Topic: name, BytesPerSec: 8e6, RecordBytes: 50_000})))
	}
	r.until("the follower is 60 MB behind", time.Minute, func() bool { return r.partition("moving/0").LocalBytes > size+60e6 })
	for _, producer := range producers {
		producer.Stop()
	}
	r.Configure(executor.Options{Rate: 1.5e6})
	defer r.Configure(executor.Options{Rate: 1.5e6, StallAfter: 30 * time.Second})
	started := make(chan error, 1)
	go func() { started <- r.bed.Start(t.Context(), 2) }()
	r.until("the broker is back", time.Minute, func() bool { return r.cluster.Broker(2).Up() })
	back, rejoined := time.Now(), map[string]time.Duration{}
	r.until("both replicas are in sync", 2*time.Minute, func() bool {
		for _, key := range []string{"moving/0", "resting/0"} {
			if rejoined[key] == 0 && r.partition(key).InSync(2) {
				rejoined[key] = time.Since(back)
			}
		}
		return len(rejoined) == 2
	})
	t.Logf("back in sync after %v; under the throttle it would take 40 s", rejoined)
	if err := <-started; err != nil || !r.partition("moving/0").Moving() || rejoined["moving/0"] > rejoined["resting/0"]+3*time.Second {
		t.Errorf("the replica under the move was slower, or the move had ended: %v", err)
	}
}

func testWipe(t *testing.T, r *rig) {
	r.create(testbed.Topic{Name: "wiped", Assignment: []ids{{1, 3}}, Bytes: 300e6})
	r.start(r.move("wiped/0", ids{1, 4}))
	r.until("the move shows", time.Minute, func() bool { return r.partition("wiped/0").Moving() })
	r.idle(4 * time.Second)
	before := r.settings()
	r.set(model.SettingChange{Setting: model.Setting{Name: model.Senders, Topic: "wiped"}, Op: model.OpDelete})
	r.idle(3 * time.Second)
	if alerts := r.Progress(r.cluster).Alerts; !maps.Equal(before, r.settings()) || len(alerts) != 1 {
		t.Errorf("the settings were\n%v and are\n%v, with alerts %q", before, r.settings(), alerts)
	}
}

func testRemoteStore(t *testing.T, r *rig) {
	r.create(testbed.Topic{Name: "tiered", Assignment: []ids{{1, 3}}, Bytes: 12e6, LocalBytes: 4e6})
	mend := must(r.bed.BreakRemoteStore())
	defer func() { _ = mend() }()
	r.start(r.move("tiered/0", ids{1, 4}))
	r.until("the run has ended", 2*time.Minute, func() bool { return !r.Running() })
	if p := r.Progress(r.cluster); p.Cancelled != 1 || !strings.Contains(p.Problems[0].Reason, "remote store") {
		t.Errorf("%+v", p)
	}
}

func testDiskMove(t *testing.T, r *rig) {
	held, _ := r.partition("resting/0").CopyOn(1)
	r.start(r.move("resting/0", ids{1, 2, 3}, model.DirChoice{Broker: 1, Dir: without(r.bed.LogDirs(1), []string{held.Dir})[0]}))
	r.idle(12 * time.Second)
	if copied := r.Progress(r.cluster).CopiedBytes; copied < 5e6 || copied > 35e6 {
		t.Errorf("%.0f bytes were copied in 12 s at 1.5 MB/s", copied)
	}
	_ = r.Cancel("the test cancelled it")
	r.until("the run has ended", time.Minute, func() bool { return !r.Running() })
	p := r.partition("resting/0")
	if after, _ := p.CopyOn(1); after.Dir != held.Dir || slices.ContainsFunc(p.State.Copies, func(c model.Copy) bool { return c.Future }) {
		t.Errorf("the cancel has left %+v", p.State.Copies)
	}
}

func testFailedDisk(t *testing.T, r *rig) {
	r.create(testbed.Topic{Name: "lost", Assignment: []ids{{1, 4}, {1, 4}}, Bytes: 2e6})
	dir := r.bed.LogDirs(4)[1] // the first also holds the metadata log
	r.start(r.move("lost/0", ids{1, 4}, model.DirChoice{Broker: 4, Dir: dir}))
	r.finish(time.Minute)
	if err := r.bed.FailDisk(4, dir); err != nil {
		t.Fatal(err)
	}
	producer := must(testbed.StartProducer(t.Context(), r.bed, testbed.Stream{Topic: "lost", BytesPerSec: 50e3}))
	r.until("the replica is offline", 2*time.Minute, func() bool { return slices.Contains(r.partition("lost/0").State.Failed, 4) })
	r.start(r.plan(model.GoalRepair)...)
	r.finish(2 * time.Minute)
	for topic, p := range r.cluster.Partitions {
		if len(p.State.Failed) > 0 || len(p.State.ISR) != len(p.Replicas) {
			t.Errorf("%s is left with %+v", topic.Key(p), p.State)
		}
	}
	if err := producer.Verify(t.Context()); err != nil {
		t.Error(err)
	}
}
