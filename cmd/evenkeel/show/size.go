package show

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"evenkeel/goals/sizing"
	"evenkeel/model"
	"evenkeel/model/units"
	"evenkeel/proto"
)

// Storage writes what a workload needs.
func (p *Page) Storage(w sizing.Workload, s sizing.Storage) {
	p.Line(Bold, "%s a day (%s), kept for %s, with %s", units.Bytes(w.IngestBytesPerSec*86400), units.Rate(w.IngestBytesPerSec),
		units.Duration(w.Retention), units.Count(w.Replicas, "replica"))
	p.Blank()
	row := func(name string, d sizing.Disks, objectStorage string) []Cell {
		brokers := ""
		if d.Brokers > 0 {
			brokers = strconv.Itoa(d.Brokers)
		}
		return []Cell{Left(name), Right(units.Bytes(d.Bytes)), Right(units.Bytes(d.WithHeadroom)), Right(brokers), Right(objectStorage)}
	}
	rows := [][]Cell{row("all on disks", s.Untiered, "")}
	if w.LocalRetention > 0 {
		rows = append(rows, row("tiered, "+units.Duration(w.LocalRetention)+" on disks", s.Tiered, units.Bytes(s.ObjectBytes)))
	}
	p.Table([]string{"STORAGE", "DISKS", "WITH " + units.Share(w.Headroom) + " HEADROOM", "BROKERS OF " + units.Bytes(w.DiskBytes), "OBJECT STORAGE"}, rows)
	p.Blank()
	if w.DiskBytes == 0 {
		p.Line(Dim, "Give a broker's disk, as in --disk 16TB, for the number of brokers.")
	} else {
		p.Line(Dim, "That counts disks only, in multiples of %s. Requests and network may need more brokers.", units.Count(w.Racks, "rack"))
	}
}

// Sizing writes the brokers that a cluster needs, and then the figures behind that.
func (p *Page) Sizing(r *sizing.Report) {
	p.brokerCount(r)
	section := func(headings []string, rows [][]Cell) {
		if len(rows) > 0 {
			p.Blank()
			p.Table(headings, rows)
		}
	}
	section([]string{"RESOURCE", "USED", "LIMIT", "SHARE", "PEAK", "GROWTH A DAY", "RUNS OUT"}, proto.Each(r.Resources, resourceRow))
	if len(r.Resources) > 0 && r.Resources[0].DaysLeft == nil {
		p.Line(Dim, "No growth is known. The daemon measures it from its second day on, or assume one with --monthly-growth.")
	}
	var failures [][]Cell
	for _, f := range r.Failures {
		failures = append(failures, failureRow(f.Dimension, "nothing", f.AllUp))
		if f.Broker.Load > f.AllUp.Load || f.Broker.Share > f.AllUp.Share {
			failures = append(failures, failureRow(f.Dimension, "broker "+f.Broker.Lost, f.Broker))
		}
		if f.Rack.Load > f.AllUp.Load || f.Rack.Share > f.AllUp.Share {
			failures = append(failures, failureRow(f.Dimension, "rack "+f.Rack.Lost, f.Rack))
		}
	}
	section([]string{"RESOURCE", "WORST LOSS", "HOTTEST BROKER", "LOAD", "OF CAPACITY", "PEAK"}, failures)
	section([]string{fmt.Sprintf("REPLACING BROKER %d", r.Replacement.Broker), "COPIES", "TAKES"}, replacementRows(r.Replacement))
	topicHeadings := []string{"DISK", "REMOTE", "CPU", "NETWORK IN", "NETWORK OUT", "DISK A DAY", "TRAFFIC A DAY"}
	section(append([]string{"HEAVIEST TOPICS"}, topicHeadings...), proto.Each(r.Heaviest, topicRow))
	section(append([]string{"FASTEST GROWING"}, topicHeadings...), proto.Each(r.Growing, topicRow))
	section([]string{"OVERLOADED PARTITIONS", "BUSIEST TAKES", "MESSAGES/S", "PARTITIONS", "NEEDS"}, proto.Each(r.Splits, splitRow))
}

