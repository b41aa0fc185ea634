package goals

import (
	"math"

	"evenkeel/model"
)

// Present is the period of the gauges that measure the load as it is now.
const Present = -1

// rounding forgives the last digits at the edge of a band.
const rounding = 1e-9

// Gauge is one quantity, summed on each broker and held to a band.
type Gauge struct {
	Dimension model.Dimension
	Period    int     // an index into Cluster.Periods, or Present
	Unit      float64 // the mean load of a broker
	Bands     []Band  // by broker

	// A replica that weighs more than oversize fits in no broker's band, and counts as countsAs.
	oversize, countsAs float64
	// raw is the gauge with the true loads, if this one counts oversized replicas as less.
	raw *Gauge

	tally
	idle     bool     // partitions put next to no load on any broker
	obstacle obstacle // why bands were widened, if they were
}

// Band is a broker's load beside what is wanted of it. An edge that is not held is infinite.
type Band struct {
	Load float64
	Fair float64
	// Low and High bound a balanced load. They are widened for what no placement can fix.
	Low, High float64
	// Limit is the capacity limit, raised where the cluster is too small to keep it.
	Limit float64

	strictLow, strictHigh, strictLimit float64 // the same, before any widening
}

// Outside is how far a load lies beyond low and high.
func Outside(load, low, high float64) float64 {
	switch {
	case load > high*(1+rounding)+rounding:
		return load - high
	case load < low*(1-rounding)-rounding:
		return low - load
	}
	return 0
}

// tally is what one pass over the partitions learns of a gauge.
type tally struct {
	total    float64   // on the brokers that stay, once repairs are done
	fixed    []float64 // by broker: the load that no plan can move
	byFactor []roles   // the load that can move, by replication factor
	heaviest float64
	culprit  model.PartitionKey // the partition of the heaviest replica

	oversized int // the replicas that count as less than they are
}

// roles is the load of partitions as one follower each, and what leading them adds.
type roles struct{ follow, lead float64 }

// Weigh writes, for each gauge, the load of a follower of that size and the load of the leader.
func (s *Survey) Weigh(p *model.Partition, diskBytes float64, factor int, follower, leader []float64) {
	weigh(s.Gauges, p, diskBytes, factor, follower, leader)
}

func weigh(gauges []Gauge, p *model.Partition, diskBytes float64, factor int, follower, leader []float64) {
	var follows, leads model.Load
	for i := range gauges {
		g := &gauges[i]
		if i == 0 || g.Period != gauges[i-1].Period {
			traffic := &p.Traffic
			if g.Period != Present && g.Period < len(p.Peaks) {
				traffic = &p.Peaks[g.Period]
			}
			follows, leads = traffic.AsFollower(diskBytes), traffic.AsLeader(diskBytes, factor)
		}
		follower[i], leader[i] = g.count(follows[g.Dimension]), g.count(leads[g.Dimension])
	}
}

func (g *Gauge) count(load float64) float64 {
	if load > g.oversize {
		return g.countsAs
	}
	return load
}

// measure sets up a gauge for each dimension that is known, and for traffic in each busy period.
// Where a replica outweighs every band, a second gauge judges balance, so that the replica
// takes up one broker's share wherever it is.
func (s *Survey) measure() {
	for period := Present; period < len(s.Cluster.Periods); period++ {
		for d := range model.Dimensions {
			if s.Cluster.Knows(d) && (period == Present || d.IsTraffic()) {
				s.Gauges = append(s.Gauges, Gauge{Dimension: d, Period: period, oversize: math.Inf(1)})
			}
		}
	}
	s.sum(s.Gauges)
	var lenient []Gauge
	for i := range s.Gauges {
		g := &s.Gauges[i]
		s.setBands(g)
		if fair, high := g.widest(); g.heaviest > high {
			lenient = append(lenient, Gauge{Dimension: g.Dimension, Period: g.Period, oversize: high, countsAs: fair, raw: g})
		}
	}
	if len(lenient) == 0 {
		return
	}
	s.sum(lenient)
	for i := range lenient {
		s.takeOverBalance(&lenient[i])
	}
	s.Gauges = append(s.Gauges, lenient...)
}

