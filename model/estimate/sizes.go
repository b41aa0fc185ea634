package estimate

import (
	"cmp"
	"slices"
	"time"

	"evenkeel/model"
)

const (
	// growthMemory, in seconds, spans two of Kafka's retention checks. Between them, every log grows at its inbound rate.
	growthMemory = 10 * 60
	maxRegrowth  = 7 * 24 * time.Hour
)

// trend is the slope of a line fitted through a figure's recent values, which a sawtooth on top of it hardly moves.
type trend struct {
	seen                 memory
	age, mean            float64 // of the samples
	variance, covariance float64 // of their times, and of their times and values
}

func (t *trend) add(value, seconds float64) {
	share := t.seen.admit(min(seconds, growthMemory/2), growthMemory) // a line needs more than the latest sample
	age, rise := t.age+seconds, value-t.mean
	t.age, t.mean = (1-share)*age, t.mean+share*rise
	t.variance, t.covariance = (1-share)*(t.variance+share*age*age), (1-share)*(t.covariance+share*age*rise)
}

func (t *trend) perSecond() (slope float64, known bool) {
	return t.covariance / t.variance, t.seen >= growthMemory
}

// diskUse follows the size of a partition's replicas.
type diskUse struct {
	bytes  float64
	growth trend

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
			if p.LocalBytes > 0 || state.disk.growth.seen > 0 { // a size that was never known is not zero
				state.disk.growth.add(p.LocalBytes, max(0, seconds))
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
	perOffset := cmp.Or(state.remotePerOffset, state.log.meanBytes, state.log.grownBytes)
	p.RemoteBytes = state.log.remoteOffsets() * perOffset
}

// DiskGrowth gives the bytes per second by which each broker's replicas grow, net of retention, and without the
// effect of moves. A partition counts once it has been watched for ten minutes.
func (e *Estimator) DiskGrowth(c *model.Cluster) map[model.BrokerID]float64 {
	growth := map[model.BrokerID]float64{}
	for t, p := range c.Partitions {
		state := e.partition(t, p)
		if state == nil {
			continue
		}
		if slope, known := state.disk.growth.perSecond(); known {
			for _, id := range p.Replicas {
				growth[id] += slope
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
