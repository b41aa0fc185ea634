package show

import (
	"cmp"
	"strconv"
	"time"

	"evenkeel/balancer/store"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

// History writes the entries, which come newest first, so that the newest is last on the screen.
func (p *Page) History(events []*v1.Event) {
	if len(events) == 0 {
		p.Line(Plain, "The history holds nothing of that kind.")
	}
	var rows [][]Cell
	for i := range events {
		e := events[len(events)-1-i]
		what := Left(e.GetSummary())
		if run := e.GetRun(); run != nil {
			what = Cell{Text: what.Text + ": " + outcome(e), Style: Bold}
		}
		rows = append(rows, []Cell{
			Right(strconv.FormatUint(e.GetId(), 10)), Left(e.GetAt().AsTime().Local().Format(time.DateTime)), Left(cmp.Or(e.GetBy(), "evenkeel")), what,
		})
		for _, m := range e.GetMoves() {
			cells := moveCells(m.GetMove())
			rows = append(rows, []Cell{{}, {}, {}, Left("  " + joined(", ", cells[0].Text+" "+cells[1].Text, cells[2].Text, "for "+cells[3].Text, m.GetPhase(), m.GetDetail()))})
		}
	}
	p.Table([]string{"ID", "TIME", "BY", "WHAT"}, rows)
}

// Ended writes how a run has ended.
func (p *Page) Ended(e *v1.Event) {
	made, style := e.GetRun().GetMade(), Green
	if e.GetRun().GetResult() != string(store.Complete) {
		style = Red
	}
	dropped := ""
	if made.GetDroppedReplicas() > 0 {
		dropped = ", dropped " + units.Count(int(made.GetDroppedReplicas()), "replica")
	}
	p.Line(style, "Run %d: %s. It made %s and %s%s, and copied %s.", e.GetId(), outcome(e), units.Count(int(made.GetReplicaMoves()), "replica move"),
		units.Count(int(made.GetLeaderChanges()), "leader change"), dropped, units.Bytes(made.GetBytes()+made.GetDiskBytes()))
	p.problems(e.GetRun())
}

func outcome(e *v1.Event) string {
	run := e.GetRun()
	if run.GetResult() == "" {
		return "running"
	}
	return joined(": ", run.GetResult()+" after "+units.Duration(run.GetEndedAt().AsTime().Sub(e.GetAt().AsTime())), run.GetDetail())
}

func (p *Page) problems(run *v1.Run) {
	problems := run.GetProgress().GetProblems()
	for _, problem := range problems[:min(listed, len(problems))] {
		p.Line(Yellow, "  %s", problem)
	}
	p.more(len(problems) - listed)
}
