package executor_test

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	"evenkeel/balancer/observe"
	"evenkeel/balancer/store"
	"evenkeel/broker/admin"
	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// rig drives an executor against a test bed as the daemon does: over the wire, with the real observer and journal.
type rig struct {
	*executor.Executor
	t        *testing.T
	bed      testbed.Cluster
	admin    *admin.Client
	observer *observe.Observer
	journal  *store.Store
	cluster  *model.Cluster
}

func newRig(t *testing.T, bed testbed.Cluster, watching observe.Options, options executor.Options) *rig {
	t.Helper()
	r := &rig{t: t, bed: bed}
	r.admin = must(admin.Connect(admin.Config{Seeds: bed.Bootstrap(), Options: bed.ClientOptions()}))
	t.Cleanup(r.admin.Close)
	watching.Now, watching.HTTPClient = bed.Now, bed.HTTPClient()
	r.observer = must(observe.New(r.admin, watching))
	t.Cleanup(r.observer.Close)
	r.journal = must(store.Open(t.TempDir(), "test"))
	t.Cleanup(func() { _ = r.journal.Close() })
	r.Executor = must(executor.New(r.admin, r.journal, options))
	r.pass()
	return r
}

// pass observes and steps, and waits out the rest of a second.
func (r *rig) pass(marks ...func(*model.Cluster)) {
	r.t.Helper()
	began := r.bed.Now()
	if c, err := r.observer.Observe(r.t.Context()); err != nil {
		r.t.Log(err)
	} else {
		for _, mark := range marks {
			mark(c)
		}
		r.cluster = c
		if err := r.Step(r.t.Context(), r.bed.Now(), c, executor.Gate{}); err != nil {
			r.t.Log(err)
		}
	}
	if err := r.bed.Sleep(r.t.Context(), max(0, time.Second-r.bed.Now().Sub(began))); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) until(what string, limit time.Duration, done func() bool, marks ...func(*model.Cluster)) {
	r.t.Helper()
	began := r.bed.Now()
	for r.pass(marks...); !done(); r.pass(marks...) {
		if r.bed.Now().Sub(began) > limit {
			r.t.Fatalf("after %v, not yet: %s\n%+v", limit, what, r.Progress(r.cluster))
		}
	}
}

func (r *rig) idle(d time.Duration) {
	end := r.bed.Now().Add(d)
	r.until("time has passed", 2*d, func() bool { return !r.bed.Now().Before(end) })
}

func (r *rig) start(moves ...model.Move) {
	r.t.Helper()
	if err := r.Start(r.bed.Now(), r.cluster, 1, moves); err != nil {
		r.t.Fatal(err)
	}
}

// finish runs to the end, which all moves must reach.
func (r *rig) finish(limit time.Duration) time.Duration {
	r.t.Helper()
	r.until("the run has ended", limit, func() bool { return !r.Running() })
	p := r.Progress(r.cluster)
	if p.Done != p.Moves || len(p.Problems) > 0 {
		r.t.Fatalf("%d of %d moves are done: %+v", p.Done, p.Moves, p.Problems)
	}
	return p.Ended.Sub(p.Started)
}

func (r *rig) partition(key string) *model.Partition {
	_, p := r.cluster.Partition(keyOf(key))
	return p
}

func (r *rig) move(key string, to ids, dirs ...model.DirChoice) model.Move {
	t, p := r.cluster.Partition(keyOf(key))
	return r.cluster.NewMove(t, p, to, dirs, model.GoalRequested)
}

func (r *rig) plan(only ...model.Goal) []model.Move {
	return must(search.Plan(r.t.Context(), r.cluster, search.Request{Settings: goals.Default(), Only: only})).Moves
}

// settings reads every throttle and cordon that is set.
func (r *rig) settings() map[model.Setting]model.SettingValue {
	all := throttle.AllSettings(r.cluster)
	for _, id := range r.bed.Running() {
		all = append(all, model.Setting{Name: model.CordonedDirs, Broker: id})
	}
	values := must(r.admin.ReadSettings(r.t.Context(), all))
	maps.DeleteFunc(values, func(_ model.Setting, v model.SettingValue) bool { return !v.Own })
	return values
}

func (r *rig) set(changes ...model.SettingChange) {
	r.t.Helper()
	if failed := r.admin.ChangeSettings(context.Background(), changes); len(failed) > 0 {
		r.t.Fatal(failed)
	}
}

func (r *rig) create(topic testbed.Topic) {
	r.t.Helper()
	if err := testbed.CreateTopic(r.t.Context(), r.bed, topic); err != nil {
		r.t.Fatal(err)
	}
	r.until(fmt.Sprintf("topic %s is seen", topic.Name), time.Minute, func() bool { return r.cluster.Topic(topic.Name) != nil })
}

// physicalLimit is the time that the busiest broker needs to send or receive its bytes at a rate.
func physicalLimit(c *model.Cluster, moves []model.Move, rate float64) time.Duration {
	sent, received := map[model.BrokerID]float64{}, map[model.BrokerID]float64{}
	var most float64
	for _, m := range moves {
		_, p := c.Partition(m.PartitionKey)
		for _, id := range m.Adding() {
			sent[p.Leader()] += p.MoveCost(c.Broker(id))
			received[id] += p.MoveCost(c.Broker(id))
			most = max(most, sent[p.Leader()], received[id])
		}
	}
	return time.Duration(most / rate * float64(time.Second))
}
