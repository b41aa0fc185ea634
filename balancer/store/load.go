package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"go.etcd.io/bbolt"

	"evenkeel/model/estimate"
)

// The load history is gzipped JSON: one value for each hour, under its start, and one for what has been learnt.
var (
	loadHoursBucket  = []byte("load-hours")
	loadLearntBucket = []byte("load-learnt")
	loadLearntKey    = []byte("latest")
)

func hourKey(start time.Time) []byte { return []byte(start.UTC().Format(time.RFC3339)) }

// SaveLoad stores the hours, which are in order, and drops those that have become too old.
func (s *Store) SaveLoad(hours []estimate.Hour, learnt estimate.Learnt) error {
	return s.db.Update(func(tx *bbolt.Tx) error {
		for _, hour := range hours {
			if err := putZipped(tx, loadHoursBucket, hourKey(hour.Start), hour); err != nil {
				return err
			}
			oldest, cursor := hourKey(hour.Start.Add(-estimate.Kept)), tx.Bucket(loadHoursBucket).Cursor()
			for key, _ := cursor.First(); bytes.Compare(key, oldest) <= 0; key, _ = cursor.First() {
				if err := cursor.Delete(); err != nil {
					return err
				}
			}
		}
		if len(hours) > 0 { // later ones were saved under a clock that has since been set back
			newest, cursor := hourKey(hours[len(hours)-1].Start.Add(time.Hour)), tx.Bucket(loadHoursBucket).Cursor()
			for key, _ := cursor.Last(); bytes.Compare(key, newest) > 0; key, _ = cursor.Last() {
				if err := cursor.Delete(); err != nil {
					return err
				}
			}
		}
		return putZipped(tx, loadLearntBucket, loadLearntKey, learnt)
	})
}

// ReadLoad visits the stored hours in order. It goes on past one that is damaged, and names it in the error.
func (s *Store) ReadLoad(visit func(estimate.Hour)) (learnt estimate.Learnt, err error) {
	var damage error
	err = s.db.View(func(tx *bbolt.Tx) error {
		if b := tx.Bucket(loadLearntBucket); b != nil {
			learnt, damage = unzipped[estimate.Learnt](loadLearntKey, b.Get(loadLearntKey))
		}
		b := tx.Bucket(loadHoursBucket)
		if b == nil {
			return nil
		}
		return b.ForEach(func(key, data []byte) error {
			if hour, err := unzipped[estimate.Hour](key, data); err != nil {
				damage = err
			} else {
				visit(hour)
			}
			return nil
		})
	})
	return learnt, errors.Join(err, damage)
}

func putZipped[T any](tx *bbolt.Tx, bucket, key []byte, value T) error {
	b, err := tx.CreateBucketIfNotExists(bucket)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	zip := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(zip).Encode(value), zip.Close()); err != nil {
		return err
	}
	return b.Put(key, data.Bytes())
}

func unzipped[T any](key, data []byte) (T, error) {
	var value, none T
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		if data, err = io.ReadAll(zip); err == nil {
			err = json.Unmarshal(data, &value)
		}
	}
	if err != nil {
		return none, fmt.Errorf("the stored load of %s is damaged: %w", key, err)
	}
	return value, nil
}
