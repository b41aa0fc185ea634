package search

import (
	"math"

	"evenkeel/goals"
	"evenkeel/model"
)

// What falling short is worth, in cost units for each broker's share of load that is out of place.
const (
	limitWorth = 40
	// harmWorth keeps the search from making a goal worse that it is to leave alone.
	harmWorth = 1e4
	// steepness makes one broker far out of its band worse than several just outside.
	steepness = 2
	// missSize is what being out of a band at all adds to the distance, so that finishing is worth something.
	missSize = 0.005
	// pileWorth is what one replica too many of a topic is worth, in moves of that topic.
	pileWorth = 3
	// leastProgress is the part of the shortfall that a plan must gain, after its cost, if it meets not every goal.
	leastProgress = 0.01
)

// balanceWorth ranks the dimensions. Evening out disks is worth four bytes copied for each byte out of place.
func balanceWorth(d model.Dimension) float64 {
	return model.Load{model.Disk: 4, model.CPU: 3.5, model.NetworkIn: 3, model.NetworkOut: 3, model.Replicas: 2.5, model.Leaders: 2}[d]
}

// want is what the plan is to achieve for one broker in one gauge.
type want struct {
	low, high, limit float64 // what it works towards
	floor, ceiling   float64 // what it must not pass on the way
	worth            float64
	whole            bool // the load is a count
}

// shortfall is what it is worth to bring that load within the band and the limit.
func (w *want) shortfall(load float64) float64 {
	if load >= w.low && load <= w.high && load <= w.limit {
		return 0
	}
	return w.worth*severity(goals.Outside(load, w.low, w.high)) + limitWorth*severity(goals.Outside(load, 0, w.limit))
}

func severity(distance float64) float64 {
	if distance == 0 {
		return 0
	}
	return missSize + distance + steepness*distance*distance
}

func (w *want) harm(load float64) float64 {
	if load >= w.floor && load <= w.ceiling {
		return 0
	}
	return severity(goals.Outside(load, w.floor, w.ceiling))
}

// pain is both in one figure.
func (w *want) pain(load float64) float64 { return w.shortfall(load) + harmWorth*w.harm(load) }

// slope is the pain that one more unit of load adds.
func (w *want) slope(load float64) float64 {
	beyond := func(low, high float64) float64 {
		distance := goals.Outside(load, low, high)
		if distance == 0 {
			return 0
		}
		return math.Copysign(1+2*steepness*distance, load-high)
	}
	return w.worth*beyond(w.low, w.high) + limitWorth*beyond(0, w.limit) + harmWorth*beyond(w.floor, w.ceiling)
}

// relief is the set of brokers that have been past a limit while planning, by dimension.
type relief [model.Dimensions]map[int]bool

func (r *relief) add(survey *goals.Survey) {
	for _, g := range survey.Gauges {
		for b, band := range g.Bands {
			if g.Period == goals.Present && goals.Outside(band.Load, 0, band.Limit) > 0 {
				if r[g.Dimension] == nil {
					r[g.Dimension] = map[int]bool{}
				}
				r[g.Dimension][b] = true
			}
		}
	}
}

// setWants turns the survey's bands into what this request asks for.
func (p *problem) setWants(relieve *relief) {
	request, none := p.request, math.Inf(1)
	p.wants = make([]want, 0, len(p.brokers)*p.gauges)
	for b := range p.brokers {
		for i := range p.survey.Gauges {
			g := &p.survey.Gauges[i]
			d := g.Dimension
			w := want{low: -none, high: none, limit: none, floor: -none, ceiling: none, worth: balanceWorth(d), whole: d >= model.Replicas}
			if b == int(p.nowhere()) || request.LeadersOnly && !d.FollowsLeader() {
				p.wants = append(p.wants, w)
				continue
			}
			band := g.Bands[b]
			if band.Low == 0 {
				band.Low = -none
			}
			w.ceiling = max(band.Limit, band.Load) / g.Unit
			switch {
			case request.LimitsOnly:
				if request.pursues(d.Goal()) && g.Period == goals.Present && relieve[d][b] {
					w.limit = band.Limit / g.Unit
					w.high = w.limit - request.Margin*p.survey.Cluster.Brokers[b].Capacity.Load()[d]/g.Unit
					w.worth = limitWorth / 4
				}
			case request.pursues(d.Goal()) || request.mendsOnly():
				w.low, w.high, w.limit = band.Low/g.Unit, band.High/g.Unit, band.Limit/g.Unit
			default:
				w.floor, w.ceiling = min(band.Low, band.Load)/g.Unit, min(w.ceiling, max(band.High, band.Load)/g.Unit)
			}
			p.wants = append(p.wants, w)
		}
	}
}

// score judges a placement. It does not depend on the prices that steer the search.
type score struct {
	faults    int64
	harm      float64
	shortfall float64
	cost      float64
}

func (a score) met() bool { return a.harm == 0 && a.shortfall == 0 }

// beats reports whether a is the better outcome: it has fewer faults, or does less harm, or meets every goal,
// or gains more than it costs.
func (a score) beats(b score) bool {
	switch {
	case a.faults != b.faults:
		return a.faults < b.faults
	case a.harm != b.harm:
		return a.harm < b.harm
	case a.met() != b.met():
		return a.met()
	}
	return a.shortfall+a.cost < b.shortfall+b.cost-negligible
}

func (s *state) score() score {
	total := score{faults: s.faults, cost: s.cost}
	for i, load := range s.load {
		total.harm += s.wants[i].harm(load)
		total.shortfall += s.wants[i].shortfall(load)
	}
	for kind, excess := range s.piles.total {
		switch {
		case excess.count == 0:
		case s.piles.guards[kind]:
			total.harm += float64(excess.count)
		default:
			total.shortfall += missSize*float64(excess.count) + pileWorth*excess.cost
		}
	}
	return total
}
