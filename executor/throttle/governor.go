package throttle

import (
	"cmp"
	"maps"
	"math"
	"time"

	"evenkeel/model"
)

// Rates are in bytes per second. A budget is what a broker may copy on top of the moving partitions' own traffic.
const (
	// MinPinned is the lowest rate that can be pinned. One below it is a slip of the unit.
	MinPinned = 1e3

	startBudget = 20e6 // modest for any broker that is in production
	minBudget   = 2e6  // Kafka does not honour rates much below this
	minShare    = 0.01 // of a link, which is left to copying so that even an overloaded broker gets relief
	// Without a known link speed nothing but distress would stop the climb, so it ends here:
	blindBudget   = 50e6  // where the broker reports nothing
	guardedBudget = 125e6 // where it reports its handler time

	// Copying may fill a broker to these shares, which leave room for a rise between two readings.
	linkShare = 0.8
	cpuShare  = 0.8
	// A sender spends its rate in bursts, and so may take only this part of what its link has free.
	burstShare = 0.65

	// A budget is reviewed on new vitals, though no sooner than reviewSoonest, and at the latest after reviewLatest.
	reviewSoonest = 5 * time.Second
	reviewLatest  = 20 * time.Second
	growth        = 2
	retreat       = 0.5
	// After distress a budget returns to caution times the speed that caused it, and then gains probe at each review.
	caution = 0.8
	probe   = 1.05
	// A raised rate lets Kafka spend the difference for its whole averaging window at once, so a rise is made in
	// steps of this share.
	ramp = 0.15
	// forget is how long the budget of an unused lane is kept: by then the broker's load has changed.
	forget = time.Minute

	// floorMargin covers bursts in the moving partitions' traffic, and slack is the drift that is not worth
	// a change of Kafka's setting.
	floorMargin = 1.2
	slack       = 0.05
)

// Lane is one of a broker's three throttles. Its name is SendRate, ReceiveRate or DiskRate.
type Lane struct {
	Broker model.BrokerID
	Name   model.SettingName
}

// Setting is where Kafka keeps the lane's rate.
func (l Lane) Setting() model.Setting { return model.Setting{Name: l.Name, Broker: l.Broker} }

// Governor sets the rate of each lane. Its zero value adapts them all.
type Governor struct {
	Pinned float64 // the rate of every lane; zero adapts
	Max    float64 // the highest budget; zero for none

	lanes map[Lane]*control
}

// control is what the governor has learnt of one lane.
type control struct {
	budget  float64
	limit   float64 // on the budget, learnt from distress
	allowed float64 // the part of the budget that the rate has been raised to
	rate    float64 // as last given to Kafka
	capped  bool    // the operator's own rate holds the budget down
	used    time.Time

	reviewed time.Time
	vitals   model.Vitals // at that review
	copied   float64      // since that review
	cut      bool         // that review was a retreat
}

// Rate is what the lane would be given if its moving partitions had that much traffic of their own.
func (g *Governor) Rate(b *model.Broker, lane Lane, floor float64) float64 {
	if g.Pinned > 0 {
		return g.Pinned
	}
	if c := g.lanes[lane]; c != nil {
		return c.budget + floor
	}
	return g.start(b, lane) + floor
}

// Affords reports whether a lane can carry a move at all. The move's partition spends floor of the lane's rate,
// of which extra is traffic that the broker does not have yet.
func (g *Governor) Affords(b *model.Broker, lane Lane, floor, extra float64) bool {
	if g.Pinned > 0 {
		return floor*floorMargin <= g.Pinned
	}
	// A sender that is full already is the very one that needs relief.
	return extra == 0 || lane.Name != model.ReceiveRate || extra <= spare(b, lane, 1)
}

// Expected is the pinned rate, or else the lane's budget: the present one, or the one that it would settle at.
func (g *Governor) Expected(b *model.Broker, lane Lane) float64 {
	if g.Pinned > 0 {
		return g.Pinned
	}
	if c := g.lanes[lane]; c != nil {
		return c.budget
	}
	return g.bound(b, lane, usable(lane, spare(b, lane, linkShare)))
}

// Use is how a lane is being used.
type Use struct {
	Floor  float64 // the moving partitions' own traffic
	Copied float64 // the bytes that it has gained on its moves since the last call
	// Supply, if not zero, is what the lane's senders can give it. Kafka paces a receiver evenly, but a sender in bursts
	// at full speed, so a receiver is held to about that much.
	Supply     float64
	Distressed bool
	// Cap, if not nil, is the operator's own rate, which copying does not pass. The floor comes on top, since a move
	// might otherwise never end.
	Cap *float64
}

