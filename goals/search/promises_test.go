package search_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

var seeds = flag.Int("seeds", 60, "how many random clusters each property test tries")

func eachSeed(t *testing.T, test func(*testing.T, dice)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, dice{rand.New(rand.NewPCG(seed, 0))}) })
	}
}

func standing(a model.Assessment, goal model.Goal) model.Standing {
	if i := slices.IndexFunc(a.Goals, func(s model.Standing) bool { return s.Goal == goal }); i >= 0 {
		return a.Goals[i]
	}
	return model.Standing{}
}

func allMet(a model.Assessment) bool {
	return !slices.ContainsFunc(a.Goals, func(s model.Standing) bool { return !s.Met() })
}

func mustPlan(t testing.TB, c *model.Cluster, r search.Request) *model.Plan {
	t.Helper()
	plan, err := search.Plan(t.Context(), c, r)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// planFor plans, and checks what every plan promises.
func planFor(t testing.TB, c *model.Cluster, r search.Request) *model.Plan {
	t.Helper()
	untouched := c.Clone()
	plan := mustPlan(t, c, r)
	if _, err := json.Marshal(plan); err != nil {
		t.Errorf("a figure is not finite: %v", err)
	}
	if !reflect.DeepEqual(c, untouched) {
		t.Error("planning changed the cluster")
	}
	for _, g := range plan.After.Goals {
		if !g.Met() && (g.Obstacle == "" || g.Remedy == "") {
			t.Errorf("an unmet goal is not explained: %+v", g)
		}
	}
	cost := model.CostOf(plan.Moves)
	if copied := cost.Bytes + cost.DiskBytes; r.MaxBytes > 0 && copied > r.MaxBytes*(1+1e-9) || r.LeadersOnly && (copied > 0 || cost.ReplicaMoves > 0) ||
		r.MaxLeaderChanges > 0 && cost.LeaderChanges > r.MaxLeaderChanges {
		t.Errorf("%+v is over the budget", cost)
	}
	if plan.Hypothetical {
		return plan
	}
	if v := c.CheckPlan(plan.Moves, r.Settings.Limits); v != nil {
		t.Fatalf("a hard rule is broken: %v", v)
	}
	for i := range plan.Moves {
		checkMove(t, c, r, &plan.Moves[i])
	}
	unfinished := slices.ContainsFunc(plan.Notes, func(note string) bool { return strings.Contains(note, "move twice") })
	if unfinished {
		t.Log("the plan says that it takes a second one")
	}
	if r.MaxBytes == 0 && r.MaxLeaderChanges == 0 && !unfinished {
		if again := mustPlan(t, c.After(plan.Moves), r); len(again.Moves) > 0 {
			t.Errorf("a second plan has %d moves, such as %+v", len(again.Moves), again.Moves[0])
		}
	}
	return plan
}

func checkMove(t testing.TB, c *model.Cluster, r search.Request, m *model.Move) {
	t.Helper()
	_, p := c.Partition(m.PartitionKey)
	forBalance := slices.Contains(goals.Balance(), m.Reason)
	if !slices.Contains(goals.All(), m.Reason) || math.IsNaN(m.Relief) || math.IsInf(m.Relief, 0) {
		t.Errorf("%+v has no reason", m)
	}
	if forBalance && (r.Settings.Excludes(m.Topic) || r.Resting[m.PartitionKey] && !slices.Equal(m.From, m.To)) {
		t.Errorf("%+v moves what is to stay", m)
	}
	if leader := c.Broker(m.To[0]); forBalance && m.To[0] != m.From[0] && slices.Contains(m.From, m.To[0]) &&
		(!leader.Up() || !leader.Stays() || leader.Excluded || !p.InSync(leader.ID)) {
		t.Errorf("%+v hands leadership to a replica that cannot take it", m)
	}
	for _, id := range m.Adding() {
		if len(c.Broker(id).Dirs) > 1 && m.DirOn(id) == "" {
			t.Errorf("%+v chooses no log dir on broker %d", m, id)
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) about(median, sigma float64) float64 { return median * math.Exp(sigma*d.NormFloat64()) }

func (d dice) brokers(n, from int) []model.BrokerID {
	var all []model.BrokerID
	for _, i := range d.Perm(from)[:min(n, from)] {
		all = append(all, model.BrokerID(i+1))
	}
	return all
}

func (d dice) partition(id int, replicas []model.BrokerID, scale, sigma float64) model.Partition {
	in, cpu := d.about(1e6*scale, sigma), d.about(0.2*scale, sigma)
	return model.Partition{
		ID: int32(id), Replicas: replicas, LocalBytes: d.about(1e10*scale, sigma),
		Traffic: model.Traffic{BytesInPerSec: in, BytesOutPerSec: in * float64(d.IntN(3)), LeaderCPU: cpu, FollowerCPU: cpu / 5},
	}
}

// awkward draws a small cluster in which anything may be lopsided, broken, full or unknown.
func (d dice) awkward() *model.Cluster {
	c := &model.Cluster{Version: 1}
	n, racks, dirs := 1+d.IntN(9), d.IntN(5), []string{"/a", "/b"}[:d.IntN(3)]
	for i := range n {
		b := model.Broker{
			ID: model.BrokerID(i + 1), Down: d.chance(0.05), Dead: d.chance(0.07), Removing: d.chance(0.07),
			Excluded: d.chance(0.05), Demoted: d.chance(0.05), StartsAtTieredOffset: d.chance(0.3),
		}
		if racks > 0 && !d.chance(0.03) {
			b.Rack = fmt.Sprint(d.IntN(racks))
		}
		for _, path := range dirs {
			b.Dirs = append(b.Dirs, model.LogDir{Path: path, Cordoned: d.chance(0.05)})
		}
		if d.chance(0.2) {
			b.Base.CPU = d.about(0.5, 1)
		}
		c.Brokers = append(c.Brokers, b)
	}
	if d.chance(0.2) {
		c.Unknown = []model.Dimension{0, 1, 2, 3, 4, 5}[d.IntN(2) : 2+d.IntN(5)]
	}
	if d.chance(0.2) {
		c.Periods = []string{"noon"}
	}
	for i := range d.IntN(7) {
		t := model.Topic{Name: fmt.Sprint("t", i), Tiered: d.chance(0.3), MinISR: d.IntN(3)}
		factor, among, scale := 1+d.IntN(4), 1+d.IntN(n), d.about(1, 1.2)
		if d.chance(0.15) {
			scale = 0
		}
		for id := range d.IntN(16) {
			p := d.partition(id, d.brokers(min(factor, n), max(among, min(factor, n))), scale, 0.5)
			if t.Tiered {
				p.TailBytes = p.LocalBytes * d.Float64()
			}
			for range c.Periods {
				p.Peaks = append(p.Peaks, d.partition(id, nil, scale, 1).Traffic)
			}
			if len(dirs) > 0 || d.chance(0.2) {
				p.State = d.state(c, &p, dirs)
			}
			t.Partitions = append(t.Partitions, p)
		}
		c.Topics = append(c.Topics, t)
	}
	d.size(c)
	return c
}

func (d dice) state(c *model.Cluster, p *model.Partition, dirs []string) *model.State {
	state := &model.State{Leader: model.NoBroker}
	for _, id := range p.Replicas {
		held := model.Copy{Broker: id, Bytes: p.LocalBytes * min(1, 0.3+d.Float64())}
		if len(dirs) > 0 {
			held.Dir = dirs[d.IntN(len(dirs))*d.IntN(2)]
		}
		switch roll := d.Float64(); {
		case roll < 0.02:
			state.Failed = append(state.Failed, id)
			continue
		case roll < 0.04:
			state.Adding = append(state.Adding, id)
		case c.Broker(id).Up() && !d.chance(0.05):
			if state.ISR = append(state.ISR, id); state.Leader == model.NoBroker || d.chance(0.05) {
				state.Leader = id
			}
		}
		state.Copies = append(state.Copies, held)
	}
	return state
}

// size gives the brokers capacities from ample to too small.
func (d dice) size(c *model.Cluster) {
	var total model.Load
	for _, p := range c.Partitions {
		total.Add(p.AsLeader(p.LocalBytes*float64(len(p.Replicas)), len(p.Replicas)))
	}
	use, mixed := []float64{0.1, 0.4, 0.7, 0.78, 0.9}[d.IntN(5)], d.chance(0.3)
	for i := range c.Brokers {
		b, share := &c.Brokers[i], 1/use/float64(len(c.Brokers))
		if mixed {
			share *= float64(d.IntN(3))
		}
		b.Capacity = model.Capacity{DiskBytes: total[model.Disk] * share, CPU: 2 * total[model.CPU] * share, BytesOutPerSec: total[model.NetworkOut] * share}
		for j := range b.Dirs {
			b.Dirs[j].DiskBytes = b.Capacity.DiskBytes / float64(len(b.Dirs))
		}
	}
}

func (d dice) request(c *model.Cluster) search.Request {
	r := search.Request{Settings: goals.Default(), LeadersOnly: d.chance(0.1), LimitsOnly: d.chance(0.15), Margin: 0.05}
	for _, goal := range goals.All() {
		if d.chance(0.12) {
			r.Only = append(r.Only, goal)
		}
	}
	if d.chance(0.2) {
		pattern, _ := goals.TopicPattern([]string{"t0", "t[0-2]", ".*"}[d.IntN(3)])
		r.Settings.ExcludedTopics = append(r.Settings.ExcludedTopics, pattern)
	}
	if d.chance(0.2) {
		r.Settings.Tolerance = []float64{0, 0.5, 1}[d.IntN(3)]
	}
	if d.chance(0.15) {
		r.MaxBytes = d.about(5e10, 1)
	}
	if d.chance(0.1) {
		r.MaxLeaderChanges = 1 + d.IntN(5)
	}
	if d.chance(0.1) {
		r.Resting = map[model.PartitionKey]bool{}
		for t, p := range c.Partitions {
			r.Resting[t.Key(p)] = d.chance(0.5)
		}
	}
	staying := len(slices.DeleteFunc(slices.Clone(c.Brokers), func(b model.Broker) bool { return !b.Stays() }))
	if factor := 2 + d.IntN(2); d.chance(0.3) && len(c.Topics) > 0 && factor <= staying {
		r.ReplicationFactors = map[string]int{"t0": factor}
		r.Only = [][]model.Goal{nil, {model.GoalReplication}}[d.IntN(2)]
	}
	return r
}

func TestAwkwardClusters(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := d.awkward()
		plan := planFor(t, c, search.Request{Settings: goals.Default()})
		if before, after := standing(plan.Before, model.GoalRepair), standing(plan.After, model.GoalRepair); after.Misses > before.Misses {
			t.Errorf("repairs go from %+v to %+v", before, after)
		}
	})
}

func TestAwkwardRequests(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := d.awkward()
		planFor(t, c, d.request(c))
	})
}

