package testbed_test

import (
	"cmp"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/testbed"
	"evenkeel/model"
)

func (b *bed) moveToDisk(id model.BrokerID, topic, dir string) error {
	results, err := b.admin.AlterBrokerReplicaLogDirs(b.ctx, int32(id), kadm.AlterReplicaLogDirsReq{dir: {topic: {0: {}}}})
	return cmp.Or(err, results[topic][0].Err)
}

// disks gives the dir that holds a topic on a broker, and the other one.
func (b *bed) disks(id model.BrokerID, topic string) (own, other string) {
	b.until("the replica is on a disk", func() bool { own = b.copyOn(id, topic, false).Dir; return own != "" })
	return own, slices.DeleteFunc(b.cluster.LogDirs(id), func(dir string) bool { return dir == own })[0]
}

func diskMoves(b *bed) {
	b.create(testbed.Topic{Name: "disks", Bytes: 6e6}, 1)
	own, other := b.disks(1, "disks")
	dir := b.logDirs(1)[own]
	b.within("the usable share of the disk", float64(dir.UsableBytes)/float64(dir.TotalBytes), 1e-9, 1)
	b.refused("a trailing slash", b.moveToDisk(1, "disks", other+"/"), kerr.LogDirNotFound)

	b.setBroker(1, diskMoveRate, "1")
	b.must(b.moveToDisk(1, "disks", other))
	b.until("a future copy trails", func() bool { future := b.copyOn(1, "disks", true); return future.Dir == other && future.OffsetLag > 0 })
	b.becomes("disks", "[1] leader 1 isr [1]")
	b.must(b.moveToDisk(1, "disks", own))
	b.until("naming the present disk has cancelled it", func() bool { return b.copyOn(1, "disks", true).Dir == "" })
	b.setBroker(1, diskMoveRate, "1000000000")
	b.must(b.moveToDisk(1, "disks", other))
	b.await(other, func() string { return b.copyOn(1, "disks", false).Dir })

	fuller := slices.MaxFunc(b.logDirs(4).Sorted(), func(x, y kadm.DescribedLogDir) int { return len(x.Topics.Sorted()) - len(y.Topics.Sorted()) })
	b.refused("a replica that is yet to come", b.moveToDisk(4, "disks", fuller.Dir), kerr.ReplicaNotAvailable)
	b.must(b.reassign("disks", ids{1, 4}))
	b.await(fuller.Dir, func() string { return b.copyOn(4, "disks", false).Dir })
	b.create(testbed.Topic{Name: "unguided"}, 4)
	if chosen, _ := b.disks(4, "unguided"); chosen == fuller.Dir {
		b.Error("a new replica went to the disk with more partitions")
	}
}

func cordons(b *bed) {
	if !b.knows(cordonedDirs) {
		b.Skip("this Kafka has no cordons")
	}
	b.create(testbed.Topic{Name: "cordon"}, 1, 2)
	_, other := b.disks(2, "cordon")
	b.setBroker(2, cordonedDirs, other)
	b.until("the dir shows its cordon", func() bool { return b.logDirs(2)[other].IsCordoned })
	b.refused("a move to a cordoned dir", b.moveToDisk(2, "cordon", other), kerr.InvalidReplicaAssignment)
	b.must(b.reassign("cordon", ids{2, 1}))

	b.setBroker(2, cordonedDirs, "*")
	b.until("a reorder is refused", func() bool { return errors.Is(b.reassign("cordon", ids{2, 1}), kerr.InvalidReplicaAssignment) })
	b.must(b.reassign("cordon", ids{1, 3}))
	b.becomes("cordon", "[1 3] leader 1 isr [1 3]")
}

// offset asks broker 1 for the offset at one of the special timestamps.
func (b *bed) offset(topic string, timestamp int64) (float64, error) {
	request, partition := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = timestamp
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	result := ask[*kmsg.ListOffsetsResponse](b, 1, request).Topics[0].Partitions[0]
	return float64(result.Offset), kerr.ErrorForCode(result.ErrorCode)
}

