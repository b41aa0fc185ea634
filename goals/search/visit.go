package search

import (
	"math"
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

// change replaces one of an item's brokers, or none, and names the leader.
type change struct {
	slot           int // -1 if only the leader changes
	broker, leader int32
	faults         int32
	cost           float64
}

func (c *change) beats(faults int32, cost float64) bool {
	return c.faults < faults || c.faults == faults && c.cost <= cost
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

// reorder is the best change of leader alone.
func (s *state) reorder(v *view) change {
	best := change{slot: -1, leader: v.leader.broker, cost: -s.leastGain}
	if cost := v.first.lead - v.leader.lead; cost < best.cost && s.allows(v, -1, nil, v.first) {
		best.leader, best.cost = v.first.broker, cost
	}
	return best
}

// trade tries the offer in place of each present seat, and reports whether it improved on best.
func (s *state) trade(v *view, offer *seat, best *change) (improved bool) {
	beside, allowed := v.inRack(offer.rack), v.item.pairs
	for k := range v.seats {
		out := &v.seats[k]
		pairs := v.pairs
		if out.rack != offer.rack {
			if pairs += beside; out.rack != noRack && v.pairs > 0 {
				pairs -= v.inRack(out.rack) - 1
			}
		}
		faults := offer.fault - out.fault + crowdedFault*(max(pairs, allowed)-max(v.pairs, allowed))
		if faults > best.faults {
			continue
		}
		leader := v.first
		if leader == out {
			leader = v.second
		}
		if leader == nil || offer.lead < leader.lead {
			leader = offer
		}
		cost := offer.follow - out.follow + leader.lead - v.leader.lead
		if !best.beats(faults, cost) && s.allows(v, k, offer, leader) {
			*best, improved = change{k, offer.broker, leader.broker, faults, cost}, true
		}
	}
	return improved
}

// allows holds a change against the budget and against what the item may do.
func (s *state) allows(v *view, slot int, offer, leader *seat) bool {
	it := v.item
	if leader != v.leader && v.leader.broker == it.homeLeader && s.spent.leaders >= s.spend.leaders {
		return false
	}
	copies := v.copies
	if offer != nil {
		out := &v.seats[slot]
		if offer.isNew {
			copies++
		}
		if out.isNew {
			copies--
		}
		if out.pinned || copies > it.copies || offer.bytes > out.bytes && s.spent.bytes+offer.bytes-out.bytes > s.spend.bytes {
			return false
		}
	}
	if !it.cordoned || copies == 0 && leader.broker == it.homeLeader {
		return true
	}
	for k := range v.seats {
		if k != slot && s.brokers[v.seats[k].broker].cordoned {
			return false
		}
	}
	return offer == nil || !s.brokers[offer.broker].cordoned
}

// fits reports whether the seat's disk has room. A replica can always go back to a broker that has gained none.
func (s *state) fits(at *seat) bool {
	if at.size == 0 || !at.isNew && s.arrivals[at.broker] == 0 {
		return true
	}
	return at.size <= s.room[at.broker] && (!at.isNew || at.size <= s.brokers[at.broker].largest)
}

// shortlist offers those of the candidates whose slopes promise a gain. It is where the search spends its time,
// so it repeats a little of what consider does more thoroughly.
func (s *state) shortlist(v *view, i int32) {
	it, gauges := v.item, s.gauges
	follow, lead := s.weights[it.weights:][:gauges], s.weights[int(it.weights)+gauges:][:gauges]
	followCost, leadCost := s.thrift*(min(it.bytes, it.tailBytes)*s.perByte+s.perMove), s.thrift*s.perLeader
	price := func(slopes []float64) float64 {
		asFollower, asLeader := followCost, leadCost
		for g, slope := range slopes[:len(follow)] {
			asFollower += slope * follow[g]
			asLeader += slope * lead[g]
		}
		if v.first.lead < asLeader {
			asLeader = v.first.lead
		}
		return asFollower + asLeader - v.leader.lead
	}
	dearest := v.seats[0].follow
	for k := range v.seats {
		if v.seats[k].follow > dearest {
			dearest = v.seats[k].follow
		}
	}
	if price(s.lowest) >= dearest {
		return
	}
	s.work += 2
	oneToARack := v.pairs == 0 && it.pairs == 0
	for _, b := range s.draw() {
		freed, rack := dearest, s.brokers[b].rack
		for k := range v.seats {
			if oneToARack && v.seats[k].rack == rack {
				freed = v.seats[k].follow
			}
		}
		if price(s.slopes[int(b)*gauges:]) < freed-s.leastGain {
			s.consider(v, i, b, false)
		}
	}
}

// visit makes the best change to the item among its present brokers, its original ones and a few others,
// and reports whether there was one. Slopes rule out most; only the rest are priced exactly.
// They cannot tell what the score would gain, so while settling all are priced.
func (s *state) visit(i int32) bool {
	var v view
	s.look(&v, i)
	it := v.item
	s.work += int(it.seats)
	s.scratch.offers = s.scratch.offers[:0]
	if v.copies > 0 || it.homes > it.seats {
		for _, h := range s.homesOf(it) {
			s.consider(&v, i, h.broker, true)
		}
	}
	switch {
	case it.copies == 0 || s.mode == trimming:
	case s.mode == steered:
		s.shortlist(&v, i)
	default:
		for _, b := range s.draw() {
			s.consider(&v, i, b, false)
		}
	}
	offers := s.scratch.offers
	if len(offers) == 0 && s.mode != settling && v.first.lead > v.leader.lead-s.leastGain {
		return false
	}

	s.openTopic(it.topic)
	for k := range v.seats {
		s.appraise(&v, &v.seats[k], true)
	}
	v.rankLeaders()
	best := s.reorder(&v)
	for k := range offers {
		offer := &offers[k]
		if flattered := best; s.mode == settling || s.trade(&v, offer, &flattered) {
			s.appraise(&v, offer, false)
			s.trade(&v, offer, &best)
		}
	}
	if best.slot < 0 && (best.leader == v.leader.broker || s.mode == mending && v.leader.leadCost < demotedLeader) {
		return false
	}
	brokers := append(make([]int32, 0, 8), s.seatsOf(it)...)
	if best.slot >= 0 {
		brokers[best.slot] = best.broker
	}
	s.place(i, brokers, best.leader)
	s.work += 10
	return true
}

// consider adds the broker to the offers, if it can take the item and might be worth it.
func (s *state) consider(v *view, i, b int32, isHome bool) {
	if slices.Contains(s.seatsOf(&s.items[i]), b) {
		return
	}
	var offer seat
	if s.fill(&offer, v.item, b); offer.isNew == isHome || !s.fits(&offer) || offer.isNew && s.shuns(v.item, b) {
		return
	}
	s.work++
	s.estimate(v, &offer)
	bar := change{cost: -s.leastGain}
	if s.mode == mending {
		bar.cost = math.Inf(-1)
	}
	if s.mode == settling || s.trade(v, &offer, &bar) {
		s.scratch.offers = append(s.scratch.offers, offer)
	}
}
