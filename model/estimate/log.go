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

	// meanBytes is the size of an offset on disk, or zero. A deletion between reading the size and the start overstates
	// that, so it is the lesser of the last two readings.
	meanBytes float64
	// A record's size, as the log's growth last showed it, when that was and where the log then ended.
	grownBytes float64
	grownAt    time.Time
	grownEnd   int64
	// correction is how many times larger the metrics find records than the log does, or zero where the two agree.
	correction float64

	in, messages level
}

func (g *logGrowth) add(leader model.BrokerID, now model.Offsets) {
	before := *g
	seconds, records := now.At.Sub(before.last.At).Seconds(), float64(now.End-before.last.End)
	if now.At.IsZero() || seconds == 0 {
		return
	}
	g.last, g.leader = now, leader
	if g.meanBytes = meanRecordBytes(now); meanRecordBytes(before.last) > 0 {
		g.meanBytes = min(g.meanBytes, meanRecordBytes(before.last))
	}
	if before.last.At.IsZero() {
		return
	}
	g.trimmed = now.LocalStart != before.last.LocalStart
	if records < 0 || seconds < 0 { // the log was truncated, or the clock set back
		return
	}
	// Sizes are read just before starts, so a deletion can show in the start one reading before it shows in the size.
	intact := !g.trimmed && !before.trimmed && g.leader == before.leader && (before.last.Bytes > 0 || before.last.End == before.last.LocalStart)
	if intact && records > 0 && now.Bytes > before.last.Bytes {
		g.grownBytes, g.grownAt, g.grownEnd = (now.Bytes-before.last.Bytes)/records, now.At, now.End
	}
	recordBytes, shown := g.recordBytes()
	if !shown {
		recordBytes *= cmp.Or(g.correction, 1)
	}
	g.in.add(records*recordBytes/seconds, seconds)
	g.messages.add(records/seconds, seconds)
}

// recordBytes is the size of a record by the log alone. Unless its growth has shown that lately, it is the mean of
// what is on disk, and failing that one byte, for the metrics to correct.
func (g *logGrowth) recordBytes() (bytes float64, shown bool) {
	if g.last.At.Sub(g.grownAt) <= staleAfter && g.last.LocalStart < g.grownEnd {
		return g.grownBytes, true
	}
	return cmp.Or(g.meanBytes, g.grownBytes, 1), false
}

// meanRecordBytes is the size of an offset on disk, or zero. Compaction makes it smaller than a record.
func meanRecordBytes(at model.Offsets) float64 {
	if at.End <= at.LocalStart {
		return 0
	}
	return at.Bytes / float64(at.End-at.LocalStart)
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
