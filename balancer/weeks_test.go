package balancer_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"evenkeel/balancer/store"
	"evenkeel/model"
	"evenkeel/model/units"
)

const (
	day = 24 * time.Hour
	// band is how far from the mean a broker's true load may be: where the daemon begins to act.
	band = 0.15

	fleet       = 72
	fleetIn     = 5e9 // bytes per second from producers, on average
	trafficBlur = 0.1 // the standard deviation of each reading of a partition's traffic
	sizeBlur    = 0.05
)

// world is a large tiered cluster whose topics each have their own rhythm and growth.
type world struct {
	*daemon
	random  *rand.Rand
	noise   *rand.Rand // apart, so that the story does not depend on how often it is looked at
	changes bool       // topics grow and shrink
	topics  map[string]*life

	excused                   time.Time // until when an event accounts for uneven load
	judged, outOfBand, excuse time.Duration
	worst                     float64
}

// life is how a topic's load goes over time.
type life struct {
	born    time.Time
	peak    float64 // the hour of the day
	swing   float64
	weekend float64 // the share of a weekday's traffic
	growth  float64 // a day
	base    []model.Partition
}

func (l *life) grown(at time.Time) float64 {
	return math.Exp(l.growth * at.Sub(l.born).Hours() / 24)
}

func (l *life) rhythm(hour float64) float64 { return 1 + l.swing*math.Cos(2*math.Pi*(hour-l.peak)/24) }

func (l *life) traffic(at time.Time) float64 {
	factor := l.grown(at) * l.rhythm(float64(at.Hour())+float64(at.Minute())/60)
	if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
		factor *= l.weekend
	}
	return factor
}

func newWorld(t *testing.T, seed uint64, changes bool) *world {
	w := &world{daemon: newDaemon(t, newFake(monday())), random: rand.New(rand.NewPCG(seed, 0)), noise: rand.New(rand.NewPCG(seed, 1)), changes: changes, topics: map[string]*life{}}
	w.kafka.autoElect, w.kafka.distort = true, w.measure
	for id := range fleet {
		w.addBroker(id)
	}
	weights, sum := make([]float64, 100), 0.0
	for i := range weights {
		weights[i] = math.Exp(1.2 * w.random.NormFloat64())
		sum += weights[i]
	}
	for _, weight := range weights {
		w.addTopic(fleetIn * weight / sum)
	}
	w.live()
	w.boot()
	return w
}

func (w *world) addBroker(id int) {
	w.kafka.join(model.Broker{
		ID: model.BrokerID(id), Rack: fmt.Sprint("zone-", id%3),
		Capacity: model.Capacity{DiskBytes: 4e12, CPU: 16, BytesInPerSec: 1.25e9, BytesOutPerSec: 1.25e9},
	})
}

// addTopic places a topic as Kafka does: round the serving brokers from a random one, with a replica in each zone.
func (w *world) addTopic(bytesIn float64) {
	zones := make([][]model.BrokerID, 3)
	for _, b := range w.kafka.c.Brokers {
		if b.Up() {
			zones[b.ID%3] = append(zones[b.ID%3], b.ID)
		}
	}
	r := w.random
	t := model.Topic{Name: fmt.Sprintf("topic-%03d", len(w.topics)), Tiered: true, MinISR: 2}
	count, consumers, cpuPerByte := 6+int(bytesIn/2e6), 1+3*r.Float64(), 2e-8*math.Exp(0.6*r.NormFloat64())
	first, retention := []int{r.IntN(fleet), r.IntN(fleet), r.IntN(fleet)}, float64(1+r.IntN(3))*3600
	for i := range count {
		in := bytesIn / float64(count) * math.Exp(0.3*r.NormFloat64())
		p := model.Partition{ID: int32(i), LocalBytes: in * retention, RemoteBytes: in * 7 * day.Seconds()}
		p.Traffic = model.Traffic{BytesInPerSec: in, BytesOutPerSec: consumers * in, LeaderCPU: 2 * cpuPerByte * in, FollowerCPU: 0.3 * cpuPerByte * in}
		for j := range 3 {
			zone := zones[(first[0]+i+j)%3]
			p.Replicas = append(p.Replicas, zone[(first[j]+i/3)%len(zone)])
		}
		t.Partitions = append(t.Partitions, p)
	}
	l := &life{born: w.kafka.now, peak: 14 + 3*r.NormFloat64(), swing: 0.2 + 0.3*r.Float64(), weekend: 0.5 + 0.5*r.Float64(), base: slices.Clone(t.Partitions)}
	if w.changes {
		l.growth = 0.005 + 0.015*r.NormFloat64()
	}
	w.topics[t.Name] = l
	w.kafka.addTopic(t)
}

