package goals

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

const (
	// sameSize is the ratio up to which capacities count as equal: measured ones differ by a hair.
	sameSize = 1.03
	// idleShare is the part of its capacity below which a broker's load may count as next to nothing.
	idleShare = 0.02
	// mixedCountFloor is the part of its share of replicas and leaders that a broker holds at least
	// where sizes differ. Counts say little there, but no broker should stay empty.
	mixedCountFloor = 0.5
)

// idleLoad is the load below which differences are noise, where it is also under idleShare of the capacity.
func idleLoad(d model.Dimension) float64 {
	return model.Load{model.Disk: 1e6, model.CPU: 0.25, model.NetworkIn: 100e3, model.NetworkOut: 100e3}[d]
}

// setBands gives each broker its fair share, the band around it and its limit.
func (s *Survey) setBands(g *Gauge) {
	d := g.Dimension
	weights, alike := s.weights(d)
	fair := s.fairShares(g, weights)
	reach := s.reachableShares(g, weights)
	g.Unit = cmp.Or(g.total/float64(max(1, s.count(func(int) bool { return true }))), 1)
	g.idle = s.idle(g)
	balanced := s.Settings.On(d.Goal()) && !g.idle

	widen := false
	for b := range g.Bands {
		band := &g.Bands[b]
		band.Fair, band.strictHigh, band.strictLimit = fair[b], math.Inf(1), math.Inf(1)
		if !s.members[b] || !s.Cluster.Brokers[b].Up() {
			continue
		}
		band.strictLimit = cmp.Or(s.Settings.Limits.Of(&s.Cluster.Brokers[b])[d], math.Inf(1))
		if balanced {
			band.strictLow, band.strictHigh = s.around(g, b, fair[b], alike)
			widen = widen || Outside(reach[b], band.strictLow, band.strictHigh) > 0
		}
	}
	if widen {
		g.obstacle = s.whyWidened(g, reach)
	}
	for b := range g.Bands {
		band := &g.Bands[b]
		band.Low, band.High, band.Limit = band.strictLow, band.strictHigh, band.strictLimit
		low, high := s.around(g, b, reach[b], alike)
		if widen {
			band.Low, band.High = min(band.Low, low), max(band.High, high)
		}
		if reach[b] > band.Limit {
			band.Limit = reach[b] * (1 + s.Settings.ToleranceOf(d.Goal()))
		}
		band.Low = min(band.Low, band.Limit/(1+s.Settings.ToleranceOf(d.Goal())))
	}
}

// around is the band that the tolerance gives a broker with that share.
func (s *Survey) around(g *Gauge, b int, share float64, alike bool) (low, high float64) {
	tolerance := s.Settings.ToleranceOf(g.Dimension.Goal())
	low, high = share*(1-tolerance), share*(1+tolerance)
	if g.Dimension >= model.Replicas {
		if !alike {
			low, high = low*mixedCountFloor, math.Inf(1)
		}
		low, high = math.Floor(low+rounding), math.Ceil(high-rounding)
	}
	broker := &s.Cluster.Brokers[b]
	if s.sidelined(g, b) {
		high = math.Inf(1)
	}
	if g.Period != Present || broker.Refuses() != model.Allowed || s.sidelined(g, b) {
		low = 0
	}
	return low, high
}

// sidelined reports whether the broker is demoted and the gauge depends on who leads.
func (s *Survey) sidelined(g *Gauge, b int) bool {
	return s.Cluster.Brokers[b].Demoted && g.Dimension.FollowsLeader()
}

// idle reports whether partitions put next to no load on any broker.
func (s *Survey) idle(g *Gauge) bool {
	if g.Dimension >= model.Replicas {
		return false
	}
	for b, band := range g.Bands {
		broker := &s.Cluster.Brokers[b]
		capacity := cmp.Or(broker.Capacity.Load()[g.Dimension], math.Inf(1))
		if band.Load-broker.Base.Load()[g.Dimension] > min(idleLoad(g.Dimension), idleShare*capacity) {
			return false
		}
	}
	return true
}

// takeOverBalance moves the bands of the raw gauge to g, and lowers them to what the oversized replicas
// leave for the other brokers. The limits stay with the raw gauge.
func (s *Survey) takeOverBalance(g *Gauge) {
	raw := g.raw
	others := float64(s.count(func(int) bool { return true }) - g.oversized)
	left := 0.0
	if others > 0 {
		left = max(0, min(1, (g.total-float64(g.oversized)*g.countsAs)/others/raw.Unit))
	}
	if left < s.Settings.ToleranceOf(g.Dimension.Goal()) {
		left = 0 // too little to be worth evening out
	}
	g.Unit, raw.obstacle = raw.Unit, oversizedObstacle(raw)
	for b := range g.Bands {
		band, from := &g.Bands[b], &raw.Bands[b]
		band.Fair, band.Low, band.High, band.Limit = from.Fair, from.Low*left, from.High, math.Inf(1)
		from.Low, from.High = 0, math.Inf(1)
	}
}

// weights gives the size of each broker in a dimension, and whether all are of one size.
// An unknown capacity counts as the median of the known ones.
func (s *Survey) weights(d model.Dimension) (weights []float64, alike bool) {
	if d < model.Replicas {
		return s.sizes(func(b *model.Broker) float64 {
			if d == model.Disk && b.Capacity.DiskBytes > 0 {
				return max(1, b.Capacity.DiskBytes-b.OtherDiskBytes)
			}
			return b.Capacity.Load()[d]
		})
	}
	alike = true
	for d := range model.Replicas {
		sizes, same := s.sizes(func(b *model.Broker) float64 { return b.Capacity.Load()[d] })
		if weights == nil {
			weights = sizes
		}
		for b := range weights {
			weights[b] = min(weights[b], sizes[b])
		}
		alike = alike && same
	}
	return weights, alike
}

// sizes gives each broker's capacity as a multiple of the median.
func (s *Survey) sizes(capacity func(*model.Broker) float64) (sizes []float64, alike bool) {
	var known []float64
	for b, member := range s.members {
		if own := capacity(&s.Cluster.Brokers[b]); member && own > 0 {
			known = append(known, own)
		}
	}
	slices.Sort(known)
	alike = len(known) == 0 || known[len(known)-1] <= sameSize*known[0]
	sizes = make([]float64, len(s.members))
	for b, member := range s.members {
		switch own := capacity(&s.Cluster.Brokers[b]); {
		case !member:
		case alike || own == 0:
			sizes[b] = 1
		default:
			sizes[b] = own / known[len(known)/2]
		}
	}
	return sizes, alike
}
