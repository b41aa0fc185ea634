package model

import (
	"fmt"
	"slices"
)

// Refusal is the hard rule that a move breaks.
type Refusal string

// The hard rules, each named for how it is broken.
const (
	Allowed          Refusal = ""
	NoSuchPartition  Refusal = "the partition does not exist"
	PartitionChanged Refusal = "the partition has changed since the plan was made"
	PartitionMoving  Refusal = "the partition is already being reassigned"
	PartitionOffline Refusal = "the partition has no live leader to copy from"
	ListedTwice      Refusal = "the partition is listed twice"
	FactorChanged    Refusal = "the replication factor would change, which only `evenkeel topic replicas` does"
	BelowMinISR      Refusal = "fewer in-sync replicas than min.insync.replicas would remain"
	NoSuchBroker     Refusal = "is not in the cluster"
	AlreadyHosts     Refusal = "would hold two replicas"
	BrokerDown       Refusal = "is down"
	BrokerLeaving    Refusal = "is being removed"
	BrokerExcluded   Refusal = "is excluded from taking replicas"
	BrokerCordoned   Refusal = "is cordoned"
	DirUnusable      Refusal = "has no such usable log dir"
	DiskFull         Refusal = "would pass its disk limit"
)

// Violation is a refused move. Broker is NoBroker where the rule concerns the whole partition.
type Violation struct {
	PartitionKey
	Broker  BrokerID
	Refusal Refusal
}

func (v *Violation) Error() string {
	if v.Broker == NoBroker {
		return fmt.Sprintf("%s: %s", v.PartitionKey, v.Refusal)
	}
	return fmt.Sprintf("%s: broker %d %s", v.PartitionKey, v.Broker, v.Refusal)
}

// Refuses gives the reason why the broker takes no new replica, or Allowed.
func (b *Broker) Refuses() Refusal {
	switch {
	case !b.Up():
		return BrokerDown
	case b.Removing:
		return BrokerLeaving
	case b.Excluded:
		return BrokerExcluded
	case b.Cordoned():
		return BrokerCordoned
	case len(b.Dirs) > 0 && !slices.ContainsFunc(b.Dirs, LogDir.Usable):
		return DirUnusable
	}
	return Allowed
}

// Frozen gives the reason why the partition cannot be changed at all, or Allowed.
func (c *Cluster) Frozen(p *Partition) Refusal {
	switch {
	case p.Moving():
		return PartitionMoving
	case c.Sender(p) == NoBroker:
		return PartitionOffline
	}
	return Allowed
}

// CheckMove holds a move against every hard rule but disk space, which a Space keeps track of.
// It returns nil if the move is allowed.
func (c *Cluster) CheckMove(m *Move) *Violation {
	t, p := c.Partition(m.PartitionKey)
	if refusal := c.checkPartition(t, p, m); refusal != Allowed {
		return &Violation{m.PartitionKey, NoBroker, refusal}
	}
	for i, id := range m.To {
		if refusal := c.checkReplica(p, m, i); refusal != Allowed {
			return &Violation{m.PartitionKey, id, refusal}
		}
	}
	return nil
}

func (c *Cluster) checkPartition(t *Topic, p *Partition, m *Move) Refusal {
	if p == nil {
		return NoSuchPartition
	}
	if refusal := c.Frozen(p); refusal != Allowed {
		return refusal
	}
	if m.TopicID != t.ID || !slices.Equal(m.From, p.Replicas) {
		return PartitionChanged
	}
	if len(m.To) == 0 || len(m.To) != len(m.From) && m.Reason != GoalReplication {
		return FactorChanged
	}
	before, after := 0, len(m.Adding())
	for _, id := range m.From {
		if b := c.Broker(id); b != nil && b.Up() && p.InSync(id) {
			before++
			if slices.Contains(m.To, id) {
				after++
			}
		}
	}
	if after < min(before, max(1, t.MinISR)) || len(m.To) < min(len(m.From), t.MinISR) {
		return BelowMinISR
	}
	return Allowed
}

func (c *Cluster) checkReplica(p *Partition, m *Move, i int) Refusal {
	id := m.To[i]
	b := c.Broker(id)
	switch {
	case b == nil:
		return NoSuchBroker
	case slices.Contains(m.To[:i], id):
		return AlreadyHosts
	case b.Cordoned() && !slices.Equal(m.From, m.To):
		return BrokerCordoned
	case !slices.Contains(m.From, id) && b.Refuses() != Allowed:
		return b.Refuses()
	}
	if path := m.DirOn(id); path != "" {
		held, _ := p.CopyOn(id)
		if dir := b.Dir(path); held.Dir != path && (dir == nil || !dir.Usable()) {
			return DirUnusable
		}
	}
	return Allowed
}

// CheckPlan holds moves against every hard rule. They fit on the disks if they can run one after another,
// each freeing its space only when it has ended.
func (c *Cluster) CheckPlan(moves []Move, limits Limits) *Violation {
	listed := make(map[PartitionKey]bool, len(moves))
	for i := range moves {
		m := &moves[i]
		if listed[m.PartitionKey] {
			return &Violation{m.PartitionKey, NoBroker, ListedTwice}
		}
		listed[m.PartitionKey] = true
		if v := c.CheckMove(m); v != nil {
			return v
		}
	}
	space := NewSpace(c, limits)
	if _, stuck := space.Schedule(moves); len(stuck) > 0 {
		return space.Check(&stuck[0])
	}
	return nil
}
