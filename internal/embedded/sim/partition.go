package sim

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// Partition is a partition's replicas, log and traffic.
type Partition struct {
	Topic    *Topic
	ID       int32
	Epoch    int32
	Replicas []*Replica // while it moves: the target, then those that leave
	Leader   *Replica   // nil while it is offline

	log
	load     Load
	flowedAt time.Duration
	counters *TopicCounters // the leader's
	queued   bool           // it is in Cluster.copying
}

// Replica is a partition's seat on a broker.
type Replica struct {
	Partition *Partition
	Broker    *Broker
	Copy
	Future *Copy // the growing copy on another disk

	InSync, Adding, Removing bool

	// eligible marks a replica that left an ISR too short to accept writes, and so has missed none.
	eligible                         bool
	listedAsLeader, listedAsFollower bool
	stalledUntil                     time.Duration
}

// On returns the partition's replica on a broker, or nil.
func (p *Partition) On(id model.BrokerID) *Replica {
	return p.first(func(r *Replica) bool { return r.Broker.ID == id })
}

func (p *Partition) first(match func(*Replica) bool) *Replica {
	if i := slices.IndexFunc(p.Replicas, match); i >= 0 {
		return p.Replicas[i]
	}
	return nil
}

func (p *Partition) count(match func(*Replica) bool) (n int) {
	for _, r := range p.Replicas {
		if match(r) {
			n++
		}
	}
	return n
}

// BrokerIDs lists the brokers of the partition's replicas that match.
func BrokerIDs[ID ~int32](p *Partition, match func(*Replica) bool) []ID {
	var ids []ID
	if n := p.count(match); n > 0 {
		ids = make([]ID, 0, n)
	}
	for _, r := range p.Replicas {
		if match(r) {
			ids = append(ids, ID(r.Broker.ID))
		}
	}
	return ids
}

// Any matches every replica.
func Any(*Replica) bool { return true }

// InSync matches the replicas that are in sync.
func InSync(r *Replica) bool { return r.InSync }

// InISR is the ISR as the controller shows it: Kafka 3.9 lets the last member keep its seat while it is down.
func (c *Cluster) InISR(r *Replica) bool { return r.InSync || c.Kafka39 && r.eligible }

// Adding matches the replicas that a reassignment adds.
func Adding(r *Replica) bool { return r.Adding }

// Removing matches the replicas that a reassignment removes.
func Removing(r *Replica) bool { return r.Removing }

// Offline reports whether the controller knows that the replica cannot serve.
func (r *Replica) Offline() bool { return r.Broker.Fenced || r.Disk.Failed }

// UnderReplicated is the broker's own test, which leaves out the replicas that are being added.
func (p *Partition) UnderReplicated() bool {
	return p.count(InSync) < len(p.Replicas)-p.count(Adding)
}

func (p *Partition) serving() bool { return p.Leader != nil && p.Leader.Broker.Running }

func (p *Partition) enoughInSync() bool {
	return p.count(InSync) >= min(p.Topic.minISR, len(p.Replicas))
}

func (c *Cluster) addReplica(p *Partition, b *Broker) *Replica {
	r := &Replica{Partition: p, Broker: b, Copy: newCopy(b.diskFor(p))}
	r.readThrottleLists()
	at, _ := b.position(p)
	b.Replicas = slices.Insert(b.Replicas, at, r)
	return r
}

func (c *Cluster) dropReplicas(p *Partition, match func(*Replica) bool) {
	p.Replicas = slices.DeleteFunc(p.Replicas, func(r *Replica) bool {
		if !match(r) {
			return false
		}
		if p.Leader == r {
			c.setLeader(p, nil)
		}
		c.dropFuture(r)
		c.deleteCopy(&r.Copy)
		at, _ := r.Broker.position(p)
		r.Broker.Replicas = slices.Delete(r.Broker.Replicas, at, at+1)
		return true
	})
}

func (c *Cluster) leaveISR(r *Replica) {
	p := r.Partition
	if !r.InSync {
		return
	}
	r.InSync = false
	r.eligible = p.count(InSync) == 0 || !c.Kafka39 && !p.enoughInSync()
	if p.Leader == r {
		c.setLeader(p, nil)
	}
}

// settle is the controller's reaction to any change in a partition.
func (c *Cluster) settle(p *Partition) {
	if p.Leader == nil {
		c.electAny(p, p.Topic.unclean)
	}
	if c.completeMove(p) && p.Leader == nil {
		c.electAny(p, false)
	}
	if p.first(func(r *Replica) bool { return r.eligible }) != nil && p.enoughInSync() {
		for _, r := range p.Replicas {
			r.eligible = false
		}
	}
	if !p.queued && p.needsCopying() {
		p.queued, c.copying = true, append(c.copying, p)
	}
}

func (c *Cluster) electAny(p *Partition, unclean bool) {
	leader := p.first(InSync)
	if leader == nil {
		leader = p.first(func(r *Replica) bool { return r.eligible && !r.Offline() })
	}
	if leader == nil && unclean {
		if leader = p.first(func(r *Replica) bool { return !r.Offline() }); leader != nil {
			c.Stats.UncleanElections++
			p.truncate(leader.end)
		}
	}
	if leader != nil {
		leader.InSync = true
		c.setLeader(p, leader)
	}
}

func (c *Cluster) setLeader(p *Partition, leader *Replica) {
	if p.Leader != nil {
		p.Leader.Broker.Counters.stopLeading(p.Topic)
		p.Epoch++
	}
	if p.Leader = leader; leader != nil {
		p.counters = leader.Broker.Counters.topic(p.Topic)
		p.counters.leads++
		if p.Epoch > 0 {
			c.Stats.LeaderChanges++
		}
	}
}

// ElectPreferred makes the first replica the leader.
func (c *Cluster) ElectPreferred(p *Partition) error {
	switch preferred := p.Replicas[0]; {
	case p.Leader == preferred:
		return kerr.ElectionNotNeeded
	case !preferred.InSync:
		return kerr.PreferredLeaderNotAvailable
	default:
		c.change(p, func() { c.setLeader(p, preferred) })
		return nil
	}
}

// ElectUnclean gives an offline partition any live replica as its leader, and loses what that replica lacks.
func (c *Cluster) ElectUnclean(p *Partition) error {
	if p.Leader != nil {
		return kerr.ElectionNotNeeded
	}
	if c.change(p, func() { c.electAny(p, true) }); p.Leader == nil {
		return kerr.EligibleLeadersNotAvailable
	}
	return nil
}

// Stall keeps a follower from fetching for a while, so that it leaves the ISR. A later call replaces the time.
func (c *Cluster) Stall(r *Replica, d time.Duration) {
	p := r.Partition
	r.stalledUntil = c.clock + d
	if d > 0 && r.InSync && r != p.Leader {
		c.change(p, func() { c.leaveISR(r) })
		p.Leader.Broker.Counters.ISRShrinks++
		c.Stats.ISRShrinks++
	}
}
