package executor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel/balancer/observe"
	"evenkeel/executor"
	"evenkeel/internal/embedded"
	"evenkeel/model"
)

// scaleOut is a cluster in three racks whose last quarter of brokers is empty. Its topics' traffic is log-normal,
// and each keeps so much time's worth of it.
func scaleOut(seed uint64, brokers, partitions int, retention time.Duration) *model.Cluster {
	random := rand.New(rand.NewPCG(seed, 2))
	c := &model.Cluster{Version: model.SnapshotVersion}
	for i := range brokers {
		c.Brokers = append(c.Brokers, model.Broker{ID: model.BrokerID(i), Rack: fmt.Sprint("zone", i%3),
			Capacity: model.Capacity{DiskBytes: 10e12, CPU: 8, BytesInPerSec: 1.25e9, BytesOutPerSec: 1.25e9}})
	}
	for i := range partitions / 12 {
		t, traffic := model.Topic{Name: fmt.Sprint("topic", i), MinISR: 2}, 100e3*math.Exp(1.2*random.NormFloat64())
		for id := range 12 {
			in := traffic * math.Exp(0.3*random.NormFloat64())
			p := model.Partition{ID: int32(id), LocalBytes: in * retention.Seconds(), Traffic: model.Traffic{BytesInPerSec: in, BytesOutPerSec: 2 * in}}
			for rack := range 3 {
				p.Replicas = append(p.Replicas, model.BrokerID(3*random.IntN(brokers/4)+(rack+id)%3))
			}
			t.Partitions = append(t.Partitions, p)
		}
		c.Topics = append(c.Topics, t)
	}
	c.Sort()
	return c
}

func TestAPinnedScaleOutRunsAtItsLimit(t *testing.T) {
	testPinnedScaleOut(t, scaleOut(1, 32, 960, time.Hour), 200e6)
}

func testPinnedScaleOut(t *testing.T, c *model.Cluster, rate float64) {
	bed := startEmbedded(t, embedded.Options{Model: c})
	options, before := executor.Options{Rate: rate}, bed.Overrides()
	r := newRig(t, bed, observe.Options{}, options)
	r.idle(15 * time.Second)
	moves := r.plan()
	limit, estimate := physicalLimit(r.cluster, moves, rate), executor.Duration(r.cluster, moves, options)
	r.start(moves...)
	r.idle(limit / 2)
	halfway := limit/2 + r.Progress(r.cluster).TimeLeft
	took := r.finish(3 * limit)
	t.Logf("%d moves took %v, %.2f times the limit of %v; %v was expected at the start, and %v halfway",
		len(moves), took, took.Seconds()/limit.Seconds(), limit.Round(time.Second), estimate.Round(time.Second), halfway.Round(time.Second))
	if took > limit*115/100 || took < limit*95/100 {
		t.Error("that is not within 15% of the limit")
	}
	if math.Abs((estimate-took).Seconds()) > 0.15*took.Seconds() || math.Abs((halfway-took).Seconds()) > 0.15*took.Seconds() {
		t.Error("an estimate was more than 15% off")
	}
	if diff := cmp.Diff(before, bed.Overrides()); diff != "" {
		t.Errorf("the settings have changed: %s", diff)
	}
}
