package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"evenkeel/model"
)

const (
	noRack = -1
	// negligible is a difference in cost that rounding could explain.
	negligible = 1e-9
)

// budget is what a plan may spend.
type budget struct {
	bytes   float64
	leaders int
}

func unlimited() budget { return budget{math.Inf(1), math.MaxInt} }

// placement is where every replica is.
type placement struct {
	seats   []int32 // each item's brokers
	leaders []int32 // by item
}

func (p placement) clone() placement {
	return placement{slices.Clone(p.seats), slices.Clone(p.leaders)}
}

// state is a placement with its running totals.
type state struct {
	*problem
	placement

	load     []float64 // by broker and gauge
	room     []float64 // by broker: the bytes that may still arrive
	arrivals []int32   // by broker: its new replicas
	piles    piles

	faults       int64 // relative to the placement before the plan
	cost         float64
	spent, spend budget

	steering
	random  *rand.PCG
	work    int // roughly, the brokers weighed so far
	scratch struct {
		present, offers []seat
		drawn           []int32
	}
}

func newState(p *problem, spend budget) *state {
	s := &state{
		problem: p, spend: spend, random: rand.NewPCG(1, 1),
		load: make([]float64, len(p.wants)), room: make([]float64, len(p.brokers)), arrivals: make([]int32, len(p.brokers)),
	}
	c := p.survey.Cluster
	space := model.NewSpace(c, p.request.Settings.Limits)
	for b := range c.Brokers {
		s.room[b], s.brokers[b].largest = roomOn(&c.Brokers[b], space, p.request.Settings.Limits)
		for g := range p.survey.Gauges {
			gauge := &p.survey.Gauges[g]
			s.load[b*p.gauges+g] = gauge.Bands[b].Load / gauge.Unit
		}
	}
	s.seats, s.leaders = make([]int32, 0, len(p.homes)), make([]int32, len(p.items))
	for i := range p.items {
		it := &p.items[i]
		it.firstSeat, s.leaders[i] = int32(len(s.seats)), it.homeLeader
		for _, h := range p.homesOf(it) {
			s.seats = append(s.seats, h.broker)
		}
		if it.seats != it.homes {
			s.resize(int32(i))
		}
	}
	s.initSteering()
	s.initPiles()
	return s
}

// resize gives the last item so far its new replication factor. Added replicas start out nowhere. Of those
// to drop, the ones at fault go first, then those that share a rack; the search may trade them back.
func (s *state) resize(i int32) {
	it := &s.items[i]
	for _, h := range s.homesOf(it) {
		s.shift(h.broker, s.weigh(it.partition, h.size, it.homes), -1, h.broker == it.homeLeader)
		s.room[h.broker] += h.size
	}
	kept := s.seats[it.firstSeat:]
	for len(kept) > int(it.seats) {
		drop, fewest := 0, int64(math.MaxInt64)
		for k := range kept {
			if faults := s.faultsOf(it, slices.Delete(slices.Clone(kept), k, k+1)); faults <= fewest {
				drop, fewest = k, faults
			}
		}
		kept = slices.Delete(kept, drop, drop+1)
		s.faults -= strandedFault
	}
	for len(kept) < int(it.seats) {
		kept = append(kept, s.nowhere())
	}
	s.seats = append(s.seats[:it.firstSeat], kept...)
	if !slices.Contains(kept, it.homeLeader) {
		s.leaders[i] = kept[0]
		s.spent.leaders++
	}
	for _, b := range kept {
		at := s.seat(it, b)
		s.shift(b, at.weights, 1, b == s.leaders[i])
		s.room[b] -= at.size
	}
}

func (s *state) seatsOf(it *item) []int32 { return s.seats[it.firstSeat : it.firstSeat+it.seats] }

