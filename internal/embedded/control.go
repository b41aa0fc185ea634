package embedded

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
	"evenkeel/model"
)

// AddTopic creates a topic with synthetic sizes and traffic. Partitions without replicas are placed as Kafka would.
func (c *Cluster) AddTopic(t model.Topic) error {
	defer c.lock()()
	return c.sim.AddTopic(t)
}

// DeleteTopic deletes a topic.
func (c *Cluster) DeleteTopic(name string) error { return c.withTopic(name, c.sim.DeleteTopic) }

// EditLoad changes the synthetic traffic of a topic's partitions, or the sizes that they grow or shrink to.
func (c *Cluster) EditLoad(topic string, edit func(partition int32, load *sim.Load)) error {
	return c.withTopic(topic, func(t *sim.Topic) { c.sim.EditLoad(t, edit) })
}

func (c *Cluster) withTopic(name string, do func(*sim.Topic)) error {
	defer c.lock()()
	t := c.sim.Topic(name)
	if t == nil {
		return fmt.Errorf("there is no topic %s", name)
	}
	do(t)
	return nil
}

// SetShape scales each topic's synthetic traffic by a function of time, which must not call the cluster.
func (c *Cluster) SetShape(shape sim.Shape) {
	defer c.lock()()
	c.sim.SetShape(shape)
}

// Snapshot is the truth about the cluster, read without the wire.
func (c *Cluster) Snapshot() *model.Cluster {
	defer c.lock()()
	snapshot := c.sim.Snapshot()
	snapshot.ID = c.id
	return snapshot
}

// Overrides gives every dynamic config, of dead brokers too, under keys such as
// "topic orders KEY", "broker 1 KEY" and "default KEY".
func (c *Cluster) Overrides() map[string]string {
	defer c.lock()()
	return c.sim.Overrides()
}

// Stats counts what has happened to the cluster.
func (c *Cluster) Stats() sim.Stats {
	defer c.lock()()
	return c.sim.Stats
}

// Writes counts the admin requests that asked to change something. A dry run sends none.
func (c *Cluster) Writes() int {
	defer c.lock()()
	return c.writes
}

// FailDisk takes a log dir and its replicas offline.
func (c *Cluster) FailDisk(id model.BrokerID, dir string) error {
	defer c.lock()()
	b := c.sim.Broker(id)
	if b == nil || b.Disk(dir) == nil {
		return fmt.Errorf("broker %d has no log dir %s", id, dir)
	}
	c.sim.FailDisk(b, b.Disk(dir))
	c.hangUpEnded()
	return nil
}

// BreakRemoteStore stops uploads, and the moves that need the remote store, until mend is called.
func (c *Cluster) BreakRemoteStore() (mend func() error, err error) {
	set := func(broken bool) error {
		defer c.lock()()
		c.sim.BreakRemoteStore(broken)
		return nil
	}
	return func() error { return set(false) }, set(true)
}

// Sicken adds to a broker's utilization without any traffic to show for it, as a failing disk does.
// From about 0.7 its produce latency stands out, and from 0.95 its ISRs shrink. Zero or a restart cures it.
func (c *Cluster) Sicken(id model.BrokerID, utilization float64) error {
	return c.withRunning(id, func(b *sim.Broker) { b.Sicken(utilization) })
}

// Stall keeps a follower from fetching for a while, so that it leaves the ISR. Zero ends an earlier stall.
func (c *Cluster) Stall(key model.PartitionKey, id model.BrokerID, d time.Duration) error {
	defer c.lock()()
	p := c.sim.Partition(key.Topic, key.Partition)
	if p == nil || p.On(id) == nil {
		return fmt.Errorf("broker %d has no replica of %v", id, key)
	}
	c.sim.Stall(p.On(id), d)
	return nil
}

// FreezeMetadata has a broker list all topics as they are now from here on, like one that is cut off from the controller.
func (c *Cluster) FreezeMetadata(id model.BrokerID) error {
	return c.withRunning(id, func(*sim.Broker) { c.endpoints[id].frozen = c.describeTopics() })
}

// Fault is what goes wrong with one request.
type Fault int

// The faults. A client may send a request again after losing its connection.
const (
	NoFault      Fault = iota
	DropRequest        // the connection closes, and nothing has happened
	DropResponse       // the request takes effect, then the connection closes
	HoldResponse       // the request takes effect and is never answered, so that the client times out
)

// Interceptor sees each request before a broker does. It may block, and may call the cluster.
// It is called from one goroutine for each connection.
type Interceptor func(broker model.BrokerID, request kmsg.Request) Fault

// Intercept sets the interceptor, or removes it if nil.
func (c *Cluster) Intercept(interceptor Interceptor) {
	defer c.lock()()
	c.interceptor = interceptor
}
