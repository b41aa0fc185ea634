package goals

import (
	"math"

	"evenkeel/model"
)

// vessel takes load in proportion to its weight, but no less than least and no more than most.
type vessel struct{ weight, least, most float64 }

func (v vessel) at(level float64) float64 { return max(v.least, min(v.most, level*v.weight)) }

// levelFor finds the level at which a rising function reaches the total, or has stopped rising.
func levelFor(total float64, filled func(level float64) float64) float64 {
	low, high := 0.0, total
	for i := 0; i < 20 && filled(high) < total; i++ {
		high *= 4
	}
	for range 60 {
		if mid := (low + high) / 2; filled(mid) < total {
			low = mid
		} else {
			high = mid
		}
	}
	return high
}

// pour shares a total among the vessels with the given indexes.
func pour(total float64, vessels []vessel, among []int, shares []float64) {
	level := levelFor(total, func(level float64) float64 { return held(vessels, among, level) })
	for _, i := range among {
		shares[i] = vessels[i].at(level)
	}
}

func held(vessels []vessel, among []int, level float64) float64 {
	sum := 0.0
	for _, i := range among {
		sum += vessels[i].at(level)
	}
	return sum
}

// vessels bounds each broker by its state: one that is down keeps what it has, one that takes nothing
// cannot grow, and a demoted one only follows.
func (s *Survey) vessels(g *Gauge, weights []float64) []vessel {
	following, weight := 0.0, 0.0
	for copies, load := range g.byFactor {
		following += float64(copies) * load.follow
	}
	for _, w := range weights {
		weight += w
	}
	vessels := make([]vessel, len(weights))
	for b := range vessels {
		broker, v := &s.Cluster.Brokers[b], vessel{weight: weights[b], most: math.Inf(1)}
		switch {
		case !s.members[b]:
			v.most = 0
		case !broker.Up():
			v.least, v.most = g.Bands[b].Load, g.Bands[b].Load
		case s.sidelined(g, b):
			v.most = g.fixed[b] + following*weights[b]/weight
		case broker.Refuses() != model.Allowed:
			v.most = g.Bands[b].Load
		}
		vessels[b] = v
	}
	return vessels
}

// fairShares divides the load in proportion to the brokers' sizes.
func (s *Survey) fairShares(g *Gauge, weights []float64) []float64 {
	var all []int
	for _, members := range s.Racks.members {
		all = append(all, members...)
	}
	shares := make([]float64, len(weights))
	pour(g.total, s.vessels(g, weights), all, shares)
	return shares
}

// reachableShares comes as near to the fair shares as the racks and the load that cannot move allow.
func (s *Survey) reachableShares(g *Gauge, weights []float64) []float64 {
	vessels := s.vessels(g, weights)
	oneOfEach := 0.0
	for _, load := range g.byFactor {
		oneOfEach += load.follow + max(0, load.lead)
	}
	for b := range vessels {
		v := &vessels[b]
		v.least = max(v.least, min(g.fixed[b], v.most))
		v.most = min(v.most, g.fixed[b]+oneOfEach)
	}
	racks := make([]vessel, len(s.Racks.members))
	for r, members := range s.Racks.members {
		racks[r] = s.rackVessel(g, r)
		racks[r].least = min(racks[r].least, held(vessels, members, math.MaxFloat64))
	}
	inRack := func(r int, level float64) float64 { return racks[r].at(held(vessels, s.Racks.members[r], level)) }
	level := levelFor(g.total, func(level float64) float64 {
		sum := 0.0
		for r := range racks {
			sum += inRack(r, level)
		}
		return sum
	})
	shares := make([]float64, len(weights))
	for r, members := range s.Racks.members {
		pour(inRack(r, level), vessels, members, shares)
	}
	return shares
}

// rackVessel bounds a rack's load by the replicas that an even spread puts in it.
func (s *Survey) rackVessel(g *Gauge, rack int) vessel {
	v := vessel{weight: 1}
	for _, b := range s.Racks.members[rack] {
		v.least += g.fixed[b]
		v.most += g.fixed[b]
	}
	for copies, load := range g.byFactor {
		spread := s.Racks.spread(copies)
		v.least += float64(spread.least[rack])*load.follow + min(0, load.lead)
		v.most += float64(spread.most[rack])*load.follow + max(0, load.lead)
	}
	return v
}
