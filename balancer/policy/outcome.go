package policy

import (
	"slices"
	"time"
)

// Outcome is how a pass ends: in an action, or in a named reason for none.
type Outcome string

// The outcomes.
const (
	Balanced     Outcome = "balanced"
	Running      Outcome = "running"
	Planning     Outcome = "planning"
	Starting     Outcome = "starting"    // the cluster has not been seen yet
	Unreachable  Outcome = "unreachable" // the cluster cannot be seen
	Standby      Outcome = "standby"     // this daemon does not hold the lock
	Paused       Outcome = "paused"
	Cancelled    Outcome = "cancelled" // an operator has cancelled this work a short while ago
	Outage       Outcome = "outage"
	Settling     Outcome = "settling" // a broker is down or catching up, or has just been
	Watching     Outcome = "watching" // the cause has yet to last long enough
	Learning     Outcome = "learning" // there is too little history to copy data for traffic
	WindowClosed Outcome = "window-closed"
	BudgetSpent  Outcome = "budget-spent"
	Proposed     Outcome = "proposed" // a plan waits for an operator
	DryRun       Outcome = "dry-run"  // a plan would have run
	SwitchedOff  Outcome = "off"
	Stuck        Outcome = "stuck" // no plan helps, or the last one failed
)

// Outcomes lists every outcome.
func Outcomes() []Outcome {
	return []Outcome{
		Balanced, Running, Planning, Starting, Unreachable, Standby, Paused, Cancelled, Outage, Settling, Watching,
		Learning, WindowClosed, BudgetSpent, Proposed, DryRun, SwitchedOff, Stuck,
	}
}

// Verdict is an outcome with its particulars.
type Verdict struct {
	Outcome  Outcome
	Trigger  Trigger   // the work that it concerns, if any
	Detail   string    // one line, with what would change it
	Until    time.Time // when it changes by itself, if that is known
	Attempts int       // at the work, since its cause arose
	PlanID   string    // for Proposed and DryRun
}

func (v Verdict) String() string { return string(v.Outcome) + ": " + v.Detail }

// Alert reports whether the cluster is at risk and will stay so until someone steps in.
func (v Verdict) Alert() bool {
	return v.Outcome == Outage || v.Outcome == Unreachable ||
		slices.Contains([]Trigger{Failure, DiskFull, Overload}, v.Trigger) &&
			slices.Contains([]Outcome{Paused, Cancelled, Proposed, DryRun, SwitchedOff, Stuck}, v.Outcome)
}
