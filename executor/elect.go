package executor

import (
	"fmt"
	"slices"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// maxElections bounds the tries to hand over a leadership.
	maxElections = 5
	// electionsPerStep is how many leaderships a broker gives or takes at a time, since each makes clients reconnect.
	electionsPerStep = 10
)

// offerElection starts a move that copies nothing, if it can start.
func (s *step) offerElection(t *task, p *model.Partition) {
	first := t.Move.To[0]
	switch {
	case optionalLead(p, &t.Move) && s.sight.Distress[first] != "":
		t.wait = Wait{Cause(s.sight.Distress[first]), first}
	case !s.gate.Deadline.IsZero() && s.now.After(s.gate.Deadline):
		t.wait = Wait{TooLate, model.NoBroker}
	case !s.mayElect(p, first):
		t.wait = Wait{NoSlot, first}
	case !s.shiftLoad(p, &t.Move, first):
		t.wait = Wait{Busiest, first}
	default:
		s.enter(t, Electing, "")
		s.active = append(s.active, t)
		s.followElecting(t, p, false)
		if t.Phase.Ended() {
			s.active = s.active[:len(s.active)-1]
		}
	}
}

// followElecting puts the replicas in the planned order and hands the lead to the first, once that is in sync.
func (s *step) followElecting(t *task, p *model.Partition, overdue bool) {
	m, first := &t.Move, t.Move.To[0]
	ordered := slices.Equal(p.Replicas, m.To)
	fit := p.InSync(first) && s.c.Broker(first).Up()
	switch {
	case ordered && p.Leader() == first:
		// A request that is still on its way could undo the order, or a later move.
		if !t.Resent || s.now.Sub(t.since) >= throttle.Linger {
			s.enter(t, Done, "")
		}
	case !ordered && !slices.Equal(p.Replicas, t.Order) && !slices.Equal(p.Replicas, m.From):
		s.endUnelected(t, "someone else reordered the replicas")
	case overdue && !fit:
		s.endUnelected(t, fmt.Sprintf("broker %d is not in sync, and so was not elected", first))
	case overdue || s.due(t) && t.sends >= maxElections || t.refused():
		problem := fmt.Sprintf("broker %d did not take the lead", first)
		if t.failure != nil {
			problem += ": " + t.failure.Error()
		}
		s.endUnelected(t, problem)
	case fit && (t.sends == 0 || s.due(t)) && s.mayElect(p, first):
		s.elect(t, p)
	}
}

// elect asks for whichever of the planned order and leader is missing.
func (s *step) elect(t *task, p *model.Partition) {
	m, first := &t.Move, t.Move.To[0]
	if !slices.Equal(p.Replicas, m.To) {
		s.retarget(t, m.To, false)
		if s.now.Before(t.doubtUntil) && !t.Resent {
			t.Resent, s.unsaved[t] = true, true
		}
	}
	if p.Leader() != first {
		s.elections = append(s.elections, m.PartitionKey)
		s.elected[first]++
		s.elected[p.Leader()]++
	}
	s.sending(t)
}

// endUnelected ends a move without its planned leader. One that has put its replicas in place still counts as done.
func (s *step) endUnelected(t *task, problem string) {
	if copies(&t.Move) {
		s.enter(t, Done, problem)
	} else {
		s.enter(t, Skipped, problem)
	}
}

func (s *step) mayElect(p *model.Partition, id model.BrokerID) bool {
	return p.Leader() == id || max(s.elected[id], s.elected[p.Leader()]) < electionsPerStep
}
