package executor_test

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"evenkeel/balancer/observe"
	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/internal/embedded"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

var fourBrokers = testbed.Spec{Brokers: 4, LogDirs: 2}

func TestOnRealKafka(t *testing.T) { testOn(t, kafkatest.Start(t, fourBrokers)) }

func TestOnTheEmbeddedCluster(t *testing.T) {
	for name, old := range map[string]bool{"4.4": false, "3.9": true} {
		t.Run(name, func(t *testing.T) {
			testOn(t, startEmbedded(t, embedded.Options{Spec: fourBrokers, Kafka39: old, ConfigLag: 20 * time.Millisecond}))
		})
	}
}

func startEmbedded(t *testing.T, options embedded.Options) *embedded.Cluster {
	options.InMemory, options.Clock = true, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	bed := must(embedded.Start(options))
	t.Cleanup(func() { _ = bed.Close() })
	return bed
}

// testOn takes each kind of change through the admin client, on a cluster whose operator has throttles of their own.
func testOn(t *testing.T, bed testbed.Cluster) {
	r := newRig(t, bed, observe.Options{}, executor.Options{Rate: 8e6})
	r.create(testbed.Topic{Name: "plain", Assignment: []ids{{3, 1, 2}, {1, 2, 3}}, Bytes: 24e6})
	r.set(
		model.SettingChange{Setting: model.Setting{Name: model.SendRate, Broker: 3}, Value: "77000000"},
		model.SettingChange{Setting: model.Setting{Name: model.Senders, Topic: "plain"}, Value: "1:2,0:3"},
	)
	r.until("the operator's throttles read back", time.Minute, func() bool { return len(r.settings()) == 2 })
	before := r.settings()
	run := func(name string, test func(*testing.T, *rig)) {
		t.Run(name, func(t *testing.T) {
			r.t = t
			test(t, r)
			if after := r.settings(); !maps.Equal(before, after) {
				t.Errorf("the settings were\n%v and are\n%v", before, after)
			}
		})
	}
	run("a cancel restores the order", testCancel)
	run("a rate for all brokers caps an adapting one", testSharedRate)
	run("a new replica lands in its dir and leads", testDirs)
	run("an empty removed broker is cordoned", testCordon)
	run("a tiered move copies what was predicted", testTiered)
}

func testCancel(t *testing.T, r *rig) {
	r.start(r.move("plain/0", ids{4, 1, 2}))
	_ = r.SetRate(1e6)
	defer func() { _ = r.SetRate(8e6) }()
	r.until("the move shows", time.Minute, func() bool { return r.partition("plain/0").Moving() })
	if got := r.partition("plain/0").Replicas; !slices.Equal(got, ids{1, 4, 2}) {
		t.Errorf("it was submitted as %v, without a staying replica first", got)
	}
	receivers := model.Setting{Name: model.Receivers, Topic: "plain"}
	if got := r.settings()[receivers].Value; got != "0:4" {
		t.Errorf("the throttled receivers are %q", got)
	}
	r.set(model.SettingChange{Setting: receivers, Op: model.OpAppend, Value: "1:9"})
	if strays := must(r.Strays(t.Context(), r.cluster)); slices.ContainsFunc(strays, func(s throttle.Stray) bool { return s.Name == model.ReceiveRate }) {
		t.Errorf("a throttle of ours is taken for a stray: %v", strays)
	}
	_ = r.Cancel("the test cancelled it")
	r.until("the run has ended", time.Minute, func() bool { return !r.Running() })
	if p := r.partition("plain/0"); p.Moving() || !slices.Equal(p.Replicas, ids{3, 1, 2}) || r.Progress(r.cluster).Cancelled != 1 {
		t.Errorf("the cancel has left %v: %+v", p.Replicas, r.Progress(r.cluster))
	}
	if got := r.settings()[receivers].Value; got != "1:9" {
		t.Errorf("of the entry that the operator added meanwhile, %q is left", got)
	}
	r.set(model.SettingChange{Setting: receivers, Op: model.OpDelete})
	r.pass()
}

