package balancer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/units"
)

// Apply runs exactly the plan with that id. It returns the run's id, or zero if there is nothing to do.
func (b *Balancer) Apply(ctx context.Context, by, id string) (uint64, error) {
	return b.apply(ctx, &store.Event{By: by, PlanID: id}, func(*model.Cluster) (store.Purpose, []model.Move, error) {
		b.state.Reconsider() // a proposal that is refused is made afresh
		kept, err := b.store.Plan(id)
		switch {
		case err != nil:
			return store.Purpose{}, nil, err
		case kept.Plan.Hypothetical:
			return store.Purpose{}, nil, fmt.Errorf("plan %s assumes brokers that do not exist; start them, and plan again", id)
		case kept.Why == "":
			kept.Why = "apply plan " + id
		}
		return kept.Purpose, kept.Plan.Moves, nil
	})
}

// ApplyTargets runs the targets of a reassignment file, and returns as Apply does.
func (b *Balancer) ApplyTargets(ctx context.Context, by string, targets []model.Target) (uint64, error) {
	return b.apply(ctx, &store.Event{By: by}, func(c *model.Cluster) (store.Purpose, []model.Move, error) {
		moves, err := c.MovesTo(targets)
		return store.Purpose{Trigger: policy.Operator, Why: "apply a reassignment file"}, moves, err
	})
}

// SetReplicas gives a topic a new replication factor, and returns as Apply does.
func (b *Balancer) SetReplicas(ctx context.Context, by, topic string, replicas int) (uint64, error) {
	return b.apply(ctx, &store.Event{By: by}, func(c *model.Cluster) (store.Purpose, []model.Move, error) {
		plan, err := search.Plan(ctx, c, search.Request{
			Settings: b.settings.Goals, Only: []model.Goal{model.GoalReplication}, ReplicationFactors: map[string]int{topic: replicas},
		})
		if err != nil {
			return store.Purpose{}, nil, err
		}
		why := fmt.Sprintf("give topic %s %s", topic, units.Count(replicas, "replica"))
		for _, standing := range plan.After.Goals {
			if standing.Goal == model.GoalReplication && !standing.Met() {
				err = fmt.Errorf("cannot %s, for %s: %s", why, units.Count(standing.Misses, "partition"), whyEmpty(plan, search.Request{Only: []model.Goal{standing.Goal}}))
			}
		}
		return store.Purpose{Trigger: policy.Operator, Why: why}, plan.Moves, err
	})
}

func (b *Balancer) apply(ctx context.Context, event *store.Event, movesFor func(*model.Cluster) (store.Purpose, []model.Move, error)) (id uint64, err error) {
	err = b.command(ctx, func() error {
		if err := b.mayAct(); err != nil {
			return err
		}
		if paused := b.state.Paused; paused != nil {
			return fmt.Errorf("the daemon was paused by %s; `evenkeel resume` ends the pause", paused.By)
		}
		if b.active() != nil {
			return fmt.Errorf("run %d is in progress (%s); wait for it, or `evenkeel cancel` it", b.run.ID, b.run.Run.Why)
		}
		if err := b.look(ctx, b.observer.Glance); err != nil {
			return err
		}
		purpose, moves, err := movesFor(b.situation.Cluster)
		if err == nil && len(moves) > 0 {
			id, err = b.start(event, purpose, moves)
		}
		return err
	})
	return id, err
}

// Remove has the brokers drained and kept empty. Status.Fulfilled tells when they are.
func (b *Balancer) Remove(ctx context.Context, by string, ids []model.BrokerID) error {
	return b.orderBrokers(ctx, by, "remove", ids, func() error { return b.state.Remove(b.situation, by, ids) })
}

// Demote has the brokers' leaders taken, and keeps others from them.
func (b *Balancer) Demote(ctx context.Context, by string, ids []model.BrokerID) error {
	return b.orderBrokers(ctx, by, "demote", ids, func() error { return b.state.Demote(b.situation, by, ids) })
}

// Restore takes back Remove or Demote, and has the brokers given their share again.
func (b *Balancer) Restore(ctx context.Context, by string, ids []model.BrokerID) error {
	return b.orderBrokers(ctx, by, "restore", ids, func() error { return b.state.Restore(b.situation, by, ids) })
}

func (b *Balancer) orderBrokers(ctx context.Context, by, verb string, ids []model.BrokerID, give func() error) error {
	return b.order(ctx, by, verb+" "+policy.NameBrokers(ids), func() error {
		if err := b.look(ctx, b.observer.Glance); err != nil {
			return err
		}
		if err := give(); err != nil {
			return err
		}
		b.judge()
		return nil
	})
}

// Pause keeps any new move from starting, for so long or with zero until Resume. Moves in flight finish.
func (b *Balancer) Pause(ctx context.Context, by string, length time.Duration) error {
	summary := "pause"
	if length > 0 {
		summary += " for " + units.Duration(length)
	}
	return b.order(ctx, by, summary, func() error {
		b.state.Pause(b.now(), by, length)
		return nil
	})
}

// Resume ends a pause, and lets cancelled work start again.
func (b *Balancer) Resume(ctx context.Context, by string) error {
	return b.order(ctx, by, "resume", func() error {
		b.state.Resume()
		return nil
	})
}

// Cancel ends the run in progress, undoing the moves in flight, and returns its id.
// Work that the daemon began unasked is not taken up again for an hour, or until Resume.
func (b *Balancer) Cancel(ctx context.Context, by string) (id uint64, err error) {
	err = b.order(ctx, by, "cancel", func() error {
		run := b.active()
		if run == nil {
			return errors.New("nothing is running")
		}
		id, b.stopping = b.run.ID, true
		b.state.Cancel(b.now(), by, run)
		return b.executor.Cancel("cancelled by " + by)
	})
	return id, err
}

// SetThrottle pins the throttles at so many bytes per second, or with zero lets them adapt.
func (b *Balancer) SetThrottle(ctx context.Context, by string, rate float64) error {
	summary := "throttle auto"
	if rate != 0 {
		summary = "throttle " + units.Rate(rate)
	}
	return b.order(ctx, by, summary, func() error { return b.executor.SetRate(rate) })
}

// Reload replaces the settings.
func (b *Balancer) Reload(ctx context.Context, settings Settings) error {
	return b.command(ctx, func() error {
		b.settings = settings
		b.executor.Configure(settings.executorOptions())
		b.state.Reconsider()
		if b.situation != nil {
			b.judge()
		}
		return b.record(&store.Event{Summary: "the configuration was read again"})
	})
}

// order gives an operator's order and records it. A standby would only seem to take it, and refuses. A daemon that has
// merely lost touch with Kafka takes it, so that it can be paused before the cluster is back.
func (b *Balancer) order(ctx context.Context, by, summary string, give func() error) error {
	return b.command(ctx, func() error {
		if err := b.mayAct(); err != nil && !b.dryRun && b.lock.Taken() {
			return err
		}
		if err := give(); err != nil {
			return err
		}
		if err := b.store.SaveMemory(b.state.Memory); err != nil {
			return fmt.Errorf("the order stands, but would not survive a restart: %w", err)
		}
		return b.record(&store.Event{By: by, Summary: summary})
	})
}

// command runs ahead of the next pass, which then follows at once.
func (b *Balancer) command(ctx context.Context, do func() error) error {
	defer b.hurry()
	done, err := b.turns.seize(ctx)
	if err != nil {
		return err
	}
	defer done()
	defer b.publish()
	return do()
}
