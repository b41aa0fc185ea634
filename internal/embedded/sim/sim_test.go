package sim

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"evenkeel/model"
)

type ids = []model.BrokerID

type failer interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

// scene is five brokers with two disks each.
type scene struct {
	*Cluster
	t failer
}

func newScene(t failer, settings Settings, capacity model.Capacity) scene {
	s := scene{New(settings), t}
	for id := range model.BrokerID(5) {
		b, err := s.AddBroker(model.Broker{ID: id + 1, Capacity: capacity, Dirs: []model.LogDir{
			{Path: "/a", DiskBytes: capacity.DiskBytes}, {Path: "/b", DiskBytes: capacity.DiskBytes},
		}})
		s.must(err)
		s.StartBroker(b)
	}
	return s
}

func (s scene) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s scene) near(what string, got, want, tolerance float64) {
	if s.t.Helper(); math.Abs(got-want) > tolerance*want {
		s.t.Errorf("%s: got %.4g, want %.4g", what, got, want)
	}
}

// topic adds partitions on brokers 1, 2 and 3, and lets the quotas' windows fill.
func (s scene) topic(name string, partitions int, bytes, bytesPerSec float64) []*Partition {
	p := model.Partition{Replicas: ids{1, 2, 3}, LocalBytes: bytes, Traffic: model.Traffic{BytesInPerSec: bytesPerSec}}
	s.must(s.AddTopic(model.Topic{Name: name, Tiered: true, Partitions: slices.Repeat([]model.Partition{p}, partitions)}))
	s.Advance(20 * time.Second)
	return s.Topic(name).Partitions
}

func set(key, value string) []ConfigChange { return []ConfigChange{{Name: key, Value: &value}} }

func (s scene) throttle(id model.BrokerID, key string, rate float64) {
	s.must(s.AlterBroker(s.Broker(id), set(key, strconv.Itoa(int(rate))), false))
}

// move lists the partitions for both throttles, and starts replacing broker 3 by broker 4.
func (s scene) move(partitions ...*Partition) {
	for _, p := range partitions {
		s.must(s.AlterTopic(p.Topic, slices.Concat(set(leaderList, "*"), set(followerList, "*")), false))
		s.must(s.Reassign(p, ids{1, 2, 4}, true))
	}
}

// copiedIn lets time pass, and gives the bytes per second that moves copied.
func (s scene) copiedIn(d time.Duration) float64 {
	before := s.Stats.CopiedBytes
	s.Advance(d)
	return (s.Stats.CopiedBytes - before) / d.Seconds()
}

func (s scene) secondsToEnd(p *Partition) (seconds float64) {
	for ; p.Moving() && seconds < 1e4; seconds++ {
		s.Advance(time.Second)
	}
	return seconds
}

func TestThrottles(t *testing.T) {
	for name, test := range map[string]func(scene){
		"both sides give an even rate": func(s scene) {
			p := s.topic("t", 1, 80e6, 0)[0]
			s.throttle(1, leaderRate, 2e6)
			s.throttle(4, followerRate, 2e6)
			s.move(p)
			s.near("the first seconds", s.copiedIn(3*time.Second), 2e6, 0.1)
			s.near("seconds for the rest", s.secondsToEnd(p), 37, 0.1)
		},
		"the leader's side alone sends a window at once, then nothing": func(s scene) {
			p := s.topic("t", 1, 80e6, 0)[0]
			s.throttle(1, leaderRate, 2e6)
			s.move(p)
			s.near("the burst", s.copiedIn(time.Second), 22e6, 0.05)
			s.near("the pause", s.copiedIn(10*time.Second), 0, 0)
			s.near("the next burst", s.copiedIn(time.Second), 22e6, 0.05)
		},
		"a low rate is overshot by a response in each window": func(s scene) {
			s.throttle(4, followerRate, 0.5e6)
			s.move(s.topic("t", 20, 100e6, 0)...)
			s.near("the rate", s.copiedIn(110*time.Second), responseBytes/11, 0.01)
		},
		"small moves share the budget with a large one": func(s scene) {
			large, small := s.topic("large", 1, 60e6, 0)[0], s.topic("small", 2, 3e6, 0)
			s.throttle(4, followerRate, 2e6)
			s.move(large, small[0], small[1])
			s.near("seconds for the small ones", s.secondsToEnd(small[1]), 5, 0.3)
		},
		"a leader's followers in sync spend its budget": func(s scene) {
			p := s.topic("t", 1, 200e6, 1e6)[0]
			s.throttle(1, leaderRate, 2.5e6)
			s.move(p)
			s.Advance(22 * time.Second)
			s.near("what is left for the copy", s.copiedIn(110*time.Second), 0.55e6, 0.15)
			s.near("seconds, without end", s.secondsToEnd(p), 1e4, 0)
			s.throttle(1, leaderRate, 5e6)
			s.near("seconds at a rate above the traffic", s.secondsToEnd(p), 200/(5-2-1), 0.2)
		},
		"a rate in server.properties is not enforced": func(s scene) {
			s.Properties = map[string]string{followerRate: "1"}
			s.throttle(4, leaderRate, 1) // has the broker read its configs again
			p := s.topic("t", 1, 20e6, 0)[0]
			s.move(p)
			s.near("seconds", s.secondsToEnd(p), 1, 0)
		},
		"a restarted replica of a listed partition is throttled too": func(s scene) {
			p := s.topic("t", 1, 1e9, 1e6)[0]
			s.must(s.AlterTopic(p.Topic, set(followerList, "0:2"), false))
			s.throttle(2, followerRate, 2e6)
			s.StopBroker(s.Broker(2))
			s.Advance(100 * time.Second)
			s.StartBroker(s.Broker(2))
			s.Advance(50 * time.Second)
			s.near("the gap", p.end-p.On(2).end, 50e6, 0.1)
		},
	} {
		t.Run(name, func(t *testing.T) { test(newScene(t, Settings{}, model.Capacity{})) })
	}
}