// live brings the true load up to the present.
func (w *world) live() {
	for _, t := range w.kafka.c.Topics {
		l := w.topics[t.Name]
		traffic, grown := l.traffic(w.kafka.now), l.grown(w.kafka.now)
		for i := range t.Partitions {
			t.Partitions[i].Traffic, t.Partitions[i].LocalBytes = scaled(l.base[i].Traffic, traffic), grown*l.base[i].LocalBytes
		}
	}
}

// measure blurs each reading. Once there is a day of history it adds two busy periods, as the estimator would.
func (w *world) measure(c *model.Cluster) {
	hours := []float64{11, 17}
	if w.kafka.Watched() >= day {
		c.Periods = []string{"11:00", "17:00"}
	}
	for _, t := range c.Topics {
		l := w.topics[t.Name]
		peaks, grown := make([]model.Traffic, len(t.Partitions)*len(c.Periods)), l.grown(w.kafka.now)
		rhythms := []float64{l.rhythm(hours[0]), l.rhythm(hours[1])}
		for i := range t.Partitions {
			p := &t.Partitions[i]
			p.Traffic = scaled(p.Traffic, max(0, 1+trafficBlur*w.noise.NormFloat64()))
			if !p.Moving() {
				p.LocalBytes *= 1 + sizeBlur*w.noise.NormFloat64()
			}
			p.Peaks, peaks = peaks[:len(c.Periods)], peaks[len(c.Periods):]
			for j := range p.Peaks {
				p.Peaks[j] = scaled(l.base[i].Traffic, grown*rhythms[j])
			}
		}
	}
}

// pass lets so much time go by, with passes that far apart while nothing runs.
func (w *world) pass(length, idle time.Duration) {
	for until := w.kafka.now.Add(length); w.kafka.now.Before(until); {
		before := w.kafka.now
		w.live()
		w.step(30*time.Second, idle, until)
		elapsed := w.kafka.now.Sub(before)
		if before.Before(w.excused) {
			w.excuse += elapsed
			continue
		}
		deviation := w.deviation()
		w.judged, w.worst = w.judged+elapsed, max(w.worst, deviation)
		if deviation > band {
			w.outOfBand += elapsed
		}
	}
}

func (w *world) until(at time.Duration) {
	w.pass(w.kafka.start.Add(at).Sub(w.kafka.now), 5*time.Minute)
}

// deviation is how far the furthest serving broker truly is from the mean, in disk, CPU or either direction of the network.
func (w *world) deviation() (furthest float64) {
	all := loads(w.kafka.c)
	maps.DeleteFunc(all, func(id model.BrokerID, _ *model.Load) bool { return !w.kafka.up(id) })
	var total model.Load
	for _, load := range all {
		total.Add(*load)
	}
	for _, load := range all {
		for d := range model.Replicas {
			furthest = max(furthest, math.Abs(load[d]*float64(len(all))/total[d]-1))
		}
	}
	return furthest
}

// event runs a disturbance and so much time after it, and returns the bytes that were copied in both.
func (w *world) event(after time.Duration, happen func()) float64 {
	before := w.kafka.copied
	w.excused = w.kafka.start.AddDate(1, 0, 0)
	happen()
	w.pass(after, time.Minute)
	w.excused = w.kafka.now
	return w.kafka.copied - before
}

func (w *world) rollingRestart() {
	for _, b := range slices.Clone(w.kafka.c.Brokers) {
		if b.Up() {
			w.kafka.stop(b.ID)
			w.pass(time.Duration(3+w.random.IntN(3))*time.Minute, 2*time.Minute)
			w.kafka.restart(b.ID)
			w.pass(2*time.Minute, 2*time.Minute)
		}
	}
}

func (w *world) zoneOutage() {
	zone := slices.DeleteFunc(slices.Clone(w.kafka.c.Brokers), func(b model.Broker) bool { return b.Rack != "zone-1" || b.Down })
	for _, b := range zone {
		w.kafka.stop(b.ID)
	}
	w.pass(time.Hour, 2*time.Minute)
	for _, b := range zone {
		w.kafka.restart(b.ID)
		w.pass(20*time.Second, time.Minute)
	}
}

