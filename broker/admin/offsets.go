package admin

import (
	"context"
	"fmt"
	"slices"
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

const noOffset = -1

// Offsets asks the leaders where their logs start and end and how large they are, and gives the answers in the order of
// the cluster's topics and partitions. Each is stamped by now as it arrives, so that a slow broker skews no other's rates.
// What did arrive is returned beside the first failure.
func (c *Client) Offsets(ctx context.Context, cluster *model.Cluster, now func() time.Time) ([][]model.Offsets, error) {
	all := make([][]model.Offsets, len(cluster.Topics))
	led := map[model.BrokerID][]ledLog{}
	for i := range cluster.Topics {
		t := &cluster.Topics[i]
		all[i] = make([]model.Offsets, len(t.Partitions))
		for j := range t.Partitions {
			p := &t.Partitions[j]
			led[p.Leader()] = append(led[p.Leader()], ledLog{t.Key(p), t.Tiered, &all[i][j]})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, allOffsetsTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(offsetReaders)
	for _, b := range cluster.Brokers { // always in this order, so that each is read at even intervals
		if b.Up() && !b.Unreachable && len(led[b.ID]) > 0 {
			group.Go(func() error {
				if err := newLeader(c.kafka.Broker(int(b.ID)), led[b.ID]).read(ctx, now); err != nil {
					return fmt.Errorf("list the offsets of broker %d: %w", b.ID, err)
				}
				return nil
			})
		}
	}
	return all, group.Wait()
}

// ledLog is a partition that a broker leads, with the place for its answer.
type ledLog struct {
	model.PartitionKey
	tiered  bool
	offsets *model.Offsets
}

// leader asks one broker about the logs that it leads. Its methods answer in the order of those.
type leader struct {
	broker kmsg.Requestor
	logs   []ledLog // by topic
	places map[model.PartitionKey]int
}

func newLeader(broker kmsg.Requestor, logs []ledLog) *leader {
	l := &leader{broker, logs, make(map[model.PartitionKey]int, len(logs))}
	for i, log := range logs {
		l.places[log.PartitionKey] = i
	}
	return l
}

func (l *leader) read(ctx context.Context, now func() time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	// Describe has the sizes too, but from seconds before on a large or busy cluster, which would skew their growth.
	measured := make(chan []float64, 1)
	go func() { measured <- l.sizes(ctx) }()
	ends, err := l.offsets(ctx, logEnd)
	at, sizes := now(), <-measured
	if err != nil {
		return err
	}
	starts, err := l.offsets(ctx, logStart)
	if err != nil {
		return err
	}
	// A broker that is too old for these two, or cannot reach its remote store, still tells the rest.
	localStarts, _ := l.offsets(ctx, localLogStart)
	uploads, _ := l.offsets(ctx, lastUploaded)
	for i, log := range l.logs {
		if ends[i] == noOffset || starts[i] == noOffset {
			continue
		}
		*log.offsets = model.Offsets{At: at, Start: starts[i], End: ends[i], Bytes: sizes[i], LocalStart: max(starts[i], localStarts[i]), Uploaded: noOffset}
		if uploads[i] != noOffset {
			log.offsets.Uploaded = uploads[i] + 1
		}
	}
	return nil
}

// sizes gives zero for a size that it cannot get. Rates then go by offsets and metrics.
func (l *leader) sizes(ctx context.Context) []float64 {
	request, sizes := kmsg.NewPtrDescribeLogDirsRequest(), make([]float64, len(l.logs))
	for _, log := range l.logs {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != log.Topic {
			request.Topics = append(request.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: log.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, log.Partition)
	}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return sizes
	}
	for _, dir := range localDirs(response.Dirs) {
		for _, t := range dir.Topics {
			for _, p := range t.Partitions {
				if i, asked := l.places[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}]; asked && !p.IsFuture {
					sizes[i] = float64(max(0, p.Size))
				}
			}
		}
	}
	return sizes
}

// offsets gives noOffset where the broker has no such offset, and everywhere if it fails.
func (l *leader) offsets(ctx context.Context, timestamp int64) ([]int64, error) {
	request, offsets := kmsg.NewPtrListOffsetsRequest(), slices.Repeat([]int64{noOffset}, len(l.logs))
	request.Topics = make([]kmsg.ListOffsetsRequestTopic, 0, len(l.logs))
	for _, log := range l.logs {
		if !log.tiered && (timestamp == localLogStart || timestamp == lastUploaded) {
			continue
		}
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != log.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: log.Topic})
		}
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = log.Partition, timestamp
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
	}
	if len(request.Topics) == 0 {
		return offsets, nil
	}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return offsets, err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if i, asked := l.places[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}]; asked && p.ErrorCode == 0 && p.Offset >= 0 {
				offsets[i] = p.Offset
			}
		}
	}
	return offsets, nil
}
