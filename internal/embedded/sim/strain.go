package sim

import (
	"math"
	"time"
)

const (
	// overload is the utilization from which followers fall behind.
	overload = 0.95
	// smoothing is how long queues take to fill and to drain.
	smoothing = 10 * time.Second
	// lagLimit is Kafka's replica.lag.time.max.ms: an overload shrinks ISRs once it has lasted this long.
	lagLimit = 30 * time.Second
	// shrinkEvery is how often an overloaded broker then loses an ISR seat, and for how long.
	shrinkEvery = 5 * time.Second
	idleLatency = 2 * time.Millisecond
)

// strain is how hard a broker is pressed.
type strain struct {
	sickness   float64
	smoothed   float64       // utilization, with copying
	overloaded time.Duration // without a break
	nextVictim int
}

// Sicken adds to a broker's utilization without any traffic to show for it, as a failing disk does.
// From about 0.7 its produce latency stands out, and from 0.95 its ISRs shrink. A restart cures it.
func (b *Broker) Sicken(utilization float64) { b.strain.sickness = utilization }

// Handlers is the number of request-handler threads.
func (b *Broker) Handlers() float64 { return math.Ceil(b.capacity.CPU) }

// ProduceLatency is the median time of a produce request, which grows as in any queue.
func (b *Broker) ProduceLatency() time.Duration {
	return time.Duration(float64(idleLatency) / (1 - min(b.strain.smoothed, 0.995)))
}

// utilization is the share that steady traffic takes of the broker's scarcest resource.
func (b *Broker) utilization() float64 {
	if !b.Running {
		return 0
	}
	return b.utilizationWith(rates{})
}

func (b *Broker) utilizationWith(copying rates) float64 {
	return b.strain.sickness + max(
		(b.base.BytesInPerSec+b.steady.in+copying.in)/b.capacity.BytesInPerSec,
		(b.base.BytesOutPerSec+b.steady.out+copying.out)/b.capacity.BytesOutPerSec,
		(b.steady.disk+copying.disk)/b.capacity.DiskBytesPerSec,
		(b.base.CPU+b.steady.cpu+copying.cpu)/b.capacity.CPU,
	)
}

// work books a step's handler time, and lets an overload have its effects.
func (c *Cluster) work(b *Broker, elapsed time.Duration) {
	seconds := elapsed.Seconds()
	copying := rates{in: b.copied.in / seconds, out: b.copied.out / seconds, disk: b.copied.disk / seconds}
	copying.cpu, b.copied = byteCost*copying.out, rates{}
	b.Counters.BusySeconds += seconds * min(b.Handlers(), b.base.CPU+b.steady.cpu+copying.cpu)

	s := &b.strain
	s.smoothed += (b.utilizationWith(copying) - s.smoothed) * min(1, seconds/smoothing.Seconds())
	if s.smoothed < overload {
		s.overloaded = 0
		return
	}
	c.Stats.Overloaded += elapsed
	if s.overloaded += elapsed; s.overloaded >= lagLimit {
		s.overloaded -= shrinkEvery
		c.shrinkISR(b)
	}
}

// shrinkISR stalls one follower with traffic: the broker's own, or one that fetches from it.
func (c *Cluster) shrinkISR(b *Broker) {
	for range b.Replicas {
		b.strain.nextVictim++
		victim := b.Replicas[b.strain.nextVictim%len(b.Replicas)]
		p := victim.Partition
		if victim == p.Leader {
			victim = p.first(func(r *Replica) bool { return r.InSync && r != p.Leader })
		}
		if victim != nil && victim.InSync && p.rate().BytesInPerSec > 0 {
			c.Stall(victim, shrinkEvery)
			return
		}
	}
}
