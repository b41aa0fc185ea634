package search

import (
	"slices"

	"evenkeel/model"
)

// arrange orders the brokers so that as few as possible change position, with the given one first.
func arrange(from, brokers []model.BrokerID, first model.BrokerID) []model.BrokerID {
	added := model.Without(brokers, from)
	to := make([]model.BrokerID, 0, len(brokers))
	for _, id := range from {
		if slices.Contains(brokers, id) {
			to = append(to, id)
		} else if len(added) > 0 {
			to, added = append(to, added[0]), added[1:]
		}
	}
	to = append(to, added...)
	if i := slices.Index(to, first); i > 0 {
		to[0], to[i] = to[i], to[0]
	}
	return to
}

// moves writes out the placement, in an order in which it can run. If the hard rules or the budget
// refuse some of it, it returns those items instead.
func (s *state) moves(startLoad []float64) (moves []model.Move, refused []int32) {
	c := s.survey.Cluster
	itemOf, leaderChanges := map[model.PartitionKey]int32{}, 0
	for i := range int32(len(s.items)) {
		it := &s.items[i]
		if it.fixed || !s.moved(i) {
			continue
		}
		var brokers []model.BrokerID
		for _, b := range s.seatsOf(it) {
			if b != s.nowhere() {
				brokers = append(brokers, c.Brokers[b].ID)
			}
		}
		first := it.partition.Replicas[0]
		if s.leaders[i] != it.homeLeader || !slices.Contains(brokers, first) {
			first = c.Brokers[s.leaders[i]].ID
		}
		reason, relief := s.credit(i, startLoad)
		m := c.NewMove(&c.Topics[it.topic], it.partition, arrange(it.partition.Replicas, brokers, first), nil, reason)
		switch m.Relief = relief; {
		case slices.Equal(m.From, m.To):
		case c.CheckMove(&m) != nil || m.To[0] != m.From[0] && leaderChanges >= s.spend.leaders:
			refused = append(refused, i)
		default:
			moves, itemOf[m.PartitionKey] = append(moves, m), i
			if m.To[0] != m.From[0] {
				leaderChanges++
			}
		}
	}
	limits := s.request.Settings.Limits
	chooseDirs(c, moves, limits)
	moves, stuck := model.NewSpace(c, limits).Schedule(moves)
	for _, m := range stuck {
		refused = append(refused, itemOf[m.PartitionKey])
	}
	return moves, refused
}

// withdraw takes the item back to where it started, for good.
func (s *state) withdraw(i int32, start *placement) {
	s.restoreItem(i, start)
	it := &s.items[i]
	it.fixed = true
	s.faults += strandedFault * int64(max(0, it.homes-it.seats))
}

// credit names the goal that a changed item serves most, and says how much good it does.
func (s *state) credit(i int32, startLoad []float64) (model.Goal, float64) {
	it := &s.items[i]
	reason, relief := s.loadCredit(i, startLoad)
	var before []int32
	repaired := false
	for k, h := range s.homesOf(it) {
		before = append(before, h.broker)
		repaired = repaired || !slices.Contains(s.seatsOf(it), h.broker) && s.survey.Stranded(it.partition, it.partition.Replicas[k])
	}
	switch {
	case it.seats != it.homes:
		reason = model.GoalReplication
	case repaired:
		reason = model.GoalRepair
	case s.faultsOf(it, s.seatsOf(it)) < s.faultsOf(it, before):
		reason = model.GoalRacks
	case s.homeOn(it, it.homeLeader).lead >= demotedLeader:
		reason = model.GoalDemotion
	default:
		return reason, relief
	}
	return reason, relief + limitWorth
}

// loadCredit weighs the item's change alone, at the start of the plan and at its end. The first shows
// the relief that it gives, and the second shows a move that only makes room for others.
func (s *state) loadCredit(i int32, startLoad []float64) (reason model.Goal, relief float64) {
	it := &s.items[i]
	brokers := slices.Clone(s.seatsOf(it))
	for _, h := range s.homesOf(it) {
		if !slices.Contains(brokers, h.broker) {
			brokers = append(brokers, h.broker)
		}
	}
	var credits model.Load
	for _, b := range brokers {
		weights := s.weights[s.seat(it, b).weights:]
		follows := gained(s.homeOn(it, b) != nil, slices.Contains(s.seatsOf(it), b))
		leads := gained(b == it.homeLeader, b == s.leaders[i])
		for g := range s.gauges {
			cell, delta := int(b)*s.gauges+g, follows*weights[g]+leads*weights[s.gauges+g]
			w := &s.wants[cell]
			first := w.shortfall(startLoad[cell]) - w.shortfall(startLoad[cell]+delta)
			relief += max(0, first)
			credits[s.survey.Gauges[g].Dimension] += first + w.pain(s.load[cell]-delta) - w.pain(s.load[cell])
		}
	}
	most := slices.Max(credits[:])
	reason = model.Dimension(slices.Index(credits[:], most)).Goal()
	if goal, piled := s.piledBefore(i); piled && most < pileWorth*s.topics[it.topic].meanCost || most <= 0 {
		reason = goal
	}
	if !s.request.pursues(reason) { // it only makes way for the changes that serve a goal of the request
		reason = s.request.foremost()
	}
	return reason, relief
}

func gained(before, after bool) float64 {
	switch {
	case before == after:
		return 0
	case after:
		return 1
	}
	return -1
}

// piledBefore reports whether the item has left a broker that has no room for more of its topic, and names that goal.
// If it has not, the goal is the count that it changes.
func (s *state) piledBefore(i int32) (model.Goal, bool) {
	it := &s.items[i]
	s.openTopic(it.topic)
	goal := model.GoalLeaders
	for _, h := range s.homesOf(it) {
		if !slices.Contains(s.seatsOf(it), h.broker) {
			if goal = model.GoalReplicas; s.pileRoom(h.broker, replicaPile) <= 0 {
				return model.GoalTopicReplicas, true
			}
		}
	}
	if s.leaders[i] != it.homeLeader && s.pileRoom(it.homeLeader, leaderPile) <= 0 {
		return model.GoalTopicLeaders, true
	}
	return goal, false
}