// healthy draws a cluster of equal brokers, all up, in which some topics crowd on the first brokers.
func (d dice) healthy(brokers, topics int) *model.Cluster {
	c := &model.Cluster{Version: 1}
	for i := range brokers {
		c.Brokers = append(c.Brokers, model.Broker{ID: model.BrokerID(i + 1)})
	}
	for i := range topics {
		t, among, scale := model.Topic{Name: fmt.Sprintf("t%02d", i)}, brokers-d.IntN(brokers/2), d.about(1, 0.7)
		for id := range 1 + d.IntN(20) {
			t.Partitions = append(t.Partitions, d.partition(id, d.brokers(3, among), scale, 0.3))
		}
		c.Topics = append(c.Topics, t)
	}
	return c
}

func TestDemotionCopiesNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := d.awkward()
		plan := planFor(t, c, search.Request{Settings: goals.Default(), Only: []model.Goal{model.GoalDemotion}, DemoteBrokers: []model.BrokerID{1}})
		for _, m := range plan.Moves {
			if len(m.Adding()) > 0 || m.Reason != model.GoalDemotion {
				t.Errorf("%s goes from %v to %v for %s", m.PartitionKey, m.From, m.To, m.Reason)
			}
		}
	})
}

func TestOneGoalMakesNoOtherWorse(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		only := model.Dimension(d.IntN(int(model.Dimensions)))
		plan := planFor(t, d.healthy(6, 12), search.Request{Settings: goals.Default(), Only: []model.Goal{only.Goal()}})
		for i, before := range plan.Before.Brokers {
			for dimension := range model.Dimensions {
				off := func(b model.BrokerLoad) float64 {
					return goals.Outside(b.Load[dimension], b.Low[dimension], b.High[dimension])
				}
				if was, is := off(before), off(plan.After.Brokers[i]); dimension != only && is > was*(1+1e-6) {
					t.Errorf("fixing %s takes broker %d from %g to %g outside its %s band", only, before.ID, was, is, dimension)
				}
			}
		}
		for i, before := range plan.Before.Goals {
			if after := plan.After.Goals[i]; before.Goal != only.Goal() && after.Misses > before.Misses {
				t.Errorf("fixing %s takes %+v to %+v", only, before, after)
			}
		}
	})
}

