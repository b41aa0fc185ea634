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
		s.end(t, Skipped, "its throttle could not be set")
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
			s.end(t, Skipped, "its throttle could not be set: "+err.Error())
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
