package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"evenkeel/goals"
	"evenkeel/model"
)

const (
	// startAt is the multiple of the tolerance at which load counts as uneven. A plan goes back to the
	// tolerance itself, so that noise cannot start it again.
	startAt = 1.5
	// The cheapest plan leaves brokers at the very edge of the band, and a fill leaves every new one there.
	// Where going further costs little, in a fill and with leaders, a plan goes to aimAt times the tolerance.
	aimAt = 0.75
	// idleShare of its capacity in use on the busiest broker makes a dimension worth evening out.
	idleShare = 0.1

	growthHorizon = time.Hour // a disk that will pass its limit by then soon will
)

// marginBelow is how far below a limit a fix goes, as a share of the capacity.
// It leaves most of a low limit, so that the fix does not empty the broker.
func marginBelow(limit float64) float64 { return min(0.05, limit/4) }

// nextToNothing is the busiest broker's load below which a dimension of unknown capacity is ignored.
func nextToNothing() model.Load {
	return model.Load{model.Disk: 1e9, model.CPU: 0.25, model.NetworkIn: 1e6, model.NetworkOut: 1e6}
}

// condition is something whose duration matters.
type condition struct {
	trigger Trigger
	goal    model.Goal
}

// judge holds the cluster against the goals, and notes since when each trigger has had cause.
func (s *State) judge(x *Situation) {
	survey := goals.NewSurvey(x.Cluster, x.Goals, goals.Assumptions{StandIns: true})
	x.Assessment = survey.Assess()
	x.Ignored = x.idleGoals()
	for t, p := range x.Cluster.Partitions {
		if x.Goals.On(model.GoalLeaders) && survey.AwaitsElection(p) && !x.Goals.Excludes(t.Name) {
			x.elections = append(x.elections, x.Cluster.NewMove(t, p, p.Replicas, nil, model.GoalLeaders))
		}
	}
	if x.unsettled == "" && slices.ContainsFunc(x.Assessment.Goals, avoidablyUneven) {
		for _, standing := range goals.Assess(x.Cluster, tolerating(startAt, x.Goals)).Goals {
			if avoidablyUneven(standing) {
				x.uneven = append(x.uneven, standing.Goal)
			}
		}
	}
	s.postponed.follow(x, s.causes(x, Imbalance, x.Settings.Sustained))
	for _, m := range s.Brokers {
		if m.Wants == WantsTopUp && x.unsettled == "" && len(x.uneven) == 0 {
			m.Wants = WantsNothing
		}
	}

	s.followConditions(x)
	maps.DeleteFunc(s.attempts, func(trigger Trigger, a attempt) bool {
		return s.since(trigger).IsZero() && x.Now.After(a.next)
	})
}

// followConditions times each cause. Readings of load are noisy, so a break in a cause of that kind
// does not reset its clock, but only winds it back by as long as the break lasts.
func (s *State) followConditions(x *Situation) {
	elapsed := min(x.Now.Sub(s.seen), watchedGap)
	lasting, credit := map[condition]time.Time{}, map[condition]time.Duration{}
	for c, held := range s.credit {
		if held = min(held, x.Settings.Sustained) - elapsed; held >= 0 {
			credit[c] = held
		}
	}
	for _, c := range s.conditions(x) {
		lasting[c] = cmp.Or(s.lasting[c], x.Now)
		if c.trigger == Overload || c.trigger == Imbalance {
			if held, broken := s.credit[c]; broken && s.lasting[c].IsZero() {
				lasting[c] = x.Now.Add(-held - elapsed) // each reading stands for the time since the last, as in a break
			}
			credit[c] = x.Now.Sub(lasting[c])
		}
	}
	s.lasting, s.credit = lasting, credit
}

func (s *State) conditions(x *Situation) []condition {
	var all []condition
	add := func(holds bool, trigger Trigger, goal model.Goal) {
		if holds {
			all = append(all, condition{trigger, goal})
		}
	}
	for _, trigger := range []Trigger{Failure, Removal, Join, DiskFull} {
		add(len(s.subjects(x, trigger)) > 0, trigger, "")
	}
	add(x.standing(model.GoalLogDirs).OverLimit > 0, DiskFull, model.GoalLogDirs)
	add(!x.standing(model.GoalDemotion).Met(), Demotion, model.GoalDemotion)
	add(avoidable(x.standing(model.GoalRacks)), Racks, model.GoalRacks)
	for _, d := range trafficDimensions {
		add(x.standing(d.Goal()).OverLimit > 0, Overload, d.Goal())
	}
	for _, goal := range x.uneven {
		add(!slices.Contains(x.Ignored, goal), Imbalance, goal)
	}
	return all
}

