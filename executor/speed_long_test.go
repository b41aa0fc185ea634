//go:build long

package executor_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"evenkeel/balancer/observe"
	"evenkeel/executor"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/internal/embedded"
	"evenkeel/model"
)

func TestLargePinnedScaleOutsRunAtTheirLimit(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { testPinnedScaleOut(t, scaleOut(seed, 32, 6000, 30*time.Minute), 250e6) })
	}
}

// tidalScaleOut runs a scale-out while traffic swings between a fifth of its peak and the peak, every 20 minutes.
// The busiest link is 80% full at the peak. It returns how long the run took, or zero if it overloaded a broker.
func tidalScaleOut(t *testing.T, rate float64) (took time.Duration) {
	t.Run(fmt.Sprintf("%.1fMB", rate/1e6), func(t *testing.T) {
		c := scaleOut(1, 16, 480, 2*time.Hour)
		loads := map[model.BrokerID]*model.Load{}
		var link float64
		for _, p := range c.Partitions {
			for i, id := range p.Replicas {
				if loads[id] == nil {
					loads[id] = &model.Load{}
				}
				if i == 0 {
					loads[id].Add(p.AsLeader(0, len(p.Replicas)))
				} else {
					loads[id].Add(p.AsFollower(0))
				}
				link = max(link, loads[id][model.NetworkIn]/0.8, loads[id][model.NetworkOut]/0.8)
			}
		}
		for i := range c.Brokers {
			c.Brokers[i].Capacity.BytesInPerSec, c.Brokers[i].Capacity.BytesOutPerSec = link, link
		}
		bed := startEmbedded(t, embedded.Options{Model: c, Grain: 10 * time.Second})
		began := bed.Now()
		bed.SetShape(func(_ string, at time.Time) float64 { return 0.6 - 0.4*math.Cos(2*math.Pi*at.Sub(began).Minutes()/20) })
		r := newRig(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate(), Capacity: model.Capacity{BytesInPerSec: link, BytesOutPerSec: link}}, executor.Options{Rate: rate})
		r.idle(time.Minute)
		var moves []model.Move // the same plan for each throttle
		for _, m := range must(search.Plan(t.Context(), c, search.Request{Settings: goals.Default()})).Moves {
			moves = append(moves, r.move(m.PartitionKey.String(), m.To))
			moves[len(moves)-1].Reason, moves[len(moves)-1].Relief = m.Reason, m.Relief
		}
		r.start(moves...)
		r.until("the run has ended", 24*time.Hour, func() bool {
			return !r.Running() || bed.Stats().Overloaded > 0
		})
		if bed.Stats().Overloaded == 0 {
			took = r.finish(0)
			t.Logf("%d moves in %v, on links of %.0f MB/s", len(moves), took, link/1e6)
		} else {
			t.Logf("a broker was overloaded after %v", bed.Now().Sub(began))
		}
	})
	return took
}

func TestAnAdaptingThrottleBeatsTheBestFixedOne(t *testing.T) {
	auto := tidalScaleOut(t, 0)
	var fixed time.Duration
	for rate := 30e6; fixed == 0; rate *= 0.95 {
		fixed = tidalScaleOut(t, rate)
	}
	t.Logf("adapting took %v, and the best fixed throttle %v: %.2f times as long", auto, fixed, fixed.Seconds()/auto.Seconds())
	if auto == 0 || 2*auto > fixed {
		t.Error("adapting overloaded a broker, or took more than half the time")
	}
}
