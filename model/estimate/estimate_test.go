package estimate

import (
	"math"
	"slices"
	"testing"
	"time"

	"evenkeel/model"
)

const step = 30 * time.Second

// bench is two brokers with one partition, which broker 1 leads. Records of 1,000 bytes come at 100 a second.
type bench struct {
	*Estimator
	time    time.Time
	topic   model.Topic
	broker  model.Broker // what both are like
	offsets model.Offsets
	bytes   float64
	state   model.State
	report  model.Report
}

func newBench() *bench {
	return &bench{
		Estimator: New(), time: time.Unix(1e9, 0), topic: model.Topic{Name: "a.b"}, broker: model.Broker{Capacity: model.Capacity{CPU: 8}},
		offsets: model.Offsets{End: 1e6, Uploaded: -1}, bytes: 1e9, state: model.State{Leader: 1, ISR: []model.BrokerID{1, 2}},
		report: model.Report{Broker: 1, Activity: &model.Activity{Interval: step, HandlersBusy: new(0.1), Topics: []model.TopicActivity{
			{Name: "a.b", BytesInPerSec: 1e5, BytesOutPerSec: 3e5, MessagesPerSec: 100, RequestsPerSec: 100},
		}}},
	}
}

// run lets so many steps pass. Each edit comes after a step's records are written.
func (b *bench) run(steps int, edits ...func()) (c *model.Cluster, p *model.Partition) {
	for range steps {
		b.time, b.offsets.End, b.bytes = b.time.Add(step), b.offsets.End+3000, b.bytes+3e6
		b.offsets.At = b.time
		for _, edit := range edits {
			edit()
		}
		c = &model.Cluster{Brokers: []model.Broker{b.broker, b.broker}, Topics: []model.Topic{b.topic}}
		for i := range c.Brokers {
			c.Brokers[i].ID, c.Brokers[i].Dirs = model.BrokerID(i+1), slices.Clone(b.broker.Dirs)
		}
		state := b.state
		b.offsets.Bytes = b.bytes
		state.Copies = []model.Copy{{Broker: 1, Dir: "/a", Bytes: b.bytes}, {Broker: 2, Dir: "/a", Bytes: b.bytes}}
		c.Topics[0].Partitions = []model.Partition{{Replicas: []model.BrokerID{1, 2}, LocalBytes: b.bytes, State: &state}}
		b.Update(b.time, c, Readings{[][]model.Offsets{{b.offsets}}, []Received{{b.report, b.time, model.SourceSidecar}}})
	}
	return c, &c.Topics[0].Partitions[0]
}

func near(got, want float64) bool { return math.Abs(got-want) <= 0.02*want }

func TestInboundBytesWhateverHappensToTheLog(t *testing.T) {
	for name, edit := range map[string]func(*bench){
		"it only grows":                              func(*bench) {},
		"retention trims it":                         func(b *bench) { b.bytes, b.offsets.LocalStart = b.bytes-3e6, b.offsets.LocalStart+3000 },
		"it is compacted":                            func(b *bench) { b.bytes = 5e6 },
		"Kafka hides its size":                       func(b *bench) { b.bytes = 0 },
		"old records were huge":                      func(b *bench) { b.bytes, b.offsets.LocalStart = 9e10, b.offsets.LocalStart+3000 },
		"it has transaction markers, and no metrics": func(b *bench) { b.offsets.End, b.report.Activity = b.offsets.End+3000, nil },
		"it is trimmed while it is read": func(b *bench) {
			b.report.Activity, b.offsets.LocalStart, b.bytes = nil, b.offsets.End-3000, 3e6
			if b.offsets.End/3000%2 == 0 {
				b.bytes += 1e6
			}
		},
		"a deletion shows late in its size": func(b *bench) {
			switch b.report.Activity = nil; b.offsets.End / 3000 % 4 {
			case 0:
				b.offsets.LocalStart += 2000
			case 1:
				b.bytes -= 2e6
			}
		},
	} {
		b := newBench()
		if _, p := b.run(8, func() { edit(b) }); !near(p.BytesInPerSec, 1e5) {
			t.Errorf("%s: %g bytes a second", name, p.BytesInPerSec)
		}
	}
}

