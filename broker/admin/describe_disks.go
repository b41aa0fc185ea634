package admin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// lastDisks holds each broker's latest answer, which stands in while the broker gives none.
type lastDisks map[model.BrokerID][]kmsg.DescribeLogDirsResponseDir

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
	disks := lastDisks{}
	for i := range cluster.Brokers {
		b := &cluster.Brokers[i]
		switch reply := replies[b.ID]; {
		case reply != nil && denied(reply.ErrorCode):
			return refused("describe the log dirs", reply.ErrorCode)
		case reply != nil && reply.ErrorCode == 0:
			disks[b.ID] = c.disks.mend(b.ID, localDirs(reply.Dirs))
		default:
			disks[b.ID] = c.disks[b.ID]
			b.Unreachable, b.Excluded = b.Up(), b.Up()
		}
		addDirs(b, disks[b.ID])
		addCopies(cluster, b.ID, disks[b.ID])
	}
	c.disks = disks
	return nil
}

// mend puts the last answer in the place of a dir that the broker could not describe just now.
// Only a storage error means that the disk has failed.
func (last lastDisks) mend(id model.BrokerID, dirs []kmsg.DescribeLogDirsResponseDir) []kmsg.DescribeLogDirsResponseDir {
	for i, dir := range dirs {
		at := slices.IndexFunc(last[id], func(old kmsg.DescribeLogDirsResponseDir) bool { return old.Dir == dir.Dir })
		if dir.ErrorCode != 0 && dir.ErrorCode != kerr.KafkaStorageError.Code && at >= 0 {
			dirs[i] = last[id][at]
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

func addCopies(cluster *model.Cluster, id model.BrokerID, dirs []kmsg.DescribeLogDirsResponseDir) {
	for _, dir := range dirs {
		for _, t := range dir.Topics {
			topic := cluster.Topic(t.Topic)
			if topic == nil {
				continue
			}
			for _, log := range t.Partitions {
				if p := topic.Partition(log.Partition); p != nil && slices.Contains(p.Holders(), id) {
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

// volume is a file system that holds some of a broker's log dirs.
type volume struct {
	total, usable float64
	logs          float64 // the bytes of replicas
	dirs          []int
}

// holds guesses whether another dir lies on the volume, since each dir only reports its file system's figures.
func (v *volume) holds(other volume) bool {
	const (
		drift     = 4e6 // what may be written between two readings
		freshDisk = 0.9 // the share that is still free on a newly formatted disk
	)
	if v.total != other.total || math.Abs(v.usable-other.usable) > drift {
		return false
	}
	logs := v.logs + other.logs
	if logs <= drift { // new disks of one make look alike
		return v.usable < freshDisk*v.total
	}
	return logs <= v.total-v.usable+drift
}

// addDirs gives the broker its dirs and capacity. Dirs on one volume share it equally.
func addDirs(b *model.Broker, dirs []kmsg.DescribeLogDirsResponseDir) {
	var volumes []volume
	for i, dir := range dirs {
		b.Dirs = append(b.Dirs, model.LogDir{Path: dir.Dir, Failed: dir.ErrorCode != 0, Cordoned: dir.IsCordoned})
		if dir.ErrorCode != 0 || dir.TotalBytes <= 0 {
			continue
		}
		own := volume{total: float64(dir.TotalBytes), usable: float64(dir.UsableBytes), dirs: []int{i}}
		for _, t := range dir.Topics {
			for _, log := range t.Partitions {
				own.logs += float64(log.Size)
			}
		}
		if at := slices.IndexFunc(volumes, func(v volume) bool { return v.holds(own) }); at >= 0 {
			volumes[at].logs += own.logs
			volumes[at].dirs = append(volumes[at].dirs, i)
		} else {
			volumes = append(volumes, own)
		}
	}
	for _, v := range volumes {
		other, shares := max(0, v.total-v.usable-v.logs), float64(len(v.dirs))
		b.Capacity.DiskBytes += v.total
		b.OtherDiskBytes += other
		for _, i := range v.dirs {
			b.Dirs[i].DiskBytes, b.Dirs[i].OtherBytes = v.total/shares, other/shares
		}
	}
}
