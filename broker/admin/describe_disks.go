package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// lastDisks holds each broker's latest answer, which stands in while the broker gives none.
// It is kept in Kafka's own encoding, which takes a third of the memory.
type lastDisks map[model.BrokerID][]byte

func newestDirsResponse() *kmsg.DescribeLogDirsResponse {
	response := kmsg.NewPtrDescribeLogDirsResponse()
	response.SetVersion(response.MaxVersion())
	return response
}

func (last lastDisks) keep(id model.BrokerID, dirs []kmsg.DescribeLogDirsResponseDir) {
	response := newestDirsResponse()
	response.Dirs = dirs
	last[id] = response.AppendTo(last[id][:0])
}

func (last lastDisks) of(id model.BrokerID) []kmsg.DescribeLogDirsResponseDir {
	response := newestDirsResponse()
	_ = response.ReadFrom(last[id]) // it fails, and leaves no dirs, only where none were kept
	return response.Dirs
}

// describeDisks adds log dirs and capacities to the brokers, and each replica's log to its partition.
func (c *Client) describeDisks(ctx context.Context, cluster *model.Cluster) error {
	var up []model.BrokerID
	for _, b := range cluster.Brokers {
		if b.Up() {
			up = append(up, b.ID)
		}
	}
	replies, err := askBrokers[*kmsg.DescribeLogDirsResponse](ctx, c, up, func(model.BrokerID) kmsg.Request {
		return kmsg.NewPtrDescribeLogDirsRequest()
	})
	if len(replies) == 0 {
		return fmt.Errorf("no broker answers at the address that it advertises: %w", err)
	}
	maps.DeleteFunc(c.disks, func(id model.BrokerID, _ []byte) bool { return cluster.Broker(id) == nil })
	topics, unlisted := make(map[string]*model.Topic, len(cluster.Topics)), map[string]bool{}
	for i := range cluster.Topics {
		topics[cluster.Topics[i].Name] = &cluster.Topics[i]
	}
	for i := range cluster.Brokers {
		b := &cluster.Brokers[i]
		var dirs []kmsg.DescribeLogDirsResponseDir
		switch reply := replies[b.ID]; {
		case reply != nil && denied(reply.ErrorCode):
			return refused("describe the log dirs", reply.ErrorCode)
		case reply != nil && reply.ErrorCode == 0:
			dirs = c.disks.mend(b.ID, localDirs(reply.Dirs))
			c.disks.keep(b.ID, dirs)
		default:
			dirs = c.disks.of(b.ID)
			b.Unreachable, b.Excluded = b.Up(), b.Up()
		}
		delete(replies, b.ID) // its memory is free for the copies
		addDirs(b, dirs)
		addCopies(topics, b.ID, dirs, unlisted)
	}
	return c.checkNothingIsHidden(ctx, slices.Sorted(maps.Keys(unlisted)))
}

// mend puts the last answer in the place of a dir that the broker could not describe just now.
// Only a storage error means that the disk has failed.
func (last lastDisks) mend(id model.BrokerID, dirs []kmsg.DescribeLogDirsResponseDir) []kmsg.DescribeLogDirsResponseDir {
	for i, dir := range dirs {
		if dir.ErrorCode == 0 || dir.ErrorCode == kerr.KafkaStorageError.Code {
			continue
		}
		for _, old := range last.of(id) {
			if old.Dir == dir.Dir {
				dirs[i] = old
			}
		}
	}
	return dirs
}

// localDirs sorts the dirs, and leaves out the one under which some brokers list their object storage.
func localDirs(dirs []kmsg.DescribeLogDirsResponseDir) []kmsg.DescribeLogDirsResponseDir {
	dirs = slices.DeleteFunc(dirs, func(d kmsg.DescribeLogDirsResponseDir) bool { return strings.HasPrefix(d.Dir, "remote://") })
	slices.SortFunc(dirs, func(a, b kmsg.DescribeLogDirsResponseDir) int { return cmp.Compare(a.Dir, b.Dir) })
	return dirs
}

// addCopies notes in unlisted the topics that have logs and no metadata.
func addCopies(topics map[string]*model.Topic, id model.BrokerID, dirs []kmsg.DescribeLogDirsResponseDir, unlisted map[string]bool) {
	for _, dir := range dirs {
		for _, t := range dir.Topics {
			topic := topics[t.Topic]
			for _, log := range t.Partitions {
				if topic == nil {
					unlisted[t.Topic] = true
				} else if p := topic.Partition(log.Partition); p != nil && slices.Contains(p.Holders(), id) {
					held := model.Copy{Broker: id, Dir: dir.Dir, Bytes: float64(max(0, log.Size)), Future: log.IsFuture}
					p.State.Copies = append(p.State.Copies, held)
				}
			}
		}
	}
}

// sizePartition takes the size that a new replica will reach from the leader. A tiered leader may itself have
// started small, so there it takes the largest replica in sync.
func sizePartition(t *model.Topic, p *model.Partition) {
	leaders, known := p.CopyOn(p.Leader())
	p.LocalBytes = leaders.Bytes
	for _, held := range p.State.Copies {
		if !known || t.Tiered && p.InSync(held.Broker) {
			p.LocalBytes = max(p.LocalBytes, held.Bytes)
		}
	}
	if known && leaders.Bytes < p.LocalBytes {
		p.CopyBytes = max(1, leaders.Bytes)
	}
}
