// Package model holds a cluster, a plan and the hard rules as plain values. It does no I/O and reads no clock.
package model

import (
	"cmp"
	"slices"
)

// SnapshotVersion is the version of the JSON form of a Cluster.
const SnapshotVersion = 1

// Cluster is everything that planning needs. Its JSON form is the snapshot format.
// Brokers and partitions are sorted by id, and topics by name.
type Cluster struct {
	Version int    `json:"version"`
	ID      string `json:"clusterId,omitempty"`
	// Unknown lists the dimensions that lack data. Their figures must not be planned on.
	Unknown []Dimension `json:"unknown,omitempty"`
	// Periods names the week's busy periods, in the order of each partition's Peaks.
	Periods []string `json:"periods,omitempty"`
	Brokers []Broker `json:"brokers"`
	Topics  []Topic  `json:"topics"`
}

// Knows reports whether there is data for the dimension.
func (c *Cluster) Knows(d Dimension) bool { return !slices.Contains(c.Unknown, d) }

// Broker returns the broker with that id, or nil.
func (c *Cluster) Broker(id BrokerID) *Broker {
	return find(c.Brokers, id, func(b *Broker) BrokerID { return b.ID })
}

// Topic returns the topic with that name, or nil.
func (c *Cluster) Topic(name string) *Topic {
	return find(c.Topics, name, func(t *Topic) string { return t.Name })
}

// Partition returns a partition and its topic. The partition is nil if there is none.
func (c *Cluster) Partition(key PartitionKey) (*Topic, *Partition) {
	t := c.Topic(key.Topic)
	if t == nil {
		return nil, nil
	}
	return t, t.Partition(key.Partition)
}

// Partitions yields every partition with its topic, in order.
func (c *Cluster) Partitions(yield func(*Topic, *Partition) bool) {
	for i := range c.Topics {
		t := &c.Topics[i]
		for j := range t.Partitions {
			if !yield(t, &t.Partitions[j]) {
				return
			}
		}
	}
}

// Sort puts brokers, topics and partitions in the order that look-ups rely on.
func (c *Cluster) Sort() {
	slices.SortFunc(c.Brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.Topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range c.Topics {
		slices.SortFunc(t.Partitions, func(a, b Partition) int { return cmp.Compare(a.ID, b.ID) })
	}
}

// Clone returns a copy whose brokers, topics and partitions can be assigned to.
// What those point to, such as replica lists, is shared: replace it rather than edit it.
func (c *Cluster) Clone() *Cluster {
	clone := *c
	clone.Unknown = slices.Clone(c.Unknown)
	clone.Brokers = slices.Clone(c.Brokers)
	clone.Topics = slices.Clone(c.Topics)
	for i := range clone.Topics {
		clone.Topics[i].Partitions = slices.Clone(c.Topics[i].Partitions)
	}
	return &clone
}

// find is a binary search that, unlike the standard one, does not copy the large items that it compares.
func find[T any, K cmp.Ordered](sorted []T, want K, key func(*T) K) *T {
	for low, high := 0, len(sorted); low < high; {
		mid := (low + high) / 2
		switch order := cmp.Compare(key(&sorted[mid]), want); {
		case order == 0:
			return &sorted[mid]
		case order < 0:
			low = mid + 1
		default:
			high = mid
		}
	}
	return nil
}