func testSharedRate(t *testing.T, r *rig) {
	client := must(testbed.Connect(r.bed))
	defer client.Close()
	setting := model.Setting{Name: model.ReceiveRate, Broker: 4}
	setForAll := func(op kadm.IncrementalOp, value string) {
		must(kadm.NewClient(client).AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Op: op, Name: string(setting.Name), Value: &value}}))
		r.until("the rate reads back", time.Minute, func() bool {
			return must(r.admin.ReadSettings(t.Context(), []model.Setting{setting}))[setting].Shared == value
		})
	}
	setForAll(kadm.SetConfig, "2500000")
	defer setForAll(kadm.DeleteConfig, "")
	_ = r.SetRate(0)
	defer func() { _ = r.SetRate(8e6) }()
	r.start(r.move("plain/1", ids{1, 2, 4}))
	r.until("the move shows", time.Minute, func() bool { return r.partition("plain/1").Moving() })
	if got := must(strconv.ParseFloat(r.settings()[setting].Value, 64)) - r.partition("plain/1").BytesInPerSec; got < 2e6 || got > 3e6 {
		t.Errorf("the copy may take %.0f bytes per second", got)
	}
	_ = r.Cancel("the test cancelled it")
	r.until("the run has ended", time.Minute, func() bool { return !r.Running() })
}

func testDirs(t *testing.T, r *rig) {
	for i := range 2 { // one of the two is not Kafka's own choice
		arrive := model.DirChoice{Broker: 4, Dir: r.bed.LogDirs(4)[1]}
		held, _ := r.partition("plain/1").CopyOn(2)
		shift := model.DirChoice{Broker: 2, Dir: without(r.bed.LogDirs(2), []string{held.Dir})[0]}
		moves := []model.Move{r.move("plain/0", ids{4, 1, 2}, arrive), r.move("plain/1", ids{1, 2, 3}, shift)}
		if i == 1 {
			moves = []model.Move{r.move("plain/1", ids{4, 2, 3}, arrive)}
		}
		r.start(moves...)
		r.finish(time.Minute)
		for _, m := range moves {
			p := r.partition(m.String())
			if held, _ := p.CopyOn(m.Dirs[0].Broker); held.Dir != m.Dirs[0].Dir || !slices.Equal(p.Replicas, m.To) || p.Leader() != m.To[0] {
				t.Errorf("%s is on %v, led by %d, in %s; want %v, %v", m.PartitionKey, p.Replicas, p.Leader(), held.Dir, m.To, m.Dirs)
			}
		}
	}
}

func testCordon(t *testing.T, r *rig) {
	setting := model.Setting{Name: model.CordonedDirs, Broker: 4}
	can := must(r.admin.ReadSettings(t.Context(), []model.Setting{setting}))[setting].Listed
	removing := func(c *model.Cluster) { c.Broker(4).Removing = true }
	r.pass(removing)
	var moves []model.Move
	for topic, p := range r.cluster.Partitions {
		if slices.Contains(p.Replicas, 4) {
			to := append(model.Without(p.Replicas, ids{4}), model.Without(ids{1, 2, 3}, p.Replicas)[0])
			moves = append(moves, r.cluster.NewMove(topic, p, to, nil, model.GoalRepair))
		}
	}
	r.start(moves...)
	r.until("the broker is drained", time.Minute, func() bool { return !r.Running() }, removing)
	r.pass(removing)
	if _, set := r.settings()[setting]; set != can || r.cluster.Broker(4).Cordoned() != can {
		t.Errorf("cordoned: %v, on a Kafka that can: %v", set, can)
	}
	t.Logf("this Kafka can cordon: %v", can)
	r.until("the cordon is lifted", time.Minute, func() bool { return !r.cluster.Broker(4).Cordoned() })
}

func testTiered(t *testing.T, r *rig) {
	const segment = 1 << 20
	r.create(testbed.Topic{Name: "tiered", Assignment: []ids{{1, 2}, {1, 2}}, Bytes: 30e6, LocalBytes: 15e6})
	client := must(testbed.Connect(r.bed))
	defer client.Close()
	on := "true"
	must(kadm.NewClient(client).AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: "follower.fetch.last.tiered.offset.enable", Value: &on}}, 4))
	r.pass()
	r = newRig(t, r.bed, observe.Options{}, executor.Options{Rate: 20e6}) // the old one would read the setting only later
	for _, m := range []model.Move{r.move("tiered/0", ids{1, 3}), r.move("tiered/1", ids{1, 4})} {
		before := must(testbed.CopiedBytes(t.Context(), r.bed))
		r.start(m)
		r.finish(time.Minute)
		copied := must(testbed.CopiedBytes(t.Context(), r.bed)) - before
		t.Logf("starting at the tiered offset %v: predicted %.0f, copied %.0f bytes", r.cluster.Broker(m.To[1]).StartsAtTieredOffset, m.Bytes, copied)
		if math.Abs(copied-m.Bytes) > max(0.1*copied, segment) {
			t.Errorf("%s: predicted %.0f bytes, copied %.0f", m.PartitionKey, m.Bytes, copied)
		}
	}
}
