package sizing

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

const (
	// maxSlack is how many times the brokers that the totals need are tried before a plan is given up on.
	maxSlack = 4
	rounding = 1 + 1e-6
)

// BrokerCount is the fewest brokers, the same number in each rack, for which a plan was found that keeps every one
// within its limits in every period.
type BrokerCount struct {
	Present int `json:"present"`
	Racks   int `json:"racks"`
	Needed  int `json:"needed"` // zero if no plan was found
	// AtLeast is what the totals alone need, and SetBy is the resource or rule that asks for it.
	AtLeast  int        `json:"atLeast"`
	SetBy    string     `json:"setBy"`
	Proof    model.Cost `json:"proof"` // what the plan takes
	Obstacle string     `json:"obstacle,omitempty"`
}

func (s *sizer) count(ctx context.Context, resources []Resource) (BrokerCount, error) {
	racks := map[string][]model.Broker{}
	var count BrokerCount
	for _, b := range s.cluster.Brokers {
		if b.Stays() {
			racks[b.Rack] = append(racks[b.Rack], b)
			count.Present++
		}
	}
	count.Racks = len(racks)
	most := max(1, model.MaxBrokers/len(racks))

	// The totals give a floor, and the resource that they last fell short in.
	count.SetBy = "one broker in each rack"
	least, enough := firstThat(1, most, func(perRack int) bool {
		lack := s.lacks(s.resized(racks, perRack), resources)
		if lack != "" {
			count.SetBy = lack
		}
		return lack == ""
	})
	count.AtLeast = least * len(racks)
	if count.Obstacle = s.oversized(resources); !enough {
		count.Obstacle = fmt.Sprintf("%d brokers are too few", count.AtLeast)
	}
	if count.Obstacle != "" {
		return count, nil
	}

	var failure error
	perRack, proved := firstThat(least, min(most, maxSlack*least), func(perRack int) bool {
		cost, holds, err := s.prove(ctx, s.resized(racks, perRack), resources)
		if holds {
			count.Proof = cost
		}
		failure = err
		return holds || err != nil
	})
	if count.Needed = perRack * len(racks); !proved {
		count.Needed, count.Obstacle = 0, fmt.Sprintf("no plan was found for up to %d brokers", perRack*len(racks))
	}
	return count, failure
}

// firstThat finds the least n from low to high that passes a test which, once passed, stays so. It tries those near
// low first. The last n to pass is the result, and the last to fail lies just below it.
func firstThat(low, high int, passes func(int) bool) (n int, found bool) {
	n = low
	for step := 1; !passes(n); step *= 2 {
		if n >= high {
			return high, false
		}
		low, n = n+1, min(high, n+step)
	}
	for low < n {
		if middle := (low + n) / 2; passes(middle) {
			n = middle
		} else {
			low = middle + 1
		}
	}
	return n, true
}

// resized gives each rack so many brokers. Its newest ones leave first, and any more are built like the newest.
func (s *sizer) resized(racks map[string][]model.Broker, perRack int) *model.Cluster {
	c := *s.cluster
	c.Brokers = slices.Clone(c.Brokers)
	for _, rack := range slices.Sorted(maps.Keys(racks)) {
		members := racks[rack]
		for _, b := range members[min(perRack, len(members)):] {
			c.Broker(b.ID).Removing = true
		}
		for range perRack - len(members) {
			added := members[len(members)-1]
			added.ID = c.Brokers[len(c.Brokers)-1].ID + 1
			c.Brokers = append(c.Brokers, added)
		}
	}
	return &c
}

// lacks names what the brokers that stay have too little of in total, or is empty.
func (s *sizer) lacks(c *model.Cluster, resources []Resource) string {
	var (
		room    model.Load
		brokers int
	)
	for i := range c.Brokers {
		b := &c.Brokers[i]
		limits, base := s.Settings.Limits.Of(b), b.Base.Load()
		for d := range room {
			if b.Stays() {
				room[d] += limits[d] - base[d]
			}
			if i < len(s.cluster.Brokers) { // its base load is part of what is used
				room[d] += base[d]
			}
		}
		if b.Stays() {
			brokers++
		}
	}
	lack, worst := "", rounding
	for _, r := range resources {
		if need := r.Used / max(room[r.Dimension], 1e-9); need > worst {
			lack, worst = r.Dimension.String(), need
		}
	}
	for _, p := range c.Partitions {
		if lack == "" && len(p.Replicas) > brokers {
			return "the replication factor"
		}
	}
	return lack
}

// oversized names a partition that no broker could hold, however many there were.
func (s *sizer) oversized(resources []Resource) string {
	var widest model.Load
	for i := range s.cluster.Brokers {
		if b := &s.cluster.Brokers[i]; b.Stays() {
			for d, limit := range s.Settings.Limits.Of(b) {
				widest[d] = max(widest[d], limit-b.Base.Load()[d])
			}
		}
	}
	for t, p := range s.cluster.Partitions {
		for period := range periodsOf(s.cluster) {
			load := trafficIn(p, period).AsLeader(p.LocalBytes, len(p.Replicas))
			for _, r := range resources {
				if load[r.Dimension] > widest[r.Dimension] {
					return fmt.Sprintf("%s alone is past any broker's %s limit; it needs more partitions or larger brokers", t.Key(p), r.Dimension)
				}
			}
		}
	}
	return ""
}

// prove plans for the resized cluster, and checks the outcome by adding up the loads afresh.
func (s *sizer) prove(ctx context.Context, c *model.Cluster, resources []Resource) (cost model.Cost, holds bool, err error) {
	settings := s.Settings
	settings.ExcludedTopics, settings.Off = nil, goals.Balance()
	plan, err := search.Plan(ctx, c, search.Request{Settings: settings})
	if err != nil {
		return cost, false, err
	}
	after := loadsOf(c.After(plan.Moves))
	for i := range c.Brokers {
		b := &c.Brokers[i]
		limits := settings.Limits.Of(b)
		for _, load := range after[b.ID] {
			past := func(r Resource) bool { return load[r.Dimension] > limits[r.Dimension]*rounding }
			if b.Removing && load[model.Replicas] > 0 || b.Stays() && slices.ContainsFunc(resources, past) {
				return cost, false, nil
			}
		}
	}
	return model.CostOf(plan.Moves), true, nil
}
