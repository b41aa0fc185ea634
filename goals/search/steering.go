package search

import (
	"math"

	"evenkeel/model"
)

// How the search is steered. Soft springs let heavy partitions find their places first; stiff ones
// leave room only for the light ones that close the last gaps.
const (
	softest = 0.07
	// softestDisk is stiffer, because bytes on disk cost about their own weight to move: their price has further to climb.
	softestDisk = 0.3
	stiffest    = 1e7

	stiffening       = 1.07 // of every spring, after each sweep
	missedStiffening = 1.07 // in addition, where the band is missed
	rushedStiffening = 1.4

	priceStep   = 0.6 // the part of a spring's pull that goes into its price
	keptPrice   = 0.5 // the part of a price that a new attempt starts from
	joltedPrice = 2
	// inset aims just inside a band, since a load that is pulled to the very edge may never cross it.
	inset = 2e-4
	// A band that is still missed when its spring is this stiff needs a trade that the other springs resist.
	// It aims ever further inside, until that trade pays.
	jammed = 300

	// A visit draws so many brokers that would pay for load, and as many of all.
	draws = 8
	// mendingDraws is more, since a first placement stays unless a later visit finds a better one.
	mendingDraws = 48
)

// mode is what a visit judges changes by.
type mode uint8

const (
	steered   mode = iota // the springs
	mending               // the springs, and only changes that fix a fault count
	settling              // the score
	trimming              // the cost alone: every goal is met, and must stay so
	rationing             // the score, among the changes that its slopes speak for
)

// steering is what leads the search: an augmented Lagrangian. Each broker has a price in each gauge and
// a quadratic penalty outside its band, which together act like a spring whose rest length has been moved.
type steering struct {
	mode     mode
	sampling bool // while mending: only some of the brokers are tried

	springs []spring  // by broker and gauge
	prices  []float64 // the same: positive where the load is too high, negative where too low
	slopes  []float64 // the same: what one more unit of load costs at present
	lowest  []float64 // by gauge: the lowest slope of any broker that takes replicas
	hungry  []int32   // the brokers that would pay for some load

	pileStiffness float64 // in moves of the topic
	thrift        float64 // the weight of the plan's cost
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

// aim is the band that the spring pulls towards.
func (w *want) aim() (low, high float64) {
	high = min(w.high, w.limit, w.ceiling)
	return min(high, max(w.low, w.floor)), high
}

func (s *state) initSteering() {
	cells := len(s.wants)
	s.steering = steering{
		springs: make([]spring, cells), prices: make([]float64, cells), slopes: make([]float64, cells),
		lowest: make([]float64, s.gauges), thrift: 1,
	}
}

// slacken softens every spring for a new attempt.
func (s *state) slacken() {
	for cell := range s.springs {
		s.springs[cell].stiffness = softest
		if s.survey.Gauges[cell%s.gauges].Dimension == model.Disk {
			s.springs[cell].stiffness = softestDisk
		}
		s.prices[cell] *= keptPrice
		low, high := s.wants[cell].aim()
		s.tension(cell, low, high, s.priceCeiling(cell))
	}
	s.slackenTolls()
}

// jolt replaces the prices with random ones.
func (s *state) jolt() {
	for cell := range s.prices {
		if low, high := s.wants[cell].aim(); !math.IsInf(high-low, 1) {
			s.prices[cell] = float64(s.pick(201)-100) / 100 * joltedPrice
		}
	}
}

// steer moves each price by the pull of its spring, and then stiffens the spring.
func (s *state) steer(daring float64, rush bool) {
	for cell := range s.springs {
		p, w, load, price := &s.springs[cell], &s.wants[cell], s.load[cell], &s.prices[cell]
		low, high := w.aim()
		missed := load < low-negligible || load > high+negligible
		if (missed || *price != 0) && !w.whole {
			by := inset
			if missed {
				by *= math.Sqrt(max(1, p.stiffness/jammed))
			}
			by = min(by, (high-low)/4)
			low, high = low+by, high-by
		}
		ceiling := daring * s.priceCeiling(cell)
		shifted := load + *price/p.stiffness
		pull := p.stiffness * (shifted - max(low, min(high, shifted)))
		*price += priceStep * (max(-ceiling, min(ceiling, pull)) - *price)

		growth := stiffening
		if rush {
			growth = rushedStiffening
		}
		if missed {
			growth *= missedStiffening
		}
		p.stiffness = min(p.stiffness*growth, stiffest)
		s.tension(cell, low, high, ceiling)
	}
	s.pileStiffness *= pileStiffening
	s.work += len(s.springs) / 2
}

// priceCeiling is what the score says that load is worth. Without a ceiling, a goal that cannot be met
// would outbid every other.
func (s *state) priceCeiling(cell int) float64 {
	w, load := &s.wants[cell], s.load[cell]
	if load > min(w.limit, w.ceiling) || load < w.floor {
		return w.worth + limitWorth
	}
	return w.worth
}

// tension fits a spring to its band and its price.
func (s *state) tension(cell int, low, high, ceiling float64) {
	p := &s.springs[cell]
	shift := s.prices[cell] / p.stiffness
	p.low, p.high, p.reach = low-shift, high-shift, ceiling/p.stiffness
	s.slopes[cell] = p.slope(s.load[cell])
}

// reprice brings a broker's slopes up to date with its load.
func (s *state) reprice(b int32) {
	for cell := int(b) * s.gauges; cell < int(b+1)*s.gauges; cell++ {
		switch s.mode {
		case steered, mending:
			s.slopes[cell] = s.springs[cell].slope(s.load[cell])
		case rationing:
			s.slopes[cell] = s.wants[cell].slope(s.load[cell])
		}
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

// draw picks the brokers that one visit considers.
func (s *state) draw() []int32 {
	switch {
	case s.mode == mending && s.sampling && len(s.takers) > 2*mendingDraws:
		s.scratch.drawn = s.scratch.drawn[:0]
		for range mendingDraws {
			s.scratch.drawn = append(s.scratch.drawn, s.takers[s.pick(len(s.takers))])
		}
		return s.scratch.drawn
	case s.mode == mending || len(s.takers) <= 2*draws:
		return s.takers
	}
	drawn := window(s.scratch.drawn[:0], s.hungry, s.pick(len(s.hungry)), draws)
	s.scratch.drawn = window(drawn, s.takers, s.pick(len(s.takers)), draws)
	return s.scratch.drawn
}

// window appends n brokers of a ring, from the given position on.
func window(to, ring []int32, from, n int) []int32 {
	for range min(n, len(ring)) {
		to = append(to, ring[from])
		if from++; from == len(ring) {
			from = 0
		}
	}
	return to
}
