package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

const (
	// SegmentBytes is the segment size of a tiered topic: the least that Kafka allows.
	SegmentBytes = 1 << 20
	// RecordBytes is the size of the records that load a topic.
	RecordBytes = 10_000
	// batchBytes is small beside a segment, so that segments come out nearly full.
	batchBytes = 64 << 10
	// patience bounds each wait for a cluster that shares a small machine.
	patience = 2 * time.Minute
)

// Topic describes a topic and the data that it starts with.
type Topic struct {
	Name string
	// Assignment lists each partition's replicas. Without it the cluster places Partitions of Replicas each.
	Assignment           [][]model.BrokerID
	Partitions, Replicas int
	// Bytes of random records are written to each partition.
	Bytes int
	// LocalBytes, if set, makes the topic tiered. A replica keeps that much on disk, and under a segment more.
	LocalBytes int
	Configs    map[string]string
}

// CreateTopic creates and loads a topic. It returns once a tiered topic has been uploaded and trimmed.
func CreateTopic(ctx context.Context, c Cluster, t Topic) error {
	client, err := Connect(c, producerOptions(t.Name)...)
	if err != nil {
		return err
	}
	defer client.Close()
	t.Partitions = cmp.Or(len(t.Assignment), t.Partitions, 1)
	if err := t.create(ctx, client); err != nil {
		return fmt.Errorf("creating %s: %w", t.Name, err)
	}
	settled := func() error { return t.settled(ctx, kadm.NewClient(client)) }
	if err := Await(ctx, c, patience, settled); err != nil {
		return err
	}
	if err := t.load(ctx, client); err != nil {
		return fmt.Errorf("loading %s: %w", t.Name, err)
	}
	return Await(ctx, c, patience, settled)
}

func (t Topic) create(ctx context.Context, client *kgo.Client) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Name, NumPartitions: -1, ReplicationFactor: -1}
	if t.Assignment == nil {
		topic.NumPartitions, topic.ReplicationFactor = int32(t.Partitions), int16(cmp.Or(t.Replicas, 3))
	}
	for partition, ids := range t.Assignment {
		placed := kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition)}
		for _, id := range ids {
			placed.Replicas = append(placed.Replicas, int32(id))
		}
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, placed)
	}
	for name, value := range t.configs() {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	result := response.Topics[0]
	if err = kerr.ErrorForCode(result.ErrorCode); err != nil && result.ErrorMessage != nil {
		return fmt.Errorf("%w (%s)", err, *result.ErrorMessage)
	}
	return err
}

func (t Topic) configs() map[string]string {
	configs := map[string]string{}
	if t.LocalBytes > 0 {
		configs["remote.storage.enable"] = "true"
		configs["segment.bytes"] = strconv.Itoa(SegmentBytes)
		configs["local.retention.bytes"] = strconv.Itoa(t.LocalBytes)
	}
	maps.Copy(configs, t.Configs)
	return configs
}

func (t Topic) load(ctx context.Context, client *kgo.Client) error {
	value := randomBytes(RecordBytes)
	written := kgo.AbortingFirstErrPromise(client)
	for range t.Bytes / RecordBytes {
		for partition := range int32(t.Partitions) {
			client.Produce(ctx, &kgo.Record{Partition: partition, Value: value}, written.Promise())
		}
	}
	return written.Err()
}

// settled checks that every partition has a leader that answers, and that no tiered replica awaits trimming.
func (t Topic) settled(ctx context.Context, admin *kadm.Client) error {
	ends, err := admin.ListEndOffsets(ctx, t.Name)
	if err = cmp.Or(err, ends.Error()); err != nil || t.LocalBytes == 0 {
		return err
	}
	segment, err := strconv.Atoi(t.configs()["segment.bytes"])
	if err != nil {
		return err
	}
	brokers, err := admin.DescribeAllLogDirs(ctx, nil)
	for _, dirs := range brokers {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			if p.Topic == t.Name && p.Size >= int64(t.LocalBytes+segment) {
				err = fmt.Errorf("broker %d still holds %d bytes of %s/%d", p.Broker, p.Size, p.Topic, p.Partition)
			}
		})
	}
	return err
}

// producerOptions sets up an idempotent acks=all producer whose bytes on disk are the bytes that it was given.
func producerOptions(topic string) []kgo.Opt {
	return []kgo.Opt{
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.MaxBufferedBytes(16 << 20),
		kgo.UnknownTopicRetries(-1),
	}
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}
