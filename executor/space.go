package executor

import (
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// spaceInterval is how often the disks that moves are filling are looked at, which takes a walk over the cluster.
const spaceInterval = 10 * time.Second

// guardDisks cancels moves onto a disk that has come to lack the room for them, the latest first.
func (s *step) guardDisks() {
	if len(s.active) == 0 || s.now.Sub(s.spaceSeen) < spaceInterval {
		return
	}
	s.spaceSeen = s.now
	space, relieved := model.NewSpace(s.c, s.options.Limits), map[model.BrokerID]bool{}
	for _, t := range s.active {
		for _, d := range t.demands {
			if t.Phase == Undoing { // its space is about to be freed
				relieved[d.lane.Broker] = relieved[d.lane.Broker] || !t.held() && d.lane.Name != model.SendRate
			}
		}
	}
	for _, t := range slices.Backward(s.active) {
		for _, d := range t.demands {
			if id := d.lane.Broker; t.Phase == Copying && d.bytes > 0 && !relieved[id] && s.overfills(space, d.lane, t.Move.DirOn(id)) {
				s.enter(t, Undoing, Wait{Cause(model.DiskFull), id}.String())
				relieved[id] = true
			}
		}
	}
}

func (s *step) overfills(space *model.Space, lane throttle.Lane, path string) bool {
	b := s.c.Broker(lane.Broker)
	if b == nil || lane.Name == model.SendRate {
		return false
	}
	over := func(path string, limit float64) bool { return limit > 0 && space.Used(b.ID, path) > limit }
	dir := b.Dir(path)
	return lane.Name == model.ReceiveRate && over("", s.options.Limits.Of(b)[model.Disk]) || dir != nil && over(path, s.options.Limits.OfDir(dir))
}

// disks counts the space that is taken, with that of our moves which the cluster does not show yet.
func (s *step) disks() *model.Space {
	if s.space != nil {
		return s.space
	}
	s.space = model.NewSpace(s.c, s.options.Limits)
	for _, t := range s.active {
		topic, p := s.c.Partition(t.Move.PartitionKey)
		at := t.standing(topic, p)
		if !t.throttled() || at == gone || at == elsewhere {
			continue
		}
		// A new replica is counted on its broker once its move is listed, but in its dir only once it has a log.
		unseen := model.Move{PartitionKey: t.Move.PartitionKey, From: t.Move.From, To: slices.Clone(t.Move.From)}
		for _, id := range t.adding {
			if _, logged := p.CopyOn(id); at == unmoved || at == underway && !logged && t.Move.DirOn(id) != "" {
				unseen.To = append(unseen.To, id)
			}
		}
		unseen.Dirs = slices.DeleteFunc(slices.Clone(t.Move.Dirs), func(choice model.DirChoice) bool {
			return slices.Contains(shifting(p, &t.Move), choice.Broker)
		})
		s.space.Begin(&unseen)
	}
	return s.space
}
