package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel/model"
	"evenkeel/model/units"
)

const (
	// confirmFailure is how long a failed disk must show before its replicas are rebuilt.
	confirmFailure = time.Minute
	// firstReadings is how long after the start the sidecars are back and rates are known.
	firstReadings = 15 * time.Second
	// freshReadings is how long after a run the readings of load still tell of the cluster before it.
	freshReadings    = 2 * time.Minute
	awaitingReadings = "waiting for fresh readings after the last run"
)

// Triggers lists those that have a mode, in order of priority.
func Triggers() []Trigger {
	return []Trigger{Failure, DiskFull, Removal, Demotion, Overload, Join, Racks, Imbalance}
}

// Decision is the most urgent work that is due, if any is, and the reason why other work is not.
type Decision struct {
	Work    *Work
	Waiting []Verdict
}

// Decide says what to do. While a run is in progress, only work that would displace it is due.
func (s *State) Decide(x *Situation, run *Run) Decision {
	var d Decision
	if x.Outage != "" {
		d.Waiting = append(d.Waiting, Verdict{Outcome: Outage, Trigger: Failure,
			Detail: x.Outage + ", so nothing is rebuilt unasked; `evenkeel broker remove` gives brokers up"})
	}
	for _, trigger := range Triggers() {
		if s.since(trigger).IsZero() || run != nil && run.Trigger == trigger && !run.Stopping {
			continue
		}
		why := s.describe(x, trigger)
		wait := s.obstacle(x, trigger)
		if wait.Outcome == "" {
			work := s.work(x, trigger, why)
			switch {
			case len(work.Requests)+len(work.Moves) == 0:
				wait = work.Otherwise
			case d.Work == nil && (run == nil || s.displaces(trigger, run)):
				d.Work = work
				continue
			default:
				wait = Verdict{Outcome: Running, Detail: "other work goes first"}
			}
		}
		wait.Trigger, wait.Detail = trigger, why+": "+wait.Detail
		d.Waiting = append(d.Waiting, wait)
	}
	return d
}

// Idle sums up a pass that has nothing to run.
func (s *State) Idle(x *Situation, waiting []Verdict) Verdict {
	if s.Paused != nil {
		return s.paused()
	}
	if len(waiting) > 0 {
		return waiting[0]
	}
	if settling := s.settling(x); settling.Outcome != "" {
		return settling
	}
	var idle, near []model.Goal
	var obstacles []string
	for _, standing := range x.Assessment.Goals {
		switch {
		case standing.Met():
		case slices.Contains(x.Ignored, standing.Goal):
			idle = append(idle, standing.Goal)
		case avoidable(standing):
			near = append(near, standing.Goal)
		default:
			obstacles = append(obstacles, fmt.Sprintf("%s: %s", standing.Goal, cmp.Or(standing.Obstacle, "no move would help")))
		}
	}
	if len(idle) > 0 {
		obstacles = append(obstacles, "too little used to be worth evening out: "+listed(idle))
	}
	if len(near) > 0 {
		obstacles = append(obstacles, "too near the goal to be worth a move: "+listed(near))
	}
	return Verdict{Outcome: Balanced, Detail: cmp.Or(strings.Join(obstacles, "; "), "every goal is met")}
}

// obstacle gives the first reason why a trigger's work is not due, or the zero Verdict.
func (s *State) obstacle(x *Situation, trigger Trigger) Verdict {
	if barred := s.barred(x, trigger); barred.Outcome != "" {
		return barred
	}
	if settling := s.settling(x); settling.Outcome != "" && trigger.waitsForCalm() {
		return settling
	}
	if until, what := s.ripens(x, trigger); x.Now.Before(until) {
		return Verdict{Outcome: Watching, Until: until, Detail: what}
	}
	if windows := x.Settings.Windows; trigger.windowed() && !windows.Open(x.Now) {
		opens := windows.Opens(x.Now)
		return Verdict{Outcome: WindowClosed, Until: opens, Detail: "the next window opens " + opens.Format("Mon 15:04 MST")}
	}
	if a := s.attempts[trigger]; x.Now.Before(a.next) {
		a.verdict.Until, a.verdict.Attempts = a.next, a.count
		if a.verdict.Outcome == Stuck && len(x.Foreign) > 0 {
			a.verdict.Detail += "; " + x.nameForeign()
		}
		return a.verdict
	}
	return Verdict{}
}

