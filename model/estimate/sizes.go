package estimate

import (
	"cmp"
	"slices"
	"time"

	"evenkeel/model"
)

const (
	growthMemory = 30 * 60 // seconds
	// growthEvidence spans two of Kafka's retention checks. Before the first, every log seems to grow at its inbound rate.
	growthEvidence = 10 * 60
	maxRegrowth    = 7 * 24 * time.Hour
)

// diskUse follows the size of a partition's replicas.
type diskUse struct {
	bytes       float64
	bytesPerSec float64 // net of what retention deletes
	seen        memory

	// A replica that starts at the tiered offset is small at first. Until it can have grown, the partition
	// counts at the size that it had before.
	reach   float64
	reachBy time.Time
}

func (e *Estimator) fillSizes(c *model.Cluster, seconds float64) {
	startsSmall := func(id model.BrokerID) bool { b := c.Broker(id); return b != nil && b.StartsAtTieredOffset }
	for i := range c.Topics {
		t := &c.Topics[i]
		states := e.topics[t.Name].partitions
		for j := range t.Partitions {
			p, state := &t.Partitions[j], &states[j]
			if p.State != nil && len(p.State.Copies) == 0 {
				p.LocalBytes = state.disk.bytes // the last known
			}
			if t.Tiered {
				if p.Moving() && slices.ContainsFunc(p.State.Adding, startsSmall) {
					state.disk.expectRegrowth(p.LocalBytes, state.log.in.mean, e.now)
				}
				state.fillTiered(p, e.now)
			}
			if state.disk.bytes > 0 || state.disk.seen > 0 {
				approach(&state.disk.bytesPerSec, (p.LocalBytes-state.disk.bytes)/max(seconds, 1e-9), state.disk.seen.admit(seconds, growthMemory))
			}
			state.disk.bytes = p.LocalBytes
		}
	}
}

func (d *diskUse) expectRegrowth(bytes, inPerSec float64, now time.Time) {
	if inPerSec == 0 {
		return
	}
	if now.Before(d.reachBy) {
		bytes = max(bytes, d.reach)
	}
	d.reach, d.reachBy = bytes, now.Add(time.Duration(min(bytes/inPerSec, maxRegrowth.Seconds())*float64(time.Second)))
}

func (state *partition) fillTiered(p *model.Partition, now time.Time) {
	leaders := cmp.Or(p.CopyBytes, p.LocalBytes)
	if now.Before(state.disk.reachBy) && state.disk.reach > p.LocalBytes {
		p.LocalBytes, p.CopyBytes = state.disk.reach, max(1, leaders)
	}
	if share, saves := state.log.tailShare(); saves {
		p.TailBytes = max(1, share*leaders)
	}
	perOffset := cmp.Or(state.remotePerOffset, meanRecordBytes(state.log.bytes, state.log.last), state.log.grownBytes)
	p.RemoteBytes = state.log.remoteOffsets() * perOffset
}

// DiskGrowth gives the bytes per second by which each broker's replicas grow, net of retention, and without the
// effect of moves. A partition counts once it has been watched for ten minutes.
func (e *Estimator) DiskGrowth(c *model.Cluster) map[model.BrokerID]float64 {
	growth := map[model.BrokerID]float64{}
	for t, p := range c.Partitions {
		if state := e.partition(t, p); state != nil && state.disk.seen >= growthEvidence {
			for _, id := range p.Replicas {
				growth[id] += state.disk.bytesPerSec
			}
		}
	}
	return growth
}

// partition gives the state of a partition of any cluster, not only of the latest, or nil.
func (e *Estimator) partition(t *model.Topic, p *model.Partition) *partition {
	if state := e.topics[t.Name]; state != nil && int(p.ID) < len(state.partitions) && state.partitions[p.ID].id == p.ID {
		return &state.partitions[p.ID]
	}
	return nil
}
