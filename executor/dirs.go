package executor

import (
	"math"
	"slices"

	"evenkeel/model"
)

// withDirs gives each new replica that has no log dir the one with most room. Kafka would take the one with
// the fewest partitions, however full.
func (s *step) withDirs(t *task) model.Move {
	m := t.Move
	for _, id := range t.adding {
		b := s.c.Broker(id)
		if len(b.Dirs) < 2 || m.DirOn(id) != "" {
			continue
		}
		best, most := "", math.Inf(-1)
		for i := range b.Dirs {
			dir := &b.Dirs[i]
			if room := s.options.Limits.OfDir(dir) - s.disks().Used(id, dir.Path); dir.Usable() && room > most {
				best, most = dir.Path, room
			}
		}
		m.Dirs = append(slices.Clip(m.Dirs), model.DirChoice{Broker: id, Dir: best})
	}
	return m
}

// remindDirs asks again for the chosen log dirs that a broker has forgotten, as it does when it restarts.
func (s *step) remindDirs(t *task, p *model.Partition) {
	m := &t.Move
	for _, choice := range m.Dirs {
		if !answers(s.c.Broker(choice.Broker)) || slices.Contains(shifting(p, m), choice.Broker) {
			continue
		}
		held, arrived := p.CopyOn(choice.Broker)
		if !arrived || held.Dir != choice.Dir && s.ledger.InForce(model.Setting{Name: model.DiskRate, Broker: choice.Broker}, nil) {
			s.dirs = append(s.dirs, model.DirChange{PartitionKey: m.PartitionKey, DirChoice: choice})
			s.sending(t)
		}
	}
}

// misplaced lists the brokers whose replica is in another log dir than the move has chosen.
func misplaced(p *model.Partition, m *model.Move) []model.BrokerID {
	var ids []model.BrokerID
	for _, choice := range m.Dirs {
		if held, ok := p.CopyOn(choice.Broker); ok && held.Dir != choice.Dir {
			ids = append(ids, choice.Broker)
		}
	}
	return ids
}

// shifting lists the brokers that are copying their replica to the log dir that the move has chosen.
func shifting(p *model.Partition, m *model.Move) []model.BrokerID {
	return slices.DeleteFunc(misplaced(p, m), func(id model.BrokerID) bool {
		future, ok := futureOn(p, id)
		return !ok || future.Dir != m.DirOn(id)
	})
}

func futureOn(p *model.Partition, id model.BrokerID) (model.Copy, bool) {
	if p.State != nil {
		for _, held := range p.State.Copies {
			if held.Broker == id && held.Future {
				return held, true
			}
		}
	}
	return model.Copy{}, false
}
