package estimate

import (
	"slices"

	"evenkeel/model"
)

// fillDisks applies what the sidecar knows of the disks. Its file systems count only where Kafka tells of none.
func fillDisks(b *model.Broker, machine model.Machine, held func() map[model.DirChoice]float64) {
	if machine.StatedDiskBytes > 0 {
		StateDisk(b, machine.StatedDiskBytes)
		return
	}
	if b.Capacity.DiskBytes > 0 || len(machine.Volumes) == 0 {
		return
	}
	for _, v := range machine.Volumes {
		other := v.TotalBytes - v.UsableBytes
		for _, path := range v.Dirs {
			other -= held()[model.DirChoice{Broker: b.ID, Dir: path}]
		}
		for _, path := range v.Dirs {
			if dir, shares := b.Dir(path), float64(len(v.Dirs)); dir != nil && !dir.Failed {
				dir.DiskBytes, dir.OtherBytes = v.TotalBytes/shares, max(0, other)/shares
				b.Capacity.DiskBytes += dir.DiskBytes
				b.OtherDiskBytes += dir.OtherBytes
			}
		}
	}
}

// heldBytes adds up the logs by log dir.
func heldBytes(c *model.Cluster) map[model.DirChoice]float64 {
	held := map[model.DirChoice]float64{}
	for _, p := range c.Partitions {
		for _, id := range p.Holders() {
			if log, ok := p.CopyOn(id); ok {
				held[model.DirChoice{Broker: id, Dir: log.Dir}] += log.Bytes
			}
		}
	}
	return held
}

// StateDisk gives a broker a capacity that is all for its replicas, whatever its file systems say. The log dirs share it
// by their sizes, or equally where one is unknown, and a failed dir's part is lost.
func StateDisk(b *model.Broker, bytes float64) {
	total := b.Capacity.DiskBytes
	bySize := total > 0 && !slices.ContainsFunc(b.Dirs, func(d model.LogDir) bool { return d.DiskBytes == 0 })
	b.Capacity.DiskBytes, b.OtherDiskBytes = bytes, 0
	for i := range b.Dirs {
		dir, share := &b.Dirs[i], 1/float64(len(b.Dirs))
		if bySize {
			share = dir.DiskBytes / total
		}
		dir.DiskBytes, dir.OtherBytes = share*bytes, 0
		if dir.Failed {
			b.Capacity.DiskBytes, dir.DiskBytes = max(1, b.Capacity.DiskBytes-dir.DiskBytes), 0
		}
	}
}
