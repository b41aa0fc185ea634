// Package search finds the cheapest plan that meets the goals. Equal input gives an equal plan.
package search

import (
	"context"
	"slices"

	"evenkeel/goals"
	"evenkeel/model"
)

// maxRounds ends planning where bands that shift with the placement would keep it going.
const maxRounds = 40

// Plan finds the moves that the request asks for. They pass c.CheckPlan, unless the plan is hypothetical.
// A goal that cannot be met is no error: the plan gets as near as is worth the bytes, and says what is in the way.
//
// It plans again on its own outcome until that gives nothing, so that the next plan is empty too.
func Plan(ctx context.Context, c *model.Cluster, request Request) (*model.Plan, error) {
	if err := request.check(c); err != nil {
		return nil, err
	}
	p := planner{request: &request, start: request.suppose(c), assume: goals.Assumptions{StandIns: request.LimitsOnly}}
	if request.pursues(model.GoalReplication) && !request.LeadersOnly {
		p.assume.Factors = request.ReplicationFactors
	}
	p.survey = goals.NewSurvey(p.start, request.Settings, p.assume)
	plan := &model.Plan{Moves: []model.Move{}, Before: p.survey.Assess(), Hypothetical: request.AddBrokers > 0}
	plan.After = plan.Before
	for range maxRounds {
		moves := p.round(ctx, plan)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(moves) > 0 && len(plan.Moves) > 0 {
			moves = p.merge(plan.Moves, moves)
		}
		if len(moves) == 0 {
			break
		}
		p.survey = goals.NewSurvey(p.start.After(moves), request.Settings, p.assume)
		plan.Moves, plan.After = moves, p.survey.Assess()
	}
	p.explain(plan)
	return plan, nil
}

// planner is one call of Plan.
type planner struct {
	request *Request
	assume  goals.Assumptions
	relieve relief
	start   *model.Cluster
	survey  *goals.Survey // of the cluster after the moves so far

	// What the last search ran into.
	rationed, crampedDisks bool
	// unfinished is set if some partition would have to move twice, which takes a second plan.
	unfinished bool
}

// round plans on the outcome of the moves so far: elections, which the loads take for granted, then
// placements, and the log dirs once those stand.
func (p *planner) round(ctx context.Context, plan *model.Plan) []model.Move {
	spend := p.request.budget(model.CostOf(plan.Moves))
	if moves := p.elections(spend); len(moves) > 0 {
		return moves
	}
	if !p.rationed && p.wantsPlacements(plan.After) {
		p.relieve.add(p.survey)
		moves := p.placements(ctx, spend, false)
		if slices.ContainsFunc(moves, p.returnsToUnsound) {
			moves, p.unfinished = p.placements(ctx, spend, true), true
		}
		if len(moves) > 0 {
			return moves
		}
	}
	if p.request.pursues(model.GoalLogDirs) && !p.request.LeadersOnly {
		return p.evenDirs(ctx, spend)
	}
	return nil
}

// wantsPlacements reports whether other brokers or leaders might bring a goal of the request nearer.
func (p *planner) wantsPlacements(a model.Assessment) bool {
	return slices.ContainsFunc(a.Goals, func(s model.Standing) bool {
		if p.request.LimitsOnly && s.OverLimit == 0 && slices.Contains(goals.Balance(), s.Goal) {
			return false
		}
		return s.Misses > s.Unavoidable && s.Goal != model.GoalLogDirs && p.request.pursues(s.Goal)
	})
}

// budget is what the request leaves to spend.
func (r *Request) budget(spent model.Cost) budget {
	left := unlimited()
	if r.MaxBytes > 0 {
		left.bytes = r.MaxBytes - spent.Bytes - spent.DiskBytes
	}
	if r.MaxLeaderChanges > 0 {
		left.leaders = r.MaxLeaderChanges - spent.LeaderChanges
	}
	return left
}

// elections hands leadership back to preferred leaders.
func (p *planner) elections(spend budget) []model.Move {
	request, c := p.request, p.survey.Cluster
	balances := !request.LimitsOnly && slices.ContainsFunc([]model.Goal{model.GoalLeaders, model.GoalCPU, model.GoalNetworkOut}, request.pursues)
	var moves []model.Move
	for t, partition := range c.Partitions {
		if len(moves) >= spend.leaders || !p.survey.AwaitsElection(partition) {
			continue
		}
		reason := model.GoalLeaders
		if p.survey.Demoted(partition.Leader()) && request.pursues(model.GoalDemotion) {
			reason = model.GoalDemotion
		} else if !balances || request.Settings.Excludes(t.Name) {
			continue
		}
		moves = append(moves, c.NewMove(t, partition, partition.Replicas, nil, reason))
	}
	return moves
}

