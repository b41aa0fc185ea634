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

// fullAtItsPeak gives all brokers the link that the busiest fills to 80%, the planner's limit, and returns its speed.
func fullAtItsPeak(c *model.Cluster) (link float64) {
	for _, b := range goals.Assess(c, goals.Default()).Brokers {
		link = max(link, b.Load[model.NetworkIn]/0.8, b.Load[model.NetworkOut]/0.8)
	}
	for i := range c.Brokers {
		c.Brokers[i].Capacity.BytesInPerSec, c.Brokers[i].Capacity.BytesOutPerSec = link, link
	}
	return link
}

// tidalScaleOut runs a scale-out while traffic swings between a fifth of its peak and the peak, every 20 minutes.
// It returns how long the run took, or zero if it overloaded a broker.
func tidalScaleOut(t *testing.T, c *model.Cluster, plan []model.Move, link, rate float64) (took time.Duration) {
	t.Run(fmt.Sprintf("%.1fMB", rate/1e6), func(t *testing.T) {
		bed := startEmbedded(t, embedded.Options{Model: c, Grain: 10 * time.Second})
		began := bed.Now()
		bed.SetShape(func(_ string, at time.Time) float64 { return 0.6 - 0.4*math.Cos(2*math.Pi*at.Sub(began).Minutes()/20) })
		r := newRig(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate(), Capacity: model.Capacity{BytesInPerSec: link, BytesOutPerSec: link}}, executor.Options{Rate: rate})
		r.idle(time.Minute)
		var moves []model.Move
		for _, m := range plan {
			moves = append(moves, r.move(m.String(), m.To))
			moves[len(moves)-1].Reason, moves[len(moves)-1].Relief = m.Reason, m.Relief
		}
		r.start(moves...)
		r.until("the run has ended", 24*time.Hour, func() bool { return !r.Running() || bed.Stats().Overloaded > 0 })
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
	plan := func(c *model.Cluster) []model.Move {
		return must(search.Plan(t.Context(), c, search.Request{Settings: goals.Default()})).Moves
	}
	uneven := scaleOut(1, 16, 480, 2*time.Hour)
	for _, p := range uneven.Partitions { // to links of a few Gbit/s
		p.LocalBytes, p.BytesInPerSec, p.BytesOutPerSec = 10*p.LocalBytes, 10*p.BytesInPerSec, 10*p.BytesOutPerSec
	}
	old := uneven.Clone()
	old.Brokers = old.Brokers[:12]
	for name, test := range map[string]struct {
		cluster *model.Cluster
		gain    float64
	}{
		"all old brokers are nearly full": {uneven.After(plan(old)), 2},
		"one of them is":                  {uneven, 1}, // the busiest sender keeps a margin for bursts, which the fixed rate uses up
	} {
		t.Run(name, func(t *testing.T) {
			link := fullAtItsPeak(test.cluster)
			moves := plan(test.cluster)
			auto := tidalScaleOut(t, test.cluster, moves, link, 0)
			var fixed time.Duration
			for rate := link / 2; fixed == 0; rate *= 0.95 {
				fixed = tidalScaleOut(t, test.cluster, moves, link, rate)
			}
			t.Logf("adapting took %v, and the best fixed throttle %v: %.2f times as long", auto, fixed, fixed.Seconds()/auto.Seconds())
			if auto == 0 || test.gain*auto.Seconds() > fixed.Seconds() {
				t.Errorf("adapting overloaded a broker, or was not %v times as fast", test.gain)
			}
		})
	}
}
