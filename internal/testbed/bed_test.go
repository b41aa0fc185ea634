package testbed_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/testbed"
	"evenkeel/model"
)

const (
	leaderRate   = "leader.replication.throttled.rate"
	followerRate = "follower.replication.throttled.rate"
	leaderList   = "leader.replication.throttled.replicas"
	followerList = "follower.replication.throttled.replicas"
	diskMoveRate = "replica.alter.log.dirs.io.max.bytes.per.second"
	cordonedDirs = "cordoned.log.dirs"
	fromTier     = "follower.fetch.last.tiered.offset.enable"
)

type ids = []model.BrokerID

// bed asks a cluster with plain Kafka requests, and none of the product's code. Its topics have one partition.
type bed struct {
	*testing.T
	ctx     context.Context
	cluster testbed.Cluster
	client  *kgo.Client
	admin   *kadm.Client
}

func newBed(t *testing.T, cluster testbed.Cluster) *bed {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute) // it must outlast the clean-ups
	t.Cleanup(cancel)
	client, err := testbed.Connect(cluster)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return &bed{T: t, ctx: ctx, cluster: cluster, client: client, admin: kadm.NewClient(client)}
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) refused(what string, got error, want *kerr.Error) {
	b.Helper()
	if !errors.Is(got, want) {
		b.Errorf("%s: got %v, want %s", what, got, want.Message)
	}
}

func (b *bed) within(what string, got, low, high float64) {
	b.Helper()
	if b.Logf("%s: %.4g", what, got); got < low || got > high {
		b.Errorf("%s is not between %.4g and %.4g", what, low, high)
	}
}

// await waits for a reading to print as wanted.
func (b *bed) await(want string, read func() string) {
	b.Helper()
	b.must(testbed.Await(b.ctx, b.cluster, 45*time.Second, func() error {
		if got := read(); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}))
}

func (b *bed) until(what string, holds func() bool) {
	b.Helper()
	b.await(what+": true", func() string { return fmt.Sprintf("%s: %v", what, holds()) })
}

func (b *bed) sleep(d time.Duration) { b.must(b.cluster.Sleep(b.ctx, d)) }

// ask sends a request to one broker.
func ask[Response kmsg.Response](b *bed, id model.BrokerID, request kmsg.Request) Response {
	b.Helper()
	response, err := b.client.Broker(int(id)).RetriableRequest(b.ctx, request)
	b.must(err)
	return response.(Response)
}

// create makes a topic that is deleted when the clause ends.
func (b *bed) create(t testbed.Topic, replicas ...model.BrokerID) {
	b.Helper()
	t.Assignment = []ids{replicas}
	b.must(testbed.CreateTopic(b.ctx, b.cluster, t))
	b.Cleanup(func() { _, _ = b.admin.DeleteTopics(b.ctx, t.Name) })
	b.until("the topic is in sync", func() bool { return len(b.partition(t.Name).ISR) == len(replicas) })
}

// held describes a topic whose new replicas crawl on a broker that is slowed: they get a fetch every 11 seconds.
func held(name string) testbed.Topic {
	return testbed.Topic{Name: name, Bytes: 6e6, Configs: map[string]string{followerList: "0:4,0:5"}}
}

func (b *bed) slow(id model.BrokerID) { b.setBroker(id, followerRate, "1") }

func (b *bed) metadata(topic string) *kmsg.MetadataResponse {
	return ask[*kmsg.MetadataResponse](b, 1, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
}

func (b *bed) partition(topic string) (found kmsg.MetadataResponseTopicPartition) {
	for _, p := range b.metadata(topic).Topics[0].Partitions {
		if p.Partition == 0 {
			found = p
		}
	}
	return found
}

func (b *bed) listed(id model.BrokerID) bool {
	return slices.ContainsFunc(b.metadata("none").Brokers, func(broker kmsg.MetadataResponseBroker) bool { return broker.NodeID == int32(id) })
}

// state prints a partition, such as "[4 1 2 3] leader 3 isr [1 2 3] adding [4] removing [3]".
func (b *bed) state(topic string) string {
	p := b.partition(topic)
	state := fmt.Sprint(p.Replicas, " leader ", p.Leader, " isr ", slices.Sorted(slices.Values(p.ISR)))
	if len(p.OfflineReplicas) > 0 {
		state += fmt.Sprint(" offline ", p.OfflineReplicas)
	}
	for _, t := range ask[*kmsg.ListPartitionReassignmentsResponse](b, 1, kmsg.NewPtrListPartitionReassignmentsRequest()).Topics {
		if t.Topic == topic {
			state += fmt.Sprint(" adding ", t.Partitions[0].AddingReplicas, " removing ", t.Partitions[0].RemovingReplicas)
		}
	}
	return state
}

func (b *bed) becomes(topic, want string) {
	b.Helper()
	b.await(want, func() string { return b.state(topic) })
}

// stays checks that a partition reaches a state and is still in it a while later.
func (b *bed) stays(topic, want string) {
	b.Helper()
	b.becomes(topic, want)
	b.sleep(time.Second)
	if got := b.state(topic); got != want {
		b.Errorf("%q has become %q", want, got)
	}
}

// reassign cancels if the target is nil.
func (b *bed) reassign(topic string, target ids) error { return b.reassignIn(b.ctx, topic, target) }

func (b *bed) reassignIn(ctx context.Context, topic string, target ids) error {
	var replicas []int32
	if target != nil {
		replicas = []int32{}
	}
	for _, id := range target {
		replicas = append(replicas, int32(id))
	}
	results, err := b.admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{topic: {0: replicas}})
	return cmp.Or(err, results[topic][0].Err)
}

