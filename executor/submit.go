package executor

import (
	"slices"

	"evenkeel/model"
)

func (s *step) followThrottling(t *task, p *model.Partition, overdue bool) {
	switch wait := s.obstacle(t, p); {
	case s.gate.Hold || wait.Cause != "":
		s.enter(t, Waiting, "")
	case overdue:
		s.enter(t, Skipped, "its throttle could not be set")
	}
}

func (s *step) followSubmitted(t *task, p *model.Partition, overdue bool) {
	switch wait := s.obstacle(t, p); {
	case t.refused():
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
		// A follower's rate matters only if it comes to lead, and so is not waited for.
		if setting.Name == model.SendRate && setting.Broker != s.c.Sender(p) || s.ledger.InForce(setting, entries) {
			continue
		}
		if err := s.ledger.Refusal(setting); err != nil && t.Phase == Throttling {
			s.enter(t, Skipped, "its throttle could not be set: "+err.Error())
		}
		return
	}
	if t.Phase == Throttling {
		first := firstWhileMoving(p, &t.Move, t.standIn)
		t.Order, t.gap = slices.Concat([]model.BrokerID{first}, model.Without(t.Move.To, []model.BrokerID{first})), gapWatch{}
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

// firstWhileMoving picks the replica to submit first. Kafka prefers it from the moment of submission, and by default
// hands it the lead within five minutes, so it is one that stays, and if possible one that is in sync.
func firstWhileMoving(p *model.Partition, m *model.Move, standIn model.BrokerID) model.BrokerID {
	stayers := slices.DeleteFunc(slices.Concat([]model.BrokerID{m.To[0], p.Leader(), standIn}, m.To), func(id model.BrokerID) bool { return !stays(m, id) })
	if len(stayers) == 0 {
		return m.To[0]
	}
	return stayers[max(0, slices.IndexFunc(stayers, p.InSync))]
}
