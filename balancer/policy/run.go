package policy

import (
	"maps"
	"slices"
	"time"

	"evenkeel/executor"
	"evenkeel/model"
)

const (
	// The wait after an attempt doubles with each one that leaves the cause in place.
	firstRetry  = 2 * time.Second
	urgentRetry = 5 * time.Minute
	lastRetry   = time.Hour
	// proposalAge is how long a proposal stands before a fresh one is made.
	proposalAge = time.Hour
	// cancelHolds is how long cancelled work stays undone.
	cancelHolds = time.Hour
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

// attempt is what came of the last try at a trigger's work.
type attempt struct {
	count   int
	next    time.Time
	verdict Verdict
	ledLast bool // the last plan only changed leaders
}

// Reconsider forgets what came of earlier attempts, because what they depended on has changed.
func (s *State) Reconsider() { clear(s.attempts) }

// Defer records why nothing was run for the work, and keeps it from being planned again at once.
func (s *State) Defer(now time.Time, trigger Trigger, verdict Verdict) {
	a := s.attempts[trigger]
	longest := urgentRetry
	if trigger.waitsForCalm() {
		longest = lastRetry
	}
	wait := min(longest, firstRetry<<min(a.count, 20))
	if verdict.PlanID != "" {
		wait = proposalAge
	}
	a.count, a.next, a.verdict = a.count+1, now.Add(wait), verdict
	if verdict.Until.After(now) && (verdict.Until.Before(a.next) || verdict.Outcome == WindowClosed) {
		a.next = verdict.Until
	}
	s.attempts[trigger] = a
}

// Planned records that a plan was found for the work.
func (s *State) Planned(trigger Trigger, copies bool) {
	a := s.attempts[trigger]
	a.ledLast = !copies
	s.attempts[trigger] = a
}

// Unplannable records that no plan does the work any good.
func (s *State) Unplannable(now time.Time, w *Work, verdict Verdict) {
	s.Defer(now, w.Trigger, verdict)
	if w.Trigger == Join {
		for _, id := range w.Brokers {
			s.Brokers[id].Wants = WantsNothing
		}
	}
}

// Ended records the end of a run. Trouble is why some of its moves failed, if any did; whole is set if all were made.
func (s *State) Ended(now time.Time, run *Run, done []model.Move, whole bool, trouble string) {
	s.Account(now, run, done)
	s.ledger.lastEnd = now
	maps.DeleteFunc(s.attempts, func(trigger Trigger, _ attempt) bool { return trigger != run.Trigger })
	switch {
	case trouble != "":
		s.Defer(now, run.Trigger, Verdict{Outcome: Stuck, Detail: trouble})
	case whole:
		s.Defer(now, run.Trigger, Verdict{Outcome: Watching, Detail: "a run has just ended"})
	}
	for _, id := range run.Brokers {
		switch m := s.Brokers[id]; {
		case run.Trigger != Join || !whole || m == nil:
		case m.Wants == WantsReplicas:
			m.Wants = WantsTopUp
		default:
			m.Wants = WantsNothing
		}
	}
}

// Account sets the moves against the day's allowance and lets their partitions rest.
// After a restart, it is called again for the recent runs, oldest first.
func (s *State) Account(ended time.Time, run *Run, done []model.Move) {
	var changes []model.Move
	for _, m := range done {
		if len(m.Dirs) > 0 || !slices.Equal(m.From, m.To) { // an election alone only restores what was planned before
			changes, s.ledger.moved[m.PartitionKey] = append(changes, m), ended
			if len(m.Dirs)+len(m.Adding()) == 0 {
				s.ledger.led[m.PartitionKey] = ended
			}
		}
	}
	if run.Trigger == Imbalance && !run.Asked && len(changes) > 0 {
		s.ledger.spending = append(s.ledger.spending, spending{ended, model.CostOf(changes)})
	}
}

// ledger is what has moved lately.
type ledger struct {
	moved    map[model.PartitionKey]time.Time
	led      map[model.PartitionKey]time.Time // those of them that only got another leader
	spending []spending                       // on evening out load in the last day, oldest first
	lastEnd  time.Time
}

type spending struct {
	at   time.Time
	cost model.Cost
}

func (l *ledger) forget(now time.Time, rest time.Duration) {
	rested := func(_ model.PartitionKey, at time.Time) bool { return now.Sub(at) >= rest }
	maps.DeleteFunc(l.moved, rested)
	maps.DeleteFunc(l.led, rested)
	l.spending = slices.DeleteFunc(l.spending, func(s spending) bool { return now.Sub(s.at) >= day })
}

// resting gives the partitions that a plan must leave alone. One that was copied may still change its leader:
// a broker that has just been filled holds no others.
func (l *ledger) resting(leadersOnly bool) map[model.PartitionKey]bool {
	changed := l.moved
	if leadersOnly {
		changed = l.led
	}
	resting := make(map[model.PartitionKey]bool, len(changed))
	for key := range changed {
		resting[key] = true
	}
	return resting
}

// spent adds up the last day, and tells when the first of it no longer counts.
func (l *ledger) spent() (bytes float64, leaders int, renews time.Time) {
	for _, s := range slices.Backward(l.spending) {
		bytes, leaders, renews = bytes+s.cost.Bytes+s.cost.DiskBytes, leaders+s.cost.LeaderChanges, s.at.Add(day)
	}
	return bytes, leaders, renews
}
