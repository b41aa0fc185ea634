package policy

import (
	"slices"

	"evenkeel/goals"
	"evenkeel/model"
)

// postponed is uneven traffic that no copy could answer, for want of history. It counts as uneven until it is back
// within the tolerance or has had its plan: left just short of startAt, noise would start a copy some day.
type postponed struct {
	goals []model.Goal
	due   bool // there is history now
}

// follow takes the goals that are a cause at present, and adds the postponed ones to the situation once they are due.
func (p *postponed) follow(x *Situation, causes []model.Goal) {
	p.due = !x.learning()
	p.goals = slices.DeleteFunc(goals.Balance(), func(goal model.Goal) bool {
		waits := slices.Contains(p.goals, goal) || !p.due && isTraffic(goal) && slices.Contains(causes, goal)
		return !waits || !avoidable(x.standing(goal))
	})
	if p.due && x.unsettled == "" {
		x.uneven = append(x.uneven, p.goals...)
	}
}

// answered notes that a trigger's work has copied what was worth copying.
func (p *postponed) answered(trigger Trigger) {
	if p.due && trigger == Imbalance {
		p.goals = nil
	}
}
