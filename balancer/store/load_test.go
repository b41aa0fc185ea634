package store

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"evenkeel/model/estimate"
)

func TestLoadHistoryIsBoundedAndOutlastsDamage(t *testing.T) {
	s, err := Open(t.TempDir(), "cluster")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var hours []estimate.Hour
	for i := range 300 {
		hours = append(hours, estimate.Hour{Start: time.Unix(int64(i)*3600, 0).UTC(), Seconds: 3600, Topics: []estimate.TopicHour{
			{Name: "orders", Means: estimate.Means{Seconds: 3600, BytesInPerSec: float32(i)}},
		}})
	}
	learnt := estimate.Learnt{Costs: estimate.Costs{Request: 1e-4}, Topics: []estimate.TopicLearnt{{Name: "orders", UsualIn: []float32{1, 2}}}}
	future := []estimate.Hour{{Start: time.Unix(1e9, 0)}}
	if err := errors.Join(s.SaveLoad(future, learnt), s.SaveLoad(hours, learnt)); err != nil {
		t.Fatal(err)
	}
	kept := hours[300-estimate.Kept/time.Hour:]
	if err := s.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(loadHoursBucket).Put(hourKey(kept[0].Start), []byte("?")) }); err != nil {
		t.Fatal(err)
	}

	var read []estimate.Hour
	got, err := s.ReadLoad(func(hour estimate.Hour) { read = append(read, hour) })
	if diff := cmp.Diff(kept[1:], read) + cmp.Diff(learnt, got); diff != "" || err == nil || !strings.Contains(err.Error(), "1970-01-05T11") {
		t.Errorf("%v: %s", err, diff)
	}
}

// What the first release stored must read the same in every later one.
func TestStoredLoadKeepsItsFormat(t *testing.T) {
	const (
		hour   = `{"start":"2030-01-07T12:00:00Z","seconds":60,"topics":[{"name":"a","seconds":30,"in":1,"out":2,"requests":3,"local":4,"remote":5}]}`
		learnt = `{"costs":{"request":1,"byte":2,"followerByte":3},"topics":[{"name":"a","nearest":0.5,"seconds":60,"usualIn":[1,2]}]}`
	)
	if got := throughJSON[estimate.Hour](t, hour); got != hour {
		t.Error(got)
	}
	if got := throughJSON[estimate.Learnt](t, learnt); got != learnt {
		t.Error(got)
	}
}

func throughJSON[T any](t *testing.T, stored string) string {
	var value T
	if err := json.Unmarshal([]byte(stored), &value); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(value)
	return string(again)
}
