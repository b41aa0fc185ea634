package search

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenkeel/goals"
	"evenkeel/model"
)

func TestSupposedBrokersArePlannedForLikeRealOnes(t *testing.T) {
	for name, like := range map[string]model.Broker{
		"a shared disk": {Capacity: model.Capacity{DiskBytes: 270e9}, OtherDiskBytes: 195e9},
		"a base load":   {Capacity: model.Capacity{CPU: 8}, Base: model.BaseLoad{CPU: 2}},
	} {
		planned := func(present, added int) []model.Move {
			c := &model.Cluster{Version: model.SnapshotVersion, Topics: []model.Topic{{Name: "orders"}}}
			for i := range present {
				like.ID, like.Rack = model.BrokerID(i+1), []string{"a", "b", "c"}[i%3]
				c.Brokers = append(c.Brokers, like)
			}
			for id := range int32(24) {
				c.Topics[0].Partitions = append(c.Topics[0].Partitions, model.Partition{
					ID: id, Replicas: []model.BrokerID{model.BrokerID(id%3 + 1)}, LocalBytes: 1e9, Traffic: model.Traffic{LeaderCPU: 0.3},
				})
			}
			plan, err := Plan(t.Context(), c, Request{Settings: goals.Default(), AddBrokers: added})
			if err != nil || len(plan.Moves) == 0 {
				t.Fatalf("%s: %v, %v", name, plan, err)
			}
			return plan.Moves
		}
		if diff := cmp.Diff(planned(6, 0), planned(3, 3)); diff != "" {
			t.Errorf("with %s, the what-if differs from the real plan:\n%s", name, diff)
		}
	}
}
