package balancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/estimate"
	"evenkeel/model/units"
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

// startWork plans what is due, most urgent first, until a run starts or nothing is left.
func (b *Balancer) startWork(ctx context.Context) error {
	for {
		work := b.state.Decide(b.situation, b.active()).Work
		if work == nil {
			return nil
		}
		b.publish()
		plan, refusal, err := b.planWork(ctx, work)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && plan == nil:
			b.state.Unplannable(b.now(), work, refusal)
			b.judge()
			continue
		case err == nil && !b.dryRun && b.settings.Policy.Mode(work.Trigger) == policy.Auto:
			if _, err = b.start(&store.Event{}, purposeOf(work), plan.Moves); err == nil {
				return nil
			}
		case err == nil:
			err = b.propose(work, plan)
		}
		if err != nil {
			b.state.Defer(b.now(), work.Trigger, policy.Verdict{Outcome: policy.Stuck, Detail: err.Error()})
		}
	}
}

func purposeOf(work *policy.Work) store.Purpose {
	return store.Purpose{Trigger: work.Trigger, Why: work.Why, Brokers: work.Brokers}
}

// planWork returns the first plan that does the work some good, or the reason why there is none.
func (b *Balancer) planWork(ctx context.Context, work *policy.Work) (*model.Plan, policy.Verdict, error) {
	if len(work.Moves) > 0 {
		return &model.Plan{Moves: work.Moves, Before: b.situation.Assessment, After: b.situation.Assessment}, policy.Verdict{}, nil
	}
	refusal, stuck := work.Otherwise, policy.Verdict{}
	for _, request := range work.Requests {
		plan, err := search.Plan(ctx, work.Cluster, request)
		if err != nil {
			return nil, policy.Verdict{}, err
		}
		copies := copies(model.CostOf(plan.Moves))
		if len(plan.Moves) == 0 {
			if !request.LeadersOnly || stuck.Outcome == "" {
				stuck = policy.Verdict{Outcome: policy.Stuck, Detail: whyEmpty(plan, request)}
			}
		} else if takes := b.duration(work.Cluster, plan.Moves); copies && work.CopyWithin > 0 && takes > work.CopyWithin {
			refusal = policy.Verdict{Outcome: policy.Watching, Until: b.now().Add(takes - work.CopyWithin),
				Detail: "a copy would take " + units.Duration(takes) + ", which is longer than the overload has lasted"}
		} else {
			b.state.Planned(work.Trigger, copies)
			return plan, policy.Verdict{}, nil
		}
	}
	return nil, cmp.Or(refusal, stuck), nil
}

func copies(cost model.Cost) bool { return cost.ReplicaMoves > 0 || cost.DiskBytes > 0 }

// whyEmpty gathers what the planner says is in the way.
func whyEmpty(plan *model.Plan, request search.Request) string {
	var reasons []string
	for _, standing := range plan.After.Goals {
		if !standing.Met() && standing.Obstacle != "" && slices.Contains(request.Only, standing.Goal) {
			reasons = append(reasons, strings.TrimSuffix(standing.Obstacle+"; remedy: "+standing.Remedy, "; remedy: "))
		}
	}
	if len(reasons) == 0 && len(request.Resting) > 0 {
		return "no move is worth its cost, with " + units.Count(len(request.Resting), "partition") + " at rest after a move"
	}
	return cmp.Or(strings.Join(slices.Compact(reasons), "; "), "no move would help")
}

func (b *Balancer) duration(c *model.Cluster, moves []model.Move) time.Duration {
	return executor.Duration(c, moves, b.Status().executorOptions)
}

// propose keeps a plan that is not to run unasked.
func (b *Balancer) propose(work *policy.Work, plan *model.Plan) error {
	kept := &store.Plan{At: b.now(), Purpose: purposeOf(work), Duration: b.duration(work.Cluster, plan.Moves), Plan: *plan}
	if err := b.store.AddPlan(kept); err != nil {
		return err
	}
	cost := describeCost(model.CostOf(plan.Moves))
	verdict := policy.Verdict{Outcome: policy.Proposed, PlanID: kept.ID, Detail: fmt.Sprintf("`evenkeel apply %s` would do it (%s)", kept.ID, cost)}
	if b.dryRun {
		verdict.Outcome, verdict.Detail = policy.DryRun, fmt.Sprintf("plan %s would run (%s)", kept.ID, cost)
	}
	b.state.Defer(b.now(), work.Trigger, verdict)
	return b.record(&store.Event{Summary: fmt.Sprintf("%s: %s: %s", verdict.Outcome, work.Why, verdict.Detail), PlanID: kept.ID})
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