// Steer adapts a lane that is in use, and returns the rate for Kafka.
func (g *Governor) Steer(now time.Time, b *model.Broker, lane Lane, use Use) float64 {
	if g.Pinned > 0 {
		return g.Pinned
	}
	c := g.lanes[lane]
	if c == nil {
		c = &control{budget: g.start(b, lane), limit: math.Inf(1), reviewed: now, vitals: b.Vitals}
		if g.lanes == nil {
			g.lanes = map[Lane]*control{}
		}
		g.lanes[lane] = c
	}
	c.used, c.copied = now, c.copied+use.Copied
	elapsed := now.Sub(c.reviewed)
	if elapsed >= reviewLatest || elapsed >= reviewSoonest && b.Vitals != c.vitals || use.Distressed && !c.cut {
		c.adapt(b, lane, min(c.budget, max(0, c.copied)/max(1, elapsed.Seconds())), use.Distressed)
		c.budget = g.bound(b, lane, c.budget)
		c.reviewed, c.vitals, c.copied, c.cut = now, b.Vitals, 0, use.Distressed
	}
	most := math.Inf(1)
	if use.Cap != nil {
		most = max(*use.Cap, minBudget)
	}
	c.budget, c.capped = min(c.budget, most), c.budget >= most
	target := min(c.budget, cmp.Or(use.Supply, c.budget))
	c.allowed = min(target, cmp.Or(c.allowed*(1+ramp), target))
	// A broker with little to spare gets no more margin than budget.
	rate := use.Floor + min(most, c.allowed+min(c.allowed, (floorMargin-1)*use.Floor))
	if math.Abs(rate-c.rate) > min(slack*rate, c.allowed/2) {
		c.rate = math.Round(rate)
	}
	return c.rate
}

// Capped reports whether the operator's own rate keeps a lane from going faster.
func (g *Governor) Capped(lane Lane) bool {
	return g.Pinned == 0 && g.lanes[lane] != nil && g.lanes[lane].capped
}

// adapt changes the budget of a lane that has been copying at that speed.
func (c *control) adapt(b *model.Broker, lane Lane, speed float64, distressed bool) {
	if !distressed {
		c.limit *= probe
		c.budget = min(c.limit, nextBudget(b, lane, c.budget, speed))
		return
	}
	if !c.cut {
		c.limit = caution * max(speed, retreat*c.budget)
	}
	c.budget = retreat * cmp.Or(speed, c.budget)
}

// Tidy forgets the lanes that have long been unused.
func (g *Governor) Tidy(now time.Time) {
	maps.DeleteFunc(g.lanes, func(_ Lane, c *control) bool { return now.Sub(c.used) > forget })
}

// nextBudget is what a broker that copes can take on, going by its vitals.
func nextBudget(b *model.Broker, lane Lane, budget, speed float64) float64 {
	next := growth * budget
	if b.Capacity.CPU > 0 && b.Vitals.CPU > 0 {
		// Even if copying were all that the handlers do, this much more would still fit.
		headroom := cpuShare * b.Capacity.CPU / b.Vitals.CPU
		if next = min(next, budget*headroom); headroom < 1 {
			next = speed * math.Pow(headroom, 4) // but it is only a part, so it must fall by more
		}
	}
	return min(next, usable(lane, speed+spare(b, lane, linkShare)))
}

// usable is the part of a link's free capacity that a lane may take.
func usable(lane Lane, free float64) float64 {
	if lane.Name == model.SendRate {
		return burstShare * free
	}
	return free
}

func (g *Governor) start(b *model.Broker, lane Lane) float64 {
	return g.bound(b, lane, min(startBudget, usable(lane, spare(b, lane, linkShare))))
}

// bound keeps a budget within what is known of the broker, or within a fixed ceiling where nothing is.
func (g *Governor) bound(b *model.Broker, lane Lane, budget float64) float64 {
	if disk := b.Capacity.DiskBytesPerSec; disk > 0 && lane.Name != model.ReceiveRate {
		room := linkShare*disk - b.Vitals.BytesInPerSec // vitals do not show what copying reads
		if lane.Name == model.DiskRate {
			room /= 2 // read and written
		}
		budget = min(budget, room)
	} else if math.IsInf(spare(b, lane, 1), 1) {
		ceiling := blindBudget
		if b.Vitals.CPU > 0 {
			ceiling = guardedBudget
		}
		budget = min(budget, cmp.Or(g.Max, ceiling))
	}
	return min(max(budget, minBudget, minShare*b.Capacity.BytesOutPerSec), cmp.Or(g.Max, math.Inf(1)))
}

// spare is the rate that a lane could add before a link or a disk is at that share of its capacity.
// It is infinite where no capacity is known.
func spare(b *model.Broker, lane Lane, share float64) float64 {
	room := math.Inf(1)
	switch {
	case lane.Name == model.SendRate && b.Capacity.BytesOutPerSec > 0:
		room = share*b.Capacity.BytesOutPerSec - b.Vitals.BytesOutPerSec
	case lane.Name == model.ReceiveRate && b.Capacity.BytesInPerSec > 0:
		room = share*b.Capacity.BytesInPerSec - b.Vitals.BytesInPerSec
	}
	if lane.Name == model.ReceiveRate && b.Capacity.DiskBytesPerSec > 0 { // all that comes in is written
		room = min(room, share*b.Capacity.DiskBytesPerSec-b.Vitals.BytesInPerSec)
	}
	return room
}