func (p *Page) brokerCount(r *sizing.Report) {
	b := r.Brokers
	if b.Needed == 0 {
		p.Line(Red, "Needs at least %s (has %d), and no number is proved: %s.", units.Count(b.AtLeast, "broker"), b.Present, b.Obstacle)
	} else {
		p.Line(Bold, "Needs %s in %s (has %d).", units.Count(b.Needed, "broker"), units.Count(b.Racks, "rack"), b.Present)
		setBy := "That is set by " + b.SetBy
		if b.Needed > b.AtLeast {
			setBy = fmt.Sprintf("The totals would fit on %d (set by %s), but no plan for fewer was found", b.AtLeast, b.SetBy)
		}
		proof := "Every broker is within its limits without any move"
		if b.Proof.LeaderChanges > 0 {
			proof = fmt.Sprintf("A plan that changes %s keeps every broker within its limits", units.Count(b.Proof.LeaderChanges, "leader"))
		}
		if b.Proof.ReplicaMoves > 0 {
			proof = fmt.Sprintf("A plan that moves %s (%s) keeps every broker within its limits", units.Count(b.Proof.ReplicaMoves, "replica"), units.Bytes(b.Proof.Bytes))
		}
		p.Line(Plain, "%s. %s.", setBy, proof)
	}
	if len(r.Periods) == 0 {
		p.Line(Yellow, "There is no history of busy periods, so this is for the load at this moment.")
	} else {
		p.Line(Plain, "It counts the present and the busy periods: %s.", strings.Join(r.Periods, ", "))
	}
	for _, omitted := range r.NotCounted {
		p.Line(Yellow, "Not counted: %s, since %s. It may need more brokers.", omitted.Dimension, omitted.Reason)
	}
}

// ifAny is a figure's cell, left empty unless the figure is above zero.
func ifAny(figure float64, written string) Cell {
	if figure <= 0 {
		written = ""
	}
	return Right(written)
}

func resourceRow(r sizing.Resource) []Cell {
	const tenYears = 3650
	var runsOut Cell
	switch {
	case r.DaysLeft == nil:
	case *r.DaysLeft == 0:
		runsOut = Cell{Text: "already", Style: Red}
	case *r.DaysLeft > tenYears:
		runsOut.Text = "in over ten years"
	default:
		runsOut.Text = "in " + units.Count(int(math.Ceil(*r.DaysLeft)), "day")
	}
	return []Cell{
		Left(r.Dimension.String()), Right(Amount(r.Dimension, r.Used)), Right(Amount(r.Dimension, r.Limit)),
		Right(units.Share(r.Used / r.Limit)), Left(r.Period), ifAny(r.PerDay, Amount(r.Dimension, r.PerDay)), runsOut,
	}
}

func failureRow(d model.Dimension, lost string, h sizing.Hottest) []Cell {
	share := ifAny(h.Share, units.Share(h.Share))
	if h.Share > 1 {
		share.Style = Red
	}
	return []Cell{Left(d.String()), Left(lost), Right(strconv.Itoa(int(h.Broker))), Right(Amount(d, h.Load)), share, Left(h.Period)}
}

func replacementRows(r sizing.Replacement) [][]Cell {
	row := func(name string, c sizing.Copying) []Cell {
		return []Cell{Left(name), Right(units.Bytes(c.Bytes)), Right(units.Duration(c.Duration()))}
	}
	rows := [][]Cell{row("as it is", r.AsItIs)}
	if r.WithoutTiering.Bytes > r.AsItIs.Bytes {
		rows = append(rows, row("without tiering", r.WithoutTiering))
	}
	if r.AllTiered.Seconds > 0 && r.AllTiered.Bytes < r.AsItIs.Bytes {
		rows = append(rows, row("all tiered, "+units.Duration(time.Duration(r.LocalRetentionSeconds)*time.Second)+" on disk", r.AllTiered))
	}
	return rows
}

func topicRow(t sizing.TopicLoad) []Cell {
	amount := func(d model.Dimension) Cell { return ifAny(t.Load[d], Amount(d, t.Load[d])) }
	return []Cell{
		Left(t.Name), amount(model.Disk), ifAny(t.RemoteBytes, units.Bytes(t.RemoteBytes)), amount(model.CPU), amount(model.NetworkIn), amount(model.NetworkOut),
		ifAny(t.DiskBytesPerDay, "+"+units.Bytes(t.DiskBytesPerDay)), ifAny(t.TrafficPerDay, fmt.Sprintf("+%.1f%%", 100*t.TrafficPerDay)),
	}
}

func splitRow(s sizing.TopicSplit) []Cell {
	needs := units.Count(s.Needed, "partition")
	if s.Needed <= s.Partitions {
		needs = "more even keys"
	}
	return []Cell{
		Left(s.Topic), Right(units.Rate(s.BytesInPerSec)), ifAny(s.MessagesPerSec, fmt.Sprintf("%.0f", s.MessagesPerSec)),
		Right(strconv.Itoa(s.Partitions)), Left(needs),
	}
}
