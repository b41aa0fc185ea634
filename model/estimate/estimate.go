// Package estimate turns readings of offsets, sizes and metrics into the load of each partition, and keeps its history.
//
// Every estimate belongs to a partition, not to the broker that it was measured on, so moves and changes of leader
// leave it as it was. Inbound bytes come from the growth of the leader's log, which no copying touches. The metrics
// add what the log does not show: bytes read, requests, and what those cost in handler time.
package estimate

import (
	"slices"
	"time"

	"evenkeel/model"
)

const (
	// staleAfter is how long a source may be silent before what it told counts as unknown.
	staleAfter = 5 * time.Minute
	// enough is the share of the partitions, or of their traffic, that must be known for a dimension to be.
	enough = 0.9
)

// Estimator remembers the readings of one cluster. It is not safe for concurrent use.
type Estimator struct {
	now     time.Time
	topics  map[string]*topic
	brokers map[model.BrokerID]*broker
	costs   costModel
	cores   coreModel
	history history
	// rated is set once offsets have been read twice. Until then reports wait, as they cannot be shared out.
	rated   bool
	waiting []Received
}

// Received is a report with the time at which it arrived.
type Received struct {
	model.Report
	At     time.Time
	Source model.Source
}

// Readings is what has been learnt since the last update.
type Readings struct {
	Offsets [][]model.Offsets // in the order of the cluster's topics and partitions, or nil
	Reports []Received        // oldest first
}

type topic struct {
	id         string
	partitions []partition // in the order of the topic's
	// unsettled is when a broker last gained or lost one of the leaders. Its counters from before then are not shared out.
	unsettled map[model.BrokerID]time.Time
	nearest   nearestModel
	usual     usualLoad
	seen      memory // behind each partition's usualIn
}

type partition struct {
	id     int32
	leader model.BrokerID
	log    logGrowth
	disk   diskUse

	out, requests level     // out is what all replicas together send to consumers
	measured      time.Time // when those two last had a sample
	usualIn       float64

	remotePerOffset float64 // by the leader's metrics
}

// New starts with no knowledge.
func New() *Estimator {
	return &Estimator{
		topics: map[string]*topic{}, brokers: map[model.BrokerID]*broker{},
		costs: newCostModel(defaultCosts), history: history{topics: map[string]*topicHistory{}},
	}
}

// Update takes in the readings, and fills in the load and the capacities of the cluster, which is as the admin API
// has just described it.
func (e *Estimator) Update(now time.Time, c *model.Cluster, readings Readings) {
	seconds := 0.0
	if !e.now.IsZero() {
		seconds = now.Sub(e.now).Seconds()
	}
	e.now = now
	e.followBrokers(c)
	e.followTopics(c)
	for i, offsets := range readings.Offsets {
		t := &c.Topics[i]
		states := e.topics[t.Name].partitions
		for j := range offsets {
			states[j].log.add(t.Partitions[j].Leader(), offsets[j])
			e.rated = e.rated || states[j].log.in.known()
		}
	}
	e.takeReports(c, readings.Reports)

	e.fillSizes(c, seconds)
	e.fillTraffic(c)
	e.fillBrokers(c)
	if c.Knows(model.NetworkIn) {
		e.remember(c, seconds)
	}
	e.fillPeaks(c)
}

// followTopics keeps a state for each partition, and notes where placement has changed.
func (e *Estimator) followTopics(c *model.Cluster) {
	for i := range c.Topics {
		t := &c.Topics[i]
		state := e.topics[t.Name]
		if state == nil || state.id != t.ID {
			state = &topic{id: t.ID}
			e.topics[t.Name] = state
			state.align(t)
			e.history.recall(t.Name, state)
		}
		state.align(t)
		for j := range t.Partitions {
			e.followPartition(c, state, &state.partitions[j], &t.Partitions[j])
		}
	}
	if len(e.topics) > len(c.Topics) {
		for name := range e.topics {
			if c.Topic(name) == nil {
				delete(e.topics, name)
			}
		}
	}
}

// align gives the state the topic's partitions.
func (t *topic) align(to *model.Topic) {
	same := len(t.partitions) == len(to.Partitions)
	for j := 0; same && j < len(t.partitions); j++ {
		same = t.partitions[j].id == to.Partitions[j].ID
	}
	if same {
		return
	}
	aligned := make([]partition, len(to.Partitions))
	for j := range aligned {
		p := &to.Partitions[j]
		aligned[j] = partition{id: p.ID, leader: p.Leader()}
		if at, ok := slices.BinarySearchFunc(t.partitions, p.ID, func(old partition, id int32) int { return int(old.id - id) }); ok {
			aligned[j] = t.partitions[at]
		}
	}
	t.partitions = aligned
}

func (e *Estimator) followPartition(c *model.Cluster, t *topic, state *partition, p *model.Partition) {
	unsettle := func(id model.BrokerID) {
		if b := e.brokers[id]; b != nil {
			b.unsettled = e.now
		}
	}
	if leader := p.Leader(); leader != state.leader {
		if t.unsettled == nil {
			t.unsettled = map[model.BrokerID]time.Time{}
		}
		for _, id := range []model.BrokerID{state.leader, leader} {
			t.unsettled[id] = e.now
			unsettle(id)
		}
		state.leader = leader
	}
	for _, id := range p.Holders() {
		if b := c.Broker(id); !p.InSync(id) && b != nil && b.Up() { // it is copying, from the leader
			unsettle(id)
			unsettle(state.leader)
		}
	}
}

func (e *Estimator) fresh(at time.Time) bool { return !at.IsZero() && e.now.Sub(at) <= staleAfter }
