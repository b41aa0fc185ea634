package policy

import (
	"slices"
	"time"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/units"
)

const (
	// A small cluster may copy and elect this much a day, whatever its share comes to.
	leastDailyBytes   = 10e9
	leastDailyLeaders = 50
	// spentShare of a day's allowance left is too little to tell whether a plan exists.
	spentShare = 0.1
	// restingShare of the partitions at rest leaves a fill too few to choose from.
	restingShare = 1.0 / 3
)

// Work is something that is due, and the ways to do it.
type Work struct {
	Trigger Trigger
	Why     string
	Brokers []model.BrokerID // those that it is about
	// Cluster is what to plan on: it shows only the faults that this work may mend.
	Cluster *model.Cluster
	// Moves needs no search. Without any, the first of Requests that yields a plan is taken.
	Moves    []model.Move
	Requests []search.Request
	// CopyWithin, unless zero, is the longest that a plan may take if it copies.
	CopyWithin time.Duration
	// Otherwise is the reason to give if no plan comes of it, where the policy knows better than the search.
	Otherwise Verdict
}

func (s *State) work(x *Situation, trigger Trigger, why string) *Work {
	w := &Work{Trigger: trigger, Why: why, Brokers: s.subjects(x, trigger), Cluster: x.Cluster}
	if askers := s.askers(w); askers != "" {
		w.Why += " at the request of " + askers
	}
	only := func(list ...model.Goal) []search.Request { return []search.Request{{Settings: x.Goals, Only: list}} }
	switch trigger {
	case Failure:
		w.Cluster, w.Requests = withoutRemovals(x.Cluster), only(model.GoalRepair)
	case Removal:
		w.Cluster, w.Requests = withoutFailures(x.Cluster), only(model.GoalRepair)
	case Demotion:
		w.Requests = only(model.GoalDemotion)
		w.Requests[0].LeadersOnly = true
	case Racks:
		w.Requests = only(model.GoalRacks)
	case DiskFull:
		w.Requests = s.freeDisks(x)
	case Overload:
		s.relieve(x, w)
	case Join:
		s.fill(x, w)
	case Imbalance:
		s.evenOut(x, w)
	}
	return w
}

// withoutRemovals keeps a repair from waiting behind a drain, or from running one that is not wanted yet.
func withoutRemovals(c *model.Cluster) *model.Cluster {
	view := *c
	view.Brokers = slices.Clone(c.Brokers)
	for i := range view.Brokers {
		if b := &view.Brokers[i]; b.Removing && !b.Dead {
			b.Removing, b.Excluded = false, true
		}
	}
	return &view
}

// withoutFailures keeps a drain from running a repair that is not wanted.
func withoutFailures(c *model.Cluster) *model.Cluster {
	view := c.Clone()
	for i := range view.Brokers {
		view.Brokers[i].Dead = view.Brokers[i].Dead && view.Brokers[i].Removing
	}
	for _, p := range view.Partitions {
		if p.State != nil && len(p.State.Failed) > 0 {
			state := *p.State
			state.Failed, p.State = nil, &state
		}
	}
	return view
}

// smallestFixes spares the resting partitions, unless nothing else helps.
func (s *State) smallestFixes(x *Situation, limit float64, leadersOnly bool, list ...model.Goal) []search.Request {
	free := search.Request{Settings: x.Goals, Only: list, LimitsOnly: true, Margin: marginBelow(limit), LeadersOnly: leadersOnly}
	sparing := free
	if sparing.Resting = s.ledger.resting(leadersOnly); len(sparing.Resting) == 0 {
		return []search.Request{free}
	}
	return []search.Request{sparing, free}
}

func (s *State) freeDisks(x *Situation) []search.Request {
	limit := x.Goals.Limits.Disk
	requests := s.smallestFixes(x, limit, false, model.GoalDisk, model.GoalLogDirs)
	if x.standing(model.GoalDisk).OverLimit+x.standing(model.GoalLogDirs).OverLimit == 0 {
		for i := range requests { // a disk that is only about to be full is past the limit less the margin
			requests[i].Settings.Limits.Disk, requests[i].Margin = limit-marginBelow(limit), 0
		}
	}
	return requests
}

func (s *State) relieve(x *Situation, w *Work) {
	over := s.causes(x, Overload, x.Settings.Sustained)
	limit := x.Goals.Limits.Network
	if slices.Contains(over, model.GoalCPU) {
		limit = x.Goals.Limits.CPU
	}
	leading, copying := s.smallestFixes(x, limit, true, over...), s.smallestFixes(x, limit, false, over...)
	if w.Otherwise = s.settling(x); w.Otherwise.Outcome != "" {
		copying = nil
	}
	w.Requests, w.CopyWithin = s.leadersFirst(Overload, leading, copying), max(time.Second, x.Now.Sub(s.since(Overload)))
}

// leadersFirst tries what copies nothing before what does. Noise can always offer one more change of leader,
// so once leaders have had their turn and the cause has outlasted it, copying has the next.
func (s *State) leadersFirst(trigger Trigger, leading, copying []search.Request) []search.Request {
	if s.attempts[trigger].ledLast {
		return slices.Concat(copying, leading)
	}
	return slices.Concat(leading, copying)
}

