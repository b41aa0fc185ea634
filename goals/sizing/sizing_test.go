package sizing

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"evenkeel/model"
)

type ids = []model.BrokerID

// cluster has brokers of 1 TB, 8 handlers and 1 GB/s that take turns in three racks, and one topic whose partitions,
// all like the one given, go round them.
func cluster(brokers, partitions int, like model.Partition) *model.Cluster {
	c := &model.Cluster{Topics: []model.Topic{{Name: "orders"}}}
	for i := range brokers {
		c.Brokers = append(c.Brokers, model.Broker{
			ID: model.BrokerID(i + 1), Rack: string(rune('a' + i%3)),
			Capacity: model.Capacity{DiskBytes: 1e12, CPU: 8, BytesInPerSec: 1e9, BytesOutPerSec: 1e9},
		})
	}
	for i := range partitions {
		like.ID, like.Replicas = int32(i), nil
		for k := range 3 {
			like.Replicas = append(like.Replicas, model.BrokerID((i+k)%brokers+1))
		}
		c.Topics[0].Partitions = append(c.Topics[0].Partitions, like)
	}
	return c
}

func assess(t *testing.T, c *model.Cluster, edits ...func(*Options)) *Report {
	t.Helper()
	options := DefaultOptions()
	options.CopyTime = func(_ *model.Cluster, moves []model.Move) time.Duration {
		return time.Duration(model.CostOf(moves).Bytes/100e6) * time.Second
	}
	for _, edit := range edits {
		edit(&options)
	}
	report, err := Assess(t.Context(), c, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*math.Abs(b) }

func TestBrokersNeeded(t *testing.T) {
	atNoon := cluster(3, 60, model.Partition{Peaks: []model.Traffic{{LeaderCPU: 0.5}}})
	atNoon.Periods = []string{"noon"}
	oneDead := cluster(6, 60, model.Partition{LocalBytes: 20e9})
	oneDead.Brokers[5].Dead, oneDead.Brokers[5].Capacity = true, model.Capacity{}
	for name, test := range map[string]struct {
		cluster         *model.Cluster
		atLeast, needed int
		setBy           string
	}{
		"5.4 TB in 800 GB a broker":       {cluster(6, 90, model.Partition{LocalBytes: 20e9}), 9, 9, "disk"},
		"far too many":                    {cluster(12, 60, model.Partition{LocalBytes: 1e9}), 3, 3, "one broker in each rack"},
		"30 threads at noon, 5.6 each":    {atNoon, 6, 6, "cpu"},
		"lumps that the totals would fit": {cluster(3, 5, model.Partition{LocalBytes: 450e9}), 9, 15, "disk"},
		"a dead broker is made up for":    {oneDead, 6, 6, "disk"},
	} {
		got := assess(t, test.cluster).Brokers
		if got.AtLeast != test.atLeast || got.Needed != test.needed || got.SetBy != test.setBy {
			t.Errorf("%s: %+v", name, got)
		}
		if moves := got.Proof.ReplicaMoves; (moves > 0) != (got.Needed != got.Present) {
			t.Errorf("%s: the proof moves %d replicas", name, moves)
		}
	}
}

func TestNoCountIsGivenForAPartitionThatFitsNowhere(t *testing.T) {
	got := assess(t, cluster(3, 1, model.Partition{LocalBytes: 900e9})).Brokers
	if got.Needed != 0 || !strings.Contains(got.Obstacle, "orders/0") {
		t.Errorf("%+v", got)
	}
}

func TestWhatIsUnknownIsNamedAndNotCounted(t *testing.T) {
	c := cluster(3, 6, model.Partition{Traffic: model.Traffic{LeaderCPU: 100}})
	c.Unknown, c.Brokers[1].Capacity.BytesInPerSec = []model.Dimension{model.CPU}, 0
	got := assess(t, c)
	if len(got.NotCounted) != 2 || got.NotCounted[0].Dimension != model.CPU || got.NotCounted[1].Dimension != model.NetworkIn || got.Brokers.Needed != 3 {
		t.Errorf("%+v, %+v", got.NotCounted, got.Brokers)
	}
}

func TestLeadersOfWhatFailsFallToTheNextReplicas(t *testing.T) {
	c := cluster(6, 3, model.Partition{Traffic: model.Traffic{BytesInPerSec: 10e6, BytesOutPerSec: 50e6, LeaderCPU: 2, FollowerCPU: 0.5}})
	for i, replicas := range []ids{{1, 2, 3}, {4, 2, 3}, {2, 6, 4}} {
		c.Topics[0].Partitions[i].Replicas = replicas
	}
	got := assess(t, c).Failures
	cpu, out := got[0], got[2]
	if cpu.AllUp.Load != 3 || cpu.Broker != (Hottest{"1", 2, "now", 4.5, 4.5 / 8}) || cpu.Rack != (Hottest{"a", 2, "now", 6, 0.75}) {
		t.Errorf("cpu: %+v", cpu)
	}
	if !near(out.Rack.Load, 3*(50e6+10e6)) { // each partition has one follower left
		t.Errorf("network out: %+v", out)
	}
}

func TestTheResourceThatRunsOutFirstComesFirst(t *testing.T) {
	c := cluster(3, 10, model.Partition{LocalBytes: 60e9, Traffic: model.Traffic{LeaderCPU: 0.56}})
	c.Topics[0].Growth = model.Growth{LocalBytesPerDay: 1e9, TrafficPerDay: 0.02}
	got := assess(t, c)
	if cpu, disk := got.Resources[0], got.Resources[1]; cpu.Dimension != model.CPU || !near(*cpu.DaysLeft, 100) || disk.Dimension != model.Disk || !near(*disk.DaysLeft, 200) {
		t.Errorf("%+v", got.Resources)
	}
	if len(got.Growing) != 1 || !near(got.Growing[0].DiskBytesPerDay, 3e9) {
		t.Errorf("%+v", got.Growing)
	}
	assumed := assess(t, c, func(o *Options) { o.GrowthPerDay = 0.01 }).Resources[0]
	if assumed.Dimension != model.Disk || !near(*assumed.DaysLeft, 100.0/3) {
		t.Errorf("with growth assumed: %+v", assumed)
	}
}

func TestReplacingABrokerWithAndWithoutTiering(t *testing.T) {
	c := cluster(3, 10, model.Partition{LocalBytes: 10e9, RemoteBytes: 99e9, TailBytes: 1e9})
	plain := cluster(3, 1, model.Partition{LocalBytes: 200e9, Traffic: model.Traffic{BytesInPerSec: 1e6}}).Topics[0]
	c.Topics[0].Tiered, plain.Name = true, "plain"
	c.Topics = append(c.Topics, plain)
	got := assess(t, c).Replacement
	if got.AsItIs != (Copying{300e9, 3000}) || got.WithoutTiering.Bytes != 1200e9 || got.AllTiered.Bytes != 114.4e9 {
		t.Errorf("%+v", got)
	}
}

func TestTopicsThatNeedMorePartitions(t *testing.T) {
	skewed := cluster(3, 8, model.Partition{})
	skewed.Topics[0].Partitions[0].BytesInPerSec = 30e6
	atNoon := cluster(3, 4, model.Partition{MessagesPerSec: 6000, Traffic: model.Traffic{BytesInPerSec: 1e6}, Peaks: []model.Traffic{{BytesInPerSec: 2e6}}})
	atNoon.Periods = []string{"noon"}
	for name, test := range map[string]struct {
		cluster *model.Cluster
		needed  int
	}{
		"at the limit":     {cluster(3, 4, model.Partition{Traffic: model.Traffic{BytesInPerSec: 25e6}}), 0},
		"bytes":            {cluster(3, 4, model.Partition{Traffic: model.Traffic{BytesInPerSec: 40e6}}), 7},
		"messages at noon": {atNoon, 5},
		"one hot key":      {skewed, 2},
	} {
		if got := append(assess(t, test.cluster).Splits, TopicSplit{})[0]; got.Needed != test.needed {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestFirstThatFindsTheThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(1, 50).Draw(t, "low")
		high, threshold := rapid.IntRange(low, 200).Draw(t, "high"), rapid.IntRange(0, 210).Draw(t, "threshold")
		if n, found := firstThat(low, high, func(n int) bool { return n >= threshold }); found != (threshold <= high) || n != min(high, max(low, threshold)) {
			t.Fatalf("got %d, %v", n, found)
		}
	})
}

func TestStorageOfAWorkload(t *testing.T) {
	const day = 24 * time.Hour
	w := Workload{IngestBytesPerSec: 9e12 / day.Seconds(), Retention: 30 * day, LocalRetention: 4 * time.Hour, Replicas: 3, Racks: 3, Headroom: DefaultHeadroom, DiskBytes: 16e12}
	want := Storage{Untiered: Disks{810e12, 1093.5e12, 69}, Tiered: Disks{4.5e12, 6.075e12, 3}, ObjectBytes: 270e12}
	if got, err := w.Storage(); err != nil || got != want {
		t.Errorf("%+v, %v", got, err)
	}
	w.LocalRetention = 31 * day
	if _, err := w.Storage(); err == nil {
		t.Error("a local retention past the total is accepted")
	}
}
