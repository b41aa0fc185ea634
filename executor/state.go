package executor

import (
	"cmp"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// state is all that the executor knows.
type state struct {
	options Options
	run     Run
	pin     *Pin
	loss    Loss

	tasks   []*task // the run's, by Index
	waiting []*task // in the order in which they are offered a slot
	active  []*task
	unsaved map[*task]bool

	ledger   *throttle.Ledger
	governor throttle.Governor
	monitor  throttle.Monitor

	sight     Sight
	watched   time.Time                    // when sight was taken
	unsent    bool                         // the latest step could not be saved, and so sent nothing
	stepped   time.Time                    // the latest step
	rates     map[throttle.Lane]float64    // as that step chose them
	copiedAt  map[model.BrokerID]time.Time // when each broker last took part in a move
	ailing    map[model.BrokerID]bool      // in distress that our moves have not caused
	busiest   model.Load                   // the busiest broker's part of the cluster's load, as first seen in the run
	copyless  int                          // how many admissions in a row have left no copy in flight
	blocked   time.Time                    // since when no move has been able to start or go on
	finishing time.Time                    // since when only clean-up has been left
	leftovers []model.Setting              // borrowed, and no longer needed
	spaceSeen time.Time                    // when the disks were last looked at
	speed     speedometer
}

// task is a Task with what need not survive a restart. All its timers start afresh after one.
type task struct {
	Task
	adding  []model.BrokerID
	sender  model.BrokerID // as last seen
	standIn model.BrokerID // it is to lead while the move runs, if neither the old leader nor the planned one can
	wait    Wait           // why it has not started, or why it is held

	since       time.Time // in this phase
	sent        time.Time // the latest request
	sends       int       // in this phase
	failure     error     // of the latest request
	unanswered  bool      // a request may still be on its way
	doubtUntil  time.Time // when it no longer is
	unexplained time.Time // since when Kafka has shown something other than this phase expects

	reordering bool // the order that a cancel has lost is being restored

	demands []demand
	gap     gapWatch
}

func newTask(stored Task) *task {
	t := &task{Task: stored, adding: stored.Move.Adding(), standIn: model.NoBroker}
	if len(stored.Move.From) > 0 {
		t.sender = stored.Move.From[0]
	}
	return t
}

func restore(record Record) *state {
	s := &state{pin: record.Head.Pin, loss: record.Head.Loss, ledger: throttle.NewLedger(record.Head.Claims)}
	s.copiedAt, s.ailing = map[model.BrokerID]time.Time{}, map[model.BrokerID]bool{}
	s.begin(record.Head.Run, record.Tasks)
	for _, t := range s.active {
		t.unanswered = t.Phase == Submitted || t.Phase == Undoing || t.Phase == Electing
	}
	return s
}

func (s *state) head() Head {
	return Head{Run: s.run, Claims: s.ledger.Claims(), Pin: s.pin, Loss: s.loss}
}

// begin replaces the run. Moves that stay in flight keep their timers.
func (s *state) begin(run Run, tasks []Task) {
	inFlight := s.inFlight()
	s.run, s.tasks, s.waiting, s.active, s.unsaved = run, nil, nil, nil, map[*task]bool{}
	s.busiest, s.copyless = model.Load{}, 0
	s.blocked, s.finishing, s.speed = time.Time{}, time.Time{}, speedometer{}
	for _, stored := range tasks {
		t := newTask(stored)
		switch {
		case t.Phase == Waiting:
			s.waiting = append(s.waiting, t)
		case !t.Phase.Ended():
			t = cmp.Or(inFlight[t.Move.PartitionKey], t)
			t.Task = stored
			s.active = append(s.active, t)
		}
		s.tasks = append(s.tasks, t)
	}
}

// inFlight holds the moves that Kafka may know of.
func (s *state) inFlight() map[model.PartitionKey]*task {
	tasks := make(map[model.PartitionKey]*task, len(s.active))
	for _, t := range s.active {
		if t.Phase != Throttling {
			tasks[t.Move.PartitionKey] = t
		}
	}
	return tasks
}

// stop drops the moves that Kafka does not know of yet, and with undo turns back those that it does.
func (s *state) stop(reason string, undo bool) {
	if !s.Running() {
		return
	}
	s.run.Stopped = cmp.Or(reason, "it was cancelled")
	for _, t := range slices.Concat(s.waiting, s.active) {
		switch {
		case t.Phase == Waiting || t.Phase == Throttling:
			s.enter(t, Cancelled, s.run.Stopped)
		case undo && (t.Phase == Submitted || t.Phase == Copying):
			s.enter(t, Undoing, s.run.Stopped)
		case t.Again:
			t.Again, s.unsaved[t] = false, true
		}
	}
	s.waiting = nil
	s.active = slices.DeleteFunc(s.active, func(t *task) bool { return t.Phase.Ended() })
}

// enter puts a task into a phase, whose timers start at its next step.
func (s *state) enter(t *task, phase Phase, reason string) {
	t.Phase, t.Reason = phase, reason
	t.since, t.unexplained, t.sends, t.failure, t.wait = time.Time{}, time.Time{}, 0, nil, Wait{}
	s.unsaved[t] = true
}
