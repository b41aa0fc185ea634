package show

import (
	"slices"
	"strings"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/model"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

// listed bounds each list of things that an operator should look at.
const listed = 10

// Status writes what is happening or why nothing is, the brokers and the goals.
func (p *Page) Status(s *v1.Status, now time.Time) {
	style := Bold
	if len(s.GetAlerts()) > 0 {
		style = Red
	} else if s.GetVerdict().GetOutcome() == string(policy.Balanced) {
		style = Green
	}
	p.Line(style, "%s", verdict(s.GetVerdict(), now))
	for _, v := range s.GetWaiting() {
		if v.GetDetail() != s.GetVerdict().GetDetail() {
			p.Line(Plain, "also %s", verdict(v, now))
		}
	}
	if run := s.GetRun().GetRun(); run != nil && run.GetResult() == "" {
		p.Line(Plain, "run %d  %s", s.GetRun().GetId(), progress(run.GetProgress()))
		p.problems(run)
	}
	p.warnings(s, now)
	if s.GetObservedAt() == nil {
		return
	}
	p.Blank()
	p.brokers(s)
	p.Blank()
	p.goals(s)

	throttle := "adapts"
	if s.GetPinnedThrottle() > 0 {
		throttle = "is pinned at " + units.Rate(s.GetPinnedThrottle())
	}
	if s.GetDryRun() {
		throttle += "; this is a dry run"
	}
	p.Line(Dim, "Cluster %s, seen %s ago; the throttle %s", s.GetClusterId(), units.Duration(now.Sub(s.GetObservedAt().AsTime())), throttle)
}

func verdict(v *v1.Verdict, now time.Time) string {
	line := v.GetOutcome() + ": " + v.GetDetail()
	switch left := v.GetUntil().AsTime().Sub(now); {
	case left < time.Second:
		return line
	case slices.Contains([]policy.Outcome{policy.DryRun, policy.Proposed, policy.Stuck}, policy.Outcome(v.GetOutcome())): // time does not end these
		return line + " (planned again in " + units.Duration(left) + ")"
	default:
		return line + " (for " + units.Duration(left) + " more)"
	}
}

func (p *Page) warnings(s *v1.Status, now time.Time) {
	for _, alert := range s.GetAlerts() {
		if !strings.HasSuffix(alert, s.GetVerdict().GetDetail()) {
			p.Line(Red, "alert: %s", alert)
		}
	}
	for _, f := range s.GetForeign()[:min(listed, len(s.GetForeign()))] {
		p.Line(Yellow, "someone else has been moving %s/%d for at least %s", f.GetTopic(), f.GetPartition(), units.Duration(now.Sub(f.GetFirstSeen().AsTime())))
	}
	p.more(int(s.GetForeignCount()) - listed)
	for _, stray := range s.GetStrays()[:min(listed, len(s.GetStrays()))] {
		p.Line(Yellow, "no move needs %s; unless it is meant, clear it:", stray.GetSetting())
		p.Line(Plain, "  %s", stray.GetClear())
	}
	p.more(int(s.GetStrayCount()) - listed)
}

func (p *Page) more(n int) {
	if n > 0 {
		p.Line(Dim, "and %d more; --output json lists them", n)
	}
}

func (p *Page) brokers(s *v1.Status) {
	rows := loadCells(s.GetAssessment())
	for i, b := range s.GetBrokers() {
		state := Left(joined(", ", b.GetHealth(), b.GetRole()))
		if b.GetHealth() != string(policy.Up) {
			state.Style = Red
		}
		rows[i] = slices.Insert(rows[i], 0, Right(id(b.GetId())), Left(s.GetAssessment().GetBrokers()[i].GetRack()), state, Left(b.GetSource()))
	}
	p.Table(append([]string{"BROKER", "RACK", "STATE", "SEEN BY"}, dimensionHeadings...), rows)
	p.Line(Dim, legend)
	for _, b := range s.GetBrokers() {
		if note := joined("; ", b.GetNote(), SourceProblem(b)); note != "" {
			p.Line(Plain, "broker %d: %s", b.GetId(), note)
		}
	}
}

// SourceProblem is what is wrong with a broker's metrics. That a broker which is down has none is no problem of theirs.
func SourceProblem(b *v1.Broker) string {
	if slices.Contains([]policy.Health{policy.Down, policy.Dead, policy.Fenced}, policy.Health(b.GetHealth())) {
		return ""
	}
	return b.GetSourceProblem()
}

func (p *Page) goals(s *v1.Status) {
	var met, missed, ignored []string
	for _, g := range s.GetAssessment().GetGoals() {
		name := g.GetGoal()
		if !g.GetMet() {
			name += " (" + verdictOn(g).Text + ")"
		}
		switch {
		case g.GetUnknown():
		case g.GetIdle() || !g.GetMet() && slices.Contains(s.GetIgnoredGoals(), g.GetGoal()):
			ignored = append(ignored, name)
		case g.GetMet():
			met = append(met, name)
		default:
			missed = append(missed, name)
		}
	}
	for _, group := range []struct {
		style Style
		name  string
		goals []string
	}{{Green, "Goals met", met}, {Yellow, "Not met", missed}, {Dim, "Too little used to be evened out unasked", ignored}} {
		if len(group.goals) > 0 {
			p.Line(group.style, "%s: %s", group.name, strings.Join(group.goals, ", "))
		}
	}
	why := "Readings are awaited."
	if slices.ContainsFunc(s.GetBrokers(), func(b *v1.Broker) bool { return b.GetSource() == string(model.SourceAdmin) }) {
		why = needsMetrics
	}
	p.noData(s.GetAssessment().GetGoals(), why)
	p.obstacles(s.GetAssessment().GetGoals())
}