// widest gives the largest fair share and the highest edge of any band, which is infinite if none is held.
func (g *Gauge) widest() (fair, high float64) {
	for _, band := range g.Bands {
		if !math.IsInf(band.High, 1) && band.High > high {
			fair, high = band.Fair, band.High
		}
	}
	if high == 0 || g.Dimension >= model.Replicas {
		return 0, math.Inf(1)
	}
	return fair, high
}

// sum adds up the load of every replica.
func (s *Survey) sum(gauges []Gauge) {
	c := s.Cluster
	for i := range gauges {
		g := &gauges[i]
		g.Bands, g.fixed = make([]Band, len(c.Brokers)), make([]float64, len(c.Brokers))
		for b := range c.Brokers {
			base := c.Brokers[b].Base.Load()[g.Dimension]
			g.Bands[b].Load, g.fixed[b] = base, base
			if s.members[b] {
				g.total += base
			}
		}
	}
	follower, leader := make([]float64, len(gauges)), make([]float64, len(gauges))
	members := s.count(func(int) bool { return true })
	for i := range c.Topics {
		t := &c.Topics[i]
		excluded := s.Settings.Excludes(t.Name)
		for j := range t.Partitions {
			s.sumPartition(gauges, t, &t.Partitions[j], excluded, members, follower, leader)
		}
	}
}

func (s *Survey) sumPartition(gauges []Gauge, t *model.Topic, p *model.Partition, excluded bool, members int, follower, leader []float64) {
	frozen := s.Cluster.Frozen(p) != model.Allowed
	factor := s.Factor(t, p)
	if frozen {
		factor = len(p.Replicas)
	}
	fixed := frozen || excluded && factor == len(p.Replicas) && !s.NeedsRepair(p)
	leaderID := s.Leader(p)

	size, meanSize := -1.0, 0.0
	for _, id := range p.Replicas {
		if own := t.DiskOn(p, id); own != size {
			size = own
			weigh(gauges, p, size, len(p.Replicas), follower, leader)
		}
		meanSize += size / float64(len(p.Replicas))
		b, loads := s.Index(id), follower
		if id == leaderID {
			loads = leader
		}
		if b < 0 {
			continue
		}
		for i, load := range loads {
			g := &gauges[i]
			g.Bands[b].Load += load
			if fixed && s.members[b] {
				g.fixed[b] += load
				g.total += load
			}
			if load > g.heaviest {
				g.heaviest, g.culprit = load, t.Key(p)
			}
			if g.raw != nil && load == g.countsAs {
				g.oversized++
			}
		}
	}
	copies := min(factor, members)
	if fixed || copies == 0 {
		return
	}
	if p.State != nil || factor != len(p.Replicas) {
		weigh(gauges, p, meanSize, factor, follower, leader)
	}
	for i := range gauges {
		g := &gauges[i]
		if missing := copies + 1 - len(g.byFactor); missing > 0 {
			g.byFactor = append(g.byFactor, make([]roles, missing)...)
		}
		g.byFactor[copies].follow += follower[i]
		g.byFactor[copies].lead += leader[i] - follower[i]
		g.total += leader[i] + float64(copies-1)*follower[i]
	}
}

// count is the number of brokers that share the load and pass the test.
func (s *Survey) count(test func(broker int) bool) int {
	n := 0
	for b, member := range s.members {
		if member && test(b) {
			n++
		}
	}
	return n
}

// Heaviest gives the partition with the heaviest replica, and that replica's load as a share of a mean broker's.
func (g *Gauge) Heaviest() (model.PartitionKey, float64) { return g.culprit, g.heaviest / g.Unit }
