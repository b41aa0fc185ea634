package estimate

import (
	"math"
	"time"

	"evenkeel/model"
)

const (
	// maxSkew is how far the metrics' inbound rate may be from the log's for the gap to be put down to timing.
	maxSkew = 1.5
	// A rate that is this many times the log's growth, and this many bytes per second more, is not believed.
	absurdFactor, absurdMargin = 20, 10e6
	// recordNoise is how far the metrics and the log may differ on the size of a record before the metrics are believed.
	recordNoise = 0.1
	maxWaiting  = 4096
)

// account is one broker's activity over one interval, as it is shared out over the partitions.
type account struct {
	*model.Activity
	broker   *model.Broker
	state    *broker
	from, to time.Time
	topics   map[string]model.TopicActivity // by the topics' real names
	work     work
	unsure   bool // some of the work is not known
	holding  holding
}

// holding is what a broker has of the topic that is being shared out.
type holding struct {
	model.TopicActivity
	counted, usable             bool
	led, held                   float64 // weights; held counts each replica at one over the replication factor
	ledIn, ledReplicas          float64
	ledMessages, ledRecordBytes float64 // the second is the first times each log's own size of a record
	remoteOffsets               float64
}

// takeReports shares out the reports in rounds, each with at most one report of a broker.
func (e *Estimator) takeReports(c *model.Cluster, reports []Received) {
	for _, r := range reports {
		if b := e.brokers[r.Broker]; b != nil && b.take(r) && len(e.waiting) < maxWaiting {
			e.waiting = append(e.waiting, r)
		}
	}
	names := topicNames{cluster: c}
	for e.rated && len(e.waiting) > 0 {
		round := map[model.BrokerID]*account{}
		var ordered []*account
		var later []Received
		for _, r := range e.waiting {
			if round[r.Broker] != nil {
				later = append(later, r)
			} else if b := c.Broker(r.Broker); b != nil {
				to := r.At.Add(-r.Age)
				a := &account{Activity: r.Activity, broker: b, state: e.brokers[b.ID], from: to.Add(-r.Activity.Interval), to: to, topics: names.match(r.Activity.Topics)}
				if a.settled() {
					a.state.misread = a.isAnothers(c)
				}
				if !a.state.misread {
					round[b.ID], ordered = a, append(ordered, a)
				}
			}
		}
		var holders []*account
		for i := range c.Topics {
			holders = e.topics[c.Topics[i].Name].shareOut(&c.Topics[i], round, holders[:0])
		}
		for _, a := range ordered {
			e.learnCosts(a)
		}
		e.costs.fit()
		e.waiting = later
	}
}

// settled reports whether the broker copied nothing in the interval, and kept its leaders.
func (a *account) settled() bool { return !a.state.unsettled.After(a.from.Add(clockSlack)) }

// isAnothers reports whether most of what was produced went to topics of which the broker leads nothing.
func (a *account) isAnothers(c *model.Cluster) bool {
	const worthNoting = 10e3 // bytes per second
	var own, others float64
	for name, t := range a.topics {
		partitions, leads := c.Topic(name).Partitions, false
		for j := 0; j < len(partitions) && !leads; j++ {
			leads = partitions[j].Leader() == a.broker.ID
		}
		if leads {
			own += t.BytesInPerSec
		} else {
			others += t.BytesInPerSec
		}
	}
	return others > max(own, worthNoting)
}

// Misread lists the brokers whose metrics are ignored, since they are evidently another broker's.
func (e *Estimator) Misread() (ids []model.BrokerID) {
	for id, b := range e.brokers {
		if b.misread {
			ids = append(ids, id)
		}
	}
	return ids
}

// weight is a partition's claim on its topic's traffic. Where nothing is written, what is read goes by size.
func (state *partition) weight() float64 { return state.log.in.mean + (state.log.last.Bytes+1)/1e9 }

// shareOut gives each partition a sample of its part in the topic's rates on its leader. It appends the accounts
// of the brokers that hold the topic.
func (t *topic) shareOut(placed *model.Topic, round map[model.BrokerID]*account, holders []*account) []*account {
	for j := range placed.Partitions {
		p, state := &placed.Partitions[j], &t.partitions[j]
		for _, id := range p.Replicas {
			if a := round[id]; a != nil {
				if !a.holding.counted {
					a.holding, holders = holding{TopicActivity: a.topics[placed.Name], counted: true}, append(holders, a)
				}
				a.count(p, state)
			}
		}
	}
	for _, a := range holders {
		t.settle(a)
	}
	if len(holders) > 0 {
		t.nearest.fit()
	}
	for j := range placed.Partitions {
		if a := round[t.partitions[j].leader]; a != nil && a.holding.usable && a.holding.led > 0 {
			t.sample(&t.partitions[j], a)
		}
	}
	for _, a := range holders {
		a.holding = holding{}
	}
	return holders
}

func (a *account) count(p *model.Partition, state *partition) {
	h, replicas := &a.holding, float64(len(p.Replicas))
	h.held += state.weight() / replicas
	if state.leader != a.broker.ID {
		a.work[followerBytes] += state.log.in.mean
		return
	}
	h.led += state.weight()
	recordBytes, _ := state.log.recordBytes()
	h.ledMessages += state.log.messages.mean
	h.ledRecordBytes += state.log.messages.mean * recordBytes
	h.ledIn += state.log.in.mean
	h.ledReplicas += state.weight() * replicas
	h.remoteOffsets += state.log.remoteOffsets()
	h.Interrupted = h.Interrupted || !state.log.in.known() && state.log.last.End > 0 // too new to have a weight
}

// settle decides whether a broker's rates for the topic can be used, and counts them into its work.
func (t *topic) settle(a *account) {
	h := &a.holding
	absurd := h.ledIn > 0 && h.BytesInPerSec > absurdFactor*h.ledIn+absurdMargin
	if h.usable = !h.Interrupted && !absurd && !t.unsettled[a.broker.ID].After(a.from.Add(clockSlack)); !h.usable {
		a.unsure = true
		return
	}
	a.work[requests] += h.RequestsPerSec
	a.work[handledBytes] += h.BytesOutPerSec
	if h.led > 0 {
		a.work[handledBytes] += h.BytesInPerSec * h.ledReplicas / h.led
	}
	// A scrape has no exact time. What skews its inbound rate against the log's skews the other rates alike.
	if skew := h.BytesInPerSec / h.ledIn; skew < maxSkew && skew > 1/maxSkew {
		h.BytesOutPerSec, h.RequestsPerSec = h.BytesOutPerSec/skew, h.RequestsPerSec/skew
	}
	t.nearest.add(h.led, h.held, h.BytesOutPerSec, a.Interval.Seconds(), a.to)
}

func (t *topic) sample(state *partition, a *account) {
	h, seconds := &a.holding, a.Interval.Seconds()
	share := state.weight() / h.led
	out := share * h.BytesOutPerSec
	if t.nearest.share > 0 { // the leader's counter holds reads of other partitions, and misses some of this one
		out = state.weight() * t.nearest.fanOut()
	}
	state.out.add(out, seconds)
	state.requests.add(share*h.RequestsPerSec, seconds)
	state.measured = a.to
	if h.MessagesPerSec > 0 && h.ledMessages > 0 {
		state.log.correction = (h.BytesInPerSec / h.MessagesPerSec) / (h.ledRecordBytes / h.ledMessages)
		if math.Abs(state.log.correction-1) < recordNoise {
			state.log.correction = 0
		}
	}
	if h.RemoteBytes > 0 && h.remoteOffsets > 0 {
		state.remotePerOffset = h.RemoteBytes / h.remoteOffsets
	}
}
