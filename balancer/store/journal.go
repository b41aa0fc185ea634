package store

import (
	"errors"
	"fmt"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"

	"evenkeel/executor"
)

// Each move has a key of its own, so that a step writes only those that have changed.
const (
	journalBucket = "journal"
	journalHead   = "head"
	movesBucket   = "journal-moves"
)

// LoadJournal returns all that the executor has saved.
func (s *Store) LoadJournal() (record executor.Record, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if record.Head, _, err = get[executor.Head](tx, journalBucket, journalHead); err != nil {
			return err
		}
		moves := tx.Bucket([]byte(movesBucket))
		if moves == nil {
			return nil
		}
		return moves.ForEach(func(key, data []byte) error {
			task, err := decode[executor.Task](movesBucket, string(key), data)
			record.Tasks = append(record.Tasks, task)
			return err
		})
	})
	return record, err
}

// SaveJournal saves a change in one transaction.
func (s *Store) SaveJournal(change executor.Change) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		if change.Replace {
			if err := tx.DeleteBucket([]byte(movesBucket)); err != nil && !errors.Is(err, bbolterrors.ErrBucketNotFound) {
				return err
			}
		}
		for _, task := range change.Tasks {
			if err := put(tx, movesBucket, fmt.Sprintf("%010d", task.Index), task); err != nil {
				return err
			}
		}
		return put(tx, journalBucket, journalHead, change.Head)
	})
}
