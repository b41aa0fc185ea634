package sim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"evenkeel/model"
)

// AddTopic creates a topic with synthetic data and traffic, in the state described. Its partitions
// are numbered in order from 0. Those without replicas get three, or as many as there are brokers.
func (c *Cluster) AddTopic(spec model.Topic) error {
	if c.topics[spec.Name] != nil {
		return fmt.Errorf("topic %s exists", spec.Name)
	}
	var assigned [][]model.BrokerID
	for _, p := range spec.Partitions {
		if len(p.Replicas) == 0 && assigned == nil {
			var err error
			if assigned, err = c.Assign(len(spec.Partitions), min(3, len(c.Brokers))); err != nil {
				return fmt.Errorf("topic %s: %w", spec.Name, err)
			}
		}
		for _, id := range p.Holders() {
			if c.brokers[id] == nil {
				return fmt.Errorf("topic %s has a replica on broker %d, which does not exist", spec.Name, id)
			}
		}
	}
	t := c.addTopic(spec.Name, configsOf(spec))
	for i, described := range spec.Partitions {
		if len(described.Replicas) == 0 {
			described.Replicas = assigned[i]
		}
		p := c.addPartition(t)
		c.change(p, func() { c.restore(p, &described) })
	}
	return nil
}

func configsOf(t model.Topic) map[string]string {
	values := map[string]string{}
	if t.Tiered {
		values[tiered] = "true"
	}
	if t.Compacted {
		values[cleanupPolicy] = "compact"
	}
	if t.MinISR > 0 {
		values[minInSync] = strconv.Itoa(t.MinISR)
	}
	return values
}

func (c *Cluster) restore(p *Partition, from *model.Partition) {
	p.load = Load{Traffic: from.Traffic, LocalBytes: from.LocalBytes}
	p.end = from.LocalBytes
	if p.Topic.Tiered {
		const tailShare = 0.1 // where nothing says how far uploads trail
		p.load.RemoteBytes = from.RemoteBytes
		p.load.TailBytes = min(from.LocalBytes, cmp.Or(from.TailBytes, from.CopyBytes, tailShare*from.LocalBytes))
		p.end += from.RemoteBytes
		p.uploaded = p.uploadable()
	}
	if from.MessagesPerSec > 0 && from.BytesInPerSec > 0 {
		p.recordBytes = from.BytesInPerSec / from.MessagesPerSec
	}
	state := from.State
	if state == nil {
		c.place(p, from.Replicas)
		return
	}
	for _, held := range state.Copies {
		if b := c.brokers[held.Broker]; b != nil && !held.Future {
			b.wantDisk(p, b.Disk(held.Dir))
		}
	}
	c.place(p, model.Without(from.Holders(), state.Adding))
	if leader := p.On(state.Leader); leader != nil && leader.InSync {
		c.setLeader(p, leader)
	}
	c.retarget(p, from.Replicas)
}

// Snapshot is the truth about the cluster at present, against which an estimate can be held.
func (c *Cluster) Snapshot() *model.Cluster {
	snapshot := &model.Cluster{Version: model.SnapshotVersion}
	for _, b := range c.Brokers {
		if b.Registered || len(b.Replicas) > 0 {
			snapshot.Brokers = append(snapshot.Brokers, b.snapshot())
		}
	}
	for _, t := range c.Topics {
		topic := model.Topic{
			Name: t.Name, ID: base64.RawURLEncoding.EncodeToString(t.ID[:]), Tiered: t.Tiered, MinISR: t.minISR,
			Compacted: strings.Contains(t.configs.values[cleanupPolicy], "compact"),
		}
		for _, p := range t.Partitions {
			c.flow(p)
			topic.Partitions = append(topic.Partitions, p.snapshot())
		}
		snapshot.Topics = append(snapshot.Topics, topic)
	}
	snapshot.Sort()
	return snapshot
}

func (b *Broker) snapshot() model.Broker {
	broker := model.Broker{ID: b.ID, Rack: b.Rack, Down: b.Fenced, StartsAtTieredOffset: b.fromTier, Capacity: b.capacity, Base: b.base}
	broker.Capacity.DiskBytes = 0
	if b.capacity.DiskBytesPerSec == defaultDiskSpeed {
		broker.Capacity.DiskBytesPerSec = 0
	}
	for _, d := range b.Disks {
		if broker.Dirs = append(broker.Dirs, d.LogDir); !d.Failed {
			broker.Capacity.DiskBytes += d.DiskBytes
			broker.OtherDiskBytes += d.OtherBytes
		}
	}
	return broker
}

func (p *Partition) snapshot() model.Partition {
	ids := BrokerIDs[model.BrokerID]
	state := &model.State{
		Leader: model.NoBroker, ISR: ids(p, InSync), Adding: ids(p, Adding), Removing: ids(p, Removing),
		Failed: ids(p, func(r *Replica) bool { return r.Disk.Failed && !r.Broker.Fenced }),
	}
	slices.Sort(state.Adding)
	partition := model.Partition{ID: p.ID, Replicas: ids(p, func(r *Replica) bool { return !r.Removing }), Traffic: p.rate().Traffic, State: state}
	partition.MessagesPerSec = partition.BytesInPerSec / p.recordBytes
	for _, r := range p.Replicas {
		state.Copies = append(state.Copies, model.Copy{Broker: r.Broker.ID, Dir: r.Disk.Path, Bytes: r.Bytes()})
		if r.Future != nil {
			state.Copies = append(state.Copies, model.Copy{Broker: r.Broker.ID, Dir: r.Future.Disk.Path, Bytes: r.Future.Bytes(), Future: true})
		}
		if r.InSync || p.Leader == nil {
			partition.LocalBytes = max(partition.LocalBytes, r.Bytes())
		}
	}
	partition.RemoteBytes = max(0, p.end-p.start-partition.LocalBytes)
	if leader := p.Leader; leader != nil {
		state.Leader = leader.Broker.ID
		if leader.Bytes() < partition.LocalBytes {
			partition.CopyBytes = leader.Bytes()
		}
		if p.uploaded > 0 && leader.start > 0 {
			partition.TailBytes = p.end - p.uploaded
		}
	}
	return partition
}
