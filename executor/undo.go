package executor

import (
	"slices"

	"evenkeel/model"
)

// followUndoing cancels the move, waits to see that it is gone, and restores the order that the cancel has lost.
func (s *step) followUndoing(t *task, topic *model.Topic, p *model.Partition, at standing, overdue bool) {
	m := &t.Move
	endedFirst := at == arrived && (!sameSet(m.From, m.To) || len(misplaced(p, m)) == 0)
	orderLost := at == unmoved && !slices.Equal(p.Replicas, m.From) && slices.Equal(p.Replicas, t.cancelledOrder())
	t.wait = Wait{}
	switch {
	case at == underway && !s.canCancel(t, topic, p):
		t.wait = Wait{Unsafe, model.NoBroker}
	case at == underway || len(shifting(p, m)) > 0:
		if overdue {
			t.wait = Wait{Unheeded, model.NoBroker}
		}
		if t.sends == 0 || s.due(t) {
			s.cancel(t, p, at)
		}
	case endedFirst:
		s.enter(t, Electing, "")
	case orderLost && !overdue && !t.refused():
		if s.due(t) || t.doubtUntil.Before(s.now) && !t.reordering {
			s.retarget(t, m.From, false)
			s.sending(t)
			t.reordering = true
		}
	case s.now.Before(t.doubtUntil) || !t.reordering && !s.due(t): // a request may yet show
	case t.Again:
		t.Again, t.Tries, t.reordering = false, t.Tries+1, false
		s.enter(t, Waiting, "")
	default:
		s.enter(t, Cancelled, t.Reason)
	}
}

// cancel asks Kafka to drop the move's reassignment and its copies between disks.
func (s *step) cancel(t *task, p *model.Partition, at standing) {
	if at == underway {
		s.retarget(t, t.Order, true)
	}
	for _, id := range shifting(p, &t.Move) {
		if held, ok := p.CopyOn(id); ok && answers(s.c.Broker(id)) { // naming the present dir cancels
			s.dirs = append(s.dirs, model.DirChange{PartitionKey: t.Move.PartitionKey, DirChoice: model.DirChoice{Broker: id, Dir: held.Dir}})
		}
	}
	s.sending(t)
}

// cancelledOrder is the order in which Kafka leaves the old replicas after a cancel.
func (t *task) cancelledOrder() []model.BrokerID {
	return slices.Concat(model.Without(t.Order, t.adding), slices.Sorted(slices.Values(t.Move.Removing())))
}

// canCancel reports whether enough stays in sync after a cancel, which drops even the new replicas that are.
// With none left, it would be an unclean election.
func (s *step) canCancel(t *task, topic *model.Topic, p *model.Partition) bool {
	all, old := 0, 0
	for _, id := range p.Holders() {
		if s.inSync(p, id) {
			all++
			if slices.Contains(t.Move.From, id) {
				old++
			}
		}
	}
	need := topic.MinISR
	if replacesLost(p, &t.Move) { // the new copy is what restores the partition's redundancy
		need = len(t.Move.From)
	}
	return old >= max(1, min(all, need))
}

// held reports whether the move should be cancelled and cannot be.
func (t *task) held() bool { return t.Phase == Undoing && t.wait.Cause != "" }