// repeats counts the partitions that moved more than once, and the moves back to a broker within a day of leaving it.
func (w *world) repeats() (twice, back int) {
	earlier := map[model.PartitionKey][]arrival{}
	for _, a := range w.kafka.arrivals {
		if len(earlier[a.key]) == 1 {
			twice++
		}
		if slices.ContainsFunc(earlier[a.key], func(e arrival) bool { return a.at.Sub(e.at) < day && len(model.Without(a.to, e.from)) < len(a.to) }) {
			back++
		}
		earlier[a.key] = append(earlier[a.key], a)
	}
	return twice, back
}

func (w *world) report() {
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Log("\n" + w.history(store.Query{}))
		}
	})
	held, partitions := 0.0, 0
	for _, p := range w.kafka.c.Partitions {
		held, partitions = held+p.LocalBytes*float64(len(p.Replicas)), partitions+1
	}
	costs := map[string]float64{}
	for _, e := range must(w.History(store.Query{})) {
		if e.Run != nil {
			costs[string(e.Run.Trigger)] += e.Run.Made.Bytes
		}
	}
	for _, trigger := range slices.Sorted(maps.Keys(costs)) {
		w.t.Logf("%s: %s", trigger, units.Bytes(costs[trigger]))
	}
	twice, back := w.repeats()
	w.t.Logf("%d partitions hold %s; %s were copied in %d moves; %d partitions moved more than once, %d back within a day",
		partitions, units.Bytes(held), units.Bytes(w.kafka.copied), len(w.kafka.arrivals), twice, back)
	w.t.Logf("out of band for %s of %s (%.2f%% in band, at worst %.1f%% from the mean); events took another %s",
		units.Duration(w.outOfBand), units.Duration(w.judged), 100*w.inBand(), 100*w.worst, units.Duration(w.excuse))
}

func (w *world) inBand() float64 { return 1 - float64(w.outOfBand)/float64(cmp.Or(w.judged, 1)) }

func TestFourWeeks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes about a minute")
	}
	for seed := uint64(1); seed <= weekSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { fourWeeks(newWorld(t, seed, true)) })
	}
}

func fourWeeks(w *world) {
	const calm, mend = 30 * time.Minute, 3 * time.Hour
	mustNotCopy := func(what string, happen func()) {
		if copied := w.event(calm, happen); copied > 0 {
			w.t.Errorf("%s were copied during %s", units.Bytes(copied), what)
		}
	}
	events := map[int]func(){
		4:  func() { mustNotCopy("the first rolling restart", w.rollingRestart) },
		9:  func() { w.event(mend, func() { w.kafka.stop(17) }) },
		11: func() { w.event(mend, func() { w.kafka.restart(17) }) },
		15: func() { mustNotCopy("the zone's outage", w.zoneOutage) },
		18: func() {
			w.event(mend, func() {
				for id := fleet; id < fleet+12; id++ {
					w.addBroker(id)
				}
			})
		},
		21: w.boot,
		23: func() { mustNotCopy("the second rolling restart", w.rollingRestart) },
	}
	w.excused = w.kafka.start.Add(day) // the cluster starts uneven, and the daemon without history
	for d := range 28 {
		w.until(time.Duration(d)*day + 9*time.Hour)
		w.addTopic(20e6 * math.Exp(w.random.NormFloat64()))
		if happen := events[d]; happen != nil {
			w.until(time.Duration(d)*day + 11*time.Hour)
			happen()
		}
	}
	w.until(28 * day)

	w.report()
	if w.inBand() < 0.99 {
		w.t.Errorf("in band only %.2f%% of the time", 100*w.inBand())
	}
	if _, back := w.repeats(); back > 0 {
		w.t.Errorf("%d partitions moved back within a day", back)
	}
	if len(w.kafka.settings) > 0 && len(w.kafka.copying) == 0 {
		w.t.Errorf("throttles are left: %v", w.kafka.settings)
	}
}

func TestSteadyClusterCopiesNothingAfterItsFirstDay(t *testing.T) {
	if testing.Short() {
		t.Skip("takes a quarter of a minute")
	}
	for seed := uint64(1); seed <= weekSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, false)
			w.excused = w.kafka.start.Add(day)
			w.until(day)
			first := w.kafka.copied
			w.until(day + 3*time.Hour) // copies for traffic wait for a day of history, so the first day's own come now
			early := w.kafka.copied
			w.until(8 * day)
			w.report()
			t.Logf("%s of that were copied in the three hours after the first day", units.Bytes(early-first))
			if late := w.kafka.copied - early; late > 0 {
				t.Errorf("%s were copied after hour 27", units.Bytes(late))
			}
		})
	}
}
