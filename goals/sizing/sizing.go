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

var trafficDimensions = model.DimensionsThat(model.Dimension.IsTraffic)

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
