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

const (
	// maxElections bounds the tries to hand over a leadership.
	maxElections = 5
	// electionsPerStep is how many leaderships a broker gives or takes at a time, since each makes clients reconnect.
	electionsPerStep = 10
	// maxTries is how often a move that has given way gets another turn.
	maxTries = 2
)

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
	expected := at == underway && t.Phase != Electing || at == arrived || at == unmoved && (t.Phase == Submitted || t.Phase == Undoing)
	switch surely := lasted(&t.unexplained, !expected, s.now, settle); {
	case !expected && !surely:
	case at == gone:
		s.end(t, Skipped, "the topic was deleted")
	case !expected && at == unmoved && t.Phase == Copying:
		s.enter(t, Undoing, "someone else cancelled it")
	case !expected:
		s.end(t, Skipped, "someone else changed the partition")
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

func (s *step) followThrottling(t *task, p *model.Partition, overdue bool) {
	switch wait := s.obstacle(t, p); {
	case s.gate.Hold || wait.Cause != "":
		s.enter(t, Waiting, "")
	case overdue:
		s.end(t, Skipped, "its throttle could not be set")
	}
}

func (s *step) followSubmitted(t *task, p *model.Partition, overdue bool) {
	switch wait := s.obstacle(t, p); {
	case errors.Is(t.failure, model.ErrRefused):
		s.enter(t, Undoing, t.failure.Error())
	case overdue:
		s.enter(t, Undoing, "Kafka did not take the request")
	case wait.Cause != "" && s.due(t):
		s.enter(t, Undoing, wait.String())
	}
}

// submit sends a move whose throttle is in force, or sends it again if the first request has come to nothing.
func (s *step) submit(t *task) {
	_, p := s.c.Partition(t.Move.PartitionKey)
	if t.Phase == Submitted && (s.gate.Hold || !s.due(t) || s.obstacle(t, p).Cause != "") {
		return
	}
	for setting, entries := range s.needs(t, p) {
		if setting.Name == model.SendRate && setting.Broker != s.c.Sender(p) || s.ledger.InForce(setting, entries) {
			continue
		}
		if err := s.ledger.Refusal(setting); err != nil && t.Phase == Throttling {
			s.end(t, Skipped, "its throttle could not be set: "+errors.Unwrap(err).Error())
		}
		return
	}
	if t.Phase == Throttling {
		t.Order, t.gap = stayerFirst(p, &t.Move), gapWatch{}
		s.enter(t, Submitted, "")
	} else {
		t.Resent, s.unsaved[t] = true, true
	}
	for _, choice := range t.Move.Dirs {
		if held, ok := p.CopyOn(choice.Broker); !ok || held.Dir != choice.Dir {
			s.dirs = append(s.dirs, model.DirChange{PartitionKey: t.Move.PartitionKey, DirChoice: choice})
		}
	}
	if !sameSet(t.Move.From, t.Move.To) {
		s.retarget(t, t.Order, false)
	}
	s.sending(t)
}

// stayerFirst orders the target so that Kafka, which prefers the first replica from the moment of submission,
// hands the lead to none that is new.
func stayerFirst(p *model.Partition, m *model.Move) []model.BrokerID {
	stayers := slices.DeleteFunc(slices.Concat(m.To[:1], []model.BrokerID{p.Leader()}, m.To[1:]), func(id model.BrokerID) bool {
		return !slices.Contains(m.To, id) || !slices.Contains(m.From, id)
	})
	if len(stayers) == 0 {
		return m.To
	}
	first := stayers[max(0, slices.IndexFunc(stayers, p.InSync))]
	return slices.Concat([]model.BrokerID{first}, model.Without(m.To, []model.BrokerID{first}))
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
		// A broker forgets the dir for a replica that has yet to arrive when it restarts.
		for _, choice := range m.Dirs {
			held, ok := p.CopyOn(choice.Broker)
			lane := throttle.Lane{Broker: choice.Broker, Name: model.DiskRate}
			if answers(s.c.Broker(choice.Broker)) && !slices.Contains(shifting(p, m), choice.Broker) &&
				(!ok || held.Dir != choice.Dir && s.ledger.InForce(lane.Setting(), nil)) {
				s.dirs = append(s.dirs, model.DirChange{PartitionKey: m.PartitionKey, DirChoice: choice})
				s.sending(t)
			}
		}
	}
}