// faultsOf weighs what is wrong with putting the item on those brokers.
func (s *state) faultsOf(it *item, brokers []int32) int64 {
	var faults, pairs int64
	racks := make([]int32, 0, 8)
	for _, b := range brokers {
		at := s.seat(it, b)
		faults += int64(at.fault)
		for _, rack := range racks {
			if rack == at.rack && rack != noRack {
				pairs++
			}
		}
		racks = append(racks, at.rack)
	}
	return faults + crowdedFault*max(0, pairs-int64(it.pairs))
}

// shift adds a replica's load to a broker, or with a sign of -1 takes it away.
func (s *state) shift(b, weights int32, sign float64, leads bool) {
	load := s.load[int(b)*s.gauges:][:s.gauges]
	follow, lead := s.weights[weights:][:s.gauges], s.weights[int(weights)+s.gauges:][:s.gauges]
	for g := range load {
		if load[g] += sign * follow[g]; leads {
			load[g] += sign * lead[g]
		}
	}
}

// place puts the item on those brokers, and brings every total up to date.
func (s *state) place(i int32, brokers []int32, leader int32) {
	it := &s.items[i]
	s.openTopic(it.topic)
	seats := s.seatsOf(it)
	s.account(i, -1)
	for _, b := range seats {
		s.reprice(b)
	}
	copy(seats, brokers)
	s.leaders[i] = leader
	s.account(i, 1)
	for _, b := range seats {
		s.reprice(b)
	}
}

// account adds the item to every total, or with a sign of -1 takes it out.
func (s *state) account(i int32, sign int32) {
	it, leader := &s.items[i], s.leaders[i]
	s.faults += int64(sign) * s.faultsOf(it, s.seatsOf(it))
	if leader != it.homeLeader {
		s.spent.leaders += int(sign)
	}
	for _, b := range s.seatsOf(it) {
		at := s.seat(it, b)
		s.shift(b, at.weights, float64(sign), b == leader)
		s.room[b] -= float64(sign) * at.size
		s.pile(b, replicaPile, sign)
		if at.isNew {
			s.arrivals[b] += sign
			s.spent.bytes += float64(sign) * at.bytes
			s.cost += float64(sign) * at.followCost
		}
		switch {
		case b != leader:
			continue
		case at.leadCost < demotedLeader:
			s.cost += float64(sign) * at.leadCost
		case b == it.homeLeader:
			s.faults += int64(sign) * demotedFault
		}
		s.pile(b, leaderPile, sign)
	}
}

// moved reports whether the item is anywhere but where it was.
func (s *state) moved(i int32) bool {
	it := &s.items[i]
	if s.leaders[i] != it.homeLeader || it.seats != it.homes {
		return true
	}
	for _, b := range s.seatsOf(it) {
		if s.homeOn(it, b) == nil {
			return true
		}
	}
	return false
}

func (s *state) save(into *placement) {
	into.seats, into.leaders = append(into.seats[:0], s.seats...), append(into.leaders[:0], s.leaders...)
}

func (s *state) restore(from *placement) {
	for i := range s.items {
		s.restoreItem(int32(i), from)
	}
}

func (s *state) restoreItem(i int32, from *placement) {
	it := &s.items[i]
	if brokers := from.seats[it.firstSeat:][:it.seats]; s.leaders[i] != from.leaders[i] || !slices.Equal(brokers, s.seatsOf(it)) {
		s.place(i, brokers, from.leaders[i])
	}
}

func (s *state) copiesOf(it *item) (copies int32) {
	for _, b := range s.seatsOf(it) {
		if s.seat(it, b).isNew {
			copies++
		}
	}
	return copies
}

// cramped reports whether most brokers have no room for a replica of the mean size.
func (s *state) cramped() bool {
	mean, full := 0.0, 0
	for i := range s.items {
		mean += s.items[i].size / float64(len(s.items))
	}
	for _, b := range s.takers {
		if s.room[b] < mean {
			full++
		}
	}
	return 2*full > len(s.takers)
}

// pick returns a number from 0 to n-1.
func (s *state) pick(n int) int { return int((s.random.Uint64() >> 32) * uint64(n) >> 32) }
