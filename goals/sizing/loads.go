package sizing

import (
	"slices"

	"evenkeel/model"
)

// loads holds each broker's load, in each period. Period 0 is the present, and the busy periods follow.
type loads map[model.BrokerID][]model.Load

func periodsOf(c *model.Cluster) int { return 1 + len(c.Periods) }

func periodName(c *model.Cluster, period int) string {
	if period == 0 {
		return "now"
	}
	return c.Periods[period-1]
}

func trafficIn(p *model.Partition, period int) model.Traffic {
	if period == 0 || period > len(p.Peaks) {
		return p.Traffic
	}
	return p.Peaks[period-1]
}

func loadsOf(c *model.Cluster) loads {
	all := loads{}
	for _, b := range c.Brokers {
		all[b.ID] = slices.Repeat([]model.Load{b.Base.Load()}, periodsOf(c))
	}
	for _, p := range c.Partitions {
		all.add(p, p.Replicas, 1)
	}
	return all
}

// add counts in the partition as served by those of its replicas, led by the first. A sign of -1 takes it out again.
func (l loads) add(p *model.Partition, serving []model.BrokerID, sign float64) {
	for i, id := range serving {
		for period := range l[id] {
			traffic := trafficIn(p, period)
			traffic.ReplicaBytesOutPerSec *= float64(len(p.Replicas)) / float64(len(serving))
			load := traffic.AsFollower(p.LocalBytes)
			if i == 0 {
				load = traffic.AsLeader(p.LocalBytes, len(serving))
			}
			for d, amount := range load {
				l[id][period][d] += sign * amount
			}
		}
	}
}
