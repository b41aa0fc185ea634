package throttle

import (
	"math"
	"slices"
	"time"

	"evenkeel/model"
)

// Distress is a sign that a broker is not coping. It is empty where there is none.
type Distress string

// The signs of distress, each written to follow "broker 3".
const (
	LostContact   Distress = "has been out of contact"
	FallingBehind Distress = "has replicas falling out of sync"
	ShrinkingISRs Distress = "is dropping followers from its ISRs"
	BusyHandlers  Distress = "has hardly any request handler idle"
	SlowProduce   Distress = "answers producers much more slowly than usual"
)

const (
	// recovery is how long a sign counts after it was last seen.
	recovery = 30 * time.Second

	busyShare     = 0.9  // of the request handlers; queues grow fast beyond it
	shrinksPerSec = 0.01 // a smoothed rate never quite returns to zero

	// Produce latency is slow at slowFactor times the usual, and at least slowMargin seconds more.
	slowFactor = 5
	slowMargin = 0.05
	// The usual latency follows a fall quickly and a rise slowly, so that creeping up does not hide one.
	usualFall = 2 * time.Minute
	usualRise = 30 * time.Minute
)

// Monitor watches brokers for distress. Its zero value is ready to use.
type Monitor struct {
	at      time.Time
	brokers map[model.BrokerID]health
}

type health struct {
	distress   Distress
	last       time.Time
	served     bool    // it has been seen serving, and so is not a new broker that is starting
	usualDelay float64 // produce latency, in seconds
	outOfSync  int     // replicas, in the previous observation
	behind     int     // the fewer of the previous two, since one view can be a torn one
}

// Observe takes in the cluster's present state, and returns the serving brokers that are in distress.
func (m *Monitor) Observe(now time.Time, c *model.Cluster) map[model.BrokerID]Distress {
	outOfSync := countOutOfSync(c)
	next := make(map[model.BrokerID]health, len(c.Brokers))
	distressed := map[model.BrokerID]Distress{}
	for i := range c.Brokers {
		b := &c.Brokers[i]
		h := m.brokers[b.ID]
		behind := min(h.outOfSync, outOfSync[b.ID])
		// A replica that is stuck for good must not count for ever, so it is a change that counts.
		if sign := h.sign(b, behind > 0 && behind != h.behind); sign != "" {
			h.distress, h.last = sign, now
		} else if now.Sub(h.last) > recovery {
			h.distress = ""
		}
		h.served = h.served || b.Up() && !b.Unreachable
		h.outOfSync, h.behind = outOfSync[b.ID], behind
		h.learn(b.Vitals.ProduceSeconds, now.Sub(m.at))
		if next[b.ID] = h; h.distress != "" && b.Up() {
			distressed[b.ID] = h.distress
		}
	}
	m.at, m.brokers = now, next
	return distressed
}

// Showing reports whether the broker showed distress in the latest observation, rather than recovering from it.
func (m *Monitor) Showing(id model.BrokerID) bool {
	h := m.brokers[id]
	return h.distress != "" && h.last.Equal(m.at)
}

func (h *health) sign(b *model.Broker, behind bool) Distress {
	switch v := b.Vitals; {
	case !b.Up() || b.Unreachable:
		if h.served {
			return LostContact
		}
	case behind:
		return FallingBehind
	case v.ISRShrinksPerSec > shrinksPerSec:
		return ShrinkingISRs
	case b.Capacity.CPU > 0 && v.CPU > busyShare*b.Capacity.CPU:
		return BusyHandlers
	case h.usualDelay > 0 && v.ProduceSeconds > max(slowFactor*h.usualDelay, h.usualDelay+slowMargin):
		return SlowProduce
	}
	return ""
}

func (h *health) learn(delay float64, elapsed time.Duration) {
	memory := usualRise
	if delay < h.usualDelay {
		memory = usualFall
	}
	if h.usualDelay == 0 {
		h.usualDelay = delay
	} else if delay > 0 {
		h.usualDelay += (delay - h.usualDelay) * -math.Expm1(-elapsed.Seconds()/memory.Seconds())
	}
}

// countOutOfSync counts each broker's replicas that should be in sync and are not.
func countOutOfSync(c *model.Cluster) map[model.BrokerID]int {
	counts := map[model.BrokerID]int{}
	for _, p := range c.Partitions {
		if p.State == nil || p.State.Leader == model.NoBroker {
			continue
		}
		for _, id := range p.Replicas {
			if !p.InSync(id) && !slices.Contains(p.State.Adding, id) && !slices.Contains(p.State.Failed, id) {
				counts[id]++
			}
		}
	}
	return counts
}
