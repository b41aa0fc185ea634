package throttle_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func TestDistressIsNamedAndPasses(t *testing.T) {
	outOfSync := func(c *model.Cluster) {
		c.Topics[0].Partitions[0].State = &model.State{Leader: 2, ISR: []model.BrokerID{2}}
	}
	for name, test := range map[string]struct {
		trouble func(*model.Cluster)
		want    throttle.Distress
	}{
		"no answer":              {func(c *model.Cluster) { c.Brokers[0].Unreachable = true }, throttle.LostContact},
		"a replica falls behind": {outOfSync, throttle.FallingBehind},
		"ISRs shrink":            {func(c *model.Cluster) { c.Brokers[0].Vitals.ISRShrinksPerSec = 0.1 }, throttle.ShrinkingISRs},
		"handlers are full":      {func(c *model.Cluster) { c.Brokers[0].Vitals.CPU = 7.5 }, throttle.BusyHandlers},
		"handlers are just busy": {func(c *model.Cluster) { c.Brokers[0].Vitals.CPU = 6 }, ""},
		"latency soars":          {func(c *model.Cluster) { c.Brokers[0].Vitals.ProduceSeconds = 0.1 }, throttle.SlowProduce},
		"a low latency triples":  {func(c *model.Cluster) { c.Brokers[0].Vitals.ProduceSeconds = 0.008 }, ""},
		"a new replica is copying": {func(c *model.Cluster) {
			outOfSync(c)
			c.Topics[0].Partitions[0].State.Adding = []model.BrokerID{1}
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			well := &model.Cluster{
				Brokers: []model.Broker{{ID: 1, Capacity: model.Capacity{CPU: 8}, Vitals: model.Vitals{CPU: 2, ProduceSeconds: 0.002}}, {ID: 2}},
				Topics:  []model.Topic{{Name: "a", Partitions: []model.Partition{{Replicas: []model.BrokerID{2, 1}}}}},
			}
			ill := well.Clone()
			test.trouble(ill)
			var m throttle.Monitor
			m.Observe(second(0), well)
			m.Observe(second(1), ill)
			for _, step := range []struct {
				at   int
				c    *model.Cluster
				want throttle.Distress
			}{{2, ill, test.want}, {20, well, test.want}, {40, well, ""}} {
				if got := m.Observe(second(step.at), step.c); got[1] != step.want || got[2] != "" {
					t.Errorf("after %d s: %v, want %q", step.at, got, step.want)
				}
			}
		})
	}
}

func TestANewBrokerHasNotLostContact(t *testing.T) {
	var m throttle.Monitor
	m.Observe(second(0), &model.Cluster{Brokers: []model.Broker{{ID: 1, Down: true}}})
	if got := m.Observe(second(1), &model.Cluster{Brokers: []model.Broker{{ID: 1}}}); len(got) > 0 {
		t.Error(got)
	}
}

