package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/model"
)

// Disk is a log dir on a file system of its own.
type Disk struct {
	model.LogDir
	logs    int
	deleted []deletedLog
}

// deletedLog is space that is not free yet.
type deletedLog struct {
	bytes   float64
	freedAt time.Duration
}

// Copy is a replica's log on a disk: a stretch of the partition's bytes.
type Copy struct {
	Disk       *Disk
	start, end float64
}

// Bytes is the copy's size.
func (l *Copy) Bytes() float64 { return l.end - l.start }

// Disk returns the broker's log dir with exactly that path, or nil.
func (b *Broker) Disk(path string) *Disk {
	for _, d := range b.Disks {
		if d.Path == path {
			return d
		}
	}
	return nil
}

// UsedBytes is the space that is taken on one of a broker's disks.
func (c *Cluster) UsedBytes(b *Broker, d *Disk) float64 {
	used := d.OtherBytes
	d.deleted = slices.DeleteFunc(d.deleted, func(l deletedLog) bool { return l.freedAt <= c.clock })
	for _, l := range d.deleted {
		used += l.bytes
	}
	for _, r := range b.Replicas {
		if r.Disk == d {
			used += r.Bytes()
		} else if r.Future != nil && r.Future.Disk == d {
			used += r.Future.Bytes()
		}
	}
	return used
}

func (b *Broker) wantDisk(p *Partition, d *Disk) {
	if b.wantedDisks == nil {
		b.wantedDisks = map[*Partition]*Disk{}
	}
	b.wantedDisks[p] = d
}

// diskFor picks the disk for a new replica: the one asked for, or else the one with the fewest logs, whatever its space.
func (b *Broker) diskFor(p *Partition) *Disk {
	if wanted := b.wantedDisks[p]; wanted != nil {
		delete(b.wantedDisks, p)
		return wanted
	}
	return slices.MinFunc(b.Disks, func(x, y *Disk) int {
		return cmp.Or(falseFirst(x.Failed, y.Failed), falseFirst(x.Cordoned, y.Cordoned), cmp.Compare(x.logs, y.logs))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func newCopy(d *Disk) Copy {
	d.logs++
	return Copy{Disk: d}
}

func (c *Cluster) deleteCopy(l *Copy) {
	if l != nil {
		l.Disk.logs--
		l.Disk.deleted = append(l.Disk.deleted, deletedLog{l.Bytes(), c.clock + c.staticDuration(deleteDelay, time.Millisecond)})
	}
}

func (c *Cluster) dropFuture(r *Replica) {
	c.deleteCopy(r.Future)
	r.Future = nil
}

// MoveToDisk starts, redirects or cancels a replica's move between two disks of a broker.
func (c *Cluster) MoveToDisk(b *Broker, p *Partition, path string) error {
	d := b.Disk(path)
	switch {
	case d == nil:
		return kerr.LogDirNotFound
	case d.Failed:
		return kerr.KafkaStorageError
	case d.Cordoned:
		return kerr.InvalidReplicaAssignment
	case p == nil:
		return kerr.ReplicaNotAvailable
	}
	r := p.On(b.ID)
	switch {
	case r == nil:
		b.wantDisk(p, d)
		return kerr.ReplicaNotAvailable
	case r.Disk.Failed:
		return kerr.KafkaStorageError
	case r.Future != nil && r.Future.Disk == d:
		return nil
	}
	c.change(p, func() {
		if c.dropFuture(r); r.Disk != d {
			r.Future = new(newCopy(d))
		}
	})
	return nil
}

// FailDisk takes a disk and its replicas offline. A broker that loses its last disk ends.
func (c *Cluster) FailDisk(b *Broker, d *Disk) { c.changeAll(func() { c.failDisk(b, d) }) }

func (c *Cluster) failDisk(b *Broker, d *Disk) {
	d.Failed = true
	for _, r := range b.Replicas {
		if r.Disk == d {
			c.leaveISR(r)
		}
		if r.Future != nil && (r.Disk == d || r.Future.Disk == d) {
			c.dropFuture(r)
		}
	}
	if !slices.ContainsFunc(b.Disks, func(d *Disk) bool { return !d.Failed }) {
		b.Running = false
		c.fence(b)
	}
}

func (c *Cluster) failFullDisks() {
	for _, b := range c.Brokers {
		for _, d := range b.Disks {
			if b.Running && !d.Failed && d.DiskBytes > 0 && c.UsedBytes(b, d) > d.DiskBytes {
				c.failDisk(b, d)
			}
		}
	}
}