func TestCopyingAtTheLinksSpeedDistressesABroker(t *testing.T) {
	for rate, distress := range map[float64]bool{20e6: false, 1e9: true} {
		s := newScene(t, Settings{}, model.Capacity{BytesOutPerSec: 100e6})
		s.topic("busy", 10, 1e9, 2e6)
		calm := s.Broker(1).ProduceLatency()
		s.throttle(4, followerRate, rate)
		s.move(s.topic("t", 1, 1e12, 0)...)
		s.near("the copy's rate", s.copiedIn(2*time.Minute), min(rate, 60e6), 0.05)
		slow, shrunk := s.Broker(1).ProduceLatency() > 5*calm, s.Broker(1).Counters.ISRShrinks > 0
		if slow != distress || shrunk != distress {
			t.Errorf("at %g: produce requests are slow: %v, ISRs have shrunk: %v", rate, slow, shrunk)
		}
	}
}

func TestAStalledUploadFillsTheDiskUntilItFails(t *testing.T) {
	s := newScene(t, Settings{}, model.Capacity{DiskBytes: 10e9})
	p := s.topic("t", 1, 1e9, 1e6)[0]
	s.EditLoad(p.Topic, func(_ int32, load *Load) { load.RemoteBytes = 1e12 })
	s.BreakRemoteStore(true)
	s.Advance(time.Hour)
	s.near("the log after an hour", p.On(1).Bytes(), 3.6e9+p.load.TailBytes, 0.01)
	s.BreakRemoteStore(false)
	s.Advance(time.Minute)
	s.near("the log once uploads work", p.On(1).Bytes(), 1e9, 0.01)
	s.BreakRemoteStore(true)
	if s.Advance(3 * time.Hour); !p.On(1).Disk.Failed || p.Leader != nil {
		t.Error("a full disk goes on working")
	}
}

func TestPreferredLeadersReturnByThemselves(t *testing.T) {
	for enabled, want := range map[string]model.BrokerID{"true": 2, "false": 1} {
		s := newScene(t, Settings{Properties: map[string]string{autoLeaderRebalance: enabled}}, model.Capacity{})
		p := s.topic("t", 1, 0, 0)[0]
		s.must(s.Reassign(p, ids{2, 1, 3}, true))
		if s.Advance(5 * time.Minute); p.Leader.Broker.ID != want {
			t.Errorf("%s: broker %d leads", enabled, p.Leader.Broker.ID)
		}
	}
}

func TestConfigReadsCanTrailWrites(t *testing.T) {
	s := newScene(t, Settings{ConfigLag: time.Second}, model.Capacity{})
	read := func() string { return s.BrokerConfigs(s.Broker(1))[0].Values[leaderRate] }
	s.throttle(1, leaderRate, 5)
	early := read()
	if s.Advance(time.Second); early != "" || read() != "5" {
		t.Errorf("the rate read %q, then %q", early, read())
	}
}

