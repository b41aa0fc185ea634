package policy

import (
	"maps"
	"time"

	"evenkeel/model"
)

const (
	// The wait after an attempt doubles with each one that leaves the cause in place.
	firstRetry  = 2 * time.Second
	urgentRetry = 5 * time.Minute
	lastRetry   = time.Hour
	// proposalAge is how long a proposal stands before a fresh one is made.
	proposalAge = time.Hour
)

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
	s.postponed.answered(w.Trigger)
	if w.Trigger == Join {
		for _, id := range w.Brokers {
			s.Brokers[id].Wants = WantsNothing
		}
	}
}

// Ended records the end of a run. Trouble is why some of its moves failed, if any did; whole is set if all were made.
func (s *State) Ended(now time.Time, run *Run, done []model.Move, whole bool, trouble string) {
	s.Account(now, run, done)
	if s.ledger.lastEnd = now; run.Copies {
		s.postponed.answered(run.Trigger)
	}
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
