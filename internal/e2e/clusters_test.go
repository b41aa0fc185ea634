package e2e

import (
	"fmt"

	"evenkeel/model"
)

// unevenCluster has everything on the first half of its brokers, which take turns in the racks.
func unevenCluster(brokers int, racks []string, topics ...string) *model.Cluster {
	c := &model.Cluster{Version: model.SnapshotVersion}
	for i := range brokers {
		c.Brokers = append(c.Brokers, model.Broker{ID: model.BrokerID(i + 1), Rack: racks[i%len(racks)], Capacity: model.Capacity{DiskBytes: 20e9}})
	}
	for i, name := range topics {
		t := model.Topic{Name: name, Tiered: true}
		for id := range 2 * brokers {
			on := func(n int) model.BrokerID { return model.BrokerID((id+n)%(brokers/2) + 1) }
			rate := 2e5 * float64(1+(7*id+i)%5) / float64(i+1)
			t.Partitions = append(t.Partitions, model.Partition{
				ID: int32(id), Replicas: []model.BrokerID{on(0), on(1), on(2)}, LocalBytes: 300 * rate, RemoteBytes: 3e5 * rate,
				Traffic: model.Traffic{BytesInPerSec: rate, BytesOutPerSec: 2 * rate, LeaderCPU: rate / 2e6, FollowerCPU: rate / 1e7},
			})
		}
		c.Topics = append(c.Topics, t)
	}
	c.Sort()
	return c
}

var zones = []string{"zone-a", "zone-b", "zone-c"}

// evenTopics makes topics of partitions that are all alike, for the cluster to place.
func evenTopics(topics, partitions int, like model.Partition) *model.Cluster {
	c := &model.Cluster{}
	for i := range topics {
		t := model.Topic{Name: fmt.Sprintf("team%d.events-%d", i%20, i), Tiered: like.RemoteBytes > 0}
		for id := range int32(partitions) {
			like.ID = id
			t.Partitions = append(t.Partitions, like)
		}
		c.Topics = append(c.Topics, t)
	}
	c.Sort()
	return c
}
