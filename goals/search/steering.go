package search

import (
	"math"
)

// steering is what leads the search: an augmented Lagrangian. Each broker has a price in each gauge and
// a quadratic penalty outside its band, which together act like a spring whose rest length has been moved.
type steering struct {
	springs []spring  // by broker and gauge
	prices  []float64 // the same: positive where the load is too high, negative where too low
	slopes  []float64 // the same: what one more unit of load costs at present
	lowest  []float64 // by gauge: the lowest slope of any broker that takes replicas
	hungry  []int32   // the brokers that would pay for some load
	drawn   []int32

	pilePrice float64 // in moves of the topic
	thrift    float64 // the weight of the plan's cost

	// While settling, the search follows the score itself instead of the springs.
	settling bool
	// blind is set while slopes cannot tell which changes might pay.
	blind bool
	// locked forbids leaving a band, once all are met.
	locked bool
	// mending forbids every change that fixes no fault.
	mending bool
}

// spring is a penalty outside a band: quadratic up to its reach, and linear beyond.
type spring struct{ low, high, stiffness, reach float64 }

func (p *spring) energy(load float64) float64 {
	stretch := load - p.high
	if stretch <= 0 {
		if stretch = p.low - load; stretch <= 0 {
			return 0
		}
	}
	if stretch > p.reach {
		return p.stiffness * p.reach * (stretch - p.reach/2)
	}
	return p.stiffness * stretch * stretch / 2
}

func (p *spring) slope(load float64) float64 {
	switch {
	case load > p.high:
		return p.stiffness * min(load-p.high, p.reach)
	case load < p.low:
		return -p.stiffness * min(p.low-load, p.reach)
	}
	return 0
}

// pain is the score's own penalty.
func (w *want) pain(load float64) float64 { return w.shortfall(load) + harmWorth*w.harm(load) }

// aim is the band that the spring pulls towards.
func (w *want) aim() (low, high float64) {
	high = min(w.high, w.limit, w.ceiling)
	return min(high, max(w.low, w.floor)), high
}

func (s *state) initSteering() {
	cells := len(s.wants)
	s.steering = steering{
		springs: make([]spring, cells), prices: make([]float64, cells), slopes: make([]float64, cells),
		lowest: make([]float64, s.gauges), thrift: 1, pilePrice: pileWorth,
	}
}

// slacken sets every spring to that stiffness.
func (s *state) slacken(stiffness float64) {
	s.settling, s.blind = false, false
	for i := range s.springs {
		s.springs[i].stiffness = stiffness
	}
}

// steer moves each price by the pull of its spring, times step, and then stiffens the spring. No price passes
// what the score says its goal is worth, times daring.
func (s *state) steer(step, stiffen, stiffenMissed, daring, margin float64) {
	for i := range s.springs {
		p, w, load := &s.springs[i], &s.wants[i], s.load[i]
		low, high := w.aim()
		missed := load < low-negligible || load > high+negligible
		if (missed || s.prices[i] != 0) && !w.whole {
			inset := min(margin, (high-low)/4)
			low, high = low+inset, high-inset
		}
		ceiling := w.worth
		if load > min(w.limit, w.ceiling) || load < w.floor {
			ceiling += limitWorth
		}
		ceiling *= daring
		shifted := load + s.prices[i]/p.stiffness
		pull := p.stiffness * (shifted - max(low, min(high, shifted)))
		s.prices[i] += step * (max(-ceiling, min(ceiling, pull)) - s.prices[i])

		if p.stiffness *= stiffen; missed {
			p.stiffness *= stiffenMissed
		}
		p.stiffness = min(p.stiffness, 1e7)
		shift := s.prices[i] / p.stiffness
		p.low, p.high, p.reach = low-shift, high-shift, ceiling/p.stiffness
		s.slopes[i] = p.slope(load)
	}
	s.scout()
}

// reprice brings a broker's slopes up to date with its load.
func (s *state) reprice(b int32) {
	if s.settling {
		return
	}
	first := int(b) * s.gauges
	for g := range s.gauges {
		s.slopes[first+g] = s.springs[first+g].slope(s.load[first+g])
	}
}

// scout finds where load is wanted.
func (s *state) scout() {
	for g := range s.lowest {
		s.lowest[g] = math.Inf(1)
	}
	s.hungry = s.hungry[:0]
	for _, b := range s.takers {
		hungry := false
		for g := range s.gauges {
			cell := int(b)*s.gauges + g
			if s.slopes[cell] < s.lowest[g] {
				s.lowest[g] = s.slopes[cell]
			}
			hungry = hungry || s.slopes[cell] < 0 || s.load[cell] < s.wants[cell].low
		}
		if hungry {
			s.hungry = append(s.hungry, b)
		}
	}
}

var drawHungry, drawAny = int(T("dh", 4)), int(T("da", 4))

// draw picks the brokers that one visit considers.
func (s *state) draw() []int32 {
	if len(s.takers) <= drawHungry+drawAny {
		return s.takers
	}
	s.drawn = s.drawn[:0]
	if len(s.hungry) <= drawHungry {
		s.drawn = append(s.drawn, s.hungry...)
	} else {
		for range drawHungry {
			s.drawn = append(s.drawn, s.hungry[s.pick(len(s.hungry))])
		}
	}
	for range drawAny {
		s.drawn = append(s.drawn, s.takers[s.pick(len(s.takers))])
	}
	return s.drawn
}
