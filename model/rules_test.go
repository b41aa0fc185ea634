package model

import (
	"slices"
	"testing"
)

type ids = []BrokerID

// fourBrokers has 100 bytes of disk a broker, and two partitions of 30 bytes on brokers 1 to 3.
func fourBrokers() *Cluster {
	c := &Cluster{Version: SnapshotVersion, Topics: []Topic{{Name: "t", MinISR: 2}}}
	for id := range BrokerID(4) {
		c.Brokers = append(c.Brokers, Broker{ID: id + 1, Rack: string(rune('a' + id%3)), Capacity: Capacity{DiskBytes: 100}})
	}
	for id := range int32(2) {
		c.Topics[0].Partitions = append(c.Topics[0].Partitions, Partition{ID: id, Replicas: ids{1, 2, 3}, LocalBytes: 30, RemoteBytes: 900})
	}
	return c
}

func moveOf(c *Cluster, partition int32, to ...BrokerID) Move {
	t, p := c.Partition(PartitionKey{"t", partition})
	return c.NewMove(t, p, to, nil, GoalDisk)
}

func TestHardRules(t *testing.T) {
	state := func(s State) func(*Cluster, *Move) {
		return func(c *Cluster, _ *Move) { c.Topics[0].Partitions[0].State = &s }
	}
	for name, test := range map[string]struct {
		change func(*Cluster, *Move)
		want   Refusal
	}{
		"plain move":            {func(*Cluster, *Move) {}, Allowed},
		"off a dead leader":     {func(c *Cluster, _ *Move) { c.Broker(1).Dead = true }, Allowed},
		"staying on a down one": {func(c *Cluster, _ *Move) { c.Broker(2).Down = true }, Allowed},
		"deleted topic":         {func(c *Cluster, _ *Move) { c.Topics = nil }, NoSuchPartition},
		"re-created topic":      {func(c *Cluster, _ *Move) { c.Topics[0].ID = "new" }, PartitionChanged},
		"reordered since":       {func(c *Cluster, _ *Move) { c.Topics[0].Partitions[0].Replicas = ids{2, 1, 3} }, PartitionChanged},
		"moving":                {state(State{Leader: 1, Adding: ids{3}}), PartitionMoving},
		"offline":               {state(State{Leader: NoBroker}), PartitionOffline},
		"fewer replicas":        {func(_ *Cluster, m *Move) { m.To = ids{2, 3} }, FactorChanged},
		"fewer, on purpose":     {func(_ *Cluster, m *Move) { m.To, m.Reason = ids{2, 3}, GoalReplication }, Allowed},
		"fewer than the min":    {func(_ *Cluster, m *Move) { m.To, m.Reason = ids{2}, GoalReplication }, BelowMinISR},
		"keeping the laggard": {func(c *Cluster, m *Move) {
			state(State{Leader: 1, ISR: ids{1, 2}})(c, m)
			m.To, m.Reason = ids{1, 3}, GoalReplication
		}, BelowMinISR},
		"unknown broker":  {func(_ *Cluster, m *Move) { m.To = ids{9, 2, 3} }, NoSuchBroker},
		"twice on one":    {func(_ *Cluster, m *Move) { m.To = ids{4, 4, 3} }, AlreadyHosts},
		"onto down":       {func(c *Cluster, _ *Move) { c.Broker(4).Down = true }, BrokerDown},
		"onto leaving":    {func(c *Cluster, _ *Move) { c.Broker(4).Removing = true }, BrokerLeaving},
		"onto excluded":   {func(c *Cluster, _ *Move) { c.Broker(4).Excluded = true }, BrokerExcluded},
		"stays, cordoned": {func(c *Cluster, _ *Move) { c.Broker(2).Dirs = []LogDir{{Path: "/a", Cordoned: true}} }, BrokerCordoned},
		"onto a failed dir": {func(c *Cluster, m *Move) {
			c.Broker(4).Dirs, m.Dirs = []LogDir{{Path: "/a", Failed: true}, {Path: "/b"}}, []DirChoice{{4, "/a"}}
		}, DirUnusable},
		"onto a full dir": {func(c *Cluster, m *Move) {
			c.Broker(4).Dirs, m.Dirs = []LogDir{{Path: "/a", DiskBytes: 20}, {Path: "/b", DiskBytes: 80}}, []DirChoice{{4, "/a"}}
		}, DiskFull},
		"disk taken by others": {func(c *Cluster, _ *Move) { c.Broker(4).OtherDiskBytes = 70 }, DiskFull},
		"disk wholly taken":    {func(c *Cluster, _ *Move) { c.Broker(4).OtherDiskBytes = 100 }, DiskFull},
		"disk of unknown size": {func(c *Cluster, _ *Move) { c.Broker(4).Capacity.DiskBytes = 0 }, Allowed},
	} {
		c := fourBrokers()
		m := moveOf(c, 0, 4, 2, 3)
		test.change(c, &m)
		got := Allowed
		if v := c.CheckPlan([]Move{m}, DefaultLimits()); v != nil {
			got = v.Refusal
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestSpaceIsFreedOnlyWhenAMoveHasEnded(t *testing.T) {
	c := fourBrokers()
	c.Topics[0].Partitions = append(c.Topics[0].Partitions, Partition{ID: 2, Replicas: ids{4}, LocalBytes: 30})
	onto, off := moveOf(c, 2, 1), moveOf(c, 0, 4, 2, 3)

	space := NewSpace(c, DefaultLimits())
	space.Begin(&off)
	if space.Check(&onto) == nil {
		t.Error("broker 1 takes a third replica while the one that leaves is still there")
	}
	space.End(&off)
	if v := space.Check(&onto); v != nil {
		t.Errorf("after the move off it: %v", v)
	}
	if v := c.CheckPlan([]Move{onto, off}, DefaultLimits()); v != nil {
		t.Errorf("a plan that fits in another order: %v", v)
	}
}

func TestAMoveCostsWhatTheNewReplicaCopies(t *testing.T) {
	for name, test := range map[string]struct {
		copyBytes, tailBytes float64
		startsAtTail         bool
		want                 float64
	}{
		"the local log":          {0, 0, false, 30},
		"the leader's short log": {20, 0, false, 20},
		"the tail":               {20, 5, true, 5},
		"no tail to start at":    {20, 0, true, 20},
		"a target without it":    {20, 5, false, 20},
	} {
		c := fourBrokers()
		p := &c.Topics[0].Partitions[0]
		p.CopyBytes, p.TailBytes, c.Broker(4).StartsAtTieredOffset = test.copyBytes, test.tailBytes, test.startsAtTail
		want := Cost{Bytes: test.want, RemoteBytes: 900, ReplicaMoves: 1, LeaderChanges: 1}
		if got := CostOf([]Move{moveOf(c, 0, 4, 2, 3)}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAfterLeavesTheOriginalAlone(t *testing.T) {
	c := fourBrokers()
	c.Topics[0].Partitions[0].State = &State{Leader: 1, ISR: ids{1, 2}, Copies: []Copy{{Broker: 1, Bytes: 30}, {Broker: 2, Bytes: 33}}}
	topic, p := c.After([]Move{moveOf(c, 0, 4, 2, 3)}).Partition(PartitionKey{"t", 0})
	if p.Leader() != 4 || !slices.Equal(p.State.ISR, ids{4, 2}) || topic.DiskOn(p, 2) != 33 || topic.DiskOn(p, 4) != 30 {
		t.Errorf("after the move: %+v", p.State)
	}
	if was := c.Topics[0].Partitions[0]; was.Leader() != 1 || !slices.Equal(was.Replicas, ids{1, 2, 3}) {
		t.Errorf("the original changed: %+v", was)
	}
}
