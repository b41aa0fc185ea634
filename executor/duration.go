package executor

import (
	"math"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// overhead is the few steps that a run takes to start its first move, and to end its last and clean up.
	overhead = 5 * time.Second
	// speedMemory is the span over which the recent speed is averaged. It covers Kafka's bursts under a throttle.
	speedMemory = time.Minute
)

// Duration estimates how long the moves take: as long as the busiest broker needs at its throttle.
func Duration(c *model.Cluster, moves []model.Move, options Options) time.Duration {
	if len(moves) == 0 {
		return 0
	}
	governor := throttle.Governor{Pinned: options.Rate, Max: options.MaxRate}
	w := newWorkload(c, governor.Expected, options.Rate > 0)
	for i := range moves {
		w.add(&moves[i], moves[i].Adding())
	}
	return overhead + w.longest()
}

func (s *state) timeLeft(c *model.Cluster, bytes float64) time.Duration {
	w := newWorkload(c, s.governor.Expected, s.governor.Pinned > 0)
	for _, queue := range [][]*task{s.active, s.waiting} {
		for _, t := range queue {
			w.add(&t.Move, t.adding)
		}
	}
	if speed := s.speed.at(s.stepped); speed > 0 {
		return max(w.longest(), seconds(bytes/speed))
	}
	return w.longest()
}

// workload adds up how long each lane is kept busy.
type workload struct {
	c         *model.Cluster
	rate      func(*model.Broker, throttle.Lane) float64
	pinned    bool // a pinned rate includes the moving partitions' own traffic
	seconds   map[throttle.Lane]float64
	elections map[model.BrokerID]int
}

func newWorkload(c *model.Cluster, rate func(*model.Broker, throttle.Lane) float64, pinned bool) *workload {
	return &workload{c, rate, pinned, map[throttle.Lane]float64{}, map[model.BrokerID]int{}}
}

func (w *workload) add(m *model.Move, adding []model.BrokerID) {
	_, p := w.c.Partition(m.PartitionKey)
	if p == nil {
		return
	}
	if p.Leader() != m.To[0] {
		w.elections[p.Leader()]++
		w.elections[m.To[0]]++
	}
	for _, d := range demandsOf(w.c, p, m, adding) {
		b := w.c.Broker(d.lane.Broker)
		if b == nil {
			continue
		}
		rate := w.rate(b, d.lane)
		if w.pinned {
			rate -= d.floor
		}
		if rate > 0 { // otherwise the move does not start
			w.seconds[d.lane] += d.bytes / rate
		}
	}
}

func (w *workload) longest() time.Duration {
	var longest float64
	for _, busy := range w.seconds {
		longest = max(longest, busy)
	}
	for _, n := range w.elections {
		longest = max(longest, math.Ceil(float64(n)/electionsPerStep))
	}
	return seconds(longest)
}

// speedometer averages how fast a run has lately been getting nearer to its end.
type speedometer struct {
	began, last time.Time
	bytes       float64 // each counting less with its age
}

func (m *speedometer) add(now time.Time, bytes float64) {
	if now.Sub(m.last) >= speedMemory/2 { // the first bytes, or the first after a pause
		*m = speedometer{began: now, last: now}
	}
	m.bytes, m.last = m.bytes*fade(now.Sub(m.last))+bytes, now
}

// at gives bytes per second. It is zero until there is enough to go by, and after a pause.
func (m *speedometer) at(now time.Time) float64 {
	if age := now.Sub(m.began); age >= speedMemory/2 && now.Sub(m.last) < speedMemory/2 {
		return m.bytes / (speedMemory.Seconds() * (1 - fade(age)))
	}
	return 0
}

func fade(age time.Duration) float64 { return math.Exp(-age.Seconds() / speedMemory.Seconds()) }

// seconds converts without overflow.
func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }
