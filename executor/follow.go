package executor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// maxTries is how often a move that has given way gets another turn.
const maxTries = 2

// standing is where Kafka shows a partition to be, as far as one move is concerned.
type standing uint8

const (
	unmoved   standing = iota // at rest on the old replicas
	underway                  // our reassignment is running
	arrived                   // at rest on the new replicas, which may be the old ones
	elsewhere                 // changed by someone else
	gone                      // the topic was deleted
)

func (t *task) standing(topic *model.Topic, p *model.Partition) standing {
	switch {
	case p == nil || topic.ID != t.Move.TopicID:
		return gone
	case p.Moving() && slices.Equal(p.Replicas, t.Order) && sameSet(p.State.Adding, t.adding):
		return underway
	case p.Moving():
		return elsewhere
	case sameSet(p.Replicas, t.Move.To):
		return arrived
	case sameSet(p.Replicas, t.Move.From):
		return unmoved
	}
	return elsewhere
}

// expects reports whether a move in this phase can stand there without anyone else having touched it.
func (p Phase) expects(at standing) bool {
	switch at {
	case unmoved:
		return p == Submitted || p == Undoing
	case underway:
		return p != Electing
	}
	return at == arrived
}

// follow takes a move one step on from what Kafka shows. Nothing is concluded from a view that contradicts
// the phase until it has lasted, since the view may trail.
func (s *step) follow(t *task) {
	if t.unanswered { // the wait starts only now that Kafka answers again
		t.unanswered, t.doubtUntil = false, s.now.Add(throttle.Linger)
	}
	overdue := lasted(&t.since, true, s.now, patience)
	topic, p := s.c.Partition(t.Move.PartitionKey)
	if t.Phase == Throttling {
		s.followThrottling(t, p, overdue)
		return
	}
	at := t.standing(topic, p)
	expected := t.Phase.expects(at)
	switch lasting := lasted(&t.unexplained, !expected, s.now, settle); {
	case !expected && !lasting:
	case at == gone:
		s.enter(t, Skipped, "the topic was deleted")
	case !expected && at == unmoved && t.Phase == Copying:
		s.enter(t, Undoing, "someone else cancelled it")
	case !expected:
		s.enter(t, Skipped, "someone else changed the partition")
	case t.Phase == Electing:
		s.followElecting(t, p, overdue)
	case t.Phase == Undoing:
		s.followUndoing(t, topic, p, at, overdue)
	case at == arrived && len(misplaced(p, &t.Move)) == 0:
		t.doubtUntil = time.Time{} // the request has shown
		s.enter(t, Electing, "")
		s.follow(t)
	case t.Phase == Copying:
		s.followCopying(t, topic, p)
	case at == underway || at == arrived && (len(t.adding) > 0 || len(shifting(p, &t.Move)) > 0):
		s.enter(t, Copying, "")
	default:
		s.followSubmitted(t, p, overdue)
	}
}

func (s *step) followCopying(t *task, topic *model.Topic, p *model.Partition) {
	m := &t.Move
	stalled := t.gap.stalled(s.now, p.Leader(), gapOf(p, t), s.options.StallAfter)
	if id := s.laggingStayer(p, m); id != model.NoBroker && p.Moving() && forBalance(m) && s.canCancel(t, topic, p) {
		s.enter(t, Undoing, fmt.Sprintf("it gave way to the replica on broker %d, which dropped out of sync", id))
		t.Again = t.Tries < maxTries && s.run.Stopped == ""
	} else if lost := s.lostReceiver(t, p); lost != "" {
		s.enter(t, Undoing, lost)
	} else if stalled {
		s.enter(t, Undoing, "it stalled: "+s.stallCause(t, topic, p))
	} else if s.due(t) {
		s.remindDirs(t, p)
	}
}

// inSync does not count a replica that Kafka has yet to take out of the ISR.
func (s *step) inSync(p *model.Partition, id model.BrokerID) bool {
	return p.InSync(id) && answers(s.c.Broker(id))
}

// laggingStayer returns a replica that the move keeps and that is out of sync, or NoBroker.
func (s *step) laggingStayer(p *model.Partition, m *model.Move) model.BrokerID {
	for _, id := range m.From {
		if !s.inSync(p, id) && slices.Contains(m.To, id) {
			return id
		}
	}
	return model.NoBroker
}

// lostReceiver says why a new replica is not worth waiting for, if that is so.
func (s *step) lostReceiver(t *task, p *model.Partition) string {
	if !p.Moving() {
		return ""
	}
	for _, id := range t.adding {
		switch b := s.c.Broker(id); {
		case b.Dead:
			return fmt.Sprintf("broker %d is dead", id)
		case b.Removing:
			return Wait{Cause(model.BrokerLeaving), id}.String()
		case slices.Contains(p.State.Failed, id) && slices.ContainsFunc(b.Dirs, func(d model.LogDir) bool { return d.Failed }):
			return fmt.Sprintf("its disk on broker %d has failed", id)
		}
	}
	return ""
}

func (s *step) receiversUp(t *task) bool {
	return !slices.ContainsFunc(t.adding, func(id model.BrokerID) bool { return !answers(s.c.Broker(id)) })
}

// due reports whether the task's latest request has had time to show. One from before a restart is dated now.
func (s *step) due(t *task) bool {
	t.sent = cmp.Or(t.sent, s.now)
	return s.now.Sub(t.sent) >= settle
}

// refused reports whether Kafka has turned the task's latest request down.
func (t *task) refused() bool { return errors.Is(t.failure, model.ErrRefused) }

// sending notes that this step makes a request for the task.
func (s *step) sending(t *task) { t.sent, t.sends, t.failure = s.now, t.sends+1, nil }

func (s *step) retarget(t *task, to []model.BrokerID, cancel bool) {
	s.retargets = append(s.retargets, model.Retarget{PartitionKey: t.Move.PartitionKey, TopicID: t.Move.TopicID, To: to, Cancel: cancel})
}
