package model

import (
	"cmp"
	"slices"
)

// TopicLoad is the load of all of a topic's replicas.
type TopicLoad struct {
	Name        string  `json:"name"`
	Load        Load    `json:"load"`
	RemoteBytes float64 `json:"remoteBytes"`
	// Share is its largest share of the cluster's disk, CPU or network.
	Share float64 `json:"share"`
}

// HeaviestTopics lists up to n topics, the largest share first.
func (c *Cluster) HeaviestTopics(n int) []TopicLoad {
	topics := make([]TopicLoad, len(c.Topics))
	var total Load
	for i := range c.Topics {
		t := &topics[i]
		t.Name = c.Topics[i].Name
		for j := range c.Topics[i].Partitions {
			p := &c.Topics[i].Partitions[j]
			t.RemoteBytes += p.RemoteBytes
			t.Load.Add(p.OnAll(p.LocalBytes, len(p.Replicas)))
		}
		total.Add(t.Load)
	}
	for i := range topics {
		for d := range Replicas {
			if total[d] > 0 {
				topics[i].Share = max(topics[i].Share, topics[i].Load[d]/total[d])
			}
		}
	}
	slices.SortStableFunc(topics, func(a, b TopicLoad) int { return cmp.Compare(b.Share, a.Share) })
	return topics[:min(n, len(topics))]
}