// TestSmallClusterDoubles has what a real test cluster has: a few megabytes, empty partitions,
// noise for load, and capacities that differ by a hair.
func TestSmallClusterDoubles(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := &model.Cluster{Version: 1}
		for i := range 6 {
			c.Brokers = append(c.Brokers, model.Broker{
				ID: model.BrokerID(i + 1), Rack: fmt.Sprint(i % 3), OtherDiskBytes: d.about(1.7e11, 0.001),
				Capacity: model.Capacity{DiskBytes: d.about(2.5e11, 0.002), CPU: 8}, Base: model.BaseLoad{CPU: d.about(0.02, 1)},
			})
		}
		for i, scale := range []float64{4e-4, 1e-4, 0} {
			topic := model.Topic{Name: fmt.Sprint("t", i)}
			for id := range 8 + d.IntN(12) {
				p := d.partition(id, d.brokers(3, 3), scale, 0.4)
				p.LeaderCPU = d.about(0.001, 1)
				topic.Partitions = append(topic.Partitions, p)
			}
			c.Topics = append(c.Topics, topic)
		}
		plan := planFor(t, c, search.Request{Settings: goals.Default()})
		if !allMet(plan.After) {
			t.Errorf("goals are unmet: %+v", plan.After.Goals)
		}
		for _, m := range plan.Moves {
			if m.Reason == model.GoalCPU || m.Reason == model.GoalNetworkIn || m.Reason == model.GoalNetworkOut {
				t.Errorf("noise causes %+v", m)
			}
		}
		after := c.After(plan.Moves)
		for _, p := range after.Partitions {
			p.Traffic = d.partition(0, nil, 2e-4, 1).Traffic
		}
		if again := planFor(t, after, search.Request{Settings: goals.Default()}); len(again.Moves) > 0 {
			t.Errorf("other noise causes %+v", again.Moves)
		}
	})
}

