package testbed_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/testbed"
)

const topicMetrics = "kafka_server_brokertopicmetrics_"

func stoppedBroker(b *bed) {
	b.create(testbed.Topic{Name: "staying"}, 5, 1, 2)
	b.create(testbed.Topic{Name: "shrinking"}, 1, 2, 5)
	b.create(testbed.Topic{Name: "leaving"}, 1, 5)
	b.create(testbed.Topic{Name: "arriving"}, 1)
	b.create(testbed.Topic{Name: "offline", Bytes: 1e5}, 5)
	b.setBroker(5, leaderRate, "9000000")
	b.must(b.cluster.Stop(b.ctx, 5))
	restart := sync.OnceFunc(func() { b.must(b.cluster.Start(b.ctx, 5)) })
	defer restart()

	b.becomes("staying", "[5 1 2] leader 1 isr [1 2] offline [5]")
	b.refused("electing it", b.elect("staying"), kerr.PreferredLeaderNotAvailable)
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	shown := slices.ContainsFunc(ask[*kmsg.DescribeClusterResponse](b, 1, request).Brokers, func(broker kmsg.DescribeClusterResponseBroker) bool {
		return broker.NodeID == 5 && broker.IsFenced && *broker.Rack == "zone-b"
	})
	if b.listed(5) || shown != b.speaks(kmsg.DescribeCluster, 2) {
		b.Errorf("it is in the metadata: %v, and described as fenced: %v", b.listed(5), shown)
	}

	b.must(cmp.Or(b.reassign("leaving", ids{1, 2}), b.reassign("arriving", ids{1, 5}), b.reassign("offline", ids{1}),
		b.reassign("shrinking", ids{1, 5}), b.reassign("staying", ids{5, 1, 3})))
	b.becomes("leaving", "[1 2] leader 1 isr [1 2]")
	b.becomes("arriving", "[1 5] leader 1 isr [1] offline [5] adding [5] removing []")
	b.stays("shrinking", "[1 5 2] leader 1 isr [1 2] offline [5] adding [] removing [2]")
	b.becomes("staying", b.byVersion("[5 1 3 2] leader 1 isr [1 2 3] offline [5] adding [3] removing [2]", "[5 1 3] leader 1 isr [1 3] offline [5]"))
	b.becomes("offline", b.byVersion("[1 5] leader -1 isr [5] offline [5] adding [1] removing [5]", "[1 5] leader -1 isr [] offline [5] adding [1] removing [5]"))
	if b.knows(cordonedDirs) {
		b.refused("cancelling the move of an offline partition", b.reassign("offline", nil), kerr.InvalidReplicaAssignment)
	}

	restart()
	b.becomes("staying", "[5 1 3] leader 1 isr [1 3 5]")
	b.becomes("shrinking", "[1 5] leader 1 isr [1 5]")
	b.becomes("arriving", "[1 5] leader 1 isr [1 5]")
	b.becomes("offline", "[1] leader 1 isr [1]")
	b.reads(broker(5), leaderRate, "DYNAMIC_BROKER_CONFIG 9000000")
}

func killedBroker(b *bed) {
	b.create(testbed.Topic{Name: "crash", Configs: map[string]string{"min.insync.replicas": "2"}}, 4, 1, 2)
	producer := b.produce("crash", 2e5)
	b.must(b.cluster.Kill(4))
	killed := b.cluster.Now()
	if b.becomes("crash", "[4 1 2] leader 4 isr [1 2 4]"); !b.listed(4) {
		b.Error("it has left the metadata at once")
	}
	b.becomes("crash", "[4 1 2] leader 1 isr [1 2] offline [4]")
	b.within("seconds until it is fenced", b.cluster.Now().Sub(killed).Seconds(), 3, 15)
	before := producer.Acknowledged()
	b.must(b.cluster.Start(b.ctx, 4))
	b.becomes("crash", "[4 1 2] leader 1 isr [1 2 4]")
	b.until("writes go on", func() bool { return producer.Acknowledged() > before })
	b.must(b.elect("crash"))
	b.must(producer.Verify(b.ctx))
}

func metricsCountTraffic(b *bed) {
	const bytesIn = topicMetrics + `bytesin_total{topic="a.b"}`
	leaderBefore, followerBefore, start := b.scrape(1), b.scrape(2), b.cluster.Now()
	b.create(testbed.Topic{Name: "a.b", Bytes: 2e6}, 1, 2, 3)
	consumer, err := testbed.Connect(b.cluster, kgo.ConsumeTopics("a.b"))
	b.must(err)
	for read := 0; read < 200 && b.ctx.Err() == nil; {
		read += consumer.PollFetches(b.ctx).NumRecords()
	}
	consumer.Close()
	b.sleep(time.Second)

	leader, follower, seconds, size := b.scrape(1), b.scrape(2), b.cluster.Now().Sub(start).Seconds(), b.size(1, "a.b")
	grown := func(name string) float64 { return leader[name] - leaderBefore[name] }
	b.within("bytes in", leader[bytesIn], size, size)
	b.within("bytes out", leader[topicMetrics+`bytesout_total{topic="a.b"}`], size, 1.05*size)
	b.within("messages in", leader[topicMetrics+`messagesin_total{topic="a.b"}`], 200, 200)
	b.within("produce requests", leader[topicMetrics+`totalproducerequests_total{topic="a.b"}`], 30, 200)
	b.within("the broker's bytes in", grown(topicMetrics+"bytesin_total"), size, 1.05*size)
	b.within("replication out", grown(topicMetrics+"replicationbytesout_total"), 2*size, 2.1*size)
	b.within("reassignment out", grown(topicMetrics+"reassignmentbytesout_total"), 0, 0)
	b.within("replication in", follower[topicMetrics+"replicationbytesin_total"]-followerBefore[topicMetrics+"replicationbytesin_total"], size, 1.05*size)
	b.within("the follower's bytes in", follower[bytesIn], 0, 0)
	b.within("the follower's size", follower[`kafka_log_log_size{partition="0", topic="a.b"}`], size, size)
	b.within("the follower's end offset", follower[`kafka_log_log_logendoffset{partition="0", topic="a.b"}`], 200, 200)
	const handlers = "kafka_server_kafkarequesthandlerpool_requesthandleravgidle"
	b.within("the handlers' idle share", grown(handlers+"percent_count_total")/1e9/seconds, 0.3, 1.3)
	b.within("their mean idle share", leader[handlers+"_percent"], 0.3, 1.1)
	for _, name := range []string{
		"process_cpu_seconds_total", "kafka_server_replicamanager_isrshrinks_total", "kafka_server_replicamanager_underreplicatedpartitions",
		`kafka_network_requestmetrics_totaltimems{quantile="0.99", request="Produce"}`, topicMetrics + "remotecopylagbytes",
	} {
		if _, ok := leader[name]; !ok {
			b.Errorf("there is no %s", name)
		}
	}

	b.must(cmp.Or(b.reassign("a.b", ids{2, 1, 3}), b.elect("a.b")))
	b.until("the old leader has dropped the topic's counter", func() bool { _, ok := b.scrape(1)[bytesIn]; return !ok })
}

