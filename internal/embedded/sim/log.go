package sim

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// log is a partition's history as positions in a stream of bytes. Synthetic traffic only moves the positions.
// Real batches lie among it, and a consumer sees the rest as gaps in the offsets.
type log struct {
	start, uploaded, end float64
	recordBytes          float64 // of synthetic records
	batches              []Batch
	origin               mark // the end of the last batch that retention has dropped
}

// mark ties an offset to a position.
type mark struct {
	position float64
	offset   int64
}

// Batch is a record batch that a client has produced.
type Batch struct {
	Data       []byte
	Records    int32
	ProducerID int64 // negative unless the producer is idempotent
	Sequence   int32
	Epoch      int16
	Latest     time.Time
	at         mark
}

func (b *Batch) after() mark {
	return mark{b.at.position + float64(len(b.Data)), b.at.offset + int64(b.Records)}
}

// offsetAt is the offset of the record that holds a position.
func (l *log) offsetAt(position float64) int64 {
	from := l.origin
	if i := sort.Search(len(l.batches), func(i int) bool { return l.batches[i].at.position > position }); i > 0 {
		if from = l.batches[i-1].after(); position < from.position {
			return l.batches[i-1].at.offset
		}
	}
	return from.offset + int64(max(0, position-from.position)/l.recordBytes)
}

// Offsets are the bounds of a partition's log, as its leader sees them.
type Offsets struct {
	Start, LocalStart, End int64
	// Pending is the first offset that is not uploaded, or -1 before the first upload.
	Pending int64
}

// Led returns a partition that a broker leads, brought up to the present.
func (c *Cluster) Led(b *Broker, topic string, id int32) (*Partition, error) {
	p := c.Partition(topic, id)
	if p == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	if p.Leader == nil || p.Leader.Broker != b {
		return nil, kerr.NotLeaderForPartition
	}
	c.flow(p)
	return p, nil
}

// Offsets gives the bounds of a partition that has a leader.
func (p *Partition) Offsets() Offsets {
	offsets := Offsets{Start: p.offsetAt(p.start), LocalStart: p.offsetAt(p.Leader.start), End: p.offsetAt(p.end), Pending: -1}
	if p.uploaded > 0 {
		offsets.Pending = p.offsetAt(p.uploaded)
	}
	return offsets
}

// EndOffset is the end of one of the partition's copies.
func (p *Partition) EndOffset(l *Copy) int64 { return p.offsetAt(l.end) }

// OffsetAfter is the first offset written at or after a time, or -1. Synthetic records are taken to have come at the present rate.
func (c *Cluster) OffsetAfter(p *Partition, t time.Time) int64 {
	if rate := p.rate().BytesInPerSec; rate > 0 && t.Before(c.Now()) {
		return p.offsetAt(max(p.start, p.end-rate*c.Now().Sub(t).Seconds()))
	}
	if i := slices.IndexFunc(p.batches, func(b Batch) bool { return !b.Latest.Before(t) }); i >= 0 {
		return p.batches[i].at.offset
	}
	return -1
}

// RemoteBytes is what the remote store holds of the partition, including what is still on disk too.
func (p *Partition) RemoteBytes() float64 { return max(0, p.uploaded-p.start) }

// UploadLag is what awaits upload, without the active segment.
func (p *Partition) UploadLag() float64 {
	if !p.Topic.Tiered {
		return 0
	}
	return max(0, p.uploadable()-max(p.uploaded, p.start))
}

// Append adds a batch to the log of a partition that has a leader, and returns its offset.
// A batch that an idempotent producer sends again is not added twice.
func (c *Cluster) Append(p *Partition, batch Batch, acksAll bool) (int64, error) {
	if offset, repeated, err := p.checkSequence(batch); repeated || err != nil {
		return offset, err
	}
	if acksAll && !p.enoughInSync() {
		return 0, kerr.NotEnoughReplicas
	}
	bytes := float64(len(batch.Data))
	batch.at = mark{p.end, p.offsetAt(p.end)}
	p.batches = append(p.batches, batch)
	p.write(bytes, float64(batch.Records), 1)
	c.retain(p)

	leader := p.Leader.Broker
	leader.Counters.BusySeconds += requestCost + byteCost*bytes
	for _, r := range p.Replicas {
		if r.InSync && r != p.Leader {
			c.chargeQuotas(r, bytes)
		}
	}
	return batch.at.offset, nil
}

