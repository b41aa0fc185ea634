package executor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
	"evenkeel/model/units"
)

// maxProblems bounds what Progress lists. Tasks gives all of them.
const maxProblems = 100

// Progress is how the latest run stands, and what the executor has in force.
type Progress struct {
	Run // zero if none was ever started

	Moves                                       int
	Waiting, InFlight, Done, Skipped, Cancelled int
	// Held counts the moves that should be cancelled and cannot be. They are not in InFlight, and may outlast the run.
	Held int

	Bytes       float64       // of the moves that are done or may yet be
	CopiedBytes float64       // of those
	TimeLeft    time.Duration // at the present throttles, or at the recent speed if that is lower

	// Wait is what most of the waiting moves wait for, other than a slot. It is zero if there is nothing.
	Wait Wait
	// OnlyTooLate is set where moves are waiting, and all of them only because of the deadline.
	OnlyTooLate bool
	Problems    []Problem // the first moves that did not go as planned

	Pinned float64 // the rate of every throttle; zero where they adapt
	Rates  []Rate  // the throttles in force
	// Alerts are for what needs an operator: held moves, rates that slow a repair, deleted throttles, settings
	// that could not be restored yet.
	Alerts []string
}

// Problem is a move that did not go as planned.
type Problem struct {
	model.PartitionKey
	Phase  Phase
	Reason string
}

// Rate is the throttle of one lane, in bytes per second.
type Rate struct {
	throttle.Lane
	BytesPerSec float64
}

// Running reports whether a run has started and not yet ended.
func (s *state) Running() bool { return !s.run.Started.IsZero() && s.run.Ended.IsZero() }

// Tasks yields the moves of the latest run.
func (s *state) Tasks(yield func(Task) bool) {
	for _, t := range s.tasks {
		if !yield(t.Task) {
			return
		}
	}
}

// Progress reports on the latest run, as of the latest step, given the cluster that this step was shown.
func (s *state) Progress(c *model.Cluster) Progress {
	p := Progress{Run: s.run, Moves: len(s.tasks), Pinned: s.governor.Pinned}
	waits := map[Wait]int{}
	for _, t := range s.tasks {
		p.count(t)
		if t.Phase == Waiting {
			waits[t.wait]++
		}
		if t.Reason != "" && t.Reason != s.run.Stopped && len(p.Problems) < maxProblems {
			p.Problems = append(p.Problems, Problem{t.Move.PartitionKey, t.Phase, t.Reason})
		}
		if t.held() && p.Held <= maxProblems {
			p.Alerts = append(p.Alerts, fmt.Sprintf("the move of %s is held (%s): %s", t.Move.PartitionKey, t.Reason, t.wait))
		}
	}
	p.OnlyTooLate = p.Waiting > 0
	most := 0
	for _, wait := range slices.SortedFunc(maps.Keys(waits), func(a, b Wait) int { return cmp.Compare(a.String(), b.String()) }) {
		p.OnlyTooLate = p.OnlyTooLate && wait.Cause == TooLate
		if wait.Cause != NoSlot && wait.Cause != "" && waits[wait] > most {
			p.Wait, most = wait, waits[wait]
		}
	}
	if s.Running() {
		p.TimeLeft = s.timeLeft(c, p.Bytes-p.CopiedBytes)
	}
	for lane, rate := range s.rates {
		p.Rates = append(p.Rates, Rate{lane, rate})
	}
	slices.SortFunc(p.Rates, func(a, b Rate) int { return a.Setting().Compare(b.Setting()) })
	p.Alerts = slices.Concat(p.Alerts, s.capAlerts(), s.settingAlerts(c))
	return p
}

func (p *Progress) count(t *task) {
	bytes := t.Move.Bytes + t.Move.DiskBytes
	left := 0.0
	switch {
	case t.Phase == Skipped:
		p.Skipped++
		return
	case t.Phase == Cancelled:
		p.Cancelled++
		return
	case t.Phase == Done:
		p.Done++
	case t.Phase == Waiting:
		p.Waiting++
		left = bytes
	case t.held():
		p.Held++
		left = t.left(bytes)
	default:
		p.InFlight++
		left = t.left(bytes)
	}
	p.Bytes += bytes
	p.CopiedBytes += bytes - left
}

// left is how much of its planned bytes a move in flight has yet to copy.
func (t *task) left(planned float64) float64 {
	if t.Phase == Electing {
		return 0
	} else if t.demands == nil { // not measured since a restart
		return planned
	}
	var left float64
	for _, d := range t.demands {
		if d.lane.Name != model.SendRate {
			left += d.bytes
		}
	}
	return min(left, planned)
}

// capAlerts points out a rate, perhaps a forgotten one, that slows a move which is needed or was asked for.
func (s *state) capAlerts() []string {
	for _, t := range s.active {
		for _, d := range t.demands {
			if !forBalance(&t.Move) && s.governor.Capped(d.lane) {
				return []string{fmt.Sprintf("copying is held to a throttle rate that broker %d had before the run; `evenkeel throttle RATE` overrides it", d.lane.Broker)}
			}
		}
	}
	return nil
}

func (s *state) settingAlerts(c *model.Cluster) (alerts []string) {
	if s.Running() && s.isWary(s.stepped) {
		alerts = append(alerts, fmt.Sprintf("%s was deleted %s ago while a move needed it, as Strimzi's Topic Operator and kafka-reassign-partitions --verify do; "+
			"it was put back, and each broker takes one move at a time", s.loss.Setting, units.Duration(s.stepped.Sub(s.loss.At))))
	}
	for _, setting := range s.leftovers {
		b := c.Broker(setting.Broker)
		if err := s.ledger.Refusal(setting); err != nil {
			alerts = append(alerts, fmt.Sprintf("%s is not restored yet: %v", setting, err))
		} else if setting.Topic == "" && setting.Name != model.CordonedDirs && b != nil && !answers(b) {
			alerts = append(alerts, fmt.Sprintf("%s will be restored when the broker is back", setting))
		}
	}
	return alerts
}
