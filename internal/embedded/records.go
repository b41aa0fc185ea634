package embedded

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
)

// The timestamps that ask ListOffsets for a bound of the log.
const (
	endOffset = -1 - iota
	startOffset
	newestOffset
	localStartOffset
	lastUploadedOffset
	firstPendingOffset
)

// emptyFetchWait stands in for a fetch's wait for new records.
const emptyFetchWait = 20 * time.Millisecond

func (c *Cluster) listOffsets(from call, request *kmsg.ListOffsetsRequest, response *kmsg.ListOffsetsResponse) {
	for _, t := range request.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: t.Topic, Partitions: make([]kmsg.ListOffsetsResponseTopicPartition, len(t.Partitions))}
		for i, wanted := range t.Partitions {
			result := &topic.Partitions[i]
			result.Default()
			p, err := c.sim.Led(from.broker, t.Topic, wanted.Partition)
			if err == nil {
				result.LeaderEpoch = p.Epoch
				result.Offset, err = c.offsetFor(p, wanted.Timestamp, request.Version)
			}
			result.Partition, result.ErrorCode = wanted.Partition, code(err)
		}
		response.Topics = append(response.Topics, topic)
	}
}

func (c *Cluster) offsetFor(p *sim.Partition, timestamp int64, version int16) (int64, error) {
	switch bounds := p.Offsets(); {
	case timestamp >= 0:
		return c.sim.OffsetAfter(p, time.UnixMilli(timestamp)), nil
	case timestamp == endOffset:
		return bounds.End, nil
	case timestamp == startOffset:
		return bounds.Start, nil
	case timestamp == newestOffset && version >= 7:
		return bounds.End - 1, nil
	case timestamp == localStartOffset && version >= 8:
		return bounds.LocalStart, nil
	case timestamp == lastUploadedOffset && version >= 9:
		return max(-1, bounds.Pending-1), nil
	case timestamp == firstPendingOffset && version >= 11:
		return bounds.Pending, nil
	}
	return -1, kerr.UnsupportedVersion
}

func (c *Cluster) initProducerID(_ call, request *kmsg.InitProducerIDRequest, response *kmsg.InitProducerIDResponse) {
	if request.TransactionalID != nil {
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code // there are no transactions here
		return
	}
	c.lastID++
	response.ProducerID = c.lastID
}

func (c *Cluster) produce(from call, request *kmsg.ProduceRequest, response *kmsg.ProduceResponse) {
	for _, t := range request.Topics {
		topic := kmsg.ProduceResponseTopic{Topic: t.Topic}
		for _, sent := range t.Partitions {
			result := kmsg.NewProduceResponseTopicPartition()
			p, err := c.sim.Led(from.broker, t.Topic, sent.Partition)
			if err == nil {
				result.BaseOffset, err = c.append(p, sent.Records, request.Acks == -1)
			}
			result.Partition, result.ErrorCode = sent.Partition, code(err)
			topic.Partitions = append(topic.Partitions, result)
		}
		response.Topics = append(response.Topics, topic)
	}
}

func (c *Cluster) append(p *sim.Partition, data []byte, acksAll bool) (int64, error) {
	var header kmsg.RecordBatch
	if header.ReadFrom(data) != nil || header.NumRecords < 1 {
		return -1, kerr.CorruptMessage
	}
	offset, err := c.sim.Append(p, sim.Batch{
		Data: data, Records: header.NumRecords, Latest: time.UnixMilli(header.MaxTimestamp),
		ProducerID: header.ProducerID, Epoch: header.ProducerEpoch, Sequence: header.FirstSequence,
	}, acksAll)
	if err != nil {
		return -1, err
	}
	// The broker fills in the batch's offset and leader epoch, which its checksum leaves out.
	binary.BigEndian.PutUint64(data, uint64(offset))
	binary.BigEndian.PutUint32(data[12:], uint32(p.Epoch))
	return offset, nil
}

// fetch serves consumers, without sessions.
func (c *Cluster) fetch(from call, request *kmsg.FetchRequest, response *kmsg.FetchResponse) {
	room := int(request.MaxBytes)
	for _, t := range request.Topics {
		topic := kmsg.FetchResponseTopic{Topic: t.Topic}
		for _, wanted := range t.Partitions {
			result := kmsg.NewFetchResponseTopicPartition()
			p, err := c.sim.Led(from.broker, t.Topic, wanted.Partition)
			if err == nil {
				bounds := p.Offsets()
				result.HighWatermark, result.LastStableOffset, result.LogStartOffset = bounds.End, bounds.End, bounds.Start
			}
			if err == nil && room > 0 {
				result.RecordBatches, err = c.sim.Read(p, wanted.FetchOffset, min(room, int(wanted.PartitionMaxBytes)))
				room -= len(result.RecordBatches)
			}
			result.Partition, result.ErrorCode = wanted.Partition, code(err)
			topic.Partitions = append(topic.Partitions, result)
		}
		response.Topics = append(response.Topics, topic)
	}
	if room == int(request.MaxBytes) {
		c.pause(from, min(emptyFetchWait, time.Duration(request.MaxWaitMillis)*time.Millisecond))
	}
}