func (s *State) fill(x *Situation, w *Work) {
	request := search.Request{Settings: tolerating(aimAt, x.Goals), Only: goals.Balance(), LeadersOnly: true}
	for _, id := range w.Brokers {
		request.LeadersOnly = request.LeadersOnly && s.Brokers[id].Wants == WantsLeaders
	}
	if !request.LeadersOnly && x.Settings.Mode(Racks) == Auto {
		request.Only = append(request.Only, model.GoalRacks) // else a new rack would be filled, and then filled again
	}
	if resting := s.ledger.resting(false); !request.LeadersOnly && float64(len(resting)) < restingShare*float64(x.partitions()) {
		request.Resting = resting
	}
	w.Requests = []search.Request{request}
}

func (s *State) evenOut(x *Situation, w *Work) {
	if len(x.elections) > 0 {
		w.Moves, w.Why = x.elections, "hand "+units.Count(len(x.elections), "partition")+" back to the preferred leader"
		return
	}
	if !s.since(Join).IsZero() {
		w.Otherwise = Verdict{Outcome: Watching, Detail: "the new brokers are filled first"}
		return
	}
	request := search.Request{Settings: x.Goals}
	request.Settings.Off = slices.Concat(x.Goals.Off, x.Ignored)
	request.MaxBytes, request.MaxLeaderChanges, w.Otherwise = s.allowance(x)
	if request.MaxLeaderChanges < 1 {
		return
	}
	uneven := s.causes(x, Imbalance, x.Settings.Sustained)
	var leading, copying []search.Request
	if slices.ContainsFunc(uneven, followsLeaders) {
		request.Only, request.LeadersOnly, request.Resting = x.balanceGoals(), true, s.ledger.resting(true)
		leading = append(leading, request)
		leading[0].Settings = tolerating(aimAt, request.Settings)
	}
	request.Only, request.LeadersOnly, request.Resting = x.balanceGoals(), false, s.ledger.resting(false)
	if x.learning() && slices.ContainsFunc(request.Only, isTraffic) {
		request.Only = slices.DeleteFunc(request.Only, isTraffic)
		if uneven = slices.DeleteFunc(uneven, isTraffic); len(uneven) == 0 {
			w.Otherwise = Verdict{Outcome: Learning, Until: x.learntAt(),
				Detail: "no data is copied for traffic before there is " + units.Duration(x.Settings.Learn) + " of history"}
		}
	}
	if len(uneven) > 0 && request.MaxBytes > 0 {
		copying = append(copying, request)
	}
	w.Requests = s.leadersFirst(Imbalance, leading, copying)
}

// allowance is what evening out may still take today. The verdict is set where that is little.
func (s *State) allowance(x *Situation) (bytes float64, leaders int, spent Verdict) {
	total := 0.0
	for _, held := range x.holdings {
		total += held.bytes
	}
	dailyBytes, dailyLeaders := x.Settings.DailyBytes*total, int(x.Settings.DailyLeaders*float64(x.partitions()))
	if x.Settings.DailyBytes > 0 {
		dailyBytes = max(dailyBytes, leastDailyBytes)
	}
	if x.Settings.DailyLeaders > 0 {
		dailyLeaders = max(dailyLeaders, leastDailyLeaders)
	}
	usedBytes, usedLeaders, renews := s.ledger.spent()
	bytes, leaders = dailyBytes-usedBytes, dailyLeaders-usedLeaders
	switch {
	case float64(leaders) <= spentShare*float64(dailyLeaders):
		spent = Verdict{Outcome: BudgetSpent, Until: renews, Detail: "the day's " + units.Count(dailyLeaders, "leader change") + " are used up"}
	case bytes <= spentShare*dailyBytes:
		spent = Verdict{Outcome: BudgetSpent, Until: renews, Detail: "the day's " + units.Bytes(dailyBytes) + " are used up"}
	}
	return bytes, leaders, spent
}

func (x *Situation) partitions() (n int) {
	for i := range x.Cluster.Topics {
		n += len(x.Cluster.Topics[i].Partitions)
	}
	return n
}

// learntAt is when there will be enough history to copy for traffic.
func (x *Situation) learntAt() time.Time { return x.Now.Add(x.Settings.Learn - x.trends.Watched) }

func (x *Situation) learning() bool { return x.Now.Before(x.learntAt()) }

func followsLeaders(goal model.Goal) bool {
	return goal == model.GoalTopicLeaders || concerns(goal, model.DimensionsThat(model.Dimension.FollowsLeader))
}

func isTraffic(goal model.Goal) bool { return concerns(goal, trafficDimensions) }

func concerns(goal model.Goal, dimensions []model.Dimension) bool {
	return slices.ContainsFunc(dimensions, func(d model.Dimension) bool { return d.Goal() == goal })
}

// balanceGoals lists the goals that are worth evening out.
func (x *Situation) balanceGoals() []model.Goal {
	return slices.DeleteFunc(goals.Balance(), func(goal model.Goal) bool { return slices.Contains(x.Ignored, goal) })
}
