package testbed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Stream describes steady traffic to a topic, shared evenly among its partitions.
type Stream struct {
	Topic       string
	BytesPerSec float64 // by the wall clock
	RecordBytes int     // 1,000 if zero
	Partitions  []int32 // all if empty
}

// Producer writes a stream with acks=all until it is stopped, whatever happens to the brokers,
// and remembers where each acknowledged record was put.
type Producer struct {
	cluster Cluster
	stream  Stream
	client  *kgo.Client
	value   []byte
	stop    context.CancelFunc
	stopped chan struct{}

	mu    sync.Mutex
	acked map[position]uint64 // the record's serial number, which is also its key
	err   error
}

type position struct {
	partition int32
	offset    int64
}

// StartProducer starts writing to a topic that exists.
func StartProducer(ctx context.Context, c Cluster, stream Stream) (*Producer, error) {
	client, err := Connect(c, producerOptions(stream.Topic)...)
	if err != nil {
		return nil, err
	}
	if len(stream.Partitions) == 0 {
		topics, err := kadm.NewClient(client).ListTopics(ctx, stream.Topic)
		if err = cmp.Or(err, topics.Error()); err != nil {
			client.Close()
			return nil, fmt.Errorf("producing to %s: %w", stream.Topic, err)
		}
		stream.Partitions = topics[stream.Topic].Partitions.Numbers()
	}
	running, stop := context.WithCancel(ctx)
	p := &Producer{
		cluster: c, stream: stream, client: client, value: randomBytes(cmp.Or(stream.RecordBytes, 1000)),
		stop: stop, stopped: make(chan struct{}), acked: map[position]uint64{},
	}
	go p.run(running)
	return p, nil
}

func (p *Producer) run(ctx context.Context) {
	defer close(p.stopped)
	started := time.Now()
	for serial := uint64(0); Sleep(ctx, 20*time.Millisecond) == nil; {
		due := uint64(time.Since(started).Seconds() * p.stream.BytesPerSec / float64(len(p.value)))
		for ; serial < due; serial++ {
			partition := p.stream.Partitions[serial%uint64(len(p.stream.Partitions))]
			record := &kgo.Record{Partition: partition, Key: key(serial), Value: p.value}
			p.client.TryProduce(context.Background(), record, p.answered)
		}
	}
}

func key(serial uint64) []byte { return binary.BigEndian.AppendUint64(nil, serial) }

func (p *Producer) answered(r *kgo.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		return // nothing was promised for this record
	}
	at := position{r.Partition, r.Offset}
	if _, taken := p.acked[at]; taken {
		p.err = fmt.Errorf("%s/%d: two records were acknowledged at offset %d", r.Topic, at.partition, at.offset)
	}
	p.acked[at] = binary.BigEndian.Uint64(r.Key)
}

// Acknowledged is the number of records that Kafka has acknowledged so far.
func (p *Producer) Acknowledged() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.acked)
}

// Stop ends the stream. It may be called again.
func (p *Producer) Stop() {
	p.stop()
	<-p.stopped
	p.client.Close()
}

// Verify ends the stream, and checks that every acknowledged record reads back from where it was put.
func (p *Producer) Verify(ctx context.Context) error {
	p.Stop()
	p.mu.Lock()
	acked, err := maps.Clone(p.acked), p.err // a closed client can still be delivering answers
	p.mu.Unlock()
	if err != nil {
		return err
	}
	if len(acked) == 0 {
		return fmt.Errorf("%s: no record was acknowledged", p.stream.Topic)
	}
	consumer, err := Connect(p.cluster, kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{p.stream.Topic: firstOffsets(acked)}))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for missing := len(acked); missing > 0; {
		found, err := p.readBack(ctx, consumer, acked)
		if err != nil {
			return fmt.Errorf("%s: %d of %d acknowledged records did not read back: %w", p.stream.Topic, missing, len(acked), err)
		}
		missing -= found
	}
	return nil
}

func firstOffsets(acked map[position]uint64) map[int32]kgo.Offset {
	offsets := map[int32]kgo.Offset{}
	for at := range acked {
		if first, ok := offsets[at.partition]; !ok || at.offset < first.EpochOffset().Offset {
			offsets[at.partition] = kgo.NewOffset().At(at.offset)
		}
	}
	return offsets
}

// readBack polls until some acknowledged records come, and counts them.
func (p *Producer) readBack(ctx context.Context, consumer *kgo.Client, acked map[position]uint64) (found int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	trouble := errors.New("no more records came")
	for found == 0 {
		fetches := consumer.PollFetches(ctx)
		if ctx.Err() != nil {
			return 0, trouble
		}
		trouble = cmp.Or(fetches.Err(), trouble)
		for r := range fetches.RecordsAll() {
			if serial, ok := acked[position{r.Partition, r.Offset}]; ok {
				if !bytes.Equal(r.Key, key(serial)) || !bytes.Equal(r.Value, p.value) {
					return 0, fmt.Errorf("partition %d holds another record at offset %d", r.Partition, r.Offset)
				}
				found++
			}
		}
	}
	return found, nil
}
