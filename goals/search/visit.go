package search

import (
	"math"
	"slices"
)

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

// affords reports whether the budget has room for a copy of the item.
func (s *state) affords(it *item) bool {
	return min(it.bytes, it.tailBytes) <= max(0, s.spend.bytes-s.spent.bytes)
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
// They cannot tell what it gains to end a miss, so while settling all are priced.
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
	case it.copies == 0 || s.mode == trimming || v.copies == 0 && !s.affords(it):
	case s.mode == steered || s.mode == rationing:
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
