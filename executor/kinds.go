package executor

import (
	"slices"

	"evenkeel/model"
)

func isRepair(m *model.Move) bool { return m.Reason == model.GoalRepair }

// forBalance reports whether the move is one that nobody asked for and that can wait.
func forBalance(m *model.Move) bool {
	return !isRepair(m) && m.Reason != model.GoalReplication && m.Reason != model.GoalRequested
}

// copies reports whether the move does more than reorder the replicas and elect a leader.
func copies(m *model.Move) bool { return len(m.Dirs) > 0 || !sameSet(m.From, m.To) }

// replacesLost reports whether the move drops a replica that is out of sync, and so costs no redundancy.
func replacesLost(p *model.Partition, m *model.Move) bool {
	return slices.ContainsFunc(m.From, func(id model.BrokerID) bool { return !p.InSync(id) && !slices.Contains(m.To, id) })
}

// optionalLead reports whether the move changes the leader, and only for the sake of balance.
func optionalLead(p *model.Partition, m *model.Move) bool {
	return p.Leader() != m.To[0] && forBalance(m) && m.Reason != model.GoalDemotion
}

// stays reports whether a broker holds a replica both before and after the move.
func stays(m *model.Move, id model.BrokerID) bool {
	return slices.Contains(m.From, id) && slices.Contains(m.To, id)
}

func sameSet(a, b []model.BrokerID) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(id model.BrokerID) bool { return !slices.Contains(b, id) })
}
