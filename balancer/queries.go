package balancer

import (
	"context"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

// PlanRequest asks for a dry run. The daemon supplies the request's Settings.
type PlanRequest struct {
	search.Request
	Tolerance *float64 // for every goal, in place of the configured ones
}

// With completes the request with the configured goals.
func (r PlanRequest) With(configured goals.Settings) search.Request {
	r.Settings = configured
	if r.Tolerance != nil {
		r.Settings.Tolerance, r.Settings.Tolerances = *r.Tolerance, nil
	}
	return r.Request
}

// Snapshot returns the cluster as it is now, with dead and leaving brokers marked. It must not be changed.
func (b *Balancer) Snapshot(ctx context.Context) (*model.Cluster, error) {
	for !b.seenJustNow() {
		yielding, done, err := b.turns.take(ctx)
		if err != nil {
			return nil, err
		}
		if !b.seenJustNow() {
			err = b.look(yielding, b.observer.Glance)
			b.publish()
		}
		interrupted := yielding.Err() != nil && ctx.Err() == nil
		done()
		if err == nil {
			break
		} else if !interrupted {
			return nil, err
		}
	}
	return b.Status().Cluster, nil
}

// seenJustNow keeps those who ask for snapshots, however many they are, from keeping the brokers busy.
func (b *Balancer) seenJustNow() bool {
	s := b.Status()
	return s.Cluster != nil && b.now().Sub(s.ObservedAt) < max(runningPause, runningPauseFactor*s.LookTime)
}

// Plan makes a plan, free of the limits on unasked work, and keeps it under an id. It changes nothing in Kafka.
func (b *Balancer) Plan(ctx context.Context, by string, request PlanRequest) (*store.Plan, error) {
	c, err := b.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := search.Plan(ctx, c, request.With(b.Status().goals))
	if err != nil {
		return nil, err
	}
	kept := &store.Plan{At: b.now(), By: by, Purpose: store.Purpose{Trigger: policy.Operator}, Duration: b.duration(c, plan.Moves), Plan: *plan}
	return kept, b.store.AddPlan(kept)
}

// GetPlan returns a plan that was kept. The error wraps store.ErrNotFound if there is none.
func (b *Balancer) GetPlan(id string) (*store.Plan, error) { return b.store.Plan(id) }

// History returns entries of the history, the newest first.
func (b *Balancer) History(query store.Query) ([]store.Event, error) { return b.store.History(query) }

// Event returns one entry of the history with its moves. A run's id is that of its entry.
func (b *Balancer) Event(id uint64) (store.Event, error) { return b.store.Event(id) }
