package model

import (
	"cmp"
	"fmt"
	"slices"
)

// Topic is a topic and its partitions.
type Topic struct {
	Name string `json:"name"`
	// ID tells a topic from an earlier one of the same name.
	ID         string      `json:"topicId,omitempty"`
	Tiered     bool        `json:"tiered,omitempty"`
	Compacted  bool        `json:"compacted,omitempty"`
	MinISR     int         `json:"minInsyncReplicas,omitempty"`
	Growth     Growth      `json:"growth,omitzero"`
	Partitions []Partition `json:"partitions"`
}

// Partition is a partition's placement and load.
type Partition struct {
	ID int32 `json:"id"`
	// Replicas starts with the preferred leader. While the partition moves, it is the move's target.
	Replicas []BrokerID `json:"replicas"`

	LocalBytes  float64 `json:"localBytes"` // the size that a new replica will reach
	RemoteBytes float64 `json:"remoteBytes,omitempty"`
	// CopyBytes is what a new replica copies, where that differs from LocalBytes.
	CopyBytes float64 `json:"copyBytes,omitempty"`
	// TailBytes is what it copies on a broker that starts at the tiered offset. Zero means that this saves nothing.
	TailBytes float64 `json:"tailBytes,omitempty"`

	Traffic
	MessagesPerSec float64 `json:"messagesPerSec,omitempty"`
	// Peaks is the traffic in each of the cluster's busy periods. Without it, Traffic holds in all of them.
	Peaks []Traffic `json:"peaks,omitempty"`

	// State is nil for a partition that is in sync, at rest and led by its first replica.
	State *State `json:"state,omitempty"`
}

// Traffic is the load that clients put on a partition.
type Traffic struct {
	BytesInPerSec  float64 `json:"bytesInPerSec"`
	BytesOutPerSec float64 `json:"bytesOutPerSec"` // to consumers, from the leader
	// ReplicaBytesOutPerSec is what each replica, leader or not, sends to consumers that read the nearest one.
	ReplicaBytesOutPerSec float64 `json:"replicaBytesOutPerSec,omitempty"`
	LeaderCPU             float64 `json:"leaderCpu"`
	FollowerCPU           float64 `json:"followerCpu"`
}

// State is what Kafka reports of a partition at one moment.
type State struct {
	Leader   BrokerID   `json:"leader"`
	ISR      []BrokerID `json:"isr"`
	Adding   []BrokerID `json:"adding,omitempty"`   // in Replicas, and still copying
	Removing []BrokerID `json:"removing,omitempty"` // no longer in Replicas, and still holding data
	Failed   []BrokerID `json:"failed,omitempty"`   // serving brokers whose replica is on a failed disk
	Copies   []Copy     `json:"copies,omitempty"`
}

// Copy is a replica's log on a broker's disk.
type Copy struct {
	Broker BrokerID `json:"broker"`
	Dir    string   `json:"dir,omitempty"`
	Bytes  float64  `json:"bytes"`
	Future bool     `json:"future,omitempty"` // the growing copy of a move between two disks
}

// PartitionKey names a partition.
type PartitionKey struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

func (k PartitionKey) String() string { return fmt.Sprintf("%s/%d", k.Topic, k.Partition) }

// Compare orders keys by topic, then by partition.
func (k PartitionKey) Compare(other PartitionKey) int {
	return cmp.Or(cmp.Compare(k.Topic, other.Topic), cmp.Compare(k.Partition, other.Partition))
}

// Partition returns the partition with that id, or nil.
func (t *Topic) Partition(id int32) *Partition {
	if id >= 0 && int(id) < len(t.Partitions) && t.Partitions[id].ID == id { // as in every topic without gaps
		return &t.Partitions[id]
	}
	return find(t.Partitions, id, func(p *Partition) int32 { return p.ID })
}

// Key names one of the topic's partitions.
func (t *Topic) Key(p *Partition) PartitionKey { return PartitionKey{t.Name, p.ID} }

// DiskOn is the space to budget for p's replica on a broker. A replica that is new, behind or tiered
// may be small now, and counts at the size that it will reach.
func (t *Topic) DiskOn(p *Partition, id BrokerID) float64 {
	held, ok := p.CopyOn(id)
	if ok && !t.Tiered && p.InSync(id) {
		return held.Bytes
	}
	return max(held.Bytes, p.LocalBytes)
}

// Leader is the broker that leads now, or NoBroker.
func (p *Partition) Leader() BrokerID {
	if p.State == nil {
		return p.Replicas[0]
	}
	return p.State.Leader
}

// InSync reports whether the broker's replica is in the ISR.
func (p *Partition) InSync(id BrokerID) bool {
	if p.State == nil {
		return slices.Contains(p.Replicas, id)
	}
	return slices.Contains(p.State.ISR, id)
}

// Moving reports whether a reassignment of the partition is running.
func (p *Partition) Moving() bool {
	return p.State != nil && len(p.State.Adding)+len(p.State.Removing) > 0
}

// Holders lists every broker that holds a replica, with those that a running move is removing.
func (p *Partition) Holders() []BrokerID {
	if p.State == nil || len(p.State.Removing) == 0 {
		return p.Replicas
	}
	return slices.Concat(p.Replicas, p.State.Removing)
}

// CopyOn returns the log that a broker has reported for the partition.
func (p *Partition) CopyOn(id BrokerID) (Copy, bool) {
	if p.State != nil {
		for _, c := range p.State.Copies {
			if c.Broker == id && !c.Future {
				return c, true
			}
		}
	}
	return Copy{}, false
}

// MoveCost is the number of bytes that a new replica on the broker copies.
func (p *Partition) MoveCost(to *Broker) float64 {
	if to.StartsAtTieredOffset && p.TailBytes > 0 {
		return p.TailBytes
	}
	return cmp.Or(p.CopyBytes, p.LocalBytes)
}

// Growth is a topic's change from day to day.
type Growth struct {
	LocalBytesPerDay  float64 `json:"localBytesPerDay,omitempty"` // of one replica of each partition
	RemoteBytesPerDay float64 `json:"remoteBytesPerDay,omitempty"`
	TrafficPerDay     float64 `json:"trafficPerDay,omitempty"` // as a share of the present traffic
}
