package observe_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/balancer/observe"
	"evenkeel/balancer/store"
	"evenkeel/broker/admin"
	"evenkeel/broker/sidecar"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/internal/embedded"
	"evenkeel/internal/embedded/sim"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

type ids = []model.BrokerID

var monday = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

// topicOf has a partition like the one given on each list of replicas.
func topicOf(name string, like model.Partition, placement ...ids) model.Topic {
	t := model.Topic{Name: name, Tiered: like.RemoteBytes > 0}
	for i, replicas := range placement {
		like.ID, like.Replicas = int32(i), replicas
		t.Partitions = append(t.Partitions, like)
	}
	return t
}

var (
	roundRobin = []ids{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}, {1, 3, 2}, {2, 1, 3}, {3, 2, 1}}
	busy       = model.Partition{LocalBytes: 2e9, RemoteBytes: 18e9, TailBytes: 3e8, Traffic: model.Traffic{BytesInPerSec: 2e6, BytesOutPerSec: 5e6, LeaderCPU: 0.1}}
)

func startBed(t testing.TB, options embedded.Options, topics ...model.Topic) *embedded.Cluster {
	t.Helper()
	options.InMemory, options.Properties = true, map[string]string{"auto.leader.rebalance.enable": "false"}
	bed, err := embedded.Start(options)
	must(t, err)
	t.Cleanup(func() { bed.Close() })
	for _, topic := range topics {
		must(t, bed.AddTopic(topic))
	}
	return bed
}

func standing(brokers int) embedded.Options {
	return embedded.Options{Spec: testbed.Spec{Brokers: brokers}, Clock: monday}
}

// watch observes at each step for so long, and gives the last picture.
func watch(t testing.TB, bed testbed.Cluster, o *observe.Observer, span, step time.Duration, each ...func(*model.Cluster)) *model.Cluster {
	t.Helper()
	c := observed(t, o)
	for range span / step {
		must(t, bed.Sleep(t.Context(), step))
		c = observed(t, o)
		for _, check := range each {
			check(c)
		}
	}
	return c
}

func within(share, got, want float64) bool { return math.Abs(got-want) <= share*want }

// likeBusy checks that nothing is unknown, and that the partitions of "orders" have the load that they were given.
func likeBusy(t *testing.T) func(*model.Cluster) {
	return func(c *model.Cluster) {
		t.Helper()
		for _, p := range c.Topic("orders").Partitions {
			if len(c.Unknown) > 0 || !within(0.02, p.BytesInPerSec, busy.BytesInPerSec) || !within(0.02, p.BytesOutPerSec, busy.BytesOutPerSec) ||
				!within(0.1, p.LeaderCPU, busy.LeaderCPU) || !within(0.1, p.RemoteBytes, busy.RemoteBytes+busy.LocalBytes) {
				t.Fatalf("unknown %v, and %+v", c.Unknown, p)
			}
		}
	}
}

func reassign(t *testing.T, bed testbed.Cluster, topic string, partition int32, to ...int32) {
	client, err := testbed.Connect(bed)
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {partition: to}})
	must(t, err)
}

