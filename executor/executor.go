// Package executor carries out moves on a Kafka cluster, and is safe to kill at any instant.
//
// This file is the runner, which does all the I/O. Everything else is pure: it takes the time, the cluster and what
// was read, and returns what to send.
package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
	"evenkeel/model/units"
)

// Kafka is what the executor asks of a cluster. Each change returns an error for every item that is not known to
// have been accepted, which wraps model.ErrRefused where it is known not to have been.
type Kafka interface {
	ReadSettings(context.Context, []model.Setting) (map[model.Setting]model.SettingValue, error)
	ChangeSettings(context.Context, []model.SettingChange) map[model.Setting]error
	ChangeDirs(context.Context, []model.DirChange) map[model.PartitionKey]error
	Reassign(context.Context, []model.Retarget) map[model.PartitionKey]error
	Elect(context.Context, []model.PartitionKey) map[model.PartitionKey]error
}

// Options is what an operator may set. The zero value of each field is its default.
type Options struct {
	Limits  model.Limits
	Rate    float64 // bytes per second that each broker sends or receives for moves; zero adapts
	MaxRate float64 // the most that an adapting rate adds to the moving partitions' own traffic
	Slots   int     // the large moves that a broker sends, and receives, at one time
	// StallAfter is how long a move may get no nearer to its end, or a run may find no move that can start.
	StallAfter time.Duration
}

// The defaults of Options.
const (
	DefaultSlots      = 4
	DefaultStallAfter = 5 * time.Minute // outlasts the restart of a broker
)

func (o Options) withDefaults() Options {
	o.Limits = cmp.Or(o.Limits, model.DefaultLimits())
	o.Slots = cmp.Or(o.Slots, DefaultSlots)
	o.StallAfter = cmp.Or(o.StallAfter, DefaultStallAfter)
	return o
}

// Gate says which moves may start in one step. Its zero value lets all of them.
type Gate struct {
	Hold     bool      // none starts; those in flight go on
	Deadline time.Time // a move starts only if it is expected to end by then
	// Window, if set, exempts from the deadline the moves that take longer than this.
	Window time.Duration
}

// Executor runs one set of moves at a time. It is not safe for concurrent use.
type Executor struct {
	kafka   Kafka
	journal Journal
	saved   Head
	*state
}

// New takes over whatever the journal holds. The next Step carries on from what Kafka then reports.
func New(kafka Kafka, journal Journal, options Options) (*Executor, error) {
	record, err := journal.LoadJournal()
	if err != nil {
		return nil, fmt.Errorf("read the journal: %w", err)
	}
	e := &Executor{kafka: kafka, journal: journal, saved: record.Head, state: restore(record)}
	e.Configure(options)
	return e, nil
}

// Configure replaces the options from the next step on.
func (e *Executor) Configure(options Options) {
	e.options = options.withDefaults()
	if e.pin != nil && e.pin.Configured != options.Rate {
		e.pin = nil
	}
	e.governor.Pinned, e.governor.Max = options.Rate, options.MaxRate
	if e.pin != nil {
		e.governor.Pinned = e.pin.Rate
	}
}

// Start begins a run, which Step then carries out. A move whose partition has changed is skipped; if the rest break
// a hard rule, the error is a *model.Violation and nothing starts. A run that has not ended is superseded:
// its waiting moves are dropped, and those in flight go on as part of the new one.
func (e *Executor) Start(now time.Time, c *model.Cluster, id uint64, moves []model.Move) error {
	tasks, err := e.tasksFor(c, moves)
	if err != nil {
		return err
	}
	change := Change{Head: e.head(), Tasks: tasks, Replace: true}
	change.Head.Run = Run{ID: id, Started: now}
	if err := e.journal.SaveJournal(change); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	e.saved = change.Head
	e.begin(change.Head.Run, tasks)
	return nil
}

// Stop drops the moves that have not started. The run ends once those in flight have.
func (e *Executor) Stop(reason string) error {
	e.stop(reason, false)
	return e.save()
}

// Cancel drops the moves that have not started, and has the next steps undo those in flight where that is safe.
func (e *Executor) Cancel(reason string) error {
	e.stop(reason, true)
	return e.save()
}

