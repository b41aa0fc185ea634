package sim

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// Topic is a topic, with what its configs come to.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions []*Partition
	Tiered     bool

	serial  int
	configs configs
	factor  float64 // the present value of the traffic's shape

	minISR                         int
	unclean, uploads               bool
	segmentBytes                   float64 // zero lets logs of a stated size keep exactly that size
	keepBytes, keepLocalBytes      float64 // negative where no config sets a limit
	leadersListed, followersListed throttleList
}

var legalTopicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Topic returns a topic, or nil.
func (c *Cluster) Topic(name string) *Topic { return c.topics[name] }

// TopicByID returns a topic, or nil.
func (c *Cluster) TopicByID(id [16]byte) *Topic {
	serial := int(binary.BigEndian.Uint64(id[8:]))
	i, found := slices.BinarySearchFunc(c.Topics, serial, func(t *Topic, serial int) int { return cmp.Compare(t.serial, serial) })
	if !found {
		return nil
	}
	return c.Topics[i]
}

// Partition returns a partition, or nil.
func (c *Cluster) Partition(topic string, id int32) *Partition {
	if t := c.topics[topic]; t != nil && id >= 0 && int(id) < len(t.Partitions) {
		return t.Partitions[id]
	}
	return nil
}

// CreateTopic creates an empty topic.
func (c *Cluster) CreateTopic(name string, assignment [][]model.BrokerID, values map[string]string) (*Topic, error) {
	if !legalTopicName.MatchString(name) {
		return nil, refuse(kerr.InvalidTopicException, "%q is not a legal topic name.", name)
	}
	if c.topics[name] != nil {
		return nil, refuse(kerr.TopicAlreadyExists, "Topic %s exists.", name)
	}
	if err := cmp.Or(c.checkTopicConfigs(values), c.checkTargets(assignment...)); err != nil {
		return nil, err
	}
	t := c.addTopic(name, values)
	return t, c.AddPartitions(t, assignment)
}

func (c *Cluster) addTopic(name string, values map[string]string) *Topic {
	c.topicsMade++
	t := &Topic{Name: name, serial: c.topicsMade, configs: configs{values: values}}
	copy(t.ID[:], "embedded")
	binary.BigEndian.PutUint64(t.ID[8:], uint64(t.serial))
	c.topics[name], c.Topics = t, append(c.Topics, t)
	c.configureTopic(t)
	c.sample(t)
	return t
}

// AddPartitions adds empty partitions to a topic.
func (c *Cluster) AddPartitions(t *Topic, assignment [][]model.BrokerID) error {
	if err := c.checkTargets(assignment...); err != nil {
		return err
	}
	for _, ids := range assignment {
		p := c.addPartition(t)
		c.change(p, func() { c.place(p, ids) })
	}
	return nil
}

func (c *Cluster) addPartition(t *Topic) *Partition {
	p := &Partition{Topic: t, ID: int32(len(t.Partitions)), flowedAt: c.clock, log: log{recordBytes: defaultRecordBytes}}
	t.Partitions = append(t.Partitions, p)
	return p
}

// place gives a new partition its replicas, each with the whole local log.
func (c *Cluster) place(p *Partition, ids []model.BrokerID) {
	for _, id := range ids {
		r := c.addReplica(p, c.brokers[id])
		r.start, r.end = max(p.start, p.end-p.load.LocalBytes), p.end
		r.InSync, r.eligible = !r.Offline(), true
		p.Replicas = append(p.Replicas, r)
	}
}

// Assign places partitions as the controller does: evenly over racks, and with no regard to load.
func (c *Cluster) Assign(partitions, replicas int) ([][]model.BrokerID, error) {
	usable := slices.DeleteFunc(slices.Clone(c.Brokers), func(b *Broker) bool { return !b.Registered || b.cordoned() })
	if partitions < 1 {
		return nil, refuse(kerr.InvalidPartitions, "A topic needs at least one partition.")
	}
	if replicas < 1 || replicas > len(usable) {
		return nil, refuse(kerr.InvalidReplicationFactor, "%d replicas do not fit on %d usable brokers.", replicas, len(usable))
	}
	assignment := make([][]model.BrokerID, partitions)
	for i := range assignment {
		turn := (c.topicsMade*replicas + i) % len(usable)
		candidates, inRack := slices.Concat(usable[turn:], usable[:turn]), map[string]int{}
		for range replicas {
			b := slices.MinFunc(candidates, func(x, y *Broker) int {
				return cmp.Or(falseFirst(x.Fenced, y.Fenced), cmp.Compare(inRack[x.Rack], inRack[y.Rack]))
			})
			candidates = slices.DeleteFunc(candidates, func(other *Broker) bool { return other == b })
			inRack[b.Rack]++
			assignment[i] = append(assignment[i], b.ID)
		}
	}
	return assignment, nil
}

// DeleteTopic deletes a topic with its configs and running moves.
func (c *Cluster) DeleteTopic(t *Topic) {
	for _, p := range t.Partitions {
		c.change(p, func() { c.dropReplicas(p, Any) })
	}
	delete(c.topics, t.Name)
	c.Topics = slices.DeleteFunc(c.Topics, func(other *Topic) bool { return other == t })
}
