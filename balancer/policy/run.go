package policy

import (
	"slices"
	"time"

	"evenkeel/executor"
	"evenkeel/model"
)

// Run is what the policy needs to know of a plan that is being carried out.
type Run struct {
	Trigger  Trigger
	Brokers  []model.BrokerID // those that it is about
	Started  time.Time
	Asked    bool // an operator has applied it, so none of the limits hold
	Copies   bool
	Stopping bool // only the moves in flight are left
}

// displaces reports whether a trigger's work goes before the run in progress.
func (s *State) displaces(trigger Trigger, run *Run) bool {
	switch {
	case run.Stopping:
		return trigger.urgent() || trigger == Removal
	case run.Asked:
		// A fault that was there when the operator chose the plan may be the very thing that it mends.
		return trigger.urgent() && s.since(trigger).After(run.Started)
	case slices.Index(Triggers(), trigger) > slices.Index(Triggers(), run.Trigger):
		return false
	}
	return trigger.urgent() || run.Trigger.windowed() || run.Trigger == Join && trigger != Overload
}

// Gate says which moves of the run, which may be nil, can start now.
func (s *State) Gate(x *Situation, run *Run) executor.Gate {
	gate := executor.Gate{Hold: s.Paused != nil}
	if run != nil && !run.Asked && run.Trigger.windowed() {
		gate.Deadline, gate.Window = x.Settings.Windows.Closes(x.Now), x.Settings.Windows.Longest()
	}
	return gate
}

// Obsolete says why an unasked run should start no more moves, if it should not. What is left is planned afresh.
func (s *State) Obsolete(x *Situation, run *Run) string {
	switch {
	case run.Asked || run.Stopping:
		return ""
	case s.Paused != nil:
		return "paused by " + s.Paused.By
	case x.Settings.Mode(run.Trigger) != Auto:
		return "the trigger is no longer automatic"
	case x.unsettled != "" && (run.Trigger.waitsForCalm() || run.Trigger == Overload && run.Copies):
		return x.unsettled
	case s.outdated(x, run):
		return "the brokers that it was planned for have changed"
	case run.Trigger.windowed() && !x.Settings.Windows.Open(x.Now):
		return "the window has closed"
	}
	return ""
}

func (s *State) outdated(x *Situation, run *Run) bool {
	if !slices.Contains([]Trigger{Failure, Removal, Demotion, Join}, run.Trigger) {
		return false
	}
	subjects := s.subjects(x, run.Trigger)
	for _, id := range model.Without(run.Brokers, subjects) {
		// It is back, or restored. One that the run has emptied is no longer a subject either.
		i := slices.IndexFunc(x.Brokers, func(b BrokerStatus) bool { return b.ID == id })
		if i >= 0 && x.Brokers[i].Replicas > 0 && run.Trigger != Join {
			return true
		}
	}
	return len(model.Without(subjects, run.Brokers)) > 0
}
