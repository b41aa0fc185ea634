// Package sim simulates a Kafka cluster: its controller, logs, traffic and throttled copying.
// It does no I/O, reads no clock and is not safe for concurrent use. Refusals are Kafka's own errors.
package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// Settings are fixed for a cluster's life.
type Settings struct {
	Start time.Time
	// Properties is each broker's server.properties.
	Properties map[string]string
	// Kafka39 gives the cluster the rules and features of Kafka 3.9, not 4.4.
	Kafka39 bool
	// Grain is how often traffic follows its Shape and disks are checked for space. A minute if zero.
	Grain time.Duration
	// ConfigLag is how long a changed config still reads as it was.
	ConfigLag time.Duration
}

// Stats counts what has happened to a cluster. Unlike a broker's metrics, it survives restarts.
type Stats struct {
	CopiedBytes      float64 // to replicas that a reassignment adds, until they are in sync
	DiskMovedBytes   float64 // between the disks of a broker
	Moves            int     // reassignments that ended with a new replica
	LeaderChanges    int
	ISRShrinks       int // of replicas on running brokers
	UncleanElections int
	Overloaded       time.Duration // summed over the brokers
}

// Cluster is the simulated cluster. Exported fields, here and in its parts, are only for reading.
type Cluster struct {
	Settings
	Brokers []*Broker // by id
	Topics  []*Topic  // by age
	Stats   Stats

	brokers      map[model.BrokerID]*Broker
	topics       map[string]*Topic
	topicsMade   int
	defaults     configs // the cluster-wide dynamic broker configs
	shape        Shape
	remoteBroken bool
	copying      []*Partition // those with a replica that is catching up or changing disks

	clock                    time.Duration // since Start
	nextSample, nextElection time.Duration
}

// New returns a cluster without brokers.
func New(settings Settings) *Cluster {
	settings.Grain = cmp.Or(settings.Grain, time.Minute)
	c := &Cluster{Settings: settings, brokers: map[model.BrokerID]*Broker{}, topics: map[string]*Topic{}}
	c.nextSample, c.nextElection = c.Grain, c.staticDuration(imbalanceCheckSeconds, time.Second)
	return c
}

// Now is the cluster's time.
func (c *Cluster) Now() time.Time { return c.Start.Add(c.clock) }

// Advance lets time pass. A cluster at rest takes long strides, and a busy one goes by the second, like Kafka's quotas.
func (c *Cluster) Advance(d time.Duration) {
	for end := c.clock + d; c.clock < end; {
		next := min(end, c.nextSample, c.nextElection)
		if c.busy() {
			next = min(next, c.clock.Truncate(time.Second)+time.Second)
		}
		elapsed := next - c.clock
		c.clock = next
		c.step(elapsed)
	}
}

func (c *Cluster) busy() bool {
	for _, b := range c.Brokers {
		if b.awaitsFencing() || b.utilization() >= overload {
			return true
		}
	}
	return len(c.copying) > 0
}

func (c *Cluster) step(elapsed time.Duration) {
	for _, b := range c.Brokers {
		b.chargeSteady(c.clock, elapsed)
	}
	c.copy(elapsed)
	for _, b := range c.Brokers {
		if b.Running {
			c.work(b, elapsed)
		} else if b.awaitsFencing() && c.clock >= b.sessionEnd {
			c.changeAll(func() { c.fence(b) })
		}
	}
	if c.clock == c.nextSample {
		c.nextSample += c.Grain
		c.changeAll(c.failFullDisks)
	}
	if c.clock == c.nextElection {
		c.nextElection += c.staticDuration(imbalanceCheckSeconds, time.Second)
		if c.static(autoLeaderRebalance) == "true" {
			for p := range c.partitions {
				_ = c.ElectPreferred(p) // where it cannot be done, it is tried again next time
			}
		}
	}
}

func (c *Cluster) partitions(yield func(*Partition) bool) {
	for _, t := range c.Topics {
		for _, p := range t.Partitions {
			if !yield(p) {
				return
			}
		}
	}
}

// change wraps an edit of one partition. Traffic is booked lazily, so what flowed under the old state is
// booked first; then the brokers' loads are corrected.
func (c *Cluster) change(p *Partition, edit func()) {
	c.flow(p)
	p.addLoad(-1)
	edit()
	c.settle(p)
	p.addLoad(1)
}

// changeAll wraps an edit that may touch any partition. It also takes a new sample of the traffic's shape.
func (c *Cluster) changeAll(edit func()) {
	for p := range c.partitions {
		c.flow(p)
	}
	edit()
	for _, b := range c.Brokers {
		b.steady = rates{}
	}
	for _, t := range c.Topics {
		c.sample(t)
		for _, p := range t.Partitions {
			c.settle(p)
			p.addLoad(1)
		}
	}
}

// refuse returns one of Kafka's errors with a reason.
func refuse(code *kerr.Error, format string, args ...any) error {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Refusal is one of Kafka's errors, and the message that goes with it.
type Refusal struct {
	Code   *kerr.Error
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }
func (r *Refusal) Unwrap() error { return r.Code }