func TestEstimatesHoldThroughJoinsMovesAndRestarts(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...), topicOf("idle", model.Partition{LocalBytes: 1e9}, roundRobin...))
	o := newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()})
	if c := observed(t, o); len(c.Unknown) != 3 {
		t.Errorf("after one reading only %v is unknown", c.Unknown)
	}
	c := watch(t, bed, o, 5*time.Second, 5*time.Second)
	likeBusy(t)(c)
	if p := c.Topic("orders").Partitions[0]; !within(0.1, p.TailBytes, bed.Snapshot().Topic("orders").Partitions[0].TailBytes) || !within(0.01, p.MoveCost(c.Broker(1)), 2e9) {
		t.Errorf("%+v", p)
	}
	if v := c.Brokers[0].Vitals; !within(0.02, v.BytesInPerSec, 12e6) || !within(0.02, v.BytesOutPerSec, 18e6) || v.CPU < 0.2 || v.ProduceSeconds == 0 {
		t.Errorf("%+v", v)
	}

	must(t, bed.Start(t.Context(), 4, 5, 6))
	watch(t, bed, o, 10*time.Second, time.Second, likeBusy(t))
	for partition := range int32(3) {
		reassign(t, bed, "orders", partition, 4+partition, 4+(partition+1)%3, 4+(partition+2)%3)
		watch(t, bed, o, time.Minute, 2*time.Second, likeBusy(t))
	}
	must(t, bed.Stop(t.Context(), 1))
	watch(t, bed, o, 10*time.Minute, 10*time.Second, likeBusy(t))
	must(t, bed.Start(t.Context(), 1))
	c = watch(t, bed, o, 10*time.Minute, 10*time.Second, likeBusy(t))
	if moved := c.Topic("orders").Partitions[2]; moved.Leader() != 6 || c.Topic("idle").Partitions[0].Traffic != (model.Traffic{}) {
		t.Errorf("%+v, %+v", moved, c.Topic("idle").Partitions[0])
	}
	for id, growth := range o.DiskGrowth(c) {
		if math.Abs(growth) > 1e4 {
			t.Errorf("broker %d seems to grow by %g bytes a second", id, growth)
		}
	}
}

func TestAChangeOfTrafficShowsWithinTwoMinutes(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...), topicOf("steady", busy, roundRobin...))
	o := newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()})
	watch(t, bed, o, time.Hour, 30*time.Second)
	must(t, bed.EditLoad("orders", func(partition int32, load *sim.Load) {
		if partition == 0 {
			load.BytesInPerSec, load.BytesOutPerSec, load.LocalBytes = 10e6, 25e6, 0
		}
	}))
	c := watch(t, bed, o, 2*time.Minute, 10*time.Second)
	if p := c.Topic("orders").Partitions; !within(0.05, p[0].BytesInPerSec, 10e6) || !within(0.1, p[0].BytesOutPerSec, 25e6) || !within(0.1, p[3].BytesOutPerSec, 5e6) {
		t.Errorf("%+v, %+v", p[0].Traffic, p[3].Traffic)
	}
	if rises := o.Rising(c, 1, model.NetworkOut); len(rises) != 1 || rises[0].Topic != "orders" {
		t.Errorf("%+v", rises)
	}
}

func TestDiskGrowthIsNetOfRetention(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...), topicOf("growing", model.Partition{Traffic: model.Traffic{BytesInPerSec: 1e6}}, ids{1, 2}))
	must(t, bed.EditLoad("growing", func(_ int32, load *sim.Load) { load.LocalBytes = 0 }))
	o := newObserver(t, bed, observe.Options{})
	if growth := o.DiskGrowth(watch(t, bed, o, 15*time.Minute, time.Minute)); !within(0.02, growth[1], 1e6) || !within(0.02, growth[2], 1e6) || math.Abs(growth[3]) > 1e4 {
		t.Errorf("%v", growth)
	}
}

// tampered is a bed whose metrics pass through a function, which may give nil to refuse a scrape.
type tampered struct {
	testbed.Cluster
	edit func(broker string, page []byte) []byte
}

func (b tampered) HTTPClient() *http.Client { return &http.Client{Transport: b} }

func (b tampered) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.Cluster.HTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	page, err := io.ReadAll(response.Body)
	if page = b.edit(strings.Split(request.URL.Path, "/")[1], page); page == nil {
		return nil, io.ErrUnexpectedEOF
	}
	response.Body = io.NopCloser(strings.NewReader(string(page)))
	return response, err
}

