package sizing

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// ranked is the length of each list of topics.
const ranked = 5

// TopicLoad is what a topic puts on the whole cluster, replication included, with each partition at its own peak.
type TopicLoad struct {
	model.TopicLoad
	DiskBytesPerDay float64 `json:"diskBytesPerDay,omitempty"`
	TrafficPerDay   float64 `json:"trafficPerDay,omitempty"` // as a share of its traffic

	gain float64 // what it adds in a day, as a share of the cluster's total
}

// rankTopics ranks by the greatest share that a topic has, or gains in a day, of any of the cluster's totals.
func (s *sizer) rankTopics() (heaviest, growing []TopicLoad) {
	atPeak := s.cluster.Clone()
	for _, p := range atPeak.Partitions {
		for _, peak := range p.Peaks {
			p.BytesInPerSec, p.BytesOutPerSec = max(p.BytesInPerSec, peak.BytesInPerSec), max(p.BytesOutPerSec, peak.BytesOutPerSec)
			p.ReplicaBytesOutPerSec = max(p.ReplicaBytesOutPerSec, peak.ReplicaBytesOutPerSec)
			p.LeaderCPU, p.FollowerCPU = max(p.LeaderCPU, peak.LeaderCPU), max(p.FollowerCPU, peak.FollowerCPU)
		}
	}
	all := atPeak.HeaviestTopics(len(atPeak.Topics))
	var total model.Load
	for _, t := range all {
		total.Add(t.Load)
	}
	heaviest, growing = []TopicLoad{}, []TopicLoad{}
	for _, weighed := range all {
		t := atPeak.Topic(weighed.Name)
		load := TopicLoad{TopicLoad: weighed, DiskBytesPerDay: diskPerDay(t), TrafficPerDay: t.Growth.TrafficPerDay}
		load.gain = load.DiskBytesPerDay / max(total[model.Disk], 1)
		for _, d := range trafficDimensions {
			load.gain = max(load.gain, load.TrafficPerDay*load.Load[d]/max(total[d], 1e-9))
		}
		if load.Share > 0 && len(heaviest) < ranked {
			heaviest = append(heaviest, load)
		}
		if load.gain > 0 && s.GrowthPerDay == 0 { // growth that is assumed is the same for all
			growing = append(growing, load)
		}
	}
	slices.SortStableFunc(growing, func(a, b TopicLoad) int { return cmp.Compare(b.gain, a.gain) })
	return heaviest, growing[:min(ranked, len(growing))]
}

// diskPerDay is the growth of all the topic's replicas.
func diskPerDay(t *model.Topic) (bytes float64) {
	for _, p := range t.Partitions {
		bytes += t.Growth.LocalBytesPerDay * float64(len(p.Replicas)) / float64(len(t.Partitions))
	}
	return bytes
}

// TopicSplit is a topic with a partition that takes too much at its peak.
type TopicSplit struct {
	Topic          string  `json:"topic"`
	Partitions     int     `json:"partitions"`
	BytesInPerSec  float64 `json:"bytesInPerSec"` // of the busiest partition
	MessagesPerSec float64 `json:"messagesPerSec"`
	// Needed is how many partitions would do if the traffic were even. No more than there are means that the keys are skewed.
	Needed int `json:"needed"`
}

func (s *sizer) splits() []TopicSplit {
	splits := []TopicSplit{}
	fill := func(bytes, messages float64) float64 {
		return max(bytes/s.PartitionBytesPerSec, messages/s.PartitionMessagesPerSec)
	}
	for _, t := range s.cluster.Topics {
		split := TopicSplit{Topic: t.Name, Partitions: len(t.Partitions)}
		for period := range periodsOf(s.cluster) {
			var allBytes, allMessages float64
			for i := range t.Partitions {
				p := &t.Partitions[i]
				bytes, messages := trafficIn(p, period).BytesInPerSec, p.MessagesPerSec
				if p.BytesInPerSec > 0 { // records are as large at the peak as now
					messages *= bytes / p.BytesInPerSec
				}
				split.BytesInPerSec, split.MessagesPerSec = max(split.BytesInPerSec, bytes), max(split.MessagesPerSec, messages)
				allBytes, allMessages = allBytes+bytes, allMessages+messages
			}
			split.Needed = max(split.Needed, int(math.Ceil(fill(allBytes, allMessages))))
		}
		if fill(split.BytesInPerSec, split.MessagesPerSec) > 1 {
			splits = append(splits, split)
		}
	}
	slices.SortStableFunc(splits, func(a, b TopicSplit) int {
		return cmp.Compare(fill(b.BytesInPerSec, b.MessagesPerSec), fill(a.BytesInPerSec, a.MessagesPerSec))
	})
	return splits
}
