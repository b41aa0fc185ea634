package executor

import (
	"cmp"
	"slices"

	"evenkeel/model"
)

// leading holds the dimensions in which a leader carries more than a follower.
var leading = []model.Dimension{model.CPU, model.NetworkOut}

// loads is what the brokers carry under their present leaders.
type loads struct {
	of      map[model.BrokerID]*model.Load
	ceiling model.Load // as a share of a broker's capacity, where that is known
}

// shiftLoad counts a change of leader, unless it would make the new one busier than any broker was when the run
// began. A plan may give a broker leaders in place of replicas that it loses, and copying those away can take hours.
func (s *step) shiftLoad(p *model.Partition, m *model.Move) bool {
	to := m.To[0]
	if s.copyless || !optionalLead(p, m) || !slices.Contains(m.From, to) {
		return true
	}
	if s.loads == nil {
		s.loads = s.presentLoads()
	}
	gain := leaderGain(p)
	for _, d := range leading {
		if gain[d] > 0 && !slices.Contains(s.c.Unknown, d) && share(s.c.Broker(to), d, s.loads.of[to][d]+gain[d]) > s.loads.ceiling[d] {
			return false
		}
	}
	s.loads.of[to].Add(gain)
	return true
}

func (s *step) presentLoads() *loads {
	l := &loads{of: make(map[model.BrokerID]*model.Load, len(s.c.Brokers))}
	for i := range s.c.Brokers {
		l.of[s.c.Brokers[i].ID] = new(s.c.Brokers[i].Base.Load())
	}
	for _, p := range s.c.Partitions {
		for _, id := range p.Replicas {
			l.of[id].Add(p.AsFollower(0))
		}
		if leader := l.of[p.Leader()]; leader != nil {
			leader.Add(leaderGain(p))
		}
	}
	for _, d := range leading {
		var total, highest float64
		for i := range s.c.Brokers {
			b := &s.c.Brokers[i]
			total, highest = total+l.of[b.ID][d], max(highest, share(b, d, l.of[b.ID][d]))
		}
		if s.busiest[d] == 0 && total > 0 {
			s.busiest[d] = highest / total
		}
		l.ceiling[d] = s.busiest[d] * total // traffic rises and falls while a run lasts
	}
	for _, t := range s.active { // they will hand over their leaders without asking
		if _, p := s.c.Partition(t.Move.PartitionKey); p != nil && p.Leader() != t.Move.To[0] && l.of[t.Move.To[0]] != nil {
			l.of[t.Move.To[0]].Add(leaderGain(p))
		}
	}
	return l
}

func leaderGain(p *model.Partition) model.Load {
	gain, follower := p.AsLeader(0, len(p.Replicas)), p.AsFollower(0)
	for d := range gain {
		gain[d] -= follower[d]
	}
	return gain
}

func share(b *model.Broker, d model.Dimension, load float64) float64 {
	return load / cmp.Or(b.Capacity.Load()[d], 1)
}
