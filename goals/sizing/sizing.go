// Package sizing answers capacity questions: how many brokers a load needs, what a failure would do, and what runs out first.
package sizing

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"evenkeel/goals"
	"evenkeel/model"
)

// Options are the assumptions of a report.
type Options struct {
	Settings goals.Settings
	// A partition that takes more than either of these should be split.
	PartitionBytesPerSec, PartitionMessagesPerSec float64
	// LocalRetention is what the disks would keep of the topics that are not tiered, if they were.
	LocalRetention time.Duration
	// GrowthPerDay, if not zero, replaces the measured growth of all data and traffic. It is a share of the present.
	GrowthPerDay float64
	// CopyTime says how long moves take.
	CopyTime func(*model.Cluster, []model.Move) time.Duration
}

// DefaultOptions lacks only CopyTime.
func DefaultOptions() Options {
	return Options{Settings: goals.Default(), PartitionBytesPerSec: 25e6, PartitionMessagesPerSec: 10_000, LocalRetention: 4 * time.Hour}
}

// Report is a cluster's capacity at its busiest, with every broker up and every preferred leader leading.
type Report struct {
	Periods     []string     `json:"periods,omitempty"` // the busy periods that count beside the present
	Brokers     BrokerCount  `json:"brokers"`
	Resources   []Resource   `json:"resources"` // the first to run out comes first
	NotCounted  []Omission   `json:"notCounted,omitempty"`
	Failures    []Failures   `json:"failures"`
	Replacement Replacement  `json:"replacement"`
	Heaviest    []TopicLoad  `json:"heaviestTopics"`
	Growing     []TopicLoad  `json:"growingTopics"`
	Splits      []TopicSplit `json:"topicsToSplit"`
}

// Omission is a resource that could not be held against a limit.
type Omission struct {
	Dimension model.Dimension `json:"resource"`
	Reason    string          `json:"reason"`
}

// Assess sizes a cluster. It plans, so it can take as long as several plans do.
func Assess(ctx context.Context, c *model.Cluster, options Options) (*Report, error) {
	c = settled(c)
	if !slices.ContainsFunc(c.Brokers, func(b model.Broker) bool { return b.Stays() }) {
		return nil, errors.New("the cluster has no broker that stays, so there is none to measure by")
	}
	if options.GrowthPerDay != 0 {
		assumeGrowth(c, options.GrowthPerDay)
	}
	s := sizer{Options: options, cluster: c, loads: loadsOf(c)}
	report := &Report{Periods: c.Periods}
	var beside sync.WaitGroup // the plans take one core
	defer beside.Wait()
	beside.Go(func() {
		report.Failures, report.Replacement, report.Splits = s.failures(), s.replacement(), s.splits()
		report.Heaviest, report.Growing = s.rankTopics()
	})
	report.Resources, report.NotCounted = s.resources()
	var err error
	report.Brokers, err = s.count(ctx, report.Resources)
	return report, err
}

var trafficDimensions = []model.Dimension{model.CPU, model.NetworkIn, model.NetworkOut}

type sizer struct {
	Options
	cluster *model.Cluster
	loads   loads
}

// settled is the cluster without what passes: outages, running moves, stand-in leaders and the choice of log dirs.
// A dead broker becomes one that is leaving.
func settled(c *model.Cluster) *model.Cluster {
	c = c.Clone()
	for i, b := range c.Brokers {
		c.Brokers[i] = model.Broker{
			ID: b.ID, Rack: b.Rack, Removing: !b.Stays(), StartsAtTieredOffset: b.StartsAtTieredOffset,
			Capacity: b.Capacity, OtherDiskBytes: b.OtherDiskBytes, Base: b.Base,
		}
		// One that is down may never have told its capacity.
		if like := slices.IndexFunc(c.Brokers, func(other model.Broker) bool { return other.Capacity.DiskBytes > 0 }); !b.Up() && b.Capacity.DiskBytes == 0 && like >= 0 {
			c.Brokers[i].Capacity = c.Brokers[like].Capacity
		}
	}
	for _, p := range c.Partitions {
		p.State = nil
	}
	return c
}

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

// wholeLoad is what a partition puts on all its brokers together.
func wholeLoad(p *model.Partition, period int) model.Load {
	traffic := trafficIn(p, period)
	load := traffic.AsLeader(p.LocalBytes, len(p.Replicas))
	for range len(p.Replicas) - 1 {
		load.Add(traffic.AsFollower(p.LocalBytes))
	}
	return load
}

func (s *sizer) known(d model.Dimension) bool { return !slices.Contains(s.cluster.Unknown, d) }