func TestATopicThatIsMadeAgainStartsAfresh(t *testing.T) {
	b := newBench()
	b.run(4)
	b.topic.ID, b.offsets.End = "another", 9e9
	if _, p := b.run(1); p.BytesInPerSec != 0 {
		t.Errorf("%g bytes a second", p.BytesInPerSec)
	}
}

func TestTopicNamesAsExportersSpellThem(t *testing.T) {
	c := &model.Cluster{Topics: []model.Topic{{Name: "Pay-Ins"}, {Name: "__consumer_offsets"}, {Name: "a.b"}, {Name: "x-y"}, {Name: "x.y"}, {Name: "z-z"}, {Name: "z_z"}}}
	for spelt, want := range map[string]string{"a.b": "a.b", "a_b": "a.b", "pay_ins": "Pay-Ins", "consumer_offsets": "__consumer_offsets", "x_y": "", "z_z": "z_z", "gone": ""} {
		matched := (&topicNames{cluster: c}).match([]model.TopicActivity{{Name: spelt}})
		if _, ok := matched[want]; ok != (want != "") || len(matched) > 0 && !ok {
			t.Errorf("%s is matched as %v", spelt, matched)
		}
	}
	b := newBench()
	b.report.Activity.Topics[0].Name = "a_b"
	if c, p := b.run(2); len(c.Unknown) > 0 || !near(p.BytesOutPerSec, 3e5) {
		t.Errorf("unknown %v, %+v", c.Unknown, p.Traffic)
	}
}

func TestAnInterruptedCounterLeavesTheEstimateAndAMissingOneIsZero(t *testing.T) {
	b := newBench()
	b.run(4)
	b.report.Activity.Topics[0] = model.TopicActivity{Name: "a.b", Interrupted: true}
	if _, p := b.run(3); !near(p.BytesOutPerSec, 3e5) {
		t.Errorf("interrupted: %+v", p.Traffic)
	}
	b.report.Activity.Topics = nil
	if c, p := b.run(3, func() { b.offsets.End -= 3000 }); len(c.Unknown) > 0 || p.BytesInPerSec+p.BytesOutPerSec > 0 {
		t.Errorf("idle: unknown %v, %+v", c.Unknown, p.Traffic)
	}
}

func TestCPUIsHeldAgainstTheBrokersOwnCores(t *testing.T) {
	for name, test := range map[string]struct {
		cores, jvmCores   float64
		handlers, process *float64
		share             float64 // of its capacity, or -1 if unknown
	}{
		"cores to spare":                   {16, 0, new(0.5), new(5.0), 0.5},
		"flat out on two cores":            {2, 0, new(0.25), new(2.0), 1},
		"flat out, mostly in TLS":          {2, 0, new(0.05), new(2.0), 1},
		"the JVM knows its container":      {2, 2, nil, new(2.0), 1},
		"only the JVM knows its container": {0, 2, nil, new(1.0), 0.5},
		"the process's CPU is unreadable":  {0, 0, new(0.5), nil, 0.5},
		"nothing is readable":              {2, 0, nil, nil, -1},
	} {
		b := newBench()
		a := b.report.Activity
		b.report.Machine.Cores, a.Cores, a.HandlersBusy, a.ProcessCores = test.cores, test.jvmCores, test.handlers, test.process
		c, p := b.run(20)
		first := c.Brokers[0]
		if test.share < 0 {
			if !slices.Equal(c.Unknown, []model.Dimension{model.CPU}) || p.LeaderCPU != 0 {
				t.Errorf("%s: unknown %v, %+v", name, c.Unknown, p.Traffic)
			}
		} else if !near((first.Base.CPU+p.LeaderCPU)/first.Capacity.CPU, test.share) || !near(first.Vitals.CPU/first.Capacity.CPU, test.share) {
			t.Errorf("%s: %+v with %+v", name, first, p.Traffic)
		}
	}
}

