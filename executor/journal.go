package executor

import (
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// Journal stores what the executor must know after a restart.
type Journal interface {
	// LoadJournal returns what has been saved, with the tasks in the order of their Index.
	LoadJournal() (Record, error)
	// SaveJournal saves all of a change or none of it, and returns once it is on disk.
	SaveJournal(Change) error
}

// Record is the whole of a journal.
type Record struct {
	Head  Head
	Tasks []Task
}

// Change is one write to a journal: the head, and only those tasks that have changed.
type Change struct {
	Head    Head
	Tasks   []Task
	Replace bool // the stored tasks belong to an earlier run, and are dropped first
}

// Head is the part of a journal whose size does not depend on the number of moves.
type Head struct {
	Run    Run              `json:"run,omitzero"`
	Claims []throttle.Claim `json:"claims,omitempty"`
	Pin    *Pin             `json:"pin,omitempty"`
	Loss   Loss             `json:"loss,omitzero"`
}

// Run is the latest set of moves that was started.
type Run struct {
	ID      uint64    `json:"id"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Stopped is why the run was stopped or cancelled, if it was.
	Stopped string `json:"stopped,omitempty"`
}

// Pin is a rate that the operator has put in place of the configured one. Zero adapts.
type Pin struct {
	Rate float64 `json:"rate"`
	// Configured is the rate that it replaces. The pin lapses when that is changed.
	Configured float64 `json:"configured"`
}

// Loss is the latest time that someone deleted a throttle which a move needed.
type Loss struct {
	At      time.Time     `json:"at"`
	Setting model.Setting `json:"setting"`
}

// Phase is how far a move has come.
type Phase string

// The phases. A move that copies nothing goes from Waiting straight to Electing.
const (
	Waiting    Phase = "waiting"    // for a slot
	Throttling Phase = "throttling" // for its throttle to read back
	Submitted  Phase = "submitted"  // sent to Kafka, but not yet seen there
	Copying    Phase = "copying"
	Electing   Phase = "electing" // the replicas are in place; their order and the leader follow
	Undoing    Phase = "undoing"  // being cancelled

	Done      Phase = "done"
	Skipped   Phase = "skipped"   // it could not be made
	Cancelled Phase = "cancelled" // it was given up, by request or because it stalled
)

// Ended reports whether the phase is a last one.
func (p Phase) Ended() bool { return p == Done || p == Skipped || p == Cancelled }

// Task is a move and how far it has come.
type Task struct {
	Index int        `json:"index"` // its place in the run's order
	Move  model.Move `json:"move"`
	Phase Phase      `json:"phase"`
	// Reason is why it is being undone, or did not end as planned.
	Reason string `json:"reason,omitempty"`
	// Order is Move.To as it was submitted, with a staying replica first.
	Order []model.BrokerID `json:"order,omitempty"`
	// Resent is set where it was submitted more than once, so that one request may still be on its way.
	Resent bool `json:"resent,omitempty"`
	// Again is set where it goes back to Waiting once it is undone, and Tries counts how often it has.
	Again bool `json:"again,omitempty"`
	Tries int  `json:"tries,omitempty"`
}
