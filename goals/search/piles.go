package search

import (
	"evenkeel/model"
)

// The two kinds of pile.
const (
	replicaPile = iota
	leaderPile
	pileKinds
)

// piles keeps track of topics that crowd on one broker. Counts by topic and broker would be too many
// to keep, so it counts for one topic at a time: sweeps go topic by topic.
type piles struct {
	topic   int32                // the one that is counted, or -1
	count   [][pileKinds]int32   // by broker
	before  [][pileKinds]int32   // the same before the plan
	touched []int32              // the brokers with a count
	ignores [pileKinds]bool      // the plan does not care
	guards  [pileKinds]bool      // the plan only keeps it from getting worse
	excess  []int32              // by topic: the replicas and leaders past the caps
	total   [pileKinds]pileTotal // of all topics
}

type pileTotal struct {
	count int
	cost  float64 // of moving them
}

func (s *state) initPiles() {
	s.piles = piles{
		topic: -1, count: make([][pileKinds]int32, len(s.brokers)), before: make([][pileKinds]int32, len(s.brokers)),
		excess: make([]int32, len(s.topics)),
	}
	for kind, goal := range [pileKinds]model.Goal{model.GoalTopicReplicas, model.GoalTopicLeaders} {
		s.piles.ignores[kind] = s.request.LimitsOnly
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
		p.count[b], p.before[b] = [pileKinds]int32{}, [pileKinds]int32{}
	}
	p.topic, p.touched = t, p.touched[:0]
	for i := s.topics[t].first; i < s.topics[t].end; i++ {
		it := &s.items[i]
		for _, b := range s.seatsOf(it) {
			if p.count[b][replicaPile]++; p.count[b][replicaPile] == 1 {
				p.touched = append(p.touched, b)
			}
		}
		p.count[s.leaders[i]][leaderPile]++
	}
	if !p.guards[replicaPile] && !p.guards[leaderPile] {
		return
	}
	for i := s.topics[t].first; i < s.topics[t].end; i++ {
		it := &s.items[i]
		for _, h := range s.homesOf(it) {
			if p.before[h.broker][replicaPile]++; p.before[h.broker][replicaPile] == 1 && p.count[h.broker][replicaPile] == 0 {
				p.touched = append(p.touched, h.broker)
			}
		}
		p.before[it.homeLeader][leaderPile]++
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
	if sign > 0 {
		s.piles.touched = append(s.piles.touched, b)
	}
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
	room := s.pileRoom(b, kind)
	switch {
	case room > 0 || room == 0 && held:
		return 0
	case s.piles.guards[kind]:
		return harmWorth
	}
	return s.pilePrice * s.pileUnit(kind)
}
