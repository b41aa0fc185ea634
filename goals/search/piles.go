package search

import (
	"slices"

	"evenkeel/model"
)

// The two kinds of pile.
const (
	replicaPile = iota
	leaderPile
	pileKinds
)

// How piles are steered, in moves of the topic.
const (
	softestPile    = 0.2
	pileStiffening = 1.1 // after each sweep
	tollStiffening = 1.5 // where the pile is still past its cap
)

// piles keeps track of topics that crowd on one broker. Counts by topic and broker would be too many
// to keep, so it counts for one topic at a time: sweeps go topic by topic.
type piles struct {
	topic   int32                // the one that is counted, or -1
	count   [][pileKinds]int32   // by broker
	before  [][pileKinds]int32   // the same before the plan
	touched []int32              // the brokers with a count
	listed  []bool               // by broker: it is in touched
	ignores [pileKinds]bool      // the plan does not care
	guards  [pileKinds]bool      // the plan only keeps it from getting worse
	excess  []int32              // by topic: the replicas and leaders past the caps
	total   [pileKinds]pileTotal // of all topics

	tolls [][]toll           // by topic
	toll  [][pileKinds]*toll // those of the counted topic, by broker
}

// toll steers the search for one pile that has been past its cap, as a price and a spring do for a load.
type toll struct {
	broker           int32
	kind             int
	price, stiffness float64
}

type pileTotal struct {
	count int
	cost  float64 // of moving them
}

func (s *state) initPiles() {
	s.piles = piles{
		topic: -1, count: make([][pileKinds]int32, len(s.brokers)), before: make([][pileKinds]int32, len(s.brokers)),
		listed: make([]bool, len(s.brokers)),
		excess: make([]int32, len(s.topics)), tolls: make([][]toll, len(s.topics)), toll: make([][pileKinds]*toll, len(s.brokers)),
	}
	for kind, goal := range [pileKinds]model.Goal{model.GoalTopicReplicas, model.GoalTopicLeaders} {
		s.piles.ignores[kind] = s.request.LimitsOnly || s.request.LeadersOnly && kind == replicaPile
		s.piles.guards[kind] = !s.request.pursues(goal) && !s.request.mendsOnly()
	}
	for t := range s.topics {
		s.openTopic(int32(t))
		for _, b := range s.piles.touched {
			for kind := range pileKinds {
				s.addExcess(kind, max(0, -s.pileRoom(b, kind)))
			}
		}
	}
}

// openTopic counts the topic's replicas and leaders by broker.
func (s *state) openTopic(t int32) {
	p := &s.piles
	if p.topic == t {
		return
	}
	for _, b := range p.touched {
		p.count[b], p.before[b], p.listed[b] = [pileKinds]int32{}, [pileKinds]int32{}, false
	}
	p.hideTolls()
	p.topic, p.touched = t, p.touched[:0]
	p.showTolls()
	for i := s.topics[t].first; i < s.topics[t].end; i++ {
		it := &s.items[i]
		for _, b := range s.seatsOf(it) {
			p.touch(b)
			p.count[b][replicaPile]++
		}
		p.count[s.leaders[i]][leaderPile]++
	}
	if !p.guards[replicaPile] && !p.guards[leaderPile] {
		return
	}
	for i := s.topics[t].first; i < s.topics[t].end; i++ {
		it := &s.items[i]
		for _, h := range s.homesOf(it) {
			p.touch(h.broker)
			p.before[h.broker][replicaPile]++
		}
		p.before[it.homeLeader][leaderPile]++
	}
}

func (p *piles) touch(b int32) {
	if !p.listed[b] {
		p.listed[b], p.touched = true, append(p.touched, b)
	}
}

// pileRoom is how many more of the open topic the broker may hold. It is negative past the cap.
func (s *state) pileRoom(b int32, kind int) int32 {
	p := &s.piles
	if p.ignores[kind] || !s.brokers[b].stays {
		return 1
	}
	caps := s.topics[p.topic].caps.In(int(s.brokers[b].rack))
	limit := caps.Replicas
	if kind == leaderPile {
		limit = caps.Leaders
	}
	if p.guards[kind] {
		limit = max(limit, p.before[b][kind])
	}
	return limit - p.count[b][kind]
}

