package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evenkeel/model"
	"evenkeel/model/units"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

// Plan writes each broker and goal before and after, the largest moves with their reasons, and the cost.
// The request may be nil, where it is not known.
func (p *Page) Plan(plan *v1.Plan, request *v1.CreatePlanRequest) {
	pursued := slices.DeleteFunc(slices.Clone(plan.GetAfter().GetGoals()), func(g *v1.Standing) bool {
		return len(request.GetGoals()) > 0 && !slices.Contains(request.GetGoals(), g.GetGoal())
	})
	p.planBrokers(plan)
	p.Blank()
	p.planGoals(plan)
	p.noData(plan.GetAfter().GetGoals(), needsMetrics)
	if idle := namesOf(pursued, (*v1.Standing).GetIdle); idle != "" {
		p.Line(Dim, "Too little used for differences to count: %s.", idle)
	}
	p.obstacles(pursued)
	for _, note := range plan.GetNotes() {
		p.Line(Plain, "note: %s", note)
	}
	p.Blank()
	if plan.GetMoveCount() == 0 {
		p.noMoves(pursued)
		return
	}
	shown := slices.SortedStableFunc(slices.Values(plan.GetMoves()), func(a, b *v1.Move) int { return cmp.Compare(b.GetBytes(), a.GetBytes()) })
	shown = shown[:min(listed, len(shown))]
	p.Table([]string{"PARTITION", "REPLICAS", "COPIES", "FOR"}, proto.Each(shown, moveCells))
	p.more(int(plan.GetMoveCount()) - len(shown))
	p.Blank()
	p.Line(Bold, "%s %s.", strings.TrimSpace("Plan "+plan.GetId()), Cost(plan.GetCost()))
	p.Line(Plain, "%s, %s, %s across racks; about %s.", units.Count(int(plan.GetCost().GetReplicaMoves()), "replica move"),
		units.Count(int(plan.GetCost().GetLeaderChanges()), "leader change"), units.Bytes(plan.GetCost().GetCrossRackBytes()),
		units.Duration(plan.GetExpectedTime().AsDuration()))
	switch {
	case plan.GetHypothetical():
		p.Line(Dim, "It assumes brokers that do not exist, so it cannot be applied.")
	case plan.GetId() != "" && len(request.GetRemoveBrokers()) > 0:
		p.Line(Dim, "Nothing has changed. To drain and keep empty: evenkeel broker remove %s", IDs(request.GetRemoveBrokers()))
	case plan.GetId() != "":
		p.Line(Dim, "Nothing has changed. To run it: evenkeel apply %s", plan.GetId())
	default:
		p.Line(Dim, "Nothing has changed.")
	}
}

// noMoves tells a cluster that needs nothing from one that cannot be helped, or cannot be judged.
func (p *Page) noMoves(pursued []*v1.Standing) {
	some := func(is func(*v1.Standing) bool) bool { return slices.ContainsFunc(pursued, is) }
	urgent := func(g *v1.Standing) bool {
		return g.GetOverLimit() > 0 || g.GetGoal() == string(model.GoalRepair) && g.GetMisses() > 0
	}
	switch {
	case some(urgent):
		p.Line(Red, "No move that was allowed can help. What is in the way is named above.")
	case some(func(g *v1.Standing) bool { return g.GetMisses() > 0 }):
		p.Line(Bold, "Nothing to do: no move that was allowed is worth its cost.")
	case some((*v1.Standing).GetIdle) && !some(func(g *v1.Standing) bool { return g.GetMet() && !g.GetIdle() }):
		p.Line(Bold, "Nothing to do: there is too little load to even out.")
	case some((*v1.Standing).GetMet) || !some((*v1.Standing).GetUnknown):
		p.Line(Green, "Nothing to do: every goal that was asked for and can be judged is met.")
	default:
		p.Line(Yellow, "No plan: there is no data for the goals that were asked for.")
	}
}

// Cost says what a plan copies, and what it does not have to.
func Cost(c *v1.Cost) string {
	if c.GetReplicaMoves() == 0 && c.GetDiskBytes() == 0 {
		return "copies nothing"
	}
	said := "copies " + units.Bytes(c.GetBytes())
	if c.GetDiskBytes() > 0 {
		said += " between brokers and " + units.Bytes(c.GetDiskBytes()) + " between disks"
	}
	if c.GetRemoteBytes() > 0 {
		said += ", leaves " + units.Bytes(c.GetRemoteBytes()) + " in object storage"
	}
	return said
}

func (p *Page) planBrokers(plan *v1.Plan) {
	before := map[int32]model.Load{}
	for _, b := range plan.GetBefore().GetBrokers() {
		before[b.GetId()] = proto.LoadOf(b.GetLoad())
	}
	rows := proto.Each(plan.GetAfter().GetBrokers(), func(b *v1.BrokerLoad) []Cell {
		row := []Cell{Right(id(b.GetId())), Left(b.GetRack())}
		for d := range model.Dimensions {
			was, will := Amount(d, before[b.GetId()][d]), Amount(d, proto.LoadOf(b.GetLoad())[d])
			mark, style := standing(b, d)
			cell := Cell{will + mark, style, true}
			if !known(plan.GetAfter(), d) {
				cell = Cell{}
			} else if was != will {
				cell.Text = strings.TrimSuffix(was, "/s") + " → " + cell.Text
			}
			row = append(row, cell)
		}
		return row
	})
	p.Table(append([]string{"BROKER", "RACK"}, dimensionHeadings...), rows)
	if plan.GetMoveCount() == 0 {
		p.Line(Dim, legend)
	} else {
		p.Line(Dim, "before → after  "+legend)
	}
}

// planGoals leaves out the goals that are met and stay so, and those without data.
func (p *Page) planGoals(plan *v1.Plan) {
	var rows [][]Cell
	for i, after := range plan.GetAfter().GetGoals() {
		before := plan.GetBefore().GetGoals()[i]
		row := []Cell{Left(after.GetGoal()), verdictOn(before), verdictOn(after), {}, {}, {}}
		at := slices.IndexFunc(plan.GetReasons(), func(r *v1.Reason) bool { return r.GetGoal() == after.GetGoal() })
		if at >= 0 {
			cost := plan.GetReasons()[at].GetCost()
			row[3], row[4], row[5] = Right(id(cost.GetReplicaMoves())), Right(id(cost.GetLeaderChanges())), Right(units.Bytes(cost.GetBytes()+cost.GetDiskBytes()))
		}
		if at >= 0 || before.GetMisses() > 0 || after.GetMisses() > 0 {
			rows = append(rows, row)
		}
	}
	p.Table([]string{"GOAL", "BEFORE", "AFTER", "MOVES", "LEADERS", "COPIES"}, rows)
}

// IDs lists brokers as a command takes them.
func IDs(ids []int32) string { return strings.Join(proto.Each(ids, id), ",") }

func moveCells(m *v1.Move) []Cell {
	change := IDs(m.GetFrom()) + " → " + IDs(m.GetTo())
	if slices.Equal(m.GetFrom(), m.GetTo()) {
		dirs := proto.Each(m.GetDirs(), func(d *v1.Move_Dir) string { return fmt.Sprintf("%d to %s", d.GetBroker(), d.GetPath()) })
		change = cmp.Or(strings.Join(dirs, ", "), "elect "+id(m.GetTo()[0]))
	}
	return []Cell{Left(fmt.Sprintf("%s/%d", m.GetTopic(), m.GetPartition())), Left(change), Right(units.Bytes(m.GetBytes())), Left(m.GetReason())}
}
