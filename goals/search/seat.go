package search

import (
	"slices"
)

// seat is one broker as a place for one item.
type seat struct {
	broker, rack int32 // a stranded replica is in no rack
	weights      int32
	fault        int32
	isNew        bool
	pinned       bool
	size, bytes  float64

	followCost, leadCost float64 // what a replica here adds to the plan's cost, and what its leading adds to that
	follow, lead         float64 // the same with the effect on the goals
}

// seat describes the broker as a place for the item. The hot paths call fill, which copies nothing.
func (s *state) seat(it *item, b int32) (at seat) {
	s.fill(&at, it, b)
	return at
}

func (s *state) fill(at *seat, it *item, b int32) {
	host := &s.brokers[b]
	at.broker, at.rack, at.weights = b, host.rack, it.weights
	if h := s.homeOn(it, b); h != nil {
		at.weights, at.fault, at.isNew, at.pinned = h.weights, h.fault, false, h.pinned
		at.size, at.bytes, at.followCost, at.leadCost = h.size, 0, 0, h.lead
		if h.fault == strandedFault {
			at.rack = noRack
		}
		return
	}
	at.fault, at.isNew, at.pinned = 0, true, false
	at.size, at.bytes, at.leadCost = it.size, it.bytes, s.perLeader
	if host.tail {
		at.bytes = it.tailBytes
	}
	at.followCost = at.bytes*s.perByte + s.perMove
	switch {
	case b == s.nowhere():
		*at = seat{broker: b, rack: noRack, weights: it.weights, fault: strandedFault, leadCost: impossibleLeader}
	case host.demoted:
		at.leadCost = demotedLeader
	case it.thin(at.bytes):
		at.leadCost *= thinCharge
	}
}

// view is an item's present placement, priced.
type view struct {
	item   *item
	seats  []seat
	leader *seat
	// first and second are the seats that would lead at the least cost.
	first, second *seat
	pairs, copies int32
	keepsLeader   bool
}

func (v *view) rankLeaders() {
	v.first, v.second = nil, nil
	for i := range v.seats {
		switch at := &v.seats[i]; {
		case v.first == nil || at.lead < v.first.lead:
			v.first, v.second = at, v.first
		case v.second == nil || at.lead < v.second.lead:
			v.second = at
		}
	}
}

func (v *view) inRack(rack int32) (n int32) {
	for i := range v.seats {
		if v.seats[i].rack == rack {
			n++
		}
	}
	return n
}

// look prices the item's present placement at the margin.
func (s *state) look(v *view, i int32) {
	it := &s.items[i]
	leader := s.leaders[i]
	s.scratch.present = slices.Grow(s.scratch.present[:0], int(it.seats))
	v.item, v.seats, v.pairs, v.copies = it, s.scratch.present[:it.seats], 0, 0
	v.keepsLeader = leader == it.homeLeader && s.spent.leaders >= s.spend.leaders
	for k, b := range s.seatsOf(it) {
		at := &v.seats[k]
		s.fill(at, it, b)
		if b == leader {
			v.leader = at
		}
		if at.isNew {
			v.copies++
		}
		for j := range k {
			if at.rack != noRack && v.seats[j].rack == at.rack {
				v.pairs++
			}
		}
	}
	v.keepsLeader = v.keepsLeader || it.keepsLeader && leader == it.homeLeader && v.leader.leadCost == 0
	piled := s.piles.watches(it.topic)
	if piled {
		s.openTopic(it.topic)
	}
	for k := range v.seats {
		at := &v.seats[k]
		s.estimate(v, at)
		if piled {
			s.addPiles(v, at, true)
		}
	}
	v.rankLeaders()
}

// estimate prices a seat at its broker's marginal prices. Penalties are convex, so this flatters any change.
func (s *state) estimate(v *view, at *seat) {
	slopes := s.slopes[int(at.broker)*s.gauges:][:s.gauges]
	follow, lead := s.weights[at.weights:][:len(slopes)], s.weights[int(at.weights)+s.gauges:][:len(slopes)]
	asFollower, asLeader := s.costs(v, at)
	for g, slope := range slopes {
		asFollower += slope * follow[g]
		asLeader += slope * lead[g]
	}
	at.follow, at.lead = asFollower, asLeader
}

func (s *state) costs(v *view, at *seat) (follow, lead float64) {
	follow, lead = s.thrift*at.followCost, at.leadCost
	if lead < demotedLeader {
		lead *= s.thrift
	}
	if v.keepsLeader && at != v.leader {
		lead += demotedLeader
	}
	return follow, lead
}

// appraise prices a seat exactly. The item may hold it already.
func (s *state) appraise(v *view, at *seat, held bool) {
	first := int(at.broker) * s.gauges
	loads := s.load[first:][:s.gauges]
	follow, lead := s.weights[at.weights:][:len(loads)], s.weights[int(at.weights)+s.gauges:][:len(loads)]
	var without, following, leading float64
	for g, load := range loads {
		if held {
			if load -= follow[g]; at == v.leader {
				load -= lead[g]
			}
		}
		if s.mode >= settling {
			w := &s.wants[first+g]
			without += w.pain(load)
			following += w.pain(load + follow[g])
			leading += w.pain(load + follow[g] + lead[g])
		} else {
			w := &s.springs[first+g]
			without += w.energy(load)
			following += w.energy(load + follow[g])
			leading += w.energy(load + follow[g] + lead[g])
		}
	}
	if s.mode == trimming {
		without, following, leading = without*harmWorth, following*harmWorth, leading*harmWorth
	}
	at.follow, at.lead = s.costs(v, at)
	at.follow += following - without
	at.lead += leading - following
	s.addPiles(v, at, held)
	s.work += 3
}

func (s *state) addPiles(v *view, at *seat, held bool) {
	at.follow += s.pilePenalty(at.broker, replicaPile, held)
	at.lead += s.pilePenalty(at.broker, leaderPile, at == v.leader)
}
