package search

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/model/units"
)

// Request says what a plan is for. With nothing but Settings, it pursues every goal.
type Request struct {
	Settings goals.Settings

	// Only restricts the plan to these goals. It then makes no other goal worse, except that repairs,
	// replication factors, racks and demotions outrank the rest. With none but those four, it touches
	// only the partitions at fault.
	Only []model.Goal
	// LimitsOnly asks for the smallest fix that brings brokers and log dirs within Settings.Limits,
	// without regard to balance. Only may narrow it to some dimensions.
	LimitsOnly bool
	// Margin, with LimitsOnly, takes whatever is past its limit this share of its capacity below it.
	Margin float64
	// LeadersOnly forbids copying.
	LeadersOnly bool

	// MaxBytes and MaxLeaderChanges bound the whole plan, repairs included. Zero means no bound.
	MaxBytes         float64
	MaxLeaderChanges int

	// AddBrokers assumes so many more brokers, which makes the plan hypothetical.
	AddBrokers    int
	RemoveBrokers []model.BrokerID
	DemoteBrokers []model.BrokerID
	// ReplicationFactors gives topics a new replication factor.
	ReplicationFactors map[string]int

	// Resting holds the partitions that must not move for balance.
	Resting map[model.PartitionKey]bool
}

// pursues reports whether the plan is to work towards the goal.
func (r *Request) pursues(goal model.Goal) bool {
	if len(r.Only) > 0 {
		return slices.Contains(r.Only, goal)
	}
	return !r.LimitsOnly || slices.Contains(goals.Balance(), goal)
}

// foremost is the first balance goal that the plan pursues or, without one, its first goal.
func (r *Request) foremost() model.Goal {
	ranked := slices.Concat(goals.Balance(), goals.All())
	return ranked[slices.IndexFunc(ranked, r.pursues)]
}

// mendsOnly reports whether the plan may touch only the partitions whose placement is at fault.
func (r *Request) mendsOnly() bool { return !slices.ContainsFunc(goals.Balance(), r.pursues) }

func (r *Request) check(c *model.Cluster) error {
	for _, goal := range r.Only {
		if _, err := goals.Parse(string(goal)); err != nil {
			return err
		}
	}
	most := max(0, model.MaxBrokers-len(c.Brokers))
	if len(c.Brokers) > 0 {
		most = min(most, int(math.MaxInt32-c.Brokers[len(c.Brokers)-1].ID))
	}
	if r.AddBrokers < 0 || r.AddBrokers > most {
		return fmt.Errorf("the number of brokers to add must be from 0 to %d, not %d", most, r.AddBrokers)
	}
	for _, id := range slices.Concat(r.RemoveBrokers, r.DemoteBrokers) {
		if c.Broker(id) == nil {
			return fmt.Errorf("broker %d %s", id, model.NoSuchBroker)
		}
	}
	staying := r.AddBrokers
	for i := range c.Brokers {
		if b := &c.Brokers[i]; b.Stays() && !slices.Contains(r.RemoveBrokers, b.ID) {
			staying++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.ReplicationFactors)) {
		if err := checkFactor(c.Topic(name), name, r.ReplicationFactors[name], staying); err != nil {
			return err
		}
	}
	return nil
}

func checkFactor(t *model.Topic, name string, factor, brokers int) error {
	switch {
	case t == nil:
		return fmt.Errorf("there is no topic %q", name)
	case factor < 1:
		return fmt.Errorf("a replication factor must be at least 1, not %d", factor)
	case factor > brokers:
		return fmt.Errorf("%s cannot have %d replicas on %s", name, factor, units.Count(brokers, "broker"))
	case factor < t.MinISR && slices.ContainsFunc(t.Partitions, func(p model.Partition) bool { return len(p.Replicas) > factor }):
		return fmt.Errorf("%s cannot have fewer replicas than its min.insync.replicas of %d", name, t.MinISR)
	}
	return nil
}

// suppose returns the cluster with the request's brokers added, removed and demoted.
func (r *Request) suppose(c *model.Cluster) *model.Cluster {
	supposed := *c
	supposed.Brokers = slices.Clone(c.Brokers)
	for _, id := range r.RemoveBrokers {
		supposed.Broker(id).Removing = true
	}
	for _, id := range r.DemoteBrokers {
		supposed.Broker(id).Demoted = true
	}
	for range r.AddBrokers {
		supposed.Brokers = append(supposed.Brokers, newBroker(supposed.Brokers))
	}
	return &supposed
}

// newBroker is an empty broker in the rack that has the fewest, built like that rack's newest.
func newBroker(brokers []model.Broker) model.Broker {
	var like model.Broker
	var id model.BrokerID
	inRack := map[string]int{}
	for _, b := range brokers {
		id = b.ID
		if b.Stays() {
			inRack[b.Rack]++
		}
	}
	for i, b := range brokers {
		if i > 0 && b.Rack == "" && !b.Stays() {
			continue // its rack may only be forgotten
		}
		if i == 0 || like.Rack == "" && !like.Stays() || cmp.Or(cmp.Compare(inRack[b.Rack], inRack[like.Rack]), cmp.Compare(b.Rack, like.Rack)) <= 0 {
			like = b
		}
	}
	return model.Broker{
		ID: id + 1, Rack: like.Rack, StartsAtTieredOffset: like.StartsAtTieredOffset,
		Capacity: like.Capacity, OtherDiskBytes: like.OtherDiskBytes, Base: like.Base,
	}
}
