package balancer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/model"
	"evenkeel/model/estimate"
)

// straysEvery is how often the cluster is searched for throttles that others have left behind.
const straysEvery = 5 * time.Minute

// Pass looks at the cluster once and does what is due. Status then tells what came of it.
func (b *Balancer) Pass(ctx context.Context) {
	yielding, done, err := b.turns.take(ctx)
	if err != nil {
		return
	}
	defer done()
	b.trouble = nil
	if b.look(yielding, b.observer.Observe) == nil {
		if b.mayAct() == nil {
			b.report(b.advance(ctx)) // a change in Kafka is not cut short for a command
		}
		if b.dryRun || b.mayAct() == nil {
			b.report(b.startWork(yielding))
		}
		b.findStrays(yielding)
	}
	b.report(b.saveEnded())
	b.report(b.store.SaveMemory(b.state.Memory))
	b.recordVerdict(b.publish().Verdict)
}

// report has status show what has gone wrong. The next pass tries again.
func (b *Balancer) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) && b.trouble == nil {
		b.trouble = err
		if !slices.Contains(b.Status().Alerts, err.Error()) {
			b.log.Warn(err.Error())
		}
	}
}

func (b *Balancer) mayAct() error {
	if b.dryRun {
		return errors.New("the daemon runs with --dry-run, and changes nothing in Kafka")
	}
	return b.lock.Check()
}

// look observes the cluster and has the policy judge it.
func (b *Balancer) look(ctx context.Context, observe func(context.Context) (*model.Cluster, error)) error {
	began := time.Now()
	c, err := observe(ctx)
	if ctx.Err() != nil {
		return ctx.Err() // what was cut short may show brokers as not answering
	}
	if err == nil && b.situation != nil && c.ID != b.situation.Cluster.ID {
		err = fmt.Errorf("the brokers now answer as cluster %s, and this data dir belongs to cluster %s", c.ID, b.situation.Cluster.ID)
	}
	if b.blind = err; err != nil {
		return err
	}
	now := b.now()
	b.observed = policy.Observation{Now: now, Cluster: c, Sight: b.executor.Watch(now, c), Trends: policy.Trends{
		Watched: b.observer.Watched(), DiskGrowth: b.observer.DiskGrowth(c),
		Rising: func(id model.BrokerID, d model.Dimension) []estimate.Rise { return b.observer.Rising(c, id, d) },
	}}
	b.judge()
	b.lookTimes = append(b.lookTimes[max(0, len(b.lookTimes)-looksTimed+1):], time.Since(began))
	return nil
}

// judge holds the latest observation against the present settings and orders.
func (b *Balancer) judge() {
	b.observed.Settings, b.observed.Goals, b.observed.Run = b.settings.Policy, b.settings.Goals, b.active()
	var news []string
	b.situation, news = b.state.Update(b.observed)
	for _, summary := range news {
		b.report(b.record(&store.Event{Summary: summary}))
	}
}

func (b *Balancer) findStrays(ctx context.Context) {
	if b.now().Sub(b.straysRead) < straysEvery {
		return
	}
	strays, err := b.executor.Strays(ctx, b.situation.Cluster)
	if ctx.Err() == nil {
		b.strays, b.straysRead = strays, b.now()
	}
	if err != nil {
		b.log.Debug("not every throttle could be read", "error", err) // as whenever a broker has just gone
	}
}

// record adds an entry to the history and the log.
func (b *Balancer) record(event *store.Event) error {
	event.At = b.now()
	if event.By == "" {
		b.log.Info(event.Summary)
	} else {
		b.log.Info(event.Summary, "by", event.By)
	}
	return b.store.AddEvent(event)
}

// recordVerdict keeps each new reason for doing nothing, but for those that pass in a moment or have their own entry.
func (b *Balancer) recordVerdict(v policy.Verdict) {
	if v.Outcome == policy.Settling {
		v.Trigger = "" // in a rolling restart, the work that waits comes and goes with each broker
	}
	passing := []policy.Outcome{policy.Starting, policy.Planning, policy.Watching}
	if slices.Contains(passing, v.Outcome) || v.Outcome == b.recorded.Outcome && v.Trigger == b.recorded.Trigger {
		return
	}
	if b.recorded = v; !slices.Contains([]policy.Outcome{policy.Running, policy.Paused, policy.Proposed, policy.DryRun}, v.Outcome) {
		b.report(b.record(&store.Event{Summary: v.String()}))
	}
}
