package admin

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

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