// placements searches for better brokers and leaders, and returns nothing unless the score says that they pay.
func (p *planner) placements(ctx context.Context, spend budget, shunUnsound bool) []model.Move {
	o := optimizer{state: newState(newProblem(p.survey, p.request, &p.relieve), spend)}
	if shunUnsound {
		o.shunned = p.unsound
	}
	var start placement
	o.save(&start)
	startScore, startLoad := o.score(), slices.Clone(o.load)
	startScore.faults = 0
	o.optimize(ctx)
	p.rationed, p.crampedDisks = o.rationed, o.cramped()
	if !o.rationed {
		startScore.cost -= leastProgress * startScore.shortfall
	}
	for ctx.Err() == nil && o.score().beats(startScore) {
		moves, refused := o.moves(startLoad)
		if len(refused) == 0 {
			return moves
		}
		for _, i := range refused {
			o.withdraw(i, &start)
		}
		o.settle(ctx)
	}
	return nil
}

// unsound lists the brokers whose replica of the partition had failed or was behind when planning began.
func (p *planner) unsound(key model.PartitionKey) []model.BrokerID {
	_, partition := p.start.Partition(key)
	if partition.State == nil {
		return nil
	}
	return append(model.Without(partition.Replicas, partition.State.ISR), partition.State.Failed...)
}

// returnsToUnsound reports whether the move builds a new replica where an earlier round has dropped an unsound one.
// Joined, the two moves would keep that one.
func (p *planner) returnsToUnsound(m model.Move) bool {
	unsound := p.unsound(m.PartitionKey)
	return len(unsound) > 0 && slices.ContainsFunc(m.Adding(), func(id model.BrokerID) bool { return slices.Contains(unsound, id) })
}

// merge joins a round's moves to the earlier ones, so that each partition makes one change from start to end.
// It returns nil if those cannot run.
func (p *planner) merge(earlier, later []model.Move) []model.Move {
	again := make(map[model.PartitionKey]*model.Move, len(later))
	for i := range later {
		again[later[i].PartitionKey] = &later[i]
	}
	moves := make([]model.Move, 0, len(earlier)+len(later))
	for _, m := range earlier {
		changes := true
		if second := again[m.PartitionKey]; second != nil {
			delete(again, m.PartitionKey)
			m, changes = p.join(&m, second)
		}
		if changes {
			moves = append(moves, m)
		}
	}
	for _, m := range later {
		if again[m.PartitionKey] != nil {
			moves = append(moves, m)
		}
	}
	limits := p.request.Settings.Limits
	if p.start.CheckPlan(moves, limits) != nil {
		p.unfinished = true
		return nil
	}
	if left := p.request.budget(model.CostOf(moves)); left.bytes < 0 || left.leaders < 0 {
		return nil
	}
	ordered, _ := model.NewSpace(p.start, limits).Schedule(moves)
	return ordered
}

// join makes one move of two in a row, and reports whether that changes anything.
func (p *planner) join(first, second *model.Move) (model.Move, bool) {
	t, partition := p.start.Partition(first.PartitionKey)
	var dirs []model.DirChoice
	for _, id := range second.To {
		dir := second.DirOn(id)
		if dir == "" {
			dir = first.DirOn(id)
		}
		if held, _ := partition.CopyOn(id); dir != "" && dir != held.Dir {
			dirs = append(dirs, model.DirChoice{Broker: id, Dir: dir})
		}
	}
	reason := first.Reason
	if second.Reason == model.GoalReplication || slices.Equal(first.From, first.To) && !slices.Equal(second.From, second.To) {
		reason = second.Reason
	}
	m := p.start.NewMove(t, partition, arrange(partition.Replicas, second.To, second.To[0]), dirs, reason)
	m.Relief = first.Relief + second.Relief
	return m, len(dirs) > 0 || !slices.Equal(m.From, m.To) || partition.Leader() != m.To[0] && p.survey.MayLead(partition, m.To[0])
}