// SetRate pins every throttle at so many bytes per second, or with zero lets them adapt. It holds for later runs
// too, until Options.Rate is changed.
func (e *Executor) SetRate(rate float64) error {
	if err := CheckRate(rate); err != nil {
		return err
	}
	e.pin = &Pin{Rate: rate, Configured: e.options.Rate}
	e.Configure(e.options)
	e.ledger.Retake()
	return e.save()
}

// CheckRate refuses a rate that cannot be pinned. Zero, which adapts, is allowed.
func CheckRate(rate float64) error {
	if rate != 0 && !(rate >= throttle.MinPinned && rate < math.MaxInt64/2) {
		return fmt.Errorf("a throttle of %g bytes per second is out of range: give one of at least %s, such as 50MB/s", rate, units.Rate(throttle.MinPinned))
	}
	return nil
}

// Step does what is due, given the cluster as it is now. Call it about once a second during a run, and on every pass
// otherwise, since it also cleans up and cordons. An error is only to be shown: the next step tries again.
func (e *Executor) Step(ctx context.Context, now time.Time, c *model.Cluster, gate Gate) error {
	s := e.decide(now, c, gate)
	var readings throttle.Readings
	var readErr error
	if settings := s.toRead(); len(settings) > 0 {
		readings, readErr = e.kafka.ReadSettings(ctx, settings)
	}
	s.act(readings)
	err := e.save()
	if e.unsent = err != nil; e.unsent {
		return err
	}
	return cmp.Or(e.send(ctx, s), readErr)
}

// send makes a step's changes, each kind only for the partitions where the kind before went through.
func (e *Executor) send(ctx context.Context, s *step) error {
	var first error
	if len(s.settings) > 0 {
		failed := e.kafka.ChangeSettings(ctx, s.settings)
		for _, setting := range slices.SortedFunc(maps.Keys(failed), model.Setting.Compare) {
			e.ledger.Failed(s.now, setting, failed[setting])
			first = cmp.Or(first, failed[setting])
		}
	}
	failed := map[model.PartitionKey]error{}
	if len(s.dirs) > 0 {
		maps.Copy(failed, e.kafka.ChangeDirs(ctx, s.dirs))
	}
	retargets := slices.DeleteFunc(s.retargets, func(r model.Retarget) bool { return !r.Cancel && failed[r.PartitionKey] != nil })
	if len(retargets) > 0 {
		maps.Copy(failed, e.kafka.Reassign(ctx, retargets))
	}
	if elections := slices.DeleteFunc(s.elections, func(key model.PartitionKey) bool { return failed[key] != nil }); len(elections) > 0 {
		maps.Copy(failed, e.kafka.Elect(ctx, elections))
	}
	for _, t := range e.active {
		if err := failed[t.Move.PartitionKey]; err != nil {
			t.failure, t.unanswered = err, t.unanswered || !errors.Is(err, model.ErrRefused)
			first = cmp.Or(first, fmt.Errorf("%s: %w", t.Move.PartitionKey, err))
		}
	}
	return first
}

// save writes what has changed, if anything has. After a failure, the next call writes it.
func (e *Executor) save() error {
	change := Change{Head: e.head()}
	for t := range e.unsaved {
		change.Tasks = append(change.Tasks, t.Task)
	}
	if len(change.Tasks) == 0 && reflect.DeepEqual(change.Head, e.saved) {
		return nil
	}
	slices.SortFunc(change.Tasks, func(a, b Task) int { return cmp.Compare(a.Index, b.Index) })
	if err := e.journal.SaveJournal(change); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	e.saved, e.unsaved = change.Head, map[*task]bool{}
	return nil
}

// Strays reads every throttle setting of the cluster, and returns those that are not ours and that no running move
// needs. It changes nothing. On a large cluster, call it only every few minutes.
func (e *Executor) Strays(ctx context.Context, c *model.Cluster) ([]throttle.Stray, error) {
	readings, err := e.kafka.ReadSettings(ctx, throttle.AllSettings(c))
	return e.ledger.Strays(c, readings), err
}