func TestCopyingIsNotLearntAsLoad(t *testing.T) {
	b := newBench()
	c, p := b.run(10)
	before := c.Brokers[0].Base.CPU + p.LeaderCPU
	b.state.ISR, b.state.Adding, b.report.Activity.HandlersBusy = []model.BrokerID{1}, []model.BrokerID{2}, new(0.9)
	if c, p = b.run(40); c.Brokers[0].Base.CPU+p.LeaderCPU != before || !near(c.Brokers[0].Vitals.CPU, 7.2) {
		t.Errorf("the load was %g, and is %+v with %+v", before, c.Brokers[0], p.Traffic)
	}
}

func TestHistoryGoesOnAfterTheClockIsSetBack(t *testing.T) {
	for _, jump := range []time.Duration{3 * time.Hour, 365 * 24 * time.Hour} {
		b := newBench()
		b.run(2)
		b.time = b.time.Add(jump)
		b.run(2)
		b.time = b.time.Add(-jump)
		if b.run(480); !near(b.Watched().Hours(), 4) {
			t.Errorf("after a jump of %v there is %v of history", jump, b.Watched())
		}
	}
}

func TestTieredSizes(t *testing.T) {
	for name, test := range map[string]struct {
		localStart, uploaded int64
		tail, remote         float64
	}{
		"trimmed":               {600_000, 900_000, 1e8, 9e8},
		"offset zero on disk":   {0, 900_000, 0, 9e8},
		"nothing uploaded":      {0, -1, 0, 0},
		"the upload is unknown": {600_000, -1, 0, 6e8},
		"all uploaded":          {600_000, 1e6, 1, 1e9},
	} {
		b := newBench()
		b.topic.Tiered = true
		_, p := b.run(1, func() {
			b.offsets.End, b.offsets.LocalStart, b.offsets.Uploaded, b.bytes = 1e6, test.localStart, test.uploaded, 1000*float64(1e6-test.localStart)
		})
		if !near(p.TailBytes, test.tail) || !near(p.RemoteBytes, test.remote) {
			t.Errorf("%s: a tail of %g, and %g remote", name, p.TailBytes, p.RemoteBytes)
		}
	}
}

func TestReplicasThatStartSmallCountAtTheSizeTheyWillReach(t *testing.T) {
	b := newBench()
	b.topic.Tiered, b.broker.StartsAtTieredOffset = true, true
	b.run(2)
	b.state.Adding = []model.BrokerID{2}
	b.run(1)
	b.state.Adding, b.bytes = nil, 1e7
	if _, p := b.run(1); !near(p.LocalBytes, 1e9) || p.CopyBytes != b.bytes {
		t.Errorf("%g bytes, of which %g are copied", p.LocalBytes, p.CopyBytes)
	}
	if _, p := b.run(400, func() { b.bytes = 1e8 }); p.LocalBytes != 1e8 {
		t.Errorf("%g bytes, long after they would have grown", p.LocalBytes)
	}
}

func TestTheSidecarsFileSystemsCountWhereKafkaTellsOfNone(t *testing.T) {
	b := newBench()
	b.broker.Dirs = []model.LogDir{{Path: "/a"}, {Path: "/b"}}
	b.report.Machine.Volumes = []model.Volume{{Dirs: []string{"/a", "/b"}, TotalBytes: 10e9, UsableBytes: 7e9}, {Dirs: []string{"remote://bucket"}, TotalBytes: 9e15}}
	if c, _ := b.run(1); c.Brokers[0].Capacity.DiskBytes != 10e9 || !near(c.Brokers[0].OtherDiskBytes, 2e9) || c.Brokers[0].Dirs[1].DiskBytes != 5e9 {
		t.Errorf("%+v", c.Brokers[0])
	}
}

func TestAFailedDirTakesItsPartOfAStatedDisk(t *testing.T) {
	b := model.Broker{Capacity: model.Capacity{DiskBytes: 1e12}, Dirs: []model.LogDir{{DiskBytes: 1e12}, {Failed: true}}}
	if StateDisk(&b, 8e9); b.Capacity.DiskBytes != 4e9 || b.Dirs[0].DiskBytes != 4e9 {
		t.Errorf("%+v", b)
	}
}
