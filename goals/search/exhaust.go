package search

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A handful of large partitions is where prices steer worst, and where every placement can be tried.
const (
	tinyItems   = 14
	tinyBrokers = 8
	tinySteps   = 1_000_000
)

// option is one placement of one item.
type option struct {
	brokers []int32
	leader  int32
	cost    float64
}

// exhaustion is a branch and bound over the placements that meet every goal.
type exhaustion struct {
	*optimizer
	best    *record
	free    []int32    // the items that may change, heaviest first
	options [][]option // for each of those, cheapest first
	chosen  []*option
	steps   int
}

// exhaust replaces the record with the cheapest placement that meets every goal, if the cluster is tiny
// and there is one. The state must be at the record.
func (o *optimizer) exhaust(best *record) {
	e := exhaustion{optimizer: o, best: best}
	for i := range o.items {
		if !o.items[i].fixed && !o.items[i].cordoned {
			e.free = append(e.free, int32(i))
		}
	}
	if len(e.free) > tinyItems || int(o.nowhere()) > tinyBrokers {
		return
	}
	slices.SortStableFunc(e.free, func(a, b int32) int { return cmp.Compare(o.heft(b), o.heft(a)) })
	load, unplaced := slices.Clone(o.load), make([]float64, o.gauges)
	for _, i := range e.free {
		it := &o.items[i]
		e.options = append(e.options, o.optionsOf(i))
		e.put(load, unplaced, it, &option{brokers: o.seatsOf(it), leader: o.leaders[i]}, -1)
	}
	e.branch(load, unplaced, 0)
}

// optionsOf lists the placements that the item may take and that have no more faults than its present one.
func (s *state) optionsOf(i int32) (options []option) {
	it := &s.items[i]
	faults := s.faultsOf(it, s.seatsOf(it))
	for set := range uint(1) << s.nowhere() {
		if bits.OnesCount(set) != int(it.seats) {
			continue
		}
		var brokers []int32
		allowed, copies, cost := true, int32(0), 0.0
		for b := range s.nowhere() {
			at := s.seat(it, b)
			if set&(1<<b) == 0 {
				allowed = allowed && !at.pinned
				continue
			}
			brokers, cost = append(brokers, b), cost+at.followCost
			if at.isNew {
				copies++
				allowed = allowed && s.brokers[b].takes && !s.shuns(it, b)
			}
		}
		if !allowed || copies > it.copies || s.faultsOf(it, brokers) > faults {
			continue
		}
		for _, leader := range brokers {
			lead := s.seat(it, leader).leadCost
			if leader == s.leaders[i] || lead < demotedLeader && !it.keepsLeader {
				options = append(options, option{brokers, leader, cost + math.Mod(lead, demotedLeader)})
			}
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.cost, b.cost) })
	return options
}

// put adds the item's load to the option's brokers, or with a sign of -1 takes it away.
// It reports whether they are then no higher than their bands.
func (e *exhaustion) put(load, unplaced []float64, it *item, at *option, sign float64) (within bool) {
	within = true
	for _, b := range at.brokers {
		weights := e.weights[e.seat(it, b).weights:]
		for g := range e.gauges {
			cell, weight := int(b)*e.gauges+g, weights[g]
			if b == at.leader {
				weight += weights[e.gauges+g]
			}
			load[cell] += sign * weight
			unplaced[g] -= sign * weight
			w := &e.wants[cell]
			within = within && load[cell] <= w.high+negligible && load[cell] <= w.ceiling+negligible
		}
	}
	return within
}

func (e *exhaustion) branch(load, unplaced []float64, cost float64) {
	for g, left := range unplaced {
		for cell := g; cell < len(load); cell += e.gauges {
			if lacks := e.wants[cell].low - load[cell]; lacks > 0 {
				left -= lacks
			}
		}
		if left < -inset {
			return // what is left cannot lift every broker into its band
		}
	}
	depth := len(e.chosen)
	if depth == len(e.free) {
		e.try()
		return
	}
	it := &e.items[e.free[depth]]
	for k := range e.options[depth] {
		at := &e.options[depth][k]
		if e.steps++; e.steps > tinySteps || e.best.score.met() && cost+at.cost > e.best.score.cost-negligible {
			return
		}
		if e.put(load, unplaced, it, at, 1) {
			e.chosen = append(e.chosen, at)
			e.branch(load, unplaced, cost+at.cost)
			e.chosen = e.chosen[:depth]
		}
		e.put(load, unplaced, it, at, -1)
	}
}

// try holds the chosen options against the record, if the disks have room for them.
func (e *exhaustion) try() {
	for k, at := range e.chosen {
		e.place(e.free[k], at.brokers, at.leader)
	}
	e.steps += 10 * len(e.chosen)
	for b, room := range e.room {
		if room < 0 && e.arrivals[b] > 0 {
			return
		}
	}
	e.challenge(e.best)
}