// subjects lists the brokers that give a trigger cause.
func (s *State) subjects(x *Situation, trigger Trigger) []model.BrokerID {
	var ids []model.BrokerID
	for i := range x.Cluster.Brokers {
		b, held, load := &x.Cluster.Brokers[i], x.holdings[i], &x.Assessment.Brokers[i]
		var cause bool
		switch trigger {
		case Failure:
			cause = b.Dead && held.replicas > 0 || held.failed > 0
		case Removal:
			cause = b.Removing && held.replicas > 0
		case Demotion:
			cause = b.Demoted
		case Join:
			cause = s.Brokers[b.ID].Wants != WantsNothing && b.Refuses() == model.Allowed
		case DiskFull:
			cause = b.Up() && b.Stays() && (pastLimit(load, model.Disk) || x.soonFull(load))
		case Overload:
			cause = b.Up() && slices.ContainsFunc(trafficDimensions, func(d model.Dimension) bool { return pastLimit(load, d) })
		}
		if cause {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// since is when the oldest cause of a trigger arose, or zero if it has none.
func (s *State) since(trigger Trigger) time.Time {
	var oldest time.Time
	for c, since := range s.lasting {
		if c.trigger == trigger && (oldest.IsZero() || since.Before(oldest)) {
			oldest = since
		}
	}
	return oldest
}

// causes lists the goals that have given a trigger cause for at least so long.
func (s *State) causes(x *Situation, trigger Trigger, long time.Duration) []model.Goal {
	return slices.DeleteFunc(goals.All(), func(goal model.Goal) bool {
		since, holds := s.lasting[condition{trigger, goal}]
		return !holds || x.Now.Sub(since) < long
	})
}

var trafficDimensions = model.DimensionsThat(model.Dimension.IsTraffic)

func pastLimit(load *model.BrokerLoad, d model.Dimension) bool {
	return load.Limit[d] > 0 && goals.Outside(load.Load[d], 0, load.Limit[d]) > 0
}

func avoidable(standing model.Standing) bool { return standing.Misses > standing.Unavoidable }

func avoidablyUneven(standing model.Standing) bool {
	return avoidable(standing) && slices.Contains(goals.Balance(), standing.Goal)
}

func (x *Situation) standing(goal model.Goal) model.Standing {
	i := slices.IndexFunc(x.Assessment.Goals, func(standing model.Standing) bool { return standing.Goal == goal })
	return x.Assessment.Goals[i]
}

// tolerating multiplies every tolerance.
func tolerating(factor float64, settings goals.Settings) goals.Settings {
	scaled := settings
	scaled.Tolerances = map[model.Goal]float64{}
	for _, goal := range goals.Balance() {
		scaled.Tolerances[goal] = min(1, factor*settings.ToleranceOf(goal))
	}
	return scaled
}

// idleGoals finds the dimensions in which not even the busiest broker has much to do.
func (x *Situation) idleGoals() []model.Goal {
	var idle []model.Goal
	for d := range model.Replicas {
		standing := x.standing(d.Goal())
		busy := standing.OverLimit > 0
		for i := range x.Cluster.Brokers {
			b, load := &x.Cluster.Brokers[i], x.Assessment.Brokers[i].Load[d]
			busy = busy || load >= cmp.Or(idleShare*b.Capacity.Load()[d], nextToNothing()[d])
		}
		if busy && !standing.Idle {
			continue
		}
		if idle = append(idle, d.Goal()); d == model.Disk && x.standing(model.GoalLogDirs).OverLimit == 0 {
			idle = append(idle, model.GoalLogDirs)
		}
	}
	return idle
}

// soonFull looks only at a disk that is within the margin of its limit, since a fix goes no lower than that.
func (x *Situation) soonFull(load *model.BrokerLoad) bool {
	used, limit, share := load.Load[model.Disk], load.Limit[model.Disk], x.Goals.Limits.Disk
	return limit > 0 && used > limit*(1-marginBelow(share)/share) && used+x.trends.DiskGrowth[load.ID]*growthHorizon.Seconds() > limit
}