func tieredMoves(b *bed) {
	b.create(testbed.Topic{Name: "tiered", Bytes: 20e6, LocalBytes: 4e6}, 1, 2)
	at := func(timestamp int64) float64 {
		offset, err := b.offset("tiered", timestamp)
		b.must(err)
		return offset
	}
	b.until("all but the active segment is uploaded", func() bool { return (at(-1)-at(-5))*testbed.RecordBytes <= 1.05*testbed.SegmentBytes })
	end, localStart, pending, local := at(-1), at(-4), at(-5)+1, b.size(1, "tiered")
	b.within("the end offset", end, 2000, 2000)
	b.within("the start offset", at(-2), 0, 0)
	b.within("the local bytes", local, 4e6, 4e6+testbed.SegmentBytes)
	b.within("the local bytes per local offset", local/(end-localStart), 0.98*testbed.RecordBytes, 1.02*testbed.RecordBytes)
	b.until("the leader alone reports the remote size, with what is still on disk", func() bool {
		const remote = topicMetrics + `remotelogsizebytes{topic="tiered"}`
		return b.scrape(1)[remote] > 18.9e6 && b.scrape(2)[remote] == 0
	})
	b.within("the share of the local log that is copied", b.copiedBy("tiered", ids{1, 3}, "[1 3] leader 1 isr [1 3]")/local, 0.99, 1.01)

	if !b.knows(fromTier) {
		_, err := b.offset("tiered", -6)
		b.refused("the first offset that awaits upload", err, kerr.UnsupportedVersion)
		b.must(b.alter(broker(4), set(fromTier, "true")))
		b.reads(broker(4), fromTier, "DYNAMIC_BROKER_CONFIG hidden")
		b.must(b.alter(broker(4), unset(fromTier)))
		return
	}
	b.within("the first offset that awaits upload", at(-6), pending, pending)
	b.setBroker(4, fromTier, "true")
	tail := local * (end - pending) / (end - localStart)
	b.within("the bytes copied beyond the tail", b.copiedBy("tiered", ids{1, 4}, "[1 4] leader 1 isr [1 4]")-tail, -7e4, 7e4)
	b.within("the new replica's size", b.size(4, "tiered"), 1, testbed.SegmentBytes)

	b.create(testbed.Topic{Name: "young", Bytes: 3e6, LocalBytes: 9e6}, 1)
	b.until("a segment is uploaded", func() bool { uploaded, _ := b.offset("young", -5); return uploaded > 0 })
	b.within("the bytes copied while offset 0 is on disk", b.copiedBy("young", ids{1, 4}, "[1 4] leader 1 isr [1 4]"), 3e6, 3.1e6)
}

func brokenRemoteStore(b *bed) {
	b.create(testbed.Topic{Name: "stranded", Bytes: 5e6, LocalBytes: 1e6}, 1)
	mend, err := b.cluster.BreakRemoteStore()
	b.must(err)
	b.must(b.reassign("stranded", ids{1, 2}))
	b.until("the receiver counts errors", func() bool { return b.scrape(2)[topicMetrics+"buildremotelogauxstateerrors_total"] > 0 })
	b.stays("stranded", "[1 2] leader 1 isr [1] adding [2] removing []")
	b.within("the bytes copied", b.size(2, "stranded"), 0, 0)
	b.must(mend())
	b.becomes("stranded", "[1 2] leader 1 isr [1 2]")
}

func failedDisk(b *bed) {
	b.create(testbed.Topic{Name: "disk", Configs: map[string]string{"segment.bytes": "1048576"}}, 1, 2, 5)
	own, other := b.disks(5, "disk")
	producer := b.produce("disk", 1e6) // Kafka finds out when it opens a new segment
	b.must(b.cluster.FailDisk(5, own))
	b.becomes("disk", "[1 2 5] leader 1 isr [1 2] offline [5]")
	dir := b.logDirs(5)[own]
	if b.refused("the failed dir", dir.Err, kerr.KafkaStorageError); dir.TotalBytes != -1 || len(dir.Topics) > 0 || !b.listed(5) {
		b.Errorf("the failed dir shows as %+v, and its broker is listed: %v", dir, b.listed(5))
	}
	b.refused("a rescue to another disk", b.moveToDisk(5, "disk", other), kerr.KafkaStorageError)
	b.must(b.reassign("disk", ids{1, 2, 3}))
	b.becomes("disk", "[1 2 3] leader 1 isr [1 2 3]")
	b.must(producer.Verify(b.ctx))
}