// TestTheRateSettlesAtWhatABrokerCanSpare closes the loop: the broker copies at its throttle, and its vitals show that.
func TestTheRateSettlesAtWhatABrokerCanSpare(t *testing.T) {
	link := model.Capacity{BytesInPerSec: 1000e6, BytesOutPerSec: 1000e6}
	disk := model.Capacity{BytesInPerSec: 1000e6, BytesOutPerSec: 1000e6, DiskBytesPerSec: 400e6}
	for name, test := range map[string]struct {
		lane            model.SettingName
		capacity        model.Capacity
		cpuPerByte, max float64
		want            float64
	}{
		"nothing is known":            {lane: model.ReceiveRate, want: 50e6},
		"the operator knows better":   {lane: model.ReceiveRate, max: 300e6, want: 300e6},
		"the link":                    {lane: model.ReceiveRate, capacity: link, want: 600e6},
		"the operator's maximum":      {lane: model.SendRate, capacity: link, max: 100e6, want: 100e6},
		"the disk, written":           {lane: model.ReceiveRate, capacity: disk, want: 120e6},
		"the disk, read":              {lane: model.SendRate, capacity: disk, want: 120e6},
		"the disk, read and written":  {lane: model.DiskRate, capacity: disk, want: 60e6},
		"the handlers":                {lane: model.SendRate, capacity: model.Capacity{CPU: 10, BytesOutPerSec: 1000e6}, cpuPerByte: 2e-8, want: 200e6},
		"a link that clients fill up": {lane: model.SendRate, capacity: model.Capacity{BytesOutPerSec: 220e6}, want: 2.2e6},
	} {
		g := throttle.Governor{Max: test.max}
		var rate float64
		for s := range 600 {
			b := model.Broker{Capacity: test.capacity, Vitals: model.Vitals{BytesInPerSec: 200e6, BytesOutPerSec: 200e6}}
			switch test.lane {
			case model.ReceiveRate:
				b.Vitals.BytesInPerSec += rate
			case model.SendRate:
				b.Vitals.BytesOutPerSec += rate
			}
			if test.cpuPerByte > 0 {
				b.Vitals.CPU = 4 + rate*test.cpuPerByte
			}
			rate = g.Steer(second(s), &b, throttle.Lane{Name: test.lane}, throttle.Use{Copied: rate})
		}
		if rate < 0.9*test.want || rate > 1.1*test.want {
			t.Errorf("%s: %.0f MB/s, want %.0f", name, rate/1e6, test.want/1e6)
		}
	}
}

func TestTheRateStaysAboveTheFloorInDistress(t *testing.T) {
	var g throttle.Governor
	for s := range 300 {
		floor := 100e6 + float64(s)*1e6
		if rate := g.Steer(second(s), &model.Broker{}, throttle.Lane{Name: model.SendRate}, throttle.Use{Floor: floor, Distressed: true}); rate <= floor || s > 100 && rate > 1.3*floor {
			t.Fatalf("after %d s the rate is %.0f, for a floor of %.0f", s, rate, floor)
		}
	}
}

// TestARateIsHandedBack gives the ledger a series of readings, of which it wants the rate to be 9 in the first two.
func TestARateIsHandedBack(t *testing.T) {
	s := model.Setting{Name: model.SendRate, Broker: 1}
	for name, test := range map[string]struct{ readings, want []string }{
		"there was none":           {[]string{"", "9", "9", ""}, []string{"set 9", "delete"}},
		"the operator had one":     {[]string{"5", "9", "9", "5"}, []string{"set 9", "set 5"}},
		"it was the same as ours":  {[]string{"9", "9", "9", "9"}, []string{"set 9", "set 9"}},
		"our change has not shown": {[]string{"5", "5", "5", "9", "5"}, []string{"set 9", "set 9", "set 5", "set 5"}},
		"it was changed meanwhile": {[]string{"5", "7", "7"}, []string{"set 9"}},
		"it was changed at last":   {[]string{"5", "9", "7"}, []string{"set 9"}},
		"it was deleted meanwhile": {[]string{"5", "", "9", ""}, []string{"set 9", "set 9", "delete"}},
	} {
		ledger := throttle.NewLedger(nil)
		var got []string
		for i, value := range test.readings {
			wants := throttle.Wants{s: {"9"}}
			maps.DeleteFunc(wants, func(model.Setting, []string) bool { return i >= 2 })
			changes, _ := ledger.Reconcile(second(i), wants, throttle.Readings{s: {Listed: value != "", Own: value != "", Value: value}})
			for _, change := range changes {
				got = append(got, cmp.Or(map[model.SettingOp]string{model.OpDelete: "delete"}[change.Op], fmt.Sprint("set ", change.Value)))
			}
		}
		if !slices.Equal(got, test.want) || len(ledger.Claims()) > 0 {
			t.Errorf("%s: %q, want %q; claims left: %v", name, got, test.want, ledger.Claims())
		}
	}
}