func TestThreeSourcesMixInOneCluster(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...))
	o := newObserver(t, tampered{bed, func(broker string, page []byte) []byte {
		if broker != "2" {
			return nil
		}
		return page
	}}, observe.Options{MetricsURL: bed.MetricsTemplate()})
	observed(t, o)
	startSidecars(t, bed, o, sidecar.Options{Interval: 5 * time.Millisecond, Cores: 4, LinkBytesPerSec: 1e9}, 1)
	var c *model.Cluster
	for deadline := time.Now().Add(time.Minute); c == nil || c.Brokers[0].Source != model.SourceSidecar && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		c = watch(t, bed, o, 5*time.Second, 5*time.Second)
	}
	for i, want := range []model.Source{model.SourceSidecar, model.SourceMetrics, model.SourceAdmin} {
		if b := c.Brokers[i]; b.Source != want || b.Capacity.CPU != 4 || b.Capacity.BytesOutPerSec != 1e9 {
			t.Errorf("%+v", b)
		}
	}
	if p := c.Topic("orders").Partitions[2]; len(c.Unknown) > 0 || !within(0.1, p.BytesOutPerSec, busy.BytesOutPerSec) || !strings.Contains(o.Problems()[3], "unexpected EOF") {
		t.Errorf("unknown %v, %+v, %v", c.Unknown, p, o.Problems())
	}
}

func TestMetricsThatStopBecomeUnknownAndBlockNothing(t *testing.T) {
	var broken atomic.Bool
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...), topicOf("single", model.Partition{LocalBytes: 5e9}, ids{3}))
	o := newObserver(t, tampered{bed, func(_ string, page []byte) []byte {
		if broken.Load() {
			return nil
		}
		return page
	}}, observe.Options{MetricsURL: bed.MetricsTemplate()})
	watch(t, bed, o, time.Minute, 10*time.Second)
	broken.Store(true)
	must(t, bed.Kill(3))
	c := watch(t, bed, o, 6*time.Minute, 10*time.Second)
	if !slices.Equal(c.Unknown, []model.Dimension{model.CPU, model.NetworkOut}) || c.Brokers[0].Source != model.SourceAdmin || c.Brokers[0].Vitals != (model.Vitals{}) {
		t.Errorf("unknown %v, %+v", c.Unknown, c.Brokers[0])
	}
	if in, offline := c.Topic("orders").Partitions[2].BytesInPerSec, c.Topic("single").Partitions[0].LocalBytes; !within(0.02, in, 2e6) || !within(0.01, offline, 5e9) {
		t.Errorf("%g bytes in, and an offline partition of %g", in, offline)
	}
}

func TestTheFormerLeadersRemoteSizeIsIgnored(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, ids{1, 2, 3}))
	const series = `remotelogsizebytes{topic="orders"} `
	o := newObserver(t, tampered{bed, func(_ string, page []byte) []byte {
		return []byte(strings.NewReplacer(series+"0\n", series+"9e13\n", "remotecopylagbytes", "other").Replace(string(page)))
	}}, observe.Options{MetricsURL: bed.MetricsTemplate()})
	watch(t, bed, o, time.Minute, 10*time.Second, likeBusy(t))
	must(t, bed.Stop(t.Context(), 1))
	if c := watch(t, bed, o, time.Minute, 10*time.Second, likeBusy(t)); c.Topic("orders").Partitions[0].TailBytes < busy.TailBytes/2 {
		t.Errorf("without a copy lag the tail is %g", c.Topic("orders").Partitions[0].TailBytes)
	}
}

func TestReadsFromFollowersStayWithTheReplicas(t *testing.T) {
	nearest := model.Partition{LocalBytes: 1e9, Traffic: model.Traffic{BytesInPerSec: 1e6, ReplicaBytesOutPerSec: 2e6}}
	piled := []ids{{1, 2, 3}, {1, 3, 2}, {1, 2, 3}, {2, 3, 1}}
	bed := startBed(t, standing(3), topicOf("nearest", nearest, piled...), topicOf("orders", busy, piled...))
	c := watch(t, bed, newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()}), 2*time.Minute, 10*time.Second)
	for _, p := range c.Topic("nearest").Partitions {
		if p.BytesOutPerSec > 1e5 || !within(0.05, p.ReplicaBytesOutPerSec, 2e6) {
			t.Errorf("%+v", p.Traffic)
		}
	}
	if p := c.Topic("orders").Partitions[0]; p.ReplicaBytesOutPerSec > 0 || !within(0.02, p.BytesOutPerSec, busy.BytesOutPerSec) {
		t.Errorf("%+v", p.Traffic)
	}
}