func TestASnapshotRebuildsItsCluster(t *testing.T) {
	s := newScene(t, Settings{}, model.Capacity{DiskBytes: 1e12})
	partitions := s.topic("t", 3, 1e9, 0)
	s.must(s.Reassign(partitions[0], ids{2, 1, 3}, true))
	s.must(s.Reassign(partitions[1], ids{5, 1, 2}, true))
	want := s.Snapshot()
	again := New(Settings{})
	for _, spec := range want.Brokers {
		b, err := again.AddBroker(spec)
		s.must(err)
		again.StartBroker(b)
	}
	s.must(again.AddTopic(want.Topics[0]))
	if diff := cmp.Diff(want, again.Snapshot()); diff != "" {
		t.Error(diff)
	}
}

// TestBooksBalance does things at random. Loads that were corrected piecemeal must equal those counted afresh,
// and once every broker is back, every replica must catch up.
func TestBooksBalance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, Settings{Kafka39: rapid.Bool().Draw(t, "3.9")}, model.Capacity{})
		s.topic("t", 4, 50e6, 1e5)
		anyID := rapid.SampledFrom(ids{1, 2, 3, 4, 5})
		broker := func(t *rapid.T) *Broker { return s.Broker(anyID.Draw(t, "broker")) }
		partition := func(t *rapid.T) *Partition { return s.Partition("t", rapid.Int32Range(0, 3).Draw(t, "partition")) }
		t.Repeat(map[string]func(*rapid.T){
			"reassign": func(t *rapid.T) {
				_ = s.Reassign(partition(t), rapid.SliceOfNDistinct(anyID, 1, 4, rapid.ID).Draw(t, "target"), false)
			},
			"cancel":      func(t *rapid.T) { _ = s.Cancel(partition(t)) },
			"elect":       func(t *rapid.T) { _ = s.ElectPreferred(partition(t)) },
			"change disk": func(t *rapid.T) { _ = s.MoveToDisk(broker(t), partition(t), "/b") },
			"stall":       func(t *rapid.T) { s.Stall(partition(t).Replicas[0], 5*time.Second) },
			"throttle":    func(t *rapid.T) { s.throttle(broker(t).ID, followerRate, 3e6) },
			"configure": func(t *rapid.T) {
				s.must(s.AlterTopic(s.Topic("t"), rapid.SampledFrom([][]ConfigChange{
					set(followerList, "*"), set(leaderList, "0:1,1:2"), set(minInSync, "2"), set(uncleanElections, "true"),
				}).Draw(t, "config"), false))
			},
			"make again": func(*rapid.T) { s.DeleteTopic(s.Topic("t")); s.topic("t", 4, 50e6, 1e5) },
			"wait":       func(t *rapid.T) { s.Advance(time.Duration(rapid.IntRange(1, 20_000).Draw(t, "ms")) * time.Millisecond) },
			"end or start": func(t *rapid.T) {
				if b := broker(t); !b.Running {
					s.StartBroker(b)
				} else if rapid.Bool().Draw(t, "cleanly") {
					s.StopBroker(b)
				} else {
					s.KillBroker(b)
				}
			},
			"": func(*rapid.T) { s.audit() },
		})
		for _, b := range s.Brokers {
			if !b.Running {
				s.StartBroker(b)
			}
		}
		s.Advance(10 * time.Minute)
		for p := range s.partitions {
			if p.count(InSync) < len(p.Replicas) || p.needsCopying() {
				t.Errorf("partition %d has not recovered: %+v", p.ID, p.snapshot().State)
			}
		}
	})
}

func (s scene) audit() {
	loads := func() (text string) {
		for _, b := range s.Brokers {
			r := b.steady
			text += fmt.Sprintln(b.ID, int(r.in+0.5), int(r.out+0.5), int(r.listedIn+0.5), int(r.listedOut+0.5), int(r.followers+0.5))
		}
		return text
	}
	piecemeal := loads()
	if s.changeAll(func() {}); loads() != piecemeal {
		s.t.Errorf("the loads are\n%swant\n%s", piecemeal, loads())
	}
	seats := 0
	for p := range s.partitions {
		seats += len(p.Replicas)
		if len(p.Replicas) == 0 || (p.Leader != nil) != (p.first(InSync) != nil) || p.Leader != nil && !p.Leader.InSync {
			s.t.Errorf("partition %d has an impossible state: %+v", p.ID, p.snapshot().State)
		}
		for _, r := range p.Replicas {
			if r.InSync && (r.Offline() || r.end != p.end) || r.Bytes() < 0 {
				s.t.Errorf("the replica of partition %d on broker %d is impossible: %+v", p.ID, r.Broker.ID, r)
			}
		}
	}
	for _, b := range s.Brokers {
		seats -= len(b.Replicas)
	}
	s.near("replicas that only their brokers know of", float64(seats), 0, 0)
}
