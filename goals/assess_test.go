package goals_test

import (
	"slices"
	"testing"

	"evenkeel/goals"
	"evenkeel/model"
)

// cluster has a broker for each rack named, and a 10 GB partition for each placement.
func cluster(racks string, placements ...[]model.BrokerID) *model.Cluster {
	c := &model.Cluster{Topics: []model.Topic{{Name: "orders"}}}
	for i, rack := range racks {
		c.Brokers = append(c.Brokers, model.Broker{ID: model.BrokerID(i + 1), Rack: string(rack)})
	}
	for i, replicas := range placements {
		c.Topics[0].Partitions = append(c.Topics[0].Partitions, model.Partition{ID: int32(i), Replicas: replicas, LocalBytes: 10e9})
	}
	return c
}

type on = []model.BrokerID

func TestAssess(t *testing.T) {
	for _, test := range []struct {
		name    string
		cluster *model.Cluster
		change  func(*model.Cluster, *goals.Settings)
		want    model.Standing
	}{
		{name: "even", cluster: cluster("ab", on{1}, on{2}), want: model.Standing{Goal: model.GoalDisk}},
		{name: "uneven", cluster: cluster("ab", on{1}, on{1}), want: model.Standing{Goal: model.GoalDisk, Misses: 2}},
		{
			name: "a goal that is off keeps its limit", cluster: cluster("ab", on{1}, on{1}),
			change: func(c *model.Cluster, s *goals.Settings) {
				s.Off, c.Brokers[0].Capacity.DiskBytes = []model.Goal{model.GoalDisk}, 24e9
			},
			want: model.Standing{Goal: model.GoalDisk, Misses: 1, OverLimit: 1},
		},
		{
			name: "no data", cluster: cluster("ab", on{1}, on{1}),
			change: func(c *model.Cluster, _ *goals.Settings) { c.Unknown = []model.Dimension{model.Disk} },
			want:   model.Standing{Goal: model.GoalDisk, Unknown: true},
		},
		{
			name: "an empty excluded broker takes no share", cluster: cluster("abc", on{1}, on{2}),
			change: func(c *model.Cluster, _ *goals.Settings) { c.Brokers[2].Excluded = true },
			want:   model.Standing{Goal: model.GoalDisk},
		},
		{
			name: "a lone broker in its rack", cluster: cluster("aab", on{1, 3}, on{2, 3}),
			want: model.Standing{Goal: model.GoalDisk, Misses: 3, Unavoidable: 3, Remedy: "more brokers in rack b"},
		},
		{name: "racks that could be more even", cluster: cluster("aab", on{1, 2}, on{1, 2, 3}), want: model.Standing{Goal: model.GoalRacks, Misses: 1}},
		{name: "a rack with too few brokers", cluster: cluster("aaab", on{1, 2, 3, 4}), want: model.Standing{Goal: model.GoalRacks}},
		{
			name: "a topic piled on one broker", cluster: cluster("abcd", on{1}, on{1}, on{1}, on{1}),
			want: model.Standing{Goal: model.GoalTopicReplicas, Misses: 1},
		},
		{
			name: "a busy period is a miss, and no emergency", cluster: cluster("ab", on{1}, on{1}, on{2}, on{2}),
			change: func(c *model.Cluster, s *goals.Settings) {
				s.Off, c.Periods, c.Brokers[0].Capacity.CPU = []model.Goal{model.GoalCPU}, []string{"noon"}, 4
				c.Topics[0].Partitions[0].Peaks = []model.Traffic{{LeaderCPU: 3}}
			},
			want: model.Standing{Goal: model.GoalCPU, Misses: 1},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			settings := goals.Default()
			if test.change != nil {
				test.change(test.cluster, &settings)
			}
			all := goals.Assess(test.cluster, settings).Goals
			got := all[slices.IndexFunc(all, func(s model.Standing) bool { return s.Goal == test.want.Goal })]
			if got.Obstacle = ""; got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestBadTopicPatternIsRefused(t *testing.T) {
	for _, pattern := range []string{"(", "a)|(b"} {
		if _, err := goals.TopicPattern(pattern); err == nil {
			t.Errorf("%q is accepted", pattern)
		}
	}
}
