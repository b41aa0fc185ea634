package search_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

// enumeration tries every placement of a tiny cluster's partitions, cutting off those that are already
// over a band or dearer than the best.
type enumeration struct {
	cluster    *model.Cluster
	partitions []*model.Partition
	bands      []model.BrokerLoad
	loads      []model.Load
	fewest     float64 // bytes, of any placement that meets every goal
}

func fewestBytes(c *model.Cluster, settings goals.Settings) float64 {
	e := enumeration{cluster: c.Clone(), bands: goals.Assess(c, settings).Brokers, loads: make([]model.Load, len(c.Brokers)), fewest: math.Inf(1)}
	for _, p := range e.cluster.Partitions {
		e.partitions = append(e.partitions, p)
	}
	for b := range e.bands {
		for d, fair := range e.bands[b].Fair {
			if d < int(model.Replicas) && e.bands[b].High[d] > 0 { // undo any widening
				e.bands[b].Low[d], e.bands[b].High[d] = fair*(1-settings.Tolerance), fair*(1+settings.Tolerance)
			}
		}
	}
	e.place(0, 0, settings)
	return e.fewest
}

func (e *enumeration) place(next int, bytes float64, settings goals.Settings) {
	for b := range e.loads {
		band := &e.bands[b]
		for d, load := range &e.loads[b] {
			if bytes >= e.fewest || band.High[d] > 0 && load > band.High[d]*(1+1e-9) || next == len(e.partitions) && load < band.Low[d]*(1-1e-9) {
				return
			}
		}
	}
	if next == len(e.partitions) {
		if allMet(goals.Assess(e.cluster, settings)) {
			e.fewest = bytes
		}
		return
	}
	p := e.partitions[next]
	home := p.Replicas
	for leader := range e.cluster.Brokers {
		for follower := range e.cluster.Brokers {
			first, second := &e.cluster.Brokers[leader], &e.cluster.Brokers[follower]
			if leader == follower || first.Rack != "" && first.Rack == second.Rack {
				continue
			}
			led, followed := e.loads[leader], e.loads[follower]
			e.loads[leader].Add(p.AsLeader(p.LocalBytes, 2))
			e.loads[follower].Add(p.AsFollower(p.LocalBytes))
			p.Replicas = []model.BrokerID{first.ID, second.ID}
			e.place(next+1, bytes+p.LocalBytes*float64(len(model.Without(p.Replicas, home))), settings)
			e.loads[leader], e.loads[follower] = led, followed
		}
	}
	p.Replicas = home
}

func TestTinyClustersAgainstEveryPlacement(t *testing.T) {
	var excess []float64 // of our bytes over the fewest
	eachSeed(t, func(t *testing.T, d dice) {
		c, brokers, racks := &model.Cluster{Topics: []model.Topic{{Name: "t"}}}, 3+d.IntN(2), d.chance(0.5)
		for i := range brokers {
			c.Brokers = append(c.Brokers, model.Broker{ID: model.BrokerID(i + 1)})
			if racks && brokers == 4 {
				c.Brokers[i].Rack = fmt.Sprint(i % 2)
			}
		}
		for id := range 5 + d.IntN(3) {
			c.Topics[0].Partitions = append(c.Topics[0].Partitions, d.partition(id, d.brokers(2, brokers-d.IntN(2)), 1, 0.4))
		}
		settings := goals.Default()
		settings.Tolerance = []float64{0.1, 0.2, 0.3}[d.IntN(3)]
		plan, fewest := planFor(t, c, search.Request{Settings: settings}), fewestBytes(c, settings)
		if possible := !math.IsInf(fewest, 1); allMet(plan.After) != possible {
			t.Errorf("meeting every goal is possible: %v, and the plan gives %+v", possible, plan.After.Goals)
		} else if possible {
			excess = append(excess, (model.CostOf(plan.Moves).Bytes+1)/(fewest+1)-1)
		}
	})
	if len(excess) == 0 {
		return // the run was narrowed to other seeds
	}
	optimal, mean := 0, 0.0
	for _, over := range excess {
		if mean += over / float64(len(excess)); over < 1e-6 {
			optimal++
		}
	}
	t.Logf("%d clusters can meet every goal; %d plans copy the fewest bytes; the excess is %.2f%% on average and %.1f%% at worst",
		len(excess), optimal, 100*mean, 100*slices.Max(excess))
	if mean > 0.001 {
		t.Error("the plans copy too much")
	}
}
