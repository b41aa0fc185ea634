package show

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"evenkeel/model"
	"evenkeel/model/units"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

var dimensionHeadings = []string{"DISK", "CPU", "IN", "OUT", "REPLICAS", "LEADERS"}

// Amount writes a load in its dimension's unit.
func Amount(d model.Dimension, load float64) string {
	switch d {
	case model.Disk:
		return units.Bytes(load)
	case model.CPU:
		return strconv.FormatFloat(load, 'f', 2, 64)
	case model.NetworkIn, model.NetworkOut:
		return units.Rate(load)
	}
	return strconv.FormatFloat(load, 'f', 0, 64)
}

// standing marks a load that is outside its band or past its limit.
func standing(b *v1.BrokerLoad, d model.Dimension) (mark string, style Style) {
	const rounding = 1 + 1e-6
	load, high, limit := proto.LoadOf(b.GetLoad())[d], proto.LoadOf(b.GetHigh())[d], proto.LoadOf(b.GetLimit())[d]
	switch {
	case limit > 0 && load > limit*rounding:
		return "!", Red
	case high > 0 && load > high*rounding:
		return "▲", Yellow
	case load*rounding < proto.LoadOf(b.GetLow())[d]:
		return "▼", Cyan
	}
	return " ", Plain
}

const legend = "▲ above its band  ▼ below it  ! past its limit  CPU is in busy request handlers"

func known(a *v1.Assessment, d model.Dimension) bool {
	return !slices.ContainsFunc(a.GetGoals(), func(g *v1.Standing) bool { return g.GetGoal() == d.String() && g.GetUnknown() })
}

// loadCells gives each broker's loads, with bars against the busiest broker.
func loadCells(a *v1.Assessment) [][]Cell {
	rows := make([][]Cell, len(a.GetBrokers()))
	for d := range model.Dimensions {
		most := 0.0
		for _, b := range a.GetBrokers() {
			most = max(most, proto.LoadOf(b.GetLoad())[d])
		}
		for i, b := range a.GetBrokers() {
			load := proto.LoadOf(b.GetLoad())[d]
			mark, style := standing(b, d)
			cell := Cell{Amount(d, load) + mark, style, true}
			if !known(a, d) {
				cell = Cell{}
			} else if d < model.Replicas {
				cell.Text += bar(load/most, 4, " ")
			}
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}

func verdictOn(g *v1.Standing) Cell {
	switch {
	case g.GetUnknown():
		return Cell{Text: "no data", Style: Dim}
	case g.GetOverLimit() > 0:
		return Cell{Text: fmt.Sprintf("%d off, %d past a limit", g.GetMisses(), g.GetOverLimit()), Style: Red}
	case g.GetMisses() > 0:
		return Cell{Text: fmt.Sprintf("%d off", g.GetMisses()), Style: Yellow}
	case g.GetIdle():
		return Cell{Text: "idle", Style: Dim}
	}
	return Cell{Text: "met", Style: Green}
}

// obstacles says each thing that is in the way once, with the goals that it concerns and what would help.
func (p *Page) obstacles(goals []*v1.Standing) {
	var order []string
	concerned := map[string][]string{}
	for _, g := range goals {
		if g.GetMisses() == 0 || g.GetObstacle() == "" {
			continue
		}
		obstacle := joined("; remedy: ", g.GetObstacle(), g.GetRemedy())
		if concerned[obstacle] == nil {
			order = append(order, obstacle)
		}
		concerned[obstacle] = append(concerned[obstacle], g.GetGoal())
	}
	for _, obstacle := range order {
		p.Line(Yellow, "%s: %s", strings.Join(concerned[obstacle], ", "), obstacle)
	}
}

const needsMetrics = "CPU and outbound traffic come from --metrics-url or from sidecars, some seconds after a start."

// noData names the goals that cannot be judged, and says why.
func (p *Page) noData(goals []*v1.Standing, why string) {
	if unknown := namesOf(goals, (*v1.Standing).GetUnknown); unknown != "" {
		p.Line(Dim, "No data: %s. %s", unknown, why)
	}
}

// namesOf lists the goals that pass the test.
func namesOf(goals []*v1.Standing, test func(*v1.Standing) bool) string {
	var names []string
	for _, g := range goals {
		if test(g) {
			names = append(names, g.GetGoal())
		}
	}
	return strings.Join(names, ", ")
}

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func id(n int32) string { return strconv.Itoa(int(n)) }
