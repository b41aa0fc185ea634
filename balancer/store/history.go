package store

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"evenkeel/executor"
	"evenkeel/model"
)

// A run's moves are kept apart from its entry, so that listing the history does not read them.
const (
	historyBucket      = "history"
	historyMovesBucket = "history-moves"
	keptEvents         = 10_000
	keptEventsSize     = 32 << 20
	keptMovesSize      = 256 << 20
)

// Event is an entry of the history: an operator's command, something that befell a broker, a reason for
// doing nothing, or a run.
type Event struct {
	ID      uint64    `json:"id"`
	At      time.Time `json:"at"`
	By      string    `json:"by,omitempty"` // empty for the daemon itself
	Summary string    `json:"summary"`
	PlanID  string    `json:"planId,omitempty"`
	Run     *Run      `json:"run,omitempty"`
	// Moves is filled by Event, and by History where the query names a topic. Until the run has ended, they are as at its start.
	Moves []executor.Task `json:"-"`
}

// Run is the carrying out of a plan.
type Run struct {
	Purpose
	Planned model.Cost `json:"planned"`

	// These are set when it has ended.
	Ended  time.Time  `json:"ended,omitzero"`
	Result Result     `json:"result,omitempty"`
	Detail string     `json:"detail,omitempty"` // why it is not Complete
	Made   model.Cost `json:"made,omitzero"`    // of the moves that were made
}

// Result is how a run has ended. It is empty while the run goes on.
type Result string

// The results.
const (
	Complete   Result = "complete"
	Incomplete Result = "incomplete" // some moves were skipped or given up
	Stopped    Result = "stopped"    // it was cancelled or displaced, or lost its reason
)

// AddEvent gives the event an id and keeps it, in place of the oldest if there are many.
func (s *Store) AddEvent(event *Event) error {
	return s.db.Update(func(tx *bbolt.Tx) (err error) {
		if event.ID, err = nextNumber(tx, historyBucket); err != nil {
			return err
		}
		if err := put(tx, historyBucket, numbered(event.ID), event); err != nil {
			return err
		}
		return prune(tx, historyBucket, keptEvents, keptEventsSize)
	})
}

// SaveRun replaces a run's entry, and keeps its moves with it.
func (s *Store) SaveRun(event *Event) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		if err := put(tx, historyBucket, numbered(event.ID), event); err != nil {
			return err
		}
		if err := put(tx, historyMovesBucket, numbered(event.ID), event.Moves); err != nil {
			return err
		}
		return prune(tx, historyMovesBucket, keptEvents, keptMovesSize)
	})
}

// Query picks entries of the history. Its zero value picks all.
type Query struct {
	Topic     string // only the runs that moved it
	Partition *int32 // only those that moved this partition of it
	Before    uint64 // only entries with a lower id, to page on
	Limit     int
}

// History returns the entries that the query picks, the newest first.
func (s *Store) History(query Query) (events []Event, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket([]byte(historyBucket))
		if b == nil {
			return nil
		}
		cursor := b.Cursor()
		for key, data := cursor.Last(); key != nil && (query.Limit <= 0 || len(events) < query.Limit); key, data = cursor.Prev() {
			if query.Before > 0 && string(key) >= numbered(query.Before) {
				continue
			}
			event, err := decode[Event](historyBucket, string(key), data)
			if err != nil {
				return err
			}
			if query.Topic != "" {
				if err := readMoves(tx, &event, query); err != nil {
					return err
				}
			}
			if query.Topic == "" || len(event.Moves) > 0 {
				events = append(events, event)
			}
		}
		return nil
	})
	return events, err
}

// Event returns one entry, with all its moves.
func (s *Store) Event(id uint64) (event Event, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		var found bool
		if event, found, err = get[Event](tx, historyBucket, numbered(id)); err != nil {
			return err
		} else if !found {
			return fmt.Errorf("history entry %d %w", id, ErrNotFound)
		}
		return readMoves(tx, &event, Query{})
	})
	return event, err
}

// readMoves fills in the moves that the query picks.
func readMoves(tx *bbolt.Tx, event *Event, query Query) (err error) {
	kept := tx.Bucket([]byte(historyMovesBucket))
	if kept == nil || !bytes.Contains(kept.Get([]byte(numbered(event.ID))), []byte(query.Topic)) { // spares decoding most runs
		return nil
	}
	event.Moves, _, err = get[[]executor.Task](tx, historyMovesBucket, numbered(event.ID))
	event.Moves = slices.DeleteFunc(event.Moves, func(t executor.Task) bool {
		return query.Topic != "" && (t.Move.Topic != query.Topic || query.Partition != nil && t.Move.Partition != *query.Partition)
	})
	return err
}