func TestOversizedPartitionCostsFewBytes(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := d.healthy(8, 30)
		c = c.After(planFor(t, c, search.Request{Settings: goals.Default()}).Moves)
		total := 0.0
		for _, p := range c.Partitions {
			total += 3 * p.LocalBytes
		}
		c.Topics[0].Partitions[0].BytesOutPerSec = 1e10
		plan := planFor(t, c, search.Request{Settings: goals.Default()})
		if bytes := model.CostOf(plan.Moves).Bytes; bytes > 0.01*total {
			t.Errorf("%.1f%% of the cluster is copied", 100*bytes/total)
		}
		if g := standing(plan.After, model.GoalNetworkOut); g.Met() || g.Remedy != "more partitions for topic t00, or keys that spread more evenly" {
			t.Errorf("got %+v", g)
		}
	})
}

func TestCancelledPlanFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := dice{rand.New(rand.NewPCG(1, 0))}.healthy(6, 12)
	if _, err := search.Plan(ctx, c, search.Request{Settings: goals.Default()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNearlyFullDisks(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		c := d.healthy(4+d.IntN(5), 1+d.IntN(6))
		total := 0.0
		for _, p := range c.Partitions {
			total += 3 * p.LocalBytes
		}
		use := 0.7 + 0.12*d.Float64()
		for i := range c.Brokers {
			c.Brokers[i].Capacity.DiskBytes = total / float64(len(c.Brokers)) / use
		}
		plan := planFor(t, c, search.Request{Settings: goals.Default()})
		for i, after := range plan.After.Brokers {
			if most := max(after.Limit[model.Disk], plan.Before.Brokers[i].Load[model.Disk]); after.Load[model.Disk] > most*(1+1e-9) {
				t.Errorf("broker %d is filled to %g, past %g", after.ID, after.Load[model.Disk], most)
			}
		}
	})
}
