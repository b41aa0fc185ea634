package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"evenkeel/balancer/policy"
	"evenkeel/executor"
	"evenkeel/model"
)

// unsynced opens a store that does not wait for the disk.
func unsynced(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, "cluster")
	if err != nil {
		t.Fatal(err)
	}
	s.db.NoSync = true
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func addRun(t *testing.T, s *Store, keys ...model.PartitionKey) {
	t.Helper()
	event := &Event{Run: &Run{Result: Complete}}
	for _, key := range keys {
		event.Moves = append(event.Moves, executor.Task{Move: model.Move{PartitionKey: key}, Phase: executor.Done})
	}
	if err := errors.Join(s.AddEvent(event), s.SaveRun(event)); err != nil {
		t.Fatal(err)
	}
}

func TestHistoryFindsTheRunsThatMovedAPartition(t *testing.T) {
	s, one := unsynced(t, t.TempDir()), int32(1)
	addRun(t, s, model.PartitionKey{Topic: "orders"}, model.PartitionKey{Topic: "orders", Partition: 1})
	addRun(t, s, model.PartitionKey{Topic: "orders-eu", Partition: 1})
	addRun(t, s, model.PartitionKey{Topic: "orders"})
	if err := s.AddEvent(&Event{Summary: "orders"}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		query Query
		want  []uint64
	}{
		{Query{}, []uint64{4, 3, 2, 1}},
		{Query{Before: 4, Limit: 2}, []uint64{3, 2}},
		{Query{Topic: "orders"}, []uint64{3, 1}},
		{Query{Topic: "orders", Partition: &one}, []uint64{1}},
		{Query{Topic: "done"}, nil},
	} {
		events, err := s.History(c.query)
		var got []uint64
		for _, event := range events {
			if got = append(got, event.ID); c.query.Partition != nil && len(event.Moves) != 1 {
				t.Errorf("%+v: entry %d has %d moves", c.query, event.ID, len(event.Moves))
			}
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, %v; want %v", c.query, got, err, c.want)
		}
	}
}

func TestTheStoreStopsGrowing(t *testing.T) {
	dir := t.TempDir()
	s := unsynced(t, dir)
	var proposal, last Plan
	first := Plan{By: "viewer"}
	if err := errors.Join(s.AddPlan(&proposal), s.AddPlan(&first)); err != nil {
		t.Fatal(err)
	}
	fill := func() int64 {
		for range 2 * keptPlans {
			last = Plan{By: "viewer", Purpose: Purpose{Why: strings.Repeat("x", 10_000)}}
			if err := s.AddPlan(&last); err != nil {
				t.Fatal(err)
			}
		}
		err := s.db.Update(func(tx *bbolt.Tx) (err error) {
			for range keptEvents {
				n, numbering := nextNumber(tx, historyBucket)
				err = errors.Join(err, numbering, put(tx, historyBucket, numbered(n), Event{ID: n}))
			}
			return err
		})
		info, statErr := os.Stat(filepath.Join(dir, FileName))
		if err := errors.Join(err, statErr, s.AddEvent(&Event{})); err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	fill()
	size := fill()
	for range 4 {
		fill()
	}
	if grown := fill(); grown > size {
		t.Errorf("it has grown from %d to %d bytes", size, grown)
	}
	if events, err := s.History(Query{}); len(events) != keptEvents || events[0].ID != 7*(keptEvents+1) {
		t.Errorf("%d entries are kept, up to %d (%v)", len(events), events[0].ID, err)
	}
	for _, id := range []string{proposal.ID, last.ID} {
		if _, err := s.Plan(id); err != nil {
			t.Error(err)
		}
	}
	for _, id := range []string{first.ID, last.ID[:len(last.ID)-1] + "0", "", "x"} {
		if _, err := s.Plan(id); !errors.Is(err, ErrNotFound) {
			t.Errorf("plan %q: %v", id, err)
		}
	}
}

func TestPruningBySizeKeepsTheNewest(t *testing.T) {
	s := unsynced(t, t.TempDir())
	err := s.db.Update(func(tx *bbolt.Tx) error {
		for n := range uint64(5) {
			if err := put(tx, "b", numbered(n), strings.Repeat("x", 98)); err != nil {
				return err
			}
		}
		for _, c := range []struct{ size, oldest int }{{350, 2}, {1, 4}} {
			if err := prune(tx, "b", 10, c.size); err != nil {
				return err
			}
			if key, _ := tx.Bucket([]byte("b")).Cursor().First(); string(key) != numbered(uint64(c.oldest)) {
				t.Errorf("within %d bytes the oldest is %s, want %d", c.size, key, c.oldest)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A data dir outlives the release that wrote it.
func TestStoredMemoryKeepsItsMeaning(t *testing.T) {
	s, at := unsynced(t, t.TempDir()), time.Date(2030, 3, 4, 1, 0, 0, 0, time.UTC)
	stored := json.RawMessage(`{"paused": {"by": "operator", "at": "2030-03-04T01:00:00Z"}, "brokers": {
		"3": {"rack": "c", "downSince": "2030-03-04T01:00:00Z", "downFor": 60000000000, "dead": true},
		"4": {"removal": {"by": "operator", "at": "2030-03-04T01:00:00Z"}, "witness": {"topic": "orders", "partition": 2}},
		"5": {"emptied": true}, "6": {"wants": "replicas"}}}`)
	if err := s.db.Update(func(tx *bbolt.Tx) error { return put(tx, memoryBucket, "policy", stored) }); err != nil {
		t.Fatal(err)
	}
	order := &policy.Order{By: "operator", At: at}
	want := policy.Memory{Paused: order, Brokers: map[model.BrokerID]*policy.Broker{
		3: {Rack: "c", DownSince: at, DownFor: time.Minute, Dead: true},
		4: {Removal: order, Witness: policy.Witness{PartitionKey: model.PartitionKey{Topic: "orders", Partition: 2}}},
		5: {Emptied: true}, 6: {Wants: policy.WantsReplicas},
	}}
	got, err := s.Memory()
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestMemoryIsWrittenOnlyWhenItChanges(t *testing.T) {
	s := unsynced(t, t.TempDir())
	save := func(memory policy.Memory) (transaction int) {
		if err := errors.Join(s.SaveMemory(memory), s.db.View(func(tx *bbolt.Tx) error { transaction = tx.ID(); return nil })); err != nil {
			t.Fatal(err)
		}
		return transaction
	}
	paused := policy.Memory{Paused: &policy.Order{By: "operator"}}
	if first, again, changed := save(paused), save(paused), save(policy.Memory{}); again != first || changed == first {
		t.Errorf("the transactions are %d, %d and %d", first, again, changed)
	}
}
