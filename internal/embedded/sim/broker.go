package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// What a broker has where its description does not say.
const (
	defaultLinkSpeed = 1.25e9
	defaultDiskSpeed = 1e12 // no limit in practice
)

// Broker is a broker that has registered at some time.
type Broker struct {
	ID       model.BrokerID
	Rack     string
	Disks    []*Disk
	Replicas []*Replica // by the topic's age, then by partition
	Counters Counters

	Running    bool
	Fenced     bool // the controller knows that it is not running
	Registered bool

	capacity   model.Capacity
	base       model.BaseLoad
	sessionEnd time.Duration
	configs    configs
	fromTier   bool // an empty follower starts at the first offset that is not uploaded

	sending, receiving, diskMoving quota
	wantedDisks                    map[*Partition]*Disk // for replicas that are yet to come

	steady rates // of clients and of in-sync followers
	copied rates // the bytes, not per second, that were copied in this step
	strain strain
}

// Broker returns a broker, or nil.
func (c *Cluster) Broker(id model.BrokerID) *Broker { return c.brokers[id] }

// AddBroker registers a broker that is not yet running. It needs at least one dir.
func (c *Cluster) AddBroker(spec model.Broker) (*Broker, error) {
	if c.brokers[spec.ID] != nil {
		return nil, fmt.Errorf("broker %d exists", spec.ID)
	}
	b := &Broker{ID: spec.ID, Rack: spec.Rack, Fenced: true, Registered: true, capacity: spec.Capacity, base: spec.Base}
	b.capacity.CPU = cmp.Or(b.capacity.CPU, c.staticNumber(handlerThreads))
	b.capacity.BytesInPerSec = cmp.Or(b.capacity.BytesInPerSec, defaultLinkSpeed)
	b.capacity.BytesOutPerSec = cmp.Or(b.capacity.BytesOutPerSec, defaultLinkSpeed)
	b.capacity.DiskBytesPerSec = cmp.Or(b.capacity.DiskBytesPerSec, defaultDiskSpeed)
	var cordoned []string
	for _, dir := range spec.Dirs {
		b.Disks = append(b.Disks, &Disk{LogDir: dir})
		if dir.Cordoned {
			cordoned = append(cordoned, dir.Path)
		}
	}
	if cordoned != nil {
		b.configs.set(cordonedDirs, joinList(cordoned))
	}
	if spec.StartsAtTieredOffset {
		b.configs.set(followFromTier, "true")
	}
	c.configureBroker(b)
	c.brokers[b.ID] = b
	c.Brokers = append(c.Brokers, b)
	slices.SortFunc(c.Brokers, func(a, b *Broker) int { return cmp.Compare(a.ID, b.ID) })
	return b, nil
}

// StartBroker starts a broker that is not running. Its replicas rejoin their ISRs once they have caught up.
func (c *Cluster) StartBroker(b *Broker) {
	c.changeAll(func() {
		c.fence(b) // the controller lets it in only once its old session has ended
		b.Running, b.Fenced, b.Registered = true, false, true
		b.Counters = Counters{Topics: map[*Topic]*TopicCounters{}, Since: c.Now()}
		b.wantedDisks, b.strain = nil, strain{}
	})
}

// StopBroker shuts a broker down cleanly.
func (c *Cluster) StopBroker(b *Broker) {
	c.changeAll(func() {
		b.Running = false
		c.fence(b)
	})
}

// KillBroker ends a broker, which keeps its leaders and ISR seats until its session runs out.
func (c *Cluster) KillBroker(b *Broker) {
	c.changeAll(func() {
		b.Running, b.sessionEnd = false, c.clock+c.staticDuration(sessionTimeout, time.Millisecond)
	})
}

// Unregister makes the controller forget a broker. Replica lists keep its id.
func (c *Cluster) Unregister(id model.BrokerID) error {
	b := c.brokers[id]
	if b == nil || !b.Registered {
		return refuse(kerr.BrokerIDNotRegistered, "Broker %d is not registered.", id)
	}
	c.changeAll(func() {
		b.Registered = false
		c.fence(b)
	})
	return nil
}

func (c *Cluster) fence(b *Broker) {
	b.Fenced = true
	for _, r := range b.Replicas {
		c.leaveISR(r)
	}
}

func (b *Broker) awaitsFencing() bool { return !b.Running && !b.Fenced }

func (b *Broker) cordoned() bool {
	return !slices.ContainsFunc(b.Disks, func(d *Disk) bool { return !d.Cordoned })
}

func (b *Broker) position(p *Partition) (int, bool) {
	return slices.BinarySearchFunc(b.Replicas, p, func(r *Replica, p *Partition) int {
		return cmp.Or(cmp.Compare(r.Partition.Topic.serial, p.Topic.serial), cmp.Compare(r.Partition.ID, p.ID))
	})
}

// Refresh brings the sizes and counters of a broker and its replicas up to the present. Call it before reading them.
func (c *Cluster) Refresh(b *Broker) {
	for _, r := range b.Replicas {
		c.flow(r.Partition)
	}
}
