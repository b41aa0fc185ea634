package executor

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// idleShare is the use of a capacity below which a passing rise does no harm.
const idleShare = 0.1

// leading holds the dimensions in which a leader carries more than a follower.
var leading = model.DimensionsThat(func(d model.Dimension) bool { return d.IsTraffic() && d.FollowsLeader() })

// loads is what the brokers carry under their present leaders.
type loads struct {
	of      map[model.BrokerID]*model.Load
	ceiling model.Load // as a share of a broker's capacity, where that is known
}

// standIn picks the staying replica that can best afford to lead while a move replaces the leader with a new replica.
// For any other move it is NoBroker.
func (s *step) standIn(p *model.Partition, m *model.Move) model.BrokerID {
	if stays(m, m.To[0]) || stays(m, p.Leader()) {
		return model.NoBroker
	}
	best, least := model.NoBroker, math.Inf(1)
	for _, id := range m.To {
		if !stays(m, id) || !s.inSync(p, id) || s.c.Broker(id).Demoted {
			continue
		}
		if strain := s.strainIfLeading(p, id, leading); strain < least {
			best, least = id, strain
		}
	}
	return best
}

// shiftLoad counts a change of leader, unless it would make the new one busier than any broker was when the run
// began. A plan may give a broker leaders in place of replicas that it loses, and copying those away can take hours.
func (s *step) shiftLoad(p *model.Partition, m *model.Move, to model.BrokerID) bool {
	if to == p.Leader() || !stays(m, to) {
		return true
	}
	if optionalLead(p, m) && s.strainIfLeading(p, to, s.worthWaitingFor(m, to)) > 1 {
		return false
	}
	s.presentLoads().of[to].Add(leaderGain(p))
	return true
}

// worthWaitingFor lists the dimensions in which a move waits for room on the broker that it makes the leader.
// Room comes only from copies that end. With none in flight, one copy gets its stand-in regardless; if that starts
// nothing either, no change of leader waits any longer.
func (s *step) worthWaitingFor(m *model.Move, leader model.BrokerID) []model.Dimension {
	standsIn := leader != m.To[0]
	if s.copyless > 1 && !standsIn || s.copyless > 0 && standsIn && !s.copying() {
		return nil
	}
	if !standsIn {
		return leading
	}
	// A stand-in leads only for a while, which is not worth a wait unless brokers are known to be busy.
	capacity := s.c.Broker(leader).Capacity.Load()
	return slices.DeleteFunc(slices.Clone(leading), func(d model.Dimension) bool {
		return capacity[d] == 0 || s.presentLoads().ceiling[d] < idleShare
	})
}

// strainIfLeading is how near to the ceiling a broker would come as the partition's leader. At one it is there.
func (s *step) strainIfLeading(p *model.Partition, id model.BrokerID, dimensions []model.Dimension) (strain float64) {
	gain := leaderGain(p)
	for _, d := range dimensions {
		if gain[d] > 0 && s.c.Knows(d) {
			loads := s.presentLoads()
			strain = max(strain, share(s.c.Broker(id), d, loads.of[id][d]+gain[d])/loads.ceiling[d])
		}
	}
	return strain
}

func (s *step) presentLoads() *loads {
	if s.loads != nil {
		return s.loads
	}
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
		_, p := s.c.Partition(t.Move.PartitionKey)
		for _, id := range []model.BrokerID{t.Move.To[0], t.standIn} {
			if p != nil && p.Leader() != id && l.of[id] != nil {
				l.of[id].Add(leaderGain(p))
			}
		}
	}
	s.loads = l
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
