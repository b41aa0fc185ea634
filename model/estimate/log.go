package estimate

import (
	"cmp"
	"time"

	"evenkeel/model"
)

// logGrowth follows the log of a partition's leader. Its growth in bytes is the inbound traffic as long as nothing is
// deleted from it; otherwise its growth in offsets is, at the size that a record had when last seen.
type logGrowth struct {
	last    model.Offsets
	leader  model.BrokerID // whose log that was
	trimmed bool           // the local start had moved by then
	bytes   float64        // the log's size then, or zero

	recordBytes   float64
	recordBytesAt time.Time // when the log's growth last showed it
	in, messages  level
}

func (g *logGrowth) add(p *model.Partition, now model.Offsets) {
	seconds := now.At.Sub(g.last.At).Seconds()
	if now.At.IsZero() || !g.last.At.IsZero() && seconds <= 0 {
		return
	}
	held, _ := p.CopyOn(p.Leader())
	bytes, trimmed := held.Bytes, now.LocalStart != g.last.LocalStart
	if g.last.At.IsZero() {
		trimmed = false
	} else if records := float64(now.End - g.last.End); records >= 0 { // or else the log was truncated
		// Sizes are read just before offsets, so a deletion can show in the offsets one reading before it shows in the size.
		if intact := !trimmed && !g.trimmed && p.Leader() == g.leader; intact && records > 0 && bytes > g.bytes && (g.bytes > 0 || g.last.End == g.last.LocalStart) {
			g.recordBytes, g.recordBytesAt = (bytes-g.bytes)/records, now.At
		} else if g.recordBytes == 0 || now.At.Sub(g.recordBytesAt) > staleAfter {
			g.recordBytes = cmp.Or(meanRecordBytes(bytes, now), g.recordBytes)
		}
		g.in.add(records*g.recordBytes/seconds, seconds)
		g.messages.add(records/seconds, seconds)
	}
	g.last, g.leader, g.trimmed, g.bytes = now, p.Leader(), trimmed, bytes
}

// meanRecordBytes is the size of an offset on disk, or zero. Compaction makes it smaller than a record.
func meanRecordBytes(bytes float64, at model.Offsets) float64 {
	if at.End <= at.LocalStart {
		return 0
	}
	return bytes / float64(at.End-at.LocalStart)
}

// hint gives the size of a record by the metrics, for a log whose growth has not shown it of late.
func (g *logGrowth) hint(recordBytes float64, now time.Time) {
	if now.Sub(g.recordBytesAt) > staleAfter/2 {
		g.recordBytes, g.recordBytesAt = recordBytes, now.Add(-staleAfter/2)
	}
}

// remoteOffsets counts the offsets in object storage.
func (g *logGrowth) remoteOffsets() float64 {
	return float64(max(0, max(g.last.Uploaded, g.last.LocalStart)-g.last.Start))
}

// tailShare is the share of the local log that a follower starting at the tiered offset copies.
// Kafka saves nothing while the log on disk starts at zero.
func (g *logGrowth) tailShare() (share float64, saves bool) {
	at := g.last
	if at.LocalStart == 0 || at.Uploaded <= at.LocalStart || at.End <= at.LocalStart {
		return 0, false
	}
	return float64(max(0, at.End-at.Uploaded)) / float64(at.End-at.LocalStart), true
}