// checkSequence holds a batch against its producer's last five, as Kafka does.
func (l *log) checkSequence(batch Batch) (offset int64, repeated bool, err error) {
	const remembered = 5
	seen := 0
	for i := len(l.batches) - 1; i >= 0 && seen < remembered && batch.ProducerID >= 0; i-- {
		earlier := &l.batches[i]
		if earlier.ProducerID != batch.ProducerID {
			continue
		}
		if seen++; earlier.Epoch != batch.Epoch || seen == 1 && earlier.Sequence+earlier.Records == batch.Sequence {
			return 0, false, nil
		}
		if earlier.Sequence == batch.Sequence {
			return earlier.at.offset, true, nil
		}
	}
	if seen > 0 {
		return 0, false, kerr.OutOfOrderSequenceNumber
	}
	return 0, false, nil
}

// Read returns batches from an offset on: as many as fit, and at least one if there is any.
func (c *Cluster) Read(p *Partition, offset int64, maxBytes int) ([]byte, error) {
	bounds := p.Offsets()
	if offset < bounds.Start || offset > bounds.End {
		return nil, kerr.OffsetOutOfRange
	}
	if offset < bounds.LocalStart && c.remoteBroken {
		return nil, kerr.UnknownServerError
	}
	first := sort.Search(len(p.batches), func(i int) bool { return p.batches[i].after().offset > offset })
	var data []byte
	for _, batch := range p.batches[first:] {
		if len(data) > 0 && len(data)+len(batch.Data) > maxBytes {
			break
		}
		data = append(data, batch.Data...)
	}
	p.Leader.serve(float64(len(data)))
	p.Leader.Broker.Counters.BusySeconds += byteCost * float64(len(data))
	return data, nil
}

// segmentStart rounds a position down to the start of its segment.
func (t *Topic) segmentStart(position float64) float64 {
	if t.segmentBytes == 0 {
		return position
	}
	return math.Floor(position/t.segmentBytes) * t.segmentBytes
}

func (p *Partition) uploadable() float64 {
	if p.Topic.segmentBytes == 0 {
		return p.end - p.load.TailBytes
	}
	return p.Topic.segmentStart(p.end)
}

// retention is the bytes to keep in all and on disk. A topic's configs win over a partition's stated sizes.
func (p *Partition) retention() (total, local float64) {
	t := p.Topic
	total, local = t.keepBytes, t.keepLocalBytes
	if total < 0 {
		total = cmp.Or(p.load.LocalBytes+p.load.RemoteBytes, math.MaxFloat64)
	}
	if local < 0 {
		local = cmp.Or(p.load.LocalBytes, total)
	}
	return total, local
}

// retain uploads what it can, and deletes what is past its retention. Nothing leaves a disk before it is uploaded.
func (c *Cluster) retain(p *Partition) {
	t := p.Topic
	total, local := p.retention()
	if t.uploads && !c.remoteBroken {
		p.uploaded = max(p.uploaded, p.uploadable())
	}
	if p.end > total {
		p.start = max(p.start, t.segmentStart(p.end-total))
	}
	for len(p.batches) > 0 && p.batches[0].after().position <= p.start {
		p.origin, p.batches[0] = p.batches[0].after(), Batch{}
		p.batches = p.batches[1:]
	}
	for _, r := range p.Replicas {
		if !r.Broker.Running {
			continue
		}
		if r.InSync {
			r.start = max(r.start, p.start)
		}
		if t.Tiered && r.end > local {
			r.start = max(r.start, min(p.uploaded, t.segmentStart(r.end-local)))
		}
	}
}

// truncate cuts the log and every replica back to a position.
func (p *Partition) truncate(end float64) {
	p.batches = slices.DeleteFunc(p.batches, func(b Batch) bool { return b.after().position > end })
	p.start, p.uploaded, p.end = min(p.start, end), min(p.uploaded, end), end
	for _, r := range p.Replicas {
		r.start, r.end, r.eligible = min(r.start, end), min(r.end, end), false
	}
}

// BreakRemoteStore stops, or restarts, uploads and all that reads the remote store.
func (c *Cluster) BreakRemoteStore(broken bool) { c.changeAll(func() { c.remoteBroken = broken }) }