// followElecting puts the replicas in the planned order and hands the lead to the first, once that is in sync.
func (s *step) followElecting(t *task, p *model.Partition, overdue bool) {
	m, first := &t.Move, t.Move.To[0]
	ordered := slices.Equal(p.Replicas, m.To)
	fit := p.InSync(first) && s.c.Broker(first).Up()
	var problem string
	switch {
	case ordered && p.Leader() == first:
		if t.Resent && s.now.Sub(t.since) < throttle.Linger {
			return // a late request could undo the order, or a later move
		}
	case !ordered && !slices.Equal(p.Replicas, t.Order) && !slices.Equal(p.Replicas, m.From):
		problem = "someone else reordered the replicas"
	case overdue && !fit:
		problem = fmt.Sprintf("broker %d is not in sync, and so was not elected", first)
	case overdue || s.due(t) && t.sends >= maxElections || errors.Is(t.failure, model.ErrRefused):
		problem = fmt.Sprintf("broker %d did not take the lead", first)
		if t.failure != nil {
			problem += ": " + t.failure.Error()
		}
	default:
		if fit && (t.sends == 0 || s.due(t)) && s.mayElect(p, first) {
			if !ordered {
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
		return
	}
	if problem != "" && !copies(m) {
		s.end(t, Skipped, problem)
	} else {
		s.end(t, Done, problem)
	}
}

func (s *step) mayElect(p *model.Partition, id model.BrokerID) bool {
	return p.Leader() == id || max(s.elected[id], s.elected[p.Leader()]) < electionsPerStep
}

// followUndoing cancels the move, waits to see that it is gone, and restores the order that the cancel has lost.
func (s *step) followUndoing(t *task, topic *model.Topic, p *model.Partition, at standing, overdue bool) {
	m := &t.Move
	due := t.sends == 0 || s.due(t)
	t.wait = Wait{}
	switch shifts := shifting(p, m); {
	case at == underway && !s.canCancel(t, topic, p):
		t.wait = Wait{Unsafe, model.NoBroker}
	case at == underway || len(shifts) > 0:
		if overdue {
			t.wait = Wait{Unheeded, model.NoBroker}
		}
		if !due {
			return
		}
		if at == underway {
			s.retarget(t, t.Order, true)
		}
		for _, id := range shifts {
			if held, ok := p.CopyOn(id); ok && answers(s.c.Broker(id)) { // naming the present dir cancels
				s.dirs = append(s.dirs, model.DirChange{PartitionKey: m.PartitionKey, DirChoice: model.DirChoice{Broker: id, Dir: held.Dir}})
			}
		}
		s.sending(t)
	case at == arrived && (!sameSet(m.From, m.To) || len(misplaced(p, m)) == 0): // it ended first
		s.enter(t, Electing, "")
	case at == unmoved && !slices.Equal(p.Replicas, m.From) && slices.Equal(p.Replicas, t.cancelledOrder()) && !overdue && !errors.Is(t.failure, model.ErrRefused):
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
		s.end(t, Cancelled, t.Reason)
	}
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

// held reports whether the move should be cancelled and cannot be.
func (t *task) held() bool { return t.Phase == Undoing && t.wait.Cause != "" }

// due reports whether the task's latest request has had time to show. One from before a restart is dated now.
func (s *step) due(t *task) bool {
	t.sent = cmp.Or(t.sent, s.now)
	return s.now.Sub(t.sent) >= settle
}

func (s *step) sending(t *task) { t.sent, t.sends, t.failure = s.now, t.sends+1, nil }

func (s *step) retarget(t *task, to []model.BrokerID, cancel bool) {
	s.retargets = append(s.retargets, model.Retarget{PartitionKey: t.Move.PartitionKey, TopicID: t.Move.TopicID, To: to, Cancel: cancel})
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
