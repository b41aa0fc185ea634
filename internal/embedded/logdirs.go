package embedded

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
)

func (c *Cluster) describeLogDirs(from call, request *kmsg.DescribeLogDirsRequest, response *kmsg.DescribeLogDirsResponse) {
	b := from.broker
	c.sim.Refresh(b)
	for _, d := range b.Disks {
		dir := kmsg.NewDescribeLogDirsResponseDir()
		if dir.Dir = d.Path; d.Failed {
			dir.ErrorCode = kerr.KafkaStorageError.Code
		} else {
			dir.IsCordoned, dir.Topics = d.Cordoned, logsOn(b, d, request.Topics)
			if d.DiskBytes > 0 {
				dir.TotalBytes, dir.UsableBytes = int64(d.DiskBytes), int64(max(0, d.DiskBytes-c.sim.UsedBytes(b, d)))
			}
		}
		response.Dirs = append(response.Dirs, dir)
	}
}

// logsOn lists a disk's logs: those asked for, or all if that is nil.
func logsOn(b *sim.Broker, d *sim.Disk, asked []kmsg.DescribeLogDirsRequestTopic) (topics []kmsg.DescribeLogDirsResponseDirTopic) {
	wanted := make(map[string][]int32, len(asked))
	for _, t := range asked {
		wanted[t.Topic] = append(wanted[t.Topic], t.Partitions...)
	}
	logs := make([]kmsg.DescribeLogDirsResponseDirTopicPartition, 0, len(b.Replicas)) // the topics share it
	for _, r := range b.Replicas {
		p := r.Partition
		if asked != nil && !slices.Contains(wanted[p.Topic.Name], p.ID) {
			continue
		}
		log := kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: p.ID, Size: int64(math.Round(r.Bytes()))}
		if r.Future != nil && r.Future.Disk == d {
			log.IsFuture, log.Size, log.OffsetLag = true, int64(r.Future.Bytes()), p.EndOffset(&r.Copy)-p.EndOffset(r.Future)
		} else if r.Disk != d {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != p.Topic.Name {
			topics, logs = append(topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: p.Topic.Name}), logs[len(logs):]
		}
		logs = append(logs, log)
		topics[len(topics)-1].Partitions = logs
	}
	return topics
}

func (c *Cluster) alterLogDirs(from call, request *kmsg.AlterReplicaLogDirsRequest, response *kmsg.AlterReplicaLogDirsResponse) {
	for _, dir := range request.Dirs {
		for _, t := range dir.Topics {
			topic := kmsg.AlterReplicaLogDirsResponseTopic{Topic: t.Topic}
			for _, id := range t.Partitions {
				err := c.sim.MoveToDisk(from.broker, c.sim.Partition(t.Topic, id), dir.Dir)
				topic.Partitions = append(topic.Partitions, kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: id, ErrorCode: code(err)})
			}
			response.Topics = append(response.Topics, topic)
		}
	}
}
