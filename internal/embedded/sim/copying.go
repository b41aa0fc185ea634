package sim

import (
	"math"
	"slices"
	"time"
)

// Kafka's limits on one fetch. A throttle is checked before the fetch, so it is overshot by up to that much.
const (
	partitionFetchBytes = 1 << 20
	responseBytes       = 10 << 20
)

// localCopySpeed bounds a move between two disks whose throughput is not stated.
const localCopySpeed = 500e6

// supply is what is left, in one step, of something that transfers share.
type supply struct {
	bytes float64
	users float64
}

// supplies are a broker's link, disks and throttles.
type supplies struct{ in, out, disk, sending, receiving, diskMoving supply }

// transfer is a copy that is behind and may fetch.
type transfer struct {
	replica   *Replica
	to        *Copy // the replica's own, or its future
	need, got float64
	fetch     float64
	physical  []*supply
	throttles []*supply
}

// link is a follower broker's connection to one leader.
type link struct{ from, to *Broker }

// round is one step's copying.
type round struct {
	now       time.Duration
	seconds   float64
	supplies  map[*Broker]*supplies
	transfers []transfer
	onLink    map[link]float64
	filling   map[*Disk]bool // a disk receives one log at a time from its neighbours
}

func (r *Replica) catchingUp() bool {
	return !r.InSync && r.Broker.Running && !r.Offline() && r.Partition.serving()
}

func (r *Replica) changingDisks() bool { return r.Future != nil && r.Broker.Running }

func (p *Partition) needsCopying() bool {
	return p.first(func(r *Replica) bool { return r.catchingUp() || r.changingDisks() }) != nil
}

// copy lets every replica that is behind fetch for one step.
func (c *Cluster) copy(elapsed time.Duration) {
	if len(c.copying) == 0 {
		return
	}
	step := round{
		now: c.clock, seconds: elapsed.Seconds(),
		supplies: map[*Broker]*supplies{}, onLink: map[link]float64{}, filling: map[*Disk]bool{},
	}
	for _, p := range c.copying {
		c.flow(p)
		for _, r := range p.Replicas {
			if r.catchingUp() && c.clock > r.stalledUntil && c.locate(r, step.seconds) {
				step.addFollower(r)
			}
			if r.changingDisks() {
				step.addFuture(r)
			}
		}
	}
	step.share()
	for _, t := range step.transfers {
		c.deliver(t)
	}
	// Only now, since a replica that joins can end a move, and so drop another that was fetching.
	for _, t := range step.transfers {
		if t.got == t.need && slices.Contains(t.replica.Partition.Replicas, t.replica) {
			c.change(t.replica.Partition, func() { c.finish(t) })
		}
	}
	c.copying = slices.DeleteFunc(c.copying, func(p *Partition) bool {
		p.queued = p.needsCopying()
		return !p.queued
	})
}

// locate makes a follower start afresh if its leader no longer has the next byte on disk. It reports whether the follower can fetch.
func (c *Cluster) locate(r *Replica, seconds float64) bool {
	p := r.Partition
	from := p.Leader.start
	if r.end >= from {
		return true
	}
	if r.Broker.fromTier && r.end == 0 {
		from = max(from, p.uploaded)
	}
	if c.remoteBroken && from > p.start {
		r.Broker.Counters.RemoteStateErrors += seconds
		return false
	}
	r.start, r.end = from, from
	return true
}

func (s *round) of(b *Broker) *supplies {
	if s.supplies[b] == nil {
		// Copying takes what steady traffic leaves, and where that is little it competes for half.
		spare := func(capacity, steady float64) supply {
			return supply{bytes: s.seconds * max(capacity-steady, capacity/2)}
		}
		s.supplies[b] = &supplies{
			in:         spare(b.capacity.BytesInPerSec, b.steady.in),
			out:        spare(b.capacity.BytesOutPerSec, b.steady.out),
			disk:       spare(b.capacity.DiskBytesPerSec, b.steady.disk),
			sending:    supply{bytes: b.sending.headroom(s.now)},
			receiving:  supply{bytes: b.receiving.headroom(s.now)},
			diskMoving: supply{bytes: b.diskMoving.headroom(s.now)},
		}
	}
	return s.supplies[b]
}