func (b *bed) elect(topic string) error {
	results, err := b.admin.ElectLeaders(b.ctx, kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {0: {}}})
	return cmp.Or(err, results[topic][0].Err)
}

// resource is a topic, a broker, or the cluster's default, with the broker that is asked about it.
type resource struct {
	kind kmsg.ConfigResourceType
	name string
	via  model.BrokerID
}

var clusterDefault = resource{kmsg.ConfigResourceTypeBroker, "", 1}

func topicNamed(name string) resource { return resource{kmsg.ConfigResourceTypeTopic, name, 1} }
func broker(id model.BrokerID) resource {
	return resource{kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(id)), id}
}

type change = kmsg.IncrementalAlterConfigsRequestResourceConfig

func set(key, value string) change { return change{Name: key, Value: &value} }
func unset(key string) change      { return change{Name: key, Op: kmsg.IncrementalAlterConfigOpDelete} }
func add(key, value string) change {
	return change{Name: key, Op: kmsg.IncrementalAlterConfigOpAppend, Value: &value}
}

func subtract(key, value string) change {
	return change{Name: key, Op: kmsg.IncrementalAlterConfigOpSubtract, Value: &value}
}

func (b *bed) alter(r resource, changes ...change) error {
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, Configs: changes},
	}}
	return kerr.ErrorForCode(ask[*kmsg.IncrementalAlterConfigsResponse](b, r.via, request).Resources[0].ErrorCode)
}

// config prints a config's source and value, or "absent".
func (b *bed) config(r resource, key string) string {
	request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, ConfigNames: []string{key}},
	}}
	for _, config := range ask[*kmsg.DescribeConfigsResponse](b, r.via, request).Resources[0].Configs {
		return fmt.Sprint(config.Source, " ", *cmp.Or(config.Value, new("hidden")))
	}
	return "absent"
}

func (b *bed) reads(r resource, key, want string) {
	b.Helper()
	b.await(want, func() string { return b.config(r, key) })
}

// setBroker sets a broker's config until the clause ends.
func (b *bed) setBroker(id model.BrokerID, key, value string) {
	b.Helper()
	b.must(b.alter(broker(id), set(key, value)))
	b.Cleanup(func() { b.must(b.alter(broker(id), unset(key))) })
	b.reads(broker(id), key, "DYNAMIC_BROKER_CONFIG "+value)
}

func (b *bed) knows(key string) bool { return b.config(broker(1), key) != "absent" }

func (b *bed) speaks(key kmsg.Key, version int16) bool {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "contract", "1"
	versions := ask[*kmsg.ApiVersionsResponse](b, 1, request)
	b.must(kerr.ErrorForCode(versions.ErrorCode))
	return slices.ContainsFunc(versions.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
		return api.ApiKey == key.Int16() && api.MaxVersion >= version
	})
}

// byVersion picks what to expect of a rule that changed at some time between Kafka 4.0 and 4.3.
func (b *bed) byVersion(in39, since43 string) string {
	if b.knows(cordonedDirs) {
		return since43
	}
	if b.speaks(kmsg.DescribeCluster, 2) {
		b.Skip("the rest differs between Kafka 3.9 and 4.3, and is not known for the versions between")
	}
	return in39
}

func (b *bed) logDirs(id model.BrokerID) kadm.DescribedLogDirs {
	b.Helper()
	dirs, err := b.admin.DescribeBrokerLogDirs(b.ctx, int32(id), nil)
	b.must(err)
	return dirs
}

// copyOn finds a topic's log on a broker: the present one or the future one.
func (b *bed) copyOn(id model.BrokerID, topic string, future bool) (found kadm.DescribedLogDirPartition) {
	b.logDirs(id).EachPartition(func(p kadm.DescribedLogDirPartition) {
		if p.Topic == topic && p.IsFuture == future {
			found = p
		}
	})
	return found
}

func (b *bed) size(id model.BrokerID, topic string) float64 {
	return float64(b.copyOn(id, topic, false).Size)
}

func (b *bed) scrape(id model.BrokerID) testbed.Metrics {
	b.Helper()
	metrics, err := testbed.Scrape(b.ctx, b.cluster, id)
	b.must(err)
	return metrics
}

// copiedBy runs a move to its end, and returns Kafka's count of its bytes.
func (b *bed) copiedBy(topic string, target ids, end string) float64 {
	b.Helper()
	before, err := testbed.CopiedBytes(b.ctx, b.cluster)
	b.must(cmp.Or(err, b.reassign(topic, target)))
	b.becomes(topic, end)
	after, err := testbed.CopiedBytes(b.ctx, b.cluster)
	b.must(err)
	return after - before
}

func (b *bed) produce(topic string, bytesPerSec float64) *testbed.Producer {
	b.Helper()
	producer, err := testbed.StartProducer(b.ctx, b.cluster, testbed.Stream{Topic: topic, BytesPerSec: bytesPerSec, RecordBytes: testbed.RecordBytes})
	b.must(err)
	b.Cleanup(producer.Stop)
	b.until("a record is acknowledged", func() bool { return producer.Acknowledged() > 0 })
	return producer
}
