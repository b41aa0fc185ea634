package sim

import (
	"cmp"
	"time"

	"evenkeel/model"
)

// What work costs in request-handler seconds: the order of what a real broker showed.
const (
	requestCost = 100e-6
	byteCost    = 1e-9 // for each byte that is received or sent
)

const (
	defaultRecordBytes  = 1000
	defaultRequestBytes = 64e3
)

// Load is a partition's synthetic traffic, from producers that use acks=all, and the sizes that retention holds it to.
type Load struct {
	// Traffic's CPU figures, where zero, follow from the bytes and requests.
	model.Traffic
	// RequestsPerSec counts produce requests. If zero it is what explains LeaderCPU, or else one for each 64 kB.
	RequestsPerSec float64

	LocalBytes  float64 // the log grows to this size on disk; zero means without end
	RemoteBytes float64 // and keeps this much more in the remote store alone
	TailBytes   float64 // the end of the log that is not uploaded yet
}

// Shape gives the factor by which a topic's traffic is scaled at some time.
type Shape func(topic string, at time.Time) float64

// SetShape makes all traffic follow a shape.
func (c *Cluster) SetShape(shape Shape) { c.changeAll(func() { c.shape = shape }) }

// EditLoad changes the synthetic load of each of a topic's partitions.
func (c *Cluster) EditLoad(t *Topic, edit func(partition int32, load *Load)) {
	for _, p := range t.Partitions {
		c.change(p, func() { edit(p.ID, &p.load) })
	}
}

func (c *Cluster) sample(t *Topic) {
	if t.factor = 1; c.shape != nil {
		t.factor = max(0, c.shape(t.Name, c.Now()))
	}
}

// traffic is a Load's rates at one time, with nothing left to derive.
type traffic struct {
	model.Traffic
	requestsPerSec float64
}

func (p *Partition) rate() traffic {
	load, factor := &p.load, p.Topic.factor
	forBytes := byteCost * (load.BytesInPerSec + load.BytesOutPerSec + load.ReplicaBytesOutPerSec)
	requests := load.RequestsPerSec
	if requests == 0 && load.LeaderCPU > forBytes {
		requests = (load.LeaderCPU - forBytes) / requestCost
	} else if requests == 0 {
		requests = load.BytesInPerSec / defaultRequestBytes
	}
	return traffic{requestsPerSec: factor * requests, Traffic: model.Traffic{
		BytesInPerSec:         factor * load.BytesInPerSec,
		BytesOutPerSec:        factor * load.BytesOutPerSec,
		ReplicaBytesOutPerSec: factor * load.ReplicaBytesOutPerSec,
		LeaderCPU:             factor * cmp.Or(load.LeaderCPU, forBytes+requestCost*requests),
		FollowerCPU:           factor * cmp.Or(load.FollowerCPU, byteCost*(load.BytesInPerSec+load.ReplicaBytesOutPerSec)),
	}}
}

func (p *Partition) flowing() bool { return p.serving() && p.enoughInSync() }

// rates is the work that a broker does in a second.
type rates struct {
	in, out, disk, cpu  float64
	listedIn, listedOut float64 // the part that counts against the throttles
	followers           float64 // that fetch from it
}

// addLoad adds the partition's steady load to its brokers, or with a sign of -1 takes it off.
func (p *Partition) addLoad(sign float64) {
	if !p.flowing() {
		return
	}
	rate := p.rate()
	in, leader := sign*rate.BytesInPerSec, &p.Leader.Broker.steady
	for _, r := range p.Replicas {
		if !r.InSync {
			continue
		}
		own := &r.Broker.steady
		own.in += in
		own.disk += in
		own.out += sign * rate.ReplicaBytesOutPerSec
		if r == p.Leader {
			own.out += sign * rate.BytesOutPerSec
			own.cpu += sign * rate.LeaderCPU
			continue
		}
		own.cpu += sign * rate.FollowerCPU
		leader.out += in
		leader.followers += sign
		if r.listedAsFollower {
			own.listedIn += in
		}
		if p.Leader.listedAsLeader {
			leader.listedOut += in
		}
	}
}

// flow books the partition's traffic since it was last looked at.
func (c *Cluster) flow(p *Partition) {
	if p.flowedAt == c.clock {
		return
	}
	seconds := float64(c.clock-p.flowedAt) / float64(time.Second)
	if p.flowedAt = c.clock; !p.flowing() {
		return
	}
	rate := p.rate()
	bytes := seconds * rate.BytesInPerSec
	p.write(bytes, bytes/p.recordBytes, seconds*rate.requestsPerSec)
	p.Leader.serve(seconds * rate.BytesOutPerSec)
	for _, r := range p.Replicas {
		if rate.ReplicaBytesOutPerSec > 0 && r.InSync {
			r.serve(seconds * rate.ReplicaBytesOutPerSec)
		}
	}
	if c.retain(p); p.Topic.uploads && c.remoteBroken && p.UploadLag() > 0 {
		p.counters.UploadErrors += seconds
		p.Leader.Broker.Counters.Total.UploadErrors += seconds
	}
}

// write adds bytes to the log of the leader and of every replica in sync.
func (p *Partition) write(bytes, records, requests float64) {
	for _, counters := range [...]*TopicCounters{p.counters, &p.Leader.Broker.Counters.Total} {
		counters.BytesIn += bytes
		counters.MessagesIn += records
		counters.ProduceRequests += requests
	}
	p.end += bytes
	for _, r := range p.Replicas {
		if r.InSync {
			if r.end = p.end; r != p.Leader {
				r.countReplication(bytes)
			}
		}
	}
}

// serve counts bytes that a replica sends to consumers.
func (r *Replica) serve(bytes float64) {
	counters := r.Partition.counters
	if r != r.Partition.Leader {
		counters = r.Broker.Counters.topic(r.Partition.Topic)
	}
	counters.BytesOut += bytes
	r.Broker.Counters.Total.BytesOut += bytes
}

func (r *Replica) countReplication(bytes float64) {
	from, to := &r.Partition.Leader.Broker.Counters, &r.Broker.Counters
	from.ReplicationOut += bytes
	to.ReplicationIn += bytes
	if r.Adding {
		from.ReassignmentOut += bytes
		to.ReassignmentIn += bytes
	}
}

// Counters is what a broker has counted since it started.
type Counters struct {
	Since  time.Time
	Total  TopicCounters
	Topics map[*Topic]*TopicCounters

	ReplicationIn, ReplicationOut   float64
	ReassignmentIn, ReassignmentOut float64 // a part of replication
	BusySeconds                     float64 // summed over the request handlers
	ISRShrinks                      float64
	RemoteStateErrors               float64 // new followers that could not read the remote store
}

// TopicCounters counts clients' traffic, without replication.
type TopicCounters struct {
	BytesIn, BytesOut, MessagesIn, ProduceRequests, UploadErrors float64

	leads int
}

func (c *Counters) topic(t *Topic) *TopicCounters {
	counters := c.Topics[t]
	if counters == nil {
		counters = &TopicCounters{}
		c.Topics[t] = counters
	}
	return counters
}

// stopLeading forgets a topic's counters with the last partition that the broker leads, as Kafka does.
func (c *Counters) stopLeading(t *Topic) {
	if c.Topics[t].leads--; c.Topics[t].leads == 0 {
		delete(c.Topics, t)
	}
}