// barred gives the reason why an operator does not want a trigger's work, or the zero Verdict.
func (s *State) barred(x *Situation, trigger Trigger) Verdict {
	switch {
	case x.Settings.Mode(trigger) == Off:
		return Verdict{Outcome: SwitchedOff, Detail: fmt.Sprintf("triggers.%s is off in the configuration", trigger)}
	case s.Paused != nil:
		return s.paused()
	case s.Cancelled != nil && s.CancelledWork == trigger:
		return Verdict{Outcome: Cancelled, Until: s.Cancelled.Until, Detail: "cancelled by " + s.Cancelled.By + "; `evenkeel resume` takes it up again"}
	case trigger == Removal:
		if err := CheckRemoval(x.Cluster, nil); err != nil {
			return Verdict{Outcome: Stuck, Detail: err.Error()}
		}
	}
	return Verdict{}
}

func (s *State) paused() Verdict {
	return Verdict{Outcome: Paused, Until: s.Paused.Until, Detail: "paused by " + s.Paused.By + "; `evenkeel resume` ends the pause"}
}

func (s *State) settling(x *Situation) Verdict {
	switch until := s.LastUnsettled.Add(x.Settings.Settle); {
	case x.unsettled != "":
		return Verdict{Outcome: Settling, Detail: x.unsettled}
	case x.Now.Before(until) && len(x.Foreign) > 0:
		return Verdict{Outcome: Settling, Until: until, Detail: x.nameForeign()}
	case x.Now.Before(until):
		return Verdict{Outcome: Settling, Until: until, Detail: "a restart, or someone else's reassignment, has only just ended"}
	}
	return Verdict{}
}

// ripens is when a trigger's cause will have lasted long enough, and what is waited for until then.
func (s *State) ripens(x *Situation, trigger Trigger) (time.Time, string) {
	since := s.since(trigger)
	fresh := s.ledger.lastEnd.Add(min(freshReadings, x.Settings.Sustained))
	switch trigger {
	case Failure:
		if !slices.ContainsFunc(x.Brokers, func(b BrokerStatus) bool { return b.Health == Dead }) {
			return since.Add(min(confirmFailure, x.Settings.DeadAfter)), "making sure that it has failed"
		}
	case DiskFull: // a replica that has left takes a minute to be deleted
		return fresh, awaitingReadings
	case Join:
		if !slices.ContainsFunc(s.subjects(x, Join), func(id model.BrokerID) bool { return s.Brokers[id].Wants != WantsTopUp }) {
			return fresh, awaitingReadings
		}
		if measured := s.began.Add(min(firstReadings, x.Settings.JoinWait)); measured.After(s.LastJoin.Add(x.Settings.JoinWait)) {
			return measured, "waiting for the first readings of load"
		}
		return s.LastJoin.Add(x.Settings.JoinWait), "waiting for more brokers to join"
	case Overload, Imbalance:
		if sustained := since.Add(x.Settings.Sustained); sustained.After(fresh) {
			return sustained, "it has yet to last " + units.Duration(x.Settings.Sustained)
		}
		return fresh, awaitingReadings
	}
	return time.Time{}, ""
}

func (t Trigger) waitsForCalm() bool { return t == Join || t == Racks || t == Imbalance }

func (t Trigger) windowed() bool { return t == Racks || t == Imbalance }

func (t Trigger) urgent() bool { return t == Failure || t == DiskFull }