// pile adds one to the open topic's pile on a broker, or with a sign of -1 takes one away.
func (s *state) pile(b int32, kind int, sign int32) {
	was := max(0, -s.pileRoom(b, kind))
	s.piles.count[b][kind] += sign
	s.piles.touch(b)
	s.addExcess(kind, max(0, -s.pileRoom(b, kind))-was)
}

func (s *state) addExcess(kind int, n int32) {
	if n != 0 {
		p := &s.piles
		p.excess[p.topic] += n
		p.total[kind].count += int(n)
		p.total[kind].cost += float64(n) * s.pileUnit(kind)
	}
}

// pileUnit is about what it costs to take one from a pile of the open topic.
func (s *state) pileUnit(kind int) float64 {
	if kind == leaderPile {
		return s.perMove
	}
	return s.topics[s.piles.topic].meanCost
}

// pilePenalty is what a replica or leader of the open topic adds on a broker, which may hold it already.
func (s *state) pilePenalty(b int32, kind int, held bool) float64 {
	past := -s.pileRoom(b, kind)
	if !held {
		past++
	}
	if t := s.piles.toll[b][kind]; t != nil && s.mode == steered {
		return max(0, t.price+t.stiffness*float64(past))
	}
	switch {
	case past <= 0:
		return 0
	case s.piles.guards[kind] || s.mode >= settling && !held:
		return harmWorth
	case s.mode >= settling:
		return missSize + pileWorth*s.pileUnit(kind)
	}
	return min(harmWorth, s.pileStiffness*s.pileUnit(kind)*float64(past))
}

// levyTolls updates the topic's tolls after its turn in a sweep. A pile that is past its cap gets a toll, or a stiffer one.
func (s *state) levyTolls(topic int32) {
	p := &s.piles
	if !p.watches(topic) {
		return
	}
	s.openTopic(topic)
	tolls := p.tolls[topic]
	for _, b := range p.touched {
		for kind := range pileKinds {
			if s.pileRoom(b, kind) < 0 && p.toll[b][kind] == nil {
				tolls = append(tolls, toll{b, kind, 0, s.pileStiffness * s.pileUnit(kind)})
				p.toll[b][kind] = &tolls[len(tolls)-1]
			}
		}
	}
	p.hideTolls()
	for i := range tolls {
		t := &tolls[i]
		p.toll[t.broker][t.kind] = nil
		past := -s.pileRoom(t.broker, t.kind)
		t.price = min(harmWorth, max(0, t.price+t.stiffness*float64(past)))
		if past > 0 {
			t.stiffness *= tollStiffening
		}
		t.stiffness = min(harmWorth, max(t.stiffness, s.pileStiffness*s.pileUnit(t.kind)))
	}
	p.tolls[topic] = slices.DeleteFunc(tolls, func(t toll) bool { return t.price == 0 && s.pileRoom(t.broker, t.kind) > 0 })
	p.showTolls()
}

func (s *state) slackenTolls() {
	s.pileStiffness = softestPile
	for _, tolls := range s.piles.tolls {
		for i := range tolls {
			tolls[i].price, tolls[i].stiffness = keptPrice*tolls[i].price, 0
		}
	}
}

// watches reports whether leaving a broker could gain the topic's items anything.
func (p *piles) watches(topic int32) bool { return p.excess[topic] > 0 || len(p.tolls[topic]) > 0 }

func (p *piles) showTolls() {
	for i := range p.tolls[p.topic] {
		t := &p.tolls[p.topic][i]
		p.toll[t.broker][t.kind] = t
	}
}

func (p *piles) hideTolls() {
	if p.topic >= 0 {
		for _, t := range p.tolls[p.topic] {
			p.toll[t.broker][t.kind] = nil
		}
	}
}
