package estimate

import (
	"math"

	"evenkeel/model"
)

// The kinds of work that take a broker's time.
const (
	requests      = iota // to produce, with the fetches that they wake
	handledBytes         // from producers, to followers and to consumers
	followerBytes        // from leaders
	overhead             // one for each broker
	kindsOfWork
)

// work is an amount of each kind, per second.
type work [kindsOfWork]float64

func (w work) dot(other work) (sum float64) {
	for i := range w {
		sum += w[i] * other[i]
	}
	return sum
}

// Costs is the seconds of handler time that each kind of work takes.
type Costs struct {
	Request      float64 `json:"request"`
	Byte         float64 `json:"byte"`
	FollowerByte float64 `json:"followerByte"`
}

// defaultCosts is about what Kafka 4 takes on a small machine. It settles only what the samples leave open.
var defaultCosts = Costs{Request: 100e-6, Byte: 1e-9, FollowerByte: 0.2e-9}

const costMemory = 3600 // seconds, of each broker

// costModel learns the costs from all brokers' samples, by least squares that lean to a prior and allow nothing negative.
type costModel struct {
	prior, learnt work
	seen          memory
	// Running means of the products of work (x), in units of its prior cost, and handler time (y).
	xx [kindsOfWork]work
	xy work
	yy float64
}

func newCostModel(prior Costs) costModel {
	// A cost that was learnt as zero must stay open to evidence.
	floor := func(cost, usual float64) float64 { return max(cost, usual/20) }
	m := costModel{prior: work{floor(prior.Request, defaultCosts.Request), floor(prior.Byte, defaultCosts.Byte), floor(prior.FollowerByte, defaultCosts.FollowerByte), 1}}
	m.learnt = work{prior.Request, prior.Byte, prior.FollowerByte, 0}
	return m
}

func (m *costModel) add(w work, busy, seconds float64, brokers int) {
	share := m.seen.admit(seconds, costMemory*float64(brokers))
	for i := range w {
		for j := range w {
			approach(&m.xx[i][j], w[i]*m.prior[i]*w[j]*m.prior[j], share)
		}
		approach(&m.xy[i], w[i]*m.prior[i]*busy, share)
	}
	approach(&m.yy, busy*busy, share)
}

// fit first finds how much slower or faster than the prior the machines are, then each cost by coordinate descent.
func (m *costModel) fit() {
	if m.seen == 0 {
		return
	}
	const (
		noise      = 0.02 // busy threads, of a long mean
		noiseShare = 0.01 // of the load
		firstTrust = 30   // the seconds of samples after which they start to outweigh the prior
		// overheadPull puts load on the traffic where the samples would fit either.
		overheadPull = 0.01
		sweeps       = 500
	)
	doubt := firstTrust / float64(m.seen)
	load := math.Sqrt(m.yy)
	lasting, early := noise+noiseShare*load, 5*noise+0.2*load // the errors of a long mean, and of one short sample
	pull := lasting*lasting + doubt*early*early

	traffic := work{1, 1, 1, 0}
	var squares float64
	for i := range overhead {
		squares += m.xx[i].dot(traffic)
	}
	scalePull := noise * noise * (0.25 + doubt)
	scale := min(max((m.xy.dot(traffic)+scalePull)/(squares+scalePull), 0.02), 50)

	target := work{scale, scale, scale, 0}
	factors := target
	for range sweeps {
		for i := range factors {
			// The further the samples take a cost above the prior, the less that holds it.
			size := max(scale, factors[i])
			holds := pull / (size * size)
			if i == overhead {
				holds = overheadPull + doubt
			}
			slope := m.xy[i] - m.xx[i].dot(factors) + holds*(target[i]-factors[i])
			factors[i] = max(0, factors[i]+slope/(m.xx[i][i]+holds))
		}
	}
	for i := range factors {
		m.learnt[i] = factors[i] * m.prior[i]
	}
}

func (m *costModel) costs() Costs {
	return Costs{Request: m.learnt[requests], Byte: m.learnt[handledBytes], FollowerByte: m.learnt[followerBytes]}
}

// traffic is the load of a partition with so many replicas. nearest is the share of out that any replica may serve.
func (c Costs) traffic(in, out, requests, nearest float64, replicas int) model.Traffic {
	t := model.Traffic{BytesInPerSec: in, BytesOutPerSec: (1 - nearest) * out, ReplicaBytesOutPerSec: nearest * out / float64(replicas)}
	t.LeaderCPU = c.Request*requests + c.Byte*(in*float64(replicas)+t.BytesOutPerSec+t.ReplicaBytesOutPerSec)
	t.FollowerCPU = c.FollowerByte*in + c.Byte*t.ReplicaBytesOutPerSec
	return t
}

// learnCosts uses an interval only if the broker copied nothing in it and kept its leaders.
func (e *Estimator) learnCosts(a *account) {
	busy, measured := busyThreads(a.Activity, a.broker.Capacity.CPU)
	if !measured || a.unsure || !a.settled() {
		return
	}
	seconds := a.Interval.Seconds()
	a.work[overhead] = 1
	e.costs.add(a.work, busy, seconds, len(e.brokers))
	share := a.state.seen.admit(seconds, baseMemory)
	approach(&a.state.busy, busy, share)
	for i := range a.work {
		approach(&a.state.work[i], a.work[i], share)
	}
	if a.HandlersBusy != nil && a.ProcessCores != nil {
		e.cores.add(busy, *a.ProcessCores, a.state.cores(), seconds)
	}
}

// busyThreads is the handlers' load, or where that is not exported the process's.
func busyThreads(a *model.Activity, handlers float64) (busy float64, measured bool) {
	switch {
	case a.HandlersBusy != nil && handlers > 0:
		return *a.HandlersBusy * handlers, true
	case a.ProcessCores != nil:
		return *a.ProcessCores, true
	}
	return 0, false
}