func TestReportsAreHeldAgainstTheCluster(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...))
	o := newObserver(t, bed, observe.Options{})
	if o.Report(model.Report{Broker: 1}) == nil {
		t.Error("a report is accepted before any broker is known")
	}
	watch(t, bed, o, time.Minute, 10*time.Second)
	for want, report := range map[string]model.Report{
		"broker 9 is not in the cluster": {Broker: 9},
		"belongs to cluster other":       {Broker: 1, ClusterID: "other"},
		"whose replicas take 12 GB":      {Broker: 1, Machine: model.Machine{StatedDiskBytes: 1e9}},
		"not a number":                   {Broker: 1, Activity: &model.Activity{Interval: time.Minute, HandlersBusy: new(math.NaN())}},
		"negative":                       {Broker: 1, Activity: &model.Activity{Interval: time.Minute, Topics: []model.TopicActivity{{BytesOutPerSec: -1}}}},
	} {
		if err := o.Report(report); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	must(t, o.Report(model.Report{
		Broker: 1, Machine: model.Machine{Volumes: []model.Volume{{Dirs: bed.LogDirs(1), TotalBytes: 1e15}}},
		Activity: &model.Activity{Interval: time.Minute, Topics: []model.TopicActivity{{Name: "orders", BytesInPerSec: 1e12, BytesOutPerSec: 1e12}}},
	}))
	c := observed(t, o)
	if p := c.Topics[0].Partitions[0]; c.Brokers[0].Capacity.DiskBytes != 1e12 || !within(0.02, p.BytesInPerSec, 2e6) || p.BytesOutPerSec > 0 {
		t.Errorf("the report overrules Kafka: %+v, %+v", c.Brokers[0].Capacity, p.Traffic)
	}
}

func TestAnotherBrokersMetricsAreIgnoredAndNamed(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, ids{1, 2, 3}), topicOf("other", busy, ids{2, 3, 1}))
	o := newObserver(t, bed, observe.Options{MetricsURL: strings.Replace(bed.MetricsTemplate(), "{id}", "1", 1) + "?broker={id}"})
	c := watch(t, bed, o, time.Minute, 10*time.Second)
	if problems := o.Problems(); len(problems) != 2 || !strings.Contains(problems[2], "leads nothing") || c.Brokers[1].Source != model.SourceAdmin || len(c.Unknown) != 2 {
		t.Errorf("%v; unknown %v; %+v", problems, c.Unknown, c.Brokers[1])
	}
}

func TestALinkSpeedThatTheTrafficBeliesIsUnknown(t *testing.T) {
	o := newObserver(t, startBed(t, standing(3)), observe.Options{})
	observed(t, o)
	for _, carried := range []float64{12e6, 0} {
		must(t, o.Report(model.Report{Broker: 1, Machine: model.Machine{LinkBytesPerSec: 1.25e6}, Activity: &model.Activity{Interval: time.Minute, BytesOutPerSec: carried}}))
		if b := observed(t, o).Brokers[0]; b.Capacity.BytesOutPerSec != 0 || !strings.Contains(o.Problems()[1], "--link-speed") {
			t.Errorf("%+v, %v", b.Capacity, o.Problems())
		}
	}
}

func TestAStatedDiskReplacesTheFileSystems(t *testing.T) {
	bed := startBed(t, standing(1))
	for id := range model.BrokerID(3) {
		nearlyFull := []model.LogDir{{Path: "/a", DiskBytes: 1e12, OtherBytes: 0.99e12}, {Path: "/b", DiskBytes: 3e12, OtherBytes: 2.9e12}}
		must(t, bed.AddBroker(model.Broker{ID: 2 + id, Dirs: nearlyFull}))
	}
	o := newObserver(t, bed, observe.Options{BrokerCapacity: map[model.BrokerID]model.Capacity{3: {DiskBytes: 8e9}}})
	observed(t, o)
	for _, id := range (ids{2, 3}) {
		must(t, o.Report(model.Report{Broker: id, Machine: model.Machine{StatedDiskBytes: 4e9}}))
	}
	c := watch(t, bed, o, time.Hour, 30*time.Minute) // it outlasts the sidecar
	for id, want := range map[model.BrokerID]float64{2: 4e9, 3: 8e9} {
		dirs := []model.LogDir{{Path: "/a", DiskBytes: want / 4}, {Path: "/b", DiskBytes: 3 * want / 4}}
		if b := c.Broker(id); b.Capacity.DiskBytes != want || b.OtherDiskBytes != 0 || !slices.Equal(b.Dirs, dirs) {
			t.Errorf("%+v", b)
		}
	}
	if b := c.Broker(4); b.Capacity.DiskBytes != 4e12 || b.OtherDiskBytes < 3.8e12 {
		t.Errorf("%+v", b)
	}
}

