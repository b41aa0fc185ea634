package estimate

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"evenkeel/model"
)

const (
	baseMemory   = 15 * 60 // seconds
	baseEvidence = 30
	// baseNoise is the share of its handlers by which a broker may differ from the model without that being believed.
	baseNoise = 0.02
	// vitalsStaleAfter allows for the longest rest between two scrapes.
	vitalsStaleAfter = 3 * time.Minute
	// clockSlack absorbs the rounding in a report's interval.
	clockSlack = 10 * time.Millisecond
)

type broker struct {
	machine  model.Machine // kept while the sidecar is away, since capacities do not lapse
	activity *model.Activity
	source   model.Source
	measured time.Time // when the activity ended
	// unsettled is when it was last seen to copy, or to gain or lose a leader.
	unsettled time.Time
	misread   bool // its metrics are another broker's

	// Running means over its settled intervals.
	work work
	busy float64
	seen memory
}

func (e *Estimator) followBrokers(c *model.Cluster) {
	for _, b := range c.Brokers {
		if e.brokers[b.ID] == nil {
			e.brokers[b.ID] = &broker{}
		}
		if !b.Up() {
			e.brokers[b.ID].unsettled = e.now
		}
	}
	for id := range e.brokers {
		if c.Broker(id) == nil {
			delete(e.brokers, id)
		}
	}
}

// take keeps a report, and says whether its activity is news. A sidecar repeats its last one when it reconnects.
func (b *broker) take(r Received) bool {
	if r.Source == model.SourceSidecar {
		b.machine = r.Machine
	}
	ended := r.At.Add(-r.Age)
	if r.Activity == nil || ended.Sub(b.measured) < r.Activity.Interval/2 {
		return false
	}
	vitals := *r.Activity
	vitals.Topics = nil
	b.activity, b.source, b.measured = &vitals, r.Source, ended
	return true
}

func (b *broker) cores() float64 {
	if b.activity == nil {
		return b.machine.Cores
	}
	return cmp.Or(b.machine.Cores, b.activity.Cores)
}

// activityOf gives the broker's latest activity, or nil if that is stale.
func (e *Estimator) activityOf(b *model.Broker) *model.Activity {
	if state := e.brokers[b.ID]; b.Up() && !state.misread && e.fresh(state.measured) {
		return state.activity
	}
	return nil
}

// fillBrokers gives each broker its capacity, base load and vitals. One that cannot tell its cores or its link is taken
// to be like the others: a fair share follows capacity, so it would otherwise be loaded differently for being seen differently.
func (e *Estimator) fillBrokers(c *model.Cluster) {
	var cores, links, bases []float64
	for _, b := range c.Brokers {
		state := e.brokers[b.ID]
		if state.cores() > 0 {
			cores = append(cores, state.cores())
		}
		if state.machine.LinkBytesPerSec > 0 {
			links = append(links, state.machine.LinkBytesPerSec)
		}
		if base, known := e.unexplained(state); known {
			bases = append(bases, base)
		}
	}
	usualCores, usualLink, usualBase := median(cores), median(links), median(bases)
	held := sync.OnceValue(func() map[model.DirChoice]float64 { return heldBytes(c) }) // which few clusters need
	for i := range c.Brokers {
		b, state := &c.Brokers[i], e.brokers[c.Brokers[i].ID]
		handlers, cores := b.Capacity.CPU, cmp.Or(state.cores(), usualCores)
		if state.activity != nil && state.activity.HandlersBusy == nil && state.activity.ProcessCores != nil {
			b.Capacity.CPU = cores
		} else if cores > 0 {
			b.Capacity.CPU = min(cmp.Or(handlers, cores), cores*e.cores.threadsPerCore())
		}
		fillDisks(b, state.machine, held)
		link := cmp.Or(state.machine.LinkBytesPerSec, usualLink)
		b.Capacity.BytesInPerSec, b.Capacity.BytesOutPerSec = link, link
		if c.Knows(model.CPU) && b.Up() {
			b.Base.CPU = usualBase
			if base, known := e.unexplained(state); known {
				b.Base.CPU += beyond(base-usualBase, baseNoise*handlers)
			}
			b.Base.CPU = max(0, b.Base.CPU)
		}
		if a := e.activityOf(b); a != nil {
			b.Source = state.source
			if e.now.Sub(state.measured) <= vitalsStaleAfter {
				b.Vitals = vitalsOf(a, handlers, state.cores(), b.Capacity.CPU)
			}
		}
	}
}

// unexplained is the handler time that the broker's traffic does not account for.
func (e *Estimator) unexplained(b *broker) (busy float64, known bool) {
	return b.busy - b.work.dot(e.costs.learnt) + e.costs.learnt[overhead], b.seen >= baseEvidence
}

func vitalsOf(a *model.Activity, handlers, cores, capacity float64) model.Vitals {
	v := model.Vitals{BytesInPerSec: a.BytesInPerSec, BytesOutPerSec: a.BytesOutPerSec, ProduceSeconds: a.ProduceSeconds, ISRShrinksPerSec: a.ISRShrinksPerSec}
	if busy, measured := busyThreads(a, handlers); measured {
		v.CPU = max(busy, 1e-6) // zero would mean unknown
	}
	if a.ProcessCores != nil && cores > 0 {
		v.CPU = max(v.CPU, min(1, *a.ProcessCores/cores)*capacity)
	}
	return v
}

// beyond is the part of x that lies outside ±margin.
func beyond(x, margin float64) float64 { return x - min(max(x, -margin), margin) }

// median sorts the values, and is zero if there are none.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