// member is a static member of the group "lock". Its metadata is its name.
type member struct {
	*bed
	name, id   string
	generation int32
}

func (b *bed) member(name string) *member { return &member{bed: newBed(b.T, b.cluster), name: name} }

// join joins and syncs. A leader assigns everyone the members' names.
func (m *member) join(session time.Duration) (assignment string, skipped bool, err error) {
	joined, err := (&kmsg.JoinGroupRequest{
		Group: "lock", MemberID: m.id, InstanceID: &m.name, SessionTimeoutMillis: int32(session.Milliseconds()), RebalanceTimeoutMillis: 30000,
		ProtocolType: "lock", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "lock", Metadata: []byte(m.name)}},
	}).RequestWith(m.ctx, m.client)
	if err != nil || joined.ErrorCode != 0 {
		return "", false, cmp.Or(err, kerr.ErrorForCode(joined.ErrorCode))
	}
	m.id, m.generation = joined.MemberID, joined.Generation
	request := &kmsg.SyncGroupRequest{
		Group: "lock", Generation: m.generation, MemberID: m.id, InstanceID: &m.name, ProtocolType: joined.ProtocolType, Protocol: joined.Protocol,
	}
	var names []string
	for _, other := range joined.Members {
		names = append(names, string(other.ProtocolMetadata))
	}
	slices.Sort(names)
	for _, other := range joined.Members {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: other.MemberID, MemberAssignment: fmt.Append(nil, names)})
	}
	synced, err := request.RequestWith(m.ctx, m.client)
	if err != nil {
		return "", false, err
	}
	return string(synced.MemberAssignment), joined.SkipAssignment, kerr.ErrorForCode(synced.ErrorCode)
}

func (m *member) joins(want string, wantSkipped bool) {
	m.Helper()
	if got, skipped, err := m.join(6 * time.Second); err != nil || got != want || skipped != wantSkipped {
		m.Errorf("%s was assigned %q (skipped: %v, error: %v), want %q (%v)", m.name, got, skipped, err, want, wantSkipped)
	}
}

func (m *member) heartbeat() error {
	response, err := (&kmsg.HeartbeatRequest{Group: "lock", Generation: m.generation, MemberID: m.id, InstanceID: &m.name}).RequestWith(m.ctx, m.client)
	m.must(err)
	return kerr.ErrorForCode(response.ErrorCode)
}

func (m *member) awaitRebalance() {
	m.Helper()
	m.until("a rebalance has begun", func() bool { return errors.Is(m.heartbeat(), kerr.RebalanceInProgress) })
}

func staticMembers(b *bed) {
	crashed := b.member("a")
	b.until("a short session is refused", func() bool {
		_, _, err := crashed.join(5 * time.Second)
		return errors.Is(err, kerr.InvalidSessionTimeout)
	})
	b.until("the coordinator has loaded", func() bool { _, _, err := crashed.join(6 * time.Second); return err == nil })

	holder := b.member("a")
	holder.joins("[a]", true)
	b.within("rebalances for a member that came back", float64(holder.generation-crashed.generation), 0, 0)
	b.refused("its former self", crashed.heartbeat(), kerr.FencedInstanceID)

	standby := b.member("b")
	var joining sync.WaitGroup
	joining.Go(func() { standby.joins("[a b]", false) })
	holder.awaitRebalance()
	holder.joins("[a b]", false)
	joining.Wait()
	silent := b.cluster.Now()
	groups, err := b.admin.DescribeGroups(b.ctx, "lock")
	if g := groups["lock"]; err != nil || g.State != "Stable" || len(g.Members) != 2 || *g.Members[0].InstanceID != "a" {
		b.Errorf("the group is described as %+v: %v", g, err)
	}

	standby.awaitRebalance()
	b.within("seconds until a silent member is dropped", b.cluster.Now().Sub(silent).Seconds(), 5, 10)
	standby.joins("[b]", false)
	b.refused("the dropped member", holder.heartbeat(), kerr.UnknownMemberID)
	_, err = (&kmsg.LeaveGroupRequest{Group: "lock", Members: []kmsg.LeaveGroupRequestMember{{InstanceID: &standby.name}}}).RequestWith(b.ctx, b.client)
	b.must(err)
	b.refused("a member that has left", standby.heartbeat(), kerr.UnknownMemberID)
}
