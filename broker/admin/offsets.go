package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"evenkeel/model"
)

const (
	// offsetReaders is how many brokers are asked at once. More would wait on our own CPU, and be stamped late.
	offsetReaders     = 16
	allOffsetsTimeout = 30 * time.Second
)

// The timestamps by which ListOffsets asks for a place in the log.
const (
	logEnd        = -1
	logStart      = -2
	localLogStart = -4
	lastUploaded  = -5
)

// Offsets asks the leaders where their logs start and end and how large they are, and gives the answers in the order of the cluster's topics
// and partitions. Each is stamped by now as it arrives, so that a slow broker skews no other's rates.
// What did arrive is returned beside the first failure.
func (c *Client) Offsets(ctx context.Context, cluster *model.Cluster, now func() time.Time) ([][]model.Offsets, error) {
	all := make([][]model.Offsets, len(cluster.Topics))
	led := map[model.BrokerID][]ledLog{}
	for i := range cluster.Topics {
		t := &cluster.Topics[i]
		all[i] = make([]model.Offsets, len(t.Partitions))
		for j := range t.Partitions {
			p := &t.Partitions[j]
			if b := cluster.Broker(p.Leader()); b != nil && b.Up() && !b.Unreachable {
				led[b.ID] = append(led[b.ID], ledLog{t, p.ID, &all[i][j]})
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, allOffsetsTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(offsetReaders)
	for id, logs := range led {
		group.Go(func() error { return c.readOffsets(ctx, id, logs, now) })
	}
	return all, group.Wait()
}

// ledLog is a partition that a broker leads, with the place for its answer.
type ledLog struct {
	topic     *model.Topic
	partition int32
	offsets   *model.Offsets
}

func (c *Client) readOffsets(ctx context.Context, id model.BrokerID, logs []ledLog, now func() time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	// Describe has the sizes too, but from seconds before on a large or busy cluster, which would skew their growth.
	measured := make(chan map[model.PartitionKey]float64, 1)
	go func() { measured <- c.logSizes(ctx, id, logs) }()
	ends, err := c.listOffsets(ctx, id, logs, logEnd)
	at, sizes := now(), <-measured
	if err != nil {
		return err
	}
	starts, err := c.listOffsets(ctx, id, logs, logStart)
	if err != nil {
		return err
	}
	// A broker that is too old for these two, or cannot reach its remote store, still tells the rest.
	localStarts, _ := c.listOffsets(ctx, id, logs, localLogStart)
	uploads, _ := c.listOffsets(ctx, id, logs, lastUploaded)
	for _, log := range logs {
		key := model.PartitionKey{Topic: log.topic.Name, Partition: log.partition}
		end, hasEnd := ends[key]
		start, hasStart := starts[key]
		if !hasEnd || !hasStart {
			continue
		}
		*log.offsets = model.Offsets{At: at, Start: start, End: end, Bytes: sizes[key], LocalStart: max(start, localStarts[key]), Uploaded: -1}
		if last, ok := uploads[key]; ok {
			log.offsets.Uploaded = last + 1
		}
	}
	return nil
}

// logSizes gives what sizes it can get. Without them, rates go by offsets and metrics.
func (c *Client) logSizes(ctx context.Context, id model.BrokerID, logs []ledLog) map[model.PartitionKey]float64 {
	request := kmsg.NewPtrDescribeLogDirsRequest()
	for _, log := range logs {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != log.topic.Name {
			request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: log.topic.Name})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, log.partition)
	}
	response, err := request.RequestWith(ctx, c.kafka.Broker(int(id)))
	if err != nil {
		return nil
	}
	sizes := make(map[model.PartitionKey]float64, len(logs))
	for _, dir := range localDirs(response.Dirs) {
		for _, t := range dir.Topics {
			for _, p := range t.Partitions {
				if !p.IsFuture {
					sizes[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}] = float64(max(0, p.Size))
				}
			}
		}
	}
	return sizes
}

// listOffsets leaves out the partitions for which the broker has no such offset.
func (c *Client) listOffsets(ctx context.Context, id model.BrokerID, logs []ledLog, timestamp int64) (map[model.PartitionKey]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	for _, log := range logs {
		if !log.topic.Tiered && (timestamp == localLogStart || timestamp == lastUploaded) {
			continue
		}
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != log.topic.Name {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: log.topic.Name})
		}
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = log.partition, timestamp
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
	}
	if len(request.Topics) == 0 {
		return nil, nil
	}
	response, err := request.RequestWith(ctx, c.kafka.Broker(int(id)))
	if err != nil {
		return nil, fmt.Errorf("list the offsets of broker %d: %w", id, err)
	}
	offsets := make(map[model.PartitionKey]int64, len(logs))
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 && p.Offset >= 0 {
				offsets[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}] = p.Offset
			}
		}
	}
	return offsets, nil
}
