package goals

import (
	"math"

	"evenkeel/model"
)

// Pile is a number of one topic's replicas and leaders.
type Pile struct{ Replicas, Leaders int32 }

// TopicCaps is the most of one topic that a broker may hold.
type TopicCaps struct {
	Pile
	// byRack raises the cap on replicas where a small rack must hold more. It is nil if none must.
	byRack []int32
}

// In gives the caps for a broker in that rack.
func (c *TopicCaps) In(rack int) Pile {
	if c.byRack == nil {
		return c.Pile
	}
	return Pile{c.byRack[rack], c.Leaders}
}

// pileCap is twice the mean or the mean plus two, whichever is more.
func pileCap(count, brokers int) int32 {
	mean := float64(count) / float64(max(1, brokers))
	return int32(max(math.Ceil(mean)+2, math.Ceil(2*mean)))
}

// TopicCaps gives the caps of each topic. Those of an excluded topic, or of a goal that is off, are out of reach.
func (s *Survey) TopicCaps() []TopicCaps {
	holders := s.count(func(int) bool { return true })
	leaders := s.count(func(b int) bool { return !s.Cluster.Brokers[b].Demoted })
	all := make([]TopicCaps, len(s.Cluster.Topics))
	for i := range all {
		t, caps := &s.Cluster.Topics[i], &all[i]
		caps.Pile = Pile{math.MaxInt32, math.MaxInt32}
		if s.Settings.Excludes(t.Name) || len(t.Partitions) == 0 {
			continue
		}
		if s.Settings.On(model.GoalTopicLeaders) {
			caps.Leaders = pileCap(len(t.Partitions), leaders)
		}
		if s.Settings.On(model.GoalTopicReplicas) {
			s.capReplicas(t, caps, holders)
		}
	}
	return all
}

func (s *Survey) capReplicas(t *model.Topic, caps *TopicCaps, holders int) {
	replicas := 0
	for i := range t.Partitions {
		replicas += s.Factor(t, &t.Partitions[i])
	}
	caps.Replicas = pileCap(replicas, holders)
	for rack, least := range s.Racks.spread(replicas / len(t.Partitions)).least {
		forced, brokers := least*len(t.Partitions), len(s.Racks.members[rack])
		if forced <= brokers*int(caps.Replicas) {
			continue
		}
		for len(caps.byRack) < len(s.Racks.members) {
			caps.byRack = append(caps.byRack, caps.Replicas)
		}
		caps.byRack[rack] = pileCap(forced, brokers)
	}
}

// judgeTopics counts the pairs of a topic and a broker that are past a cap.
func (s *Survey) judgeTopics() (replicas, leaders model.Standing) {
	replicas.Goal, leaders.Goal = model.GoalTopicReplicas, model.GoalTopicLeaders
	piles := make([]Pile, len(s.Cluster.Brokers))
	var holders []int
	for i, caps := range s.TopicCaps() {
		t := &s.Cluster.Topics[i]
		holders = holders[:0]
		for j := range t.Partitions {
			for position, id := range t.Partitions[j].Replicas {
				b := s.Index(id)
				if b < 0 || !s.members[b] {
					continue
				}
				if piles[b].Replicas++; piles[b].Replicas == 1 {
					holders = append(holders, b)
				}
				if position == 0 {
					piles[b].Leaders++
				}
			}
		}
		for _, b := range holders {
			limit := caps.In(s.Racks.Of[b])
			if piles[b].Replicas > limit.Replicas {
				replicas.Misses++
			}
			if piles[b].Leaders > limit.Leaders {
				leaders.Misses++
			}
			piles[b] = Pile{}
		}
	}
	return replicas, leaders
}
