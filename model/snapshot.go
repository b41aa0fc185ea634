package model

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits of a snapshot, well above any real cluster.
const (
	MaxSnapshotBytes = 1_000_000_000
	MaxBrokers       = 5000
	maxAmount        = 1e21 // of any size or rate, so that sums and squares stay finite
)

// WriteSnapshot writes the JSON form of the cluster.
func (c *Cluster) WriteSnapshot(w io.Writer) error { return encode(w, c) }

// ParseSnapshot reads the JSON form of a cluster, and refuses one that no cluster could have.
func ParseSnapshot(data []byte) (*Cluster, error) {
	c, err := decode[Cluster](data)
	if err != nil {
		return nil, err
	}
	switch {
	case c.Version > SnapshotVersion:
		return nil, fmt.Errorf("snapshot version %d is newer than this Evenkeel, which reads version %d", c.Version, SnapshotVersion)
	case c.Version != SnapshotVersion:
		return nil, fmt.Errorf(`not a snapshot: "version": %d is missing`, SnapshotVersion)
	case len(c.Brokers) == 0:
		return nil, errors.New(`not a snapshot: it has no "brokers"`)
	case len(c.Brokers) > MaxBrokers:
		return nil, fmt.Errorf("%d brokers are more than the limit of %d", len(c.Brokers), MaxBrokers)
	}
	for i := range c.Brokers {
		c.Brokers[i].Rack = strings.TrimSpace(c.Brokers[i].Rack)
	}
	for i := range c.Topics {
		c.Topics[i].Name = strings.TrimSpace(c.Topics[i].Name)
	}
	c.Sort()
	if err := c.validate(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) validate() error {
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if i > 0 && b.ID == c.Brokers[i-1].ID {
			return fmt.Errorf("broker %d is listed twice", b.ID)
		}
		if err := b.validate(); err != nil {
			return fmt.Errorf("broker %d: %w", b.ID, err)
		}
	}
	for i := range c.Topics {
		t := &c.Topics[i]
		switch {
		case t.Name == "":
			return errors.New(`a topic has no "name"`)
		case i > 0 && t.Name == c.Topics[i-1].Name:
			return fmt.Errorf("topic %q is listed twice", t.Name)
		}
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if j > 0 && p.ID == t.Partitions[j-1].ID {
				return fmt.Errorf("topic %q: partition %d is listed twice", t.Name, p.ID)
			}
			if err := c.validatePartition(p); err != nil {
				return fmt.Errorf("topic %q, partition %d: %w", t.Name, p.ID, err)
			}
		}
	}
	return nil
}

func (b *Broker) validate() error {
	all := []amount{
		{"id", float64(b.ID)}, {"capacity.diskBytes", b.Capacity.DiskBytes}, {"capacity.cpu", b.Capacity.CPU},
		{"capacity.bytesInPerSec", b.Capacity.BytesInPerSec}, {"capacity.bytesOutPerSec", b.Capacity.BytesOutPerSec},
		{"capacity.diskBytesPerSec", b.Capacity.DiskBytesPerSec}, {"otherDiskBytes", b.OtherDiskBytes},
		{"base.cpu", b.Base.CPU}, {"base.bytesInPerSec", b.Base.BytesInPerSec}, {"base.bytesOutPerSec", b.Base.BytesOutPerSec},
	}
	for _, dir := range b.Dirs {
		all = append(all, amount{"dirs.diskBytes", dir.DiskBytes}, amount{"dirs.otherBytes", dir.OtherBytes})
	}
	return checkAmounts(all...)
}

func (c *Cluster) validatePartition(p *Partition) error {
	switch {
	case len(p.Replicas) == 0:
		return errors.New(`it has no "replicas"`)
	case len(p.Peaks) != 0 && len(p.Peaks) != len(c.Periods):
		return fmt.Errorf("it has %d peaks for %d periods", len(p.Peaks), len(c.Periods))
	}
	holders := p.Holders()
	for i, id := range holders {
		if c.Broker(id) == nil {
			return fmt.Errorf("broker %d is not in the list of brokers", id)
		}
		if slices.Contains(holders[:i], id) {
			return fmt.Errorf("broker %d holds two replicas", id)
		}
	}
	for _, peak := range p.Peaks {
		if err := peak.validate(); err != nil {
			return fmt.Errorf("peaks: %w", err)
		}
	}
	if p.State != nil {
		if err := p.State.validate(holders); err != nil {
			return fmt.Errorf("state: %w", err)
		}
	}
	if err := p.validate(); err != nil {
		return err
	}
	return checkAmounts(amount{"id", float64(p.ID)}, amount{"localBytes", p.LocalBytes}, amount{"remoteBytes", p.RemoteBytes},
		amount{"copyBytes", p.CopyBytes}, amount{"tailBytes", p.TailBytes}, amount{"messagesPerSec", p.MessagesPerSec})
}

func (t Traffic) validate() error {
	return checkAmounts(amount{"bytesInPerSec", t.BytesInPerSec}, amount{"bytesOutPerSec", t.BytesOutPerSec},
		amount{"replicaBytesOutPerSec", t.ReplicaBytesOutPerSec}, amount{"leaderCpu", t.LeaderCPU}, amount{"followerCpu", t.FollowerCPU})
}

func (s *State) validate(holders []BrokerID) error {
	named := slices.Concat(s.ISR, s.Adding, s.Failed)
	if s.Leader != NoBroker {
		named = append(named, s.Leader)
	}
	for _, held := range s.Copies {
		named = append(named, held.Broker)
		if err := checkAmounts(amount{"copies.bytes", held.Bytes}); err != nil {
			return err
		}
	}
	if strangers := Without(named, holders); len(strangers) > 0 {
		return fmt.Errorf("broker %d holds no replica", strangers[0])
	}
	return nil
}

type amount struct {
	name  string
	value float64
}

func checkAmounts(all ...amount) error {
	for _, a := range all {
		if a.value < 0 || a.value > maxAmount {
			return fmt.Errorf("%s is %g, and must be from 0 to %g", a.name, a.value, maxAmount)
		}
	}
	return nil
}
