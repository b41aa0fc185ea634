package balancer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/units"
)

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