func (s *round) addFollower(r *Replica) {
	leader := r.Partition.Leader
	from, to := s.of(leader.Broker), s.of(r.Broker)
	t := transfer{replica: r, to: &r.Copy, need: leader.end - r.end, physical: []*supply{&from.out, &from.disk, &to.in, &to.disk}}
	if leader.listedAsLeader {
		t.throttles = append(t.throttles, &from.sending)
	}
	if r.listedAsFollower {
		t.throttles = append(t.throttles, &to.receiving)
	}
	if s.add(t) {
		s.onLink[link{leader.Broker, r.Broker}]++
	}
}

func (s *round) addFuture(r *Replica) {
	future, own := r.Future, s.of(r.Broker)
	if s.filling[future.Disk] {
		return
	}
	s.filling[future.Disk] = true
	future.start, future.end = r.start, max(future.end, r.start)
	s.add(transfer{
		replica: r, to: future, need: max(0, r.end-future.end), fetch: partitionFetchBytes,
		physical: []*supply{&own.disk, {bytes: s.seconds * localCopySpeed}}, throttles: []*supply{&own.diskMoving},
	})
}

// add admits a transfer unless one of its throttles is spent.
func (s *round) add(t transfer) bool {
	if t.need > 0 && slices.ContainsFunc(t.throttles, func(budget *supply) bool { return budget.bytes <= 0 }) {
		return false
	}
	s.transfers = append(s.transfers, t)
	return true
}

// share divides each supply evenly among its transfers. Later passes hand on what the first left unused.
func (s *round) share() {
	const passes = 3
	for pass := range passes {
		hungry := false
		for i := range s.transfers {
			t := &s.transfers[i]
			if t.fetch == 0 {
				t.fetch = min(partitionFetchBytes, responseBytes/s.onLink[link{t.replica.Partition.Leader.Broker, t.replica.Broker}])
			}
			if t.got < t.need {
				hungry = true
				t.each(func(shared *supply) { shared.users++ })
			}
		}
		for i := 0; hungry && i < len(s.transfers); i++ {
			if t := &s.transfers[i]; t.got < t.need {
				t.take(pass == 0)
			}
		}
	}
}

func (t *transfer) each(visit func(*supply)) {
	for _, shared := range t.physical {
		visit(shared)
	}
	for _, shared := range t.throttles {
		visit(shared)
	}
}

// take takes the transfer's share of its supplies. Its first fetch is owed to it: the throttles had room when it was sent.
func (t *transfer) take(first bool) {
	allowed := fairShare(t.throttles)
	if first {
		allowed = max(allowed, t.fetch)
	}
	bytes := min(math.Ceil(allowed/t.fetch)*t.fetch, fairShare(t.physical))
	if bytes >= t.need-t.got {
		bytes, t.got = t.need-t.got, t.need
	} else {
		t.got += bytes
	}
	t.each(func(shared *supply) { shared.bytes, shared.users = shared.bytes-bytes, shared.users-1 })
}

func fairShare(supplies []*supply) float64 {
	share := math.Inf(1)
	for _, s := range supplies {
		share = min(share, max(0, s.bytes)/s.users)
	}
	return share
}

func (c *Cluster) deliver(t transfer) {
	r, own := t.replica, t.replica.Broker
	t.to.end += t.got
	own.copied.disk += t.got
	if t.to == r.Future {
		own.diskMoving.record(c.clock, t.got)
		c.Stats.DiskMovedBytes += t.got
		return
	}
	leader := r.Partition.Leader.Broker
	own.copied.in += t.got
	leader.copied.out += t.got
	leader.copied.disk += t.got
	r.countReplication(t.got)
	c.chargeQuotas(r, t.got)
	if r.Adding {
		c.Stats.CopiedBytes += t.got
	}
}

// finish lets a follower that has caught up into the ISR, or puts a future copy in the old one's place.
func (c *Cluster) finish(t transfer) {
	r := t.replica
	if t.to != r.Future {
		r.end, r.InSync = r.Partition.end, true
		c.retain(r.Partition)
		return
	}
	c.deleteCopy(&r.Copy)
	r.Disk, r.Future = r.Future.Disk, nil
}