func TestABrokerThatIsNotUpHasNoProblemWithItsMetrics(t *testing.T) {
	bed := startBed(t, standing(3))
	o := newObserver(t, bed, observe.Options{})
	for _, up := range []bool{false, true} {
		if up {
			must(t, bed.Start(t.Context(), 3))
		} else {
			must(t, bed.Stop(t.Context(), 3))
		}
		observed(t, o)
		must(t, o.Report(model.Report{Broker: 3, Problem: "a meter is missing"}))
		if named := o.Problems()[3] != ""; named != up {
			t.Errorf("up %v, problems %v", up, o.Problems())
		}
	}
}

func TestOnlyAWholeObservationUsesUpAReading(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...))
	o := newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()})
	watch(t, bed, o, time.Minute, 10*time.Second)
	bed.Advance(time.Minute)
	var asked atomic.Int32
	interrupted, interrupt := context.WithCancel(t.Context())
	bed.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
		if request.Key() == kmsg.ListOffsets.Int16() {
			asked.Add(1)
			interrupt()
		}
		return embedded.NoFault
	})
	c, err := o.Glance(t.Context())
	must(t, err)
	if likeBusy(t)(c); asked.Load() > 0 {
		t.Error("a glance reads offsets")
	}
	if _, err := o.Observe(interrupted); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	const whole = 3 * 4 // four kinds of offset from each broker
	if observed(t, o); asked.Load() < whole {
		t.Errorf("after a reading that was cut short, %d requests for offsets", asked.Load())
	}
}

func TestOnceNeedsNoDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bed := startBed(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}}, topicOf("orders", busy, roundRobin...))
		kafka, err := admin.Connect(admin.Config{Seeds: bed.Bootstrap(), Options: bed.ClientOptions()})
		must(t, err)
		defer kafka.Close()
		time.Sleep(time.Minute)
		c, err := observe.Once(t.Context(), kafka, observe.Options{MetricsURL: bed.MetricsTemplate(), HTTPClient: bed.HTTPClient()})
		must(t, err)
		likeBusy(t)(c)
	})
}

