package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"strings"

	"go.etcd.io/bbolt"

	"evenkeel/balancer/policy"
)

const memoryBucket = "memory"

// Memory returns what the policy has remembered, which at first is nothing.
func (s *Store) Memory() (memory policy.Memory, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		memory, _, err = get[policy.Memory](tx, memoryBucket, "policy")
		return err
	})
	return memory, err
}

// SaveMemory writes to the disk only if something has changed, so it can be called on every pass.
func (s *Store) SaveMemory(memory policy.Memory) error {
	data, err := json.Marshal(memory)
	if err != nil {
		return err
	}
	var saved bool
	err = s.db.View(func(tx *bbolt.Tx) error {
		stored, _, err := get[json.RawMessage](tx, memoryBucket, "policy")
		saved = bytes.Equal(stored, data)
		return err
	})
	if saved && err == nil {
		return nil
	}
	return s.db.Update(func(tx *bbolt.Tx) error { return put(tx, memoryBucket, "policy", memory) })
}

// Instance is the data dir's own id, by which a restarted daemon gets the lock back at once.
func (s *Store) Instance() (id string, err error) {
	err = s.db.Update(func(tx *bbolt.Tx) error {
		var found bool
		if id, found, err = get[string](tx, memoryBucket, "instance"); found || err != nil {
			return err
		}
		id = "evenkeel-" + strings.ToLower(rand.Text())
		return put(tx, memoryBucket, "instance", id)
	})
	return id, err
}
