package sizing

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// ranked is the length of each list of topics.
const ranked = 5

// TopicLoad is what a topic puts on the whole cluster, replication included, each figure at its own peak.
type TopicLoad struct {
	Topic          string  `json:"topic"`
	DiskBytes      float64 `json:"diskBytes"`
	RemoteBytes    float64 `json:"remoteBytes,omitempty"`
	CPU            float64 `json:"cpu"`
	BytesInPerSec  float64 `json:"bytesInPerSec"`
	BytesOutPerSec float64 `json:"bytesOutPerSec"`
	// DiskBytesPerDay and TrafficPerDay are its growth; the second is a share of its traffic.
	DiskBytesPerDay float64 `json:"diskBytesPerDay,omitempty"`
	TrafficPerDay   float64 `json:"trafficPerDay,omitempty"`
}

func (s *sizer) topicLoad(t *model.Topic) TopicLoad {
	load := TopicLoad{Topic: t.Name, TrafficPerDay: t.Growth.TrafficPerDay}
	for period := range periodsOf(s.cluster) {
		var sum model.Load
		for i := range t.Partitions {
			sum.Add(wholeLoad(&t.Partitions[i], period))
		}
		load.DiskBytes, load.CPU = sum[model.Disk], max(load.CPU, sum[model.CPU])
		load.BytesInPerSec, load.BytesOutPerSec = max(load.BytesInPerSec, sum[model.NetworkIn]), max(load.BytesOutPerSec, sum[model.NetworkOut])
	}
	for _, p := range t.Partitions {
		load.RemoteBytes += p.RemoteBytes
		load.DiskBytesPerDay += t.Growth.LocalBytesPerDay * float64(len(p.Replicas)) / float64(len(t.Partitions))
	}
	return load
}

// rankTopics ranks by the greatest share that a topic has, or gains in a day, of any of the cluster's totals.
func (s *sizer) rankTopics() (heaviest, largest, growing []TopicLoad) {
	var (
		all   []TopicLoad
		total TopicLoad
	)
	for i := range s.cluster.Topics {
		load := s.topicLoad(&s.cluster.Topics[i])
		all = append(all, load)
		total.DiskBytes += load.DiskBytes
		total.CPU += load.CPU
		total.BytesInPerSec += load.BytesInPerSec
		total.BytesOutPerSec += load.BytesOutPerSec
	}
	share := func(part, whole float64) float64 { return part / max(whole, 1e-9) }
	traffic := func(t TopicLoad) float64 {
		return max(share(t.CPU, total.CPU), share(t.BytesInPerSec, total.BytesInPerSec), share(t.BytesOutPerSec, total.BytesOutPerSec))
	}
	growth := func(t TopicLoad) float64 {
		return max(share(t.DiskBytesPerDay, total.DiskBytes), t.TrafficPerDay*traffic(t))
	}
	return top(all, traffic), top(all, func(t TopicLoad) float64 { return t.DiskBytes }), top(all, growth)
}

func top(all []TopicLoad, by func(TopicLoad) float64) []TopicLoad {
	some := slices.DeleteFunc(append([]TopicLoad{}, all...), func(t TopicLoad) bool { return by(t) <= 0 })
	slices.SortStableFunc(some, func(a, b TopicLoad) int { return cmp.Compare(by(b), by(a)) })
	return some[:min(ranked, len(some))]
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