// Half of the brokers hold topics that peak at noon, and the others topics that peak in the evening. On average,
// and at night, they are all alike.
func TestAPlanMadeAtNightHoldsAtBothPeaks(t *testing.T) {
	const surge = 8
	night := model.Partition{LocalBytes: 1e9, Traffic: model.Traffic{BytesInPerSec: 1e6, BytesOutPerSec: 2e6, LeaderCPU: 0.075}}
	var topics []model.Topic
	for i := range 2 {
		topics = append(topics, topicOf(fmt.Sprint("noon-", i), night, slices.Repeat(roundRobin, 3)...),
			topicOf(fmt.Sprint("evening-", i), night, slices.Repeat([]ids{{4, 5, 6}, {5, 6, 4}, {6, 4, 5}}, 6)...))
	}
	bed := startBed(t, standing(6), topics...)
	peaks := map[string]int{"noon": 12, "evening": 19}
	bed.SetShape(func(topic string, at time.Time) float64 {
		if kind, _, _ := strings.Cut(topic, "-"); at.Hour() == peaks[kind] || at.Hour() == peaks[kind]+1 {
			return surge
		}
		return 1
	})
	history, err := store.Open(t.TempDir(), "")
	must(t, err)
	t.Cleanup(func() { history.Close() })
	options := observe.Options{MetricsURL: bed.MetricsTemplate(), History: history}
	first := newObserver(t, bed, options)
	watch(t, bed, first, 26*time.Hour, 5*time.Minute)
	first.Close()

	restarted := newObserver(t, bed, options)
	c := watch(t, bed, restarted, time.Minute, 10*time.Second)
	if !within(0.01, restarted.Watched().Hours(), 26) || len(c.Periods) != 2 {
		t.Fatalf("after a restart there is %v of history, with the busy periods %q", restarted.Watched(), c.Periods)
	}

	// Only the limits ask for a move: topics may pile up.
	settings := goals.Default()
	settings.Off = []model.Goal{model.GoalTopicReplicas, model.GoalTopicLeaders}
	average := c.Clone()
	average.Periods = nil
	for _, p := range average.Partitions {
		const factor = (22 + 2*surge) / 24.0
		p.Peaks, p.Traffic = nil, model.Traffic{BytesInPerSec: factor * p.BytesInPerSec, BytesOutPerSec: factor * p.BytesOutPerSec, LeaderCPU: factor * p.LeaderCPU, FollowerCPU: factor * p.FollowerCPU}
	}
	plans := map[string][]model.Move{}
	for name, picture := range map[string]*model.Cluster{"night": c, "average": average} {
		plan, err := search.Plan(t.Context(), picture, search.Request{Settings: settings})
		must(t, err)
		plans[name] = plan.Moves
	}
	for _, hour := range []int{12, 19} {
		bed.Advance(monday.Add(time.Duration(24+hour)*time.Hour + 30*time.Minute).Sub(bed.Now()))
		for name, moves := range plans {
			var hottest float64
			for _, b := range goals.Assess(bed.Snapshot().After(moves), settings).Brokers {
				for d := range model.Replicas {
					hottest = max(hottest, b.Load[d]/b.Limit[d])
				}
			}
			if t.Logf("at %d:30, the plan from the %s leaves a broker at %.0f%% of a limit", hour, name, 100*hottest); (hottest <= 1) != (name == "night") {
				t.Fail()
			}
		}
	}
}

func TestGrowthIsMeasuredFromDayToDay(t *testing.T) {
	bed := startBed(t, standing(3), topicOf("orders", busy, roundRobin...), topicOf("archive", model.Partition{Traffic: model.Traffic{BytesInPerSec: 1e5}}, ids{1, 2}))
	must(t, bed.EditLoad("archive", func(_ int32, load *sim.Load) { load.LocalBytes = 0 }))
	bed.SetShape(func(topic string, at time.Time) float64 {
		if days := at.Sub(monday).Hours() / 24; topic == "orders" {
			return (1 + 0.1*days) * (1 + 0.5*math.Sin(2*math.Pi*days))
		}
		return 1
	})
	o := newObserver(t, bed, observe.Options{})
	c := watch(t, bed, o, 10*24*time.Hour, 30*time.Minute)
	orders, archive := c.Topic("orders").Growth, c.Topic("archive").Growth
	if !within(0.05, orders.TrafficPerDay, 0.1/1.95) || math.Abs(orders.LocalBytesPerDay) > 1e7 || !within(0.02, archive.LocalBytesPerDay, 86400e5) || o.Watched() > 9*24*time.Hour {
		t.Errorf("%+v, %+v after %v", orders, archive, o.Watched())
	}
}

func TestMetricsURLTemplates(t *testing.T) {
	for template, good := range map[string]bool{"": true, "http://{host}:9404/metrics": true, "https://b-{id}/": true, "http://one:9404/metrics": false, "{host}:9404": false} {
		if err := observe.CheckMetricsURL(template); (err == nil) != good {
			t.Errorf("%q: %v", template, err)
		}
	}
	if got := observe.MetricsURL("http://{host}:9404/{id}", &model.Broker{ID: 7, Host: "::1"}); got != "http://[::1]:9404/7" {
		t.Error(got)
	}
}
