package store

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/model"
)

func openJournal(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, "cluster")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func wantJournal(t *testing.T, s *Store, want executor.Record) {
	t.Helper()
	got, err := s.LoadJournal()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestTheJournalKeepsChangesInOrder(t *testing.T) {
	dir := t.TempDir()
	s := openJournal(t, dir)
	wantJournal(t, s, executor.Record{})
	tasks := make([]executor.Task, 300)
	for i := range tasks {
		tasks[i] = executor.Task{Index: i, Phase: executor.Waiting}
	}
	save := func(change executor.Change) {
		t.Helper()
		if err := s.SaveJournal(change); err != nil {
			t.Fatal(err)
		}
	}
	head := executor.Head{Run: executor.Run{ID: 7}}
	save(executor.Change{Tasks: tasks, Replace: true})
	tasks[256].Phase = executor.Done
	save(executor.Change{Head: head, Tasks: tasks[256:257]})
	_ = s.Close()
	s = openJournal(t, dir)
	wantJournal(t, s, executor.Record{Head: head, Tasks: tasks})
	save(executor.Change{Tasks: tasks[:2], Replace: true})
	wantJournal(t, s, executor.Record{Tasks: tasks[:2]})
}

// TestAJournalOfFormatOneOpens must pass in every later release: a run may be under way during an upgrade.
func TestAJournalOfFormatOneOpens(t *testing.T) {
	const (
		head = `{"run":{"id":7,"started":"2030-01-01T00:00:00Z","ended":"2030-01-01T00:00:00Z","stopped":"why"},
			"claims":[{"name":"leader.replication.throttled.rate","broker":3,"before":"5","ours":["9"],"yielded":true}],
			"pin":{"rate":9,"configured":4},
			"loss":{"at":"2030-01-01T00:00:00Z","setting":{"name":"leader.replication.throttled.replicas","topic":"a"}}}`
		task = `{"index":0,"move":{"topic":"a","partition":1,"topicId":"x","from":[1,2],"to":[3,2],"reason":"disk"},
			"phase":"undoing","reason":"why","order":[2,3],"resent":true,"again":true,"tries":1}`
	)
	s := openJournal(t, t.TempDir())
	err := s.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(put(tx, "journal", "head", json.RawMessage(head)), put(tx, "journal-moves", "0000000000", json.RawMessage(task)))
	})
	if err != nil {
		t.Fatal(err)
	}
	type ids = []model.BrokerID
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	wantJournal(t, s, executor.Record{
		Head: executor.Head{
			Run:    executor.Run{ID: 7, Started: at, Ended: at, Stopped: "why"},
			Claims: []throttle.Claim{{Setting: model.Setting{Name: model.SendRate, Broker: 3}, Before: new("5"), Ours: []string{"9"}, Yielded: true}},
			Pin:    &executor.Pin{Rate: 9, Configured: 4},
			Loss:   executor.Loss{At: at, Setting: model.Setting{Name: model.Senders, Topic: "a"}},
		},
		Tasks: []executor.Task{{
			Move:  model.Move{PartitionKey: model.PartitionKey{Topic: "a", Partition: 1}, TopicID: "x", From: ids{1, 2}, To: ids{3, 2}, Reason: model.GoalDisk},
			Phase: executor.Undoing, Reason: "why", Order: ids{2, 3}, Resent: true, Again: true, Tries: 1,
		}},
	})
}
