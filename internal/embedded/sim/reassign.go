package sim

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// Moving reports whether a reassignment of the partition is running.
func (p *Partition) Moving() bool {
	return p.first(func(r *Replica) bool { return r.Adding || r.Removing }) != nil
}

// Reassign gives a partition a new target. Over a running move it has Kafka's surprising results: the target is
// compared with the long replica list, and an empty set of additions or removals leaves the old one in force.
func (c *Cluster) Reassign(p *Partition, target []model.BrokerID, keepReplicationFactor bool) error {
	if err := c.checkTargets(target); err != nil {
		return err
	}
	if current := len(p.Replicas) - p.count(Removing); keepReplicationFactor && len(target) != current {
		return refuse(kerr.InvalidReplicationFactor, "The target would change the replication factor from %d to %d.", current, len(target))
	}
	c.change(p, func() { c.retarget(p, target) })
	return nil
}

func (c *Cluster) retarget(p *Partition, target []model.BrokerID) {
	var replicas, added []*Replica
	for _, id := range target {
		r := p.On(id)
		if r == nil {
			r = c.addReplica(p, c.brokers[id])
			added = append(added, r)
		}
		replicas = append(replicas, r)
	}
	leaving := model.Without(BrokerIDs[model.BrokerID](p, Any), target)
	slices.Sort(leaving)
	for _, id := range leaving {
		replicas = append(replicas, p.On(id))
	}
	p.Replicas = replicas
	for i, r := range replicas {
		if len(added) > 0 {
			r.Adding = slices.Contains(added, r)
		}
		if len(leaving) > 0 {
			r.Removing = i >= len(target)
		}
	}
}

func (c *Cluster) checkTargets(targets ...[]model.BrokerID) error {
	for _, target := range targets {
		if len(target) == 0 {
			return refuse(kerr.InvalidReplicaAssignment, "The replica list is empty.")
		}
		for i, id := range target {
			switch b := c.brokers[id]; {
			case b == nil || !b.Registered:
				return refuse(kerr.InvalidReplicaAssignment, "Broker %d is not registered.", id)
			case slices.Contains(target[:i], id):
				return refuse(kerr.InvalidReplicaAssignment, "Broker %d is named more than once.", id)
			case b.cordoned():
				return refuse(kerr.InvalidReplicaAssignment, "Broker %d has all its log directories cordoned.", id)
			}
		}
	}
	return nil
}

// completeMove ends a reassignment whose new replicas are in sync, and reports whether it did.
func (c *Cluster) completeMove(p *Partition) bool {
	if !p.Moving() {
		return false
	}
	ready := func(r *Replica) bool { return r.InSync && !r.Removing }
	awaited := Adding
	if c.Kafka39 || p.count(Removing) > p.count(Adding) {
		awaited = func(r *Replica) bool { return !r.Removing }
	}
	if p.first(ready) == nil || p.first(func(r *Replica) bool { return awaited(r) && !ready(r) }) != nil {
		return false
	}
	if p.first(func(r *Replica) bool { return r.Adding && !r.Removing }) != nil {
		c.Stats.Moves++
	}
	c.endMove(p, Removing)
	return true
}

func (c *Cluster) endMove(p *Partition, dropped func(*Replica) bool) {
	c.dropReplicas(p, dropped)
	for _, r := range p.Replicas {
		r.Adding, r.Removing = false, false
	}
	p.Epoch++
}

// Cancel ends a reassignment. The replicas keep the order that they had while it ran.
func (c *Cluster) Cancel(p *Partition) error {
	if !p.Moving() {
		return kerr.NoReassignmentInProgress
	}
	if p.first(func(r *Replica) bool { return c.InISR(r) && !r.Adding }) == nil && !p.Topic.unclean {
		return refuse(kerr.InvalidReplicaAssignment, "None of the original replicas is in sync, so going back would need an unclean election.")
	}
	c.change(p, func() { c.endMove(p, Adding) })
	return nil
}
