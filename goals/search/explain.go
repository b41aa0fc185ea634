package search

import (
	"fmt"
	"slices"
	"strings"

	"evenkeel/model"
	"evenkeel/model/units"
)

// worthSaving is the share of a plan's bytes from which a saving is worth a note.
const worthSaving = 0.25

// explain says what is in the way of each goal that the plan leaves unmet, and adds the notes.
func (p *planner) explain(plan *model.Plan) {
	plan.After.Goals = slices.Clone(plan.After.Goals)
	for i := range plan.After.Goals {
		if s := &plan.After.Goals[i]; !s.Met() && (s.Obstacle == "" || s.Misses > s.Unavoidable && p.heldBack(s.Goal, plan)) {
			s.Obstacle, s.Remedy = p.obstacle(s.Goal, plan)
		}
	}
	if p.unfinished {
		plan.Notes = append(plan.Notes, "Some partitions would have to move twice, because of a full disk or a replica that has failed or is behind. Plan again once this plan has run.")
	}
	for _, note := range []string{p.tieredOffsetNote(plan.Moves), p.addedNote(), p.racklessNote()} {
		if note != "" {
			plan.Notes = append(plan.Notes, note)
		}
	}
}

// heldBack reports whether the request itself keeps the plan from the goal.
func (p *planner) heldBack(goal model.Goal, plan *model.Plan) bool {
	obstacle, _ := p.requestObstacle(goal, plan)
	return obstacle != ""
}

func (p *planner) requestObstacle(goal model.Goal, plan *model.Plan) (obstacle, remedy string) {
	r := p.request
	left := r.budget(model.CostOf(plan.Moves))
	switch {
	case !r.pursues(goal):
		return "this plan does not pursue it", "a plan for all goals"
	case r.LeadersOnly && goal != model.GoalDemotion:
		return "changes of leader alone cannot meet it", "a plan that may copy replicas"
	case p.rationed && r.MaxLeaderChanges > 0 && (left.leaders <= 0 || r.MaxBytes == 0):
		return "the plan may change only " + units.Count(r.MaxLeaderChanges, "leader"), "more changes of leader"
	case p.rationed && r.MaxBytes > 0 && goal != model.GoalDemotion:
		return "the plan may copy only " + units.Bytes(r.MaxBytes), "a larger budget"
	}
	return "", ""
}

func (p *planner) obstacle(goal model.Goal, plan *model.Plan) (obstacle, remedy string) {
	if obstacle, remedy = p.requestObstacle(goal, plan); obstacle != "" {
		return obstacle, remedy
	}
	switch goal {
	case model.GoalRepair, model.GoalReplication, model.GoalRacks, model.GoalDemotion:
		return p.placementObstacle(goal)
	}
	switch {
	case p.request.LimitsOnly && !slices.ContainsFunc(plan.After.Goals, func(s model.Standing) bool { return s.Goal == goal && s.OverLimit > 0 }):
		return "this plan only keeps capacity limits", "a plan for all goals"
	case goal == model.GoalLogDirs:
		return "no replica that may move fits the difference between the log dirs", "smaller partitions, or a wider tolerance"
	case len(p.request.Only) > 0:
		return "getting nearer would make another goal worse, or cost more than it gains", "a plan for all goals, or a wider tolerance"
	case len(p.request.Resting) > 0:
		return units.Count(len(p.request.Resting), "partition") + " moved lately and must rest", "time"
	}
	return p.loadObstacle(goal)
}

// loadObstacle explains a balance goal that the search came near to and could not meet.
func (p *planner) loadObstacle(goal model.Goal) (obstacle, remedy string) {
	if p.crampedDisks {
		return "disks are too near their limit for the moves that it would take", "more disk space, or more brokers"
	}
	for i := range p.survey.Gauges {
		g := &p.survey.Gauges[i]
		if key, share := g.Heaviest(); g.Dimension.Goal() == goal && g.Dimension < model.Replicas && share > p.request.Settings.ToleranceOf(goal) {
			return fmt.Sprintf("the load comes in pieces too large to share out: one replica of %s is %s of a broker's mean", key, units.Share(share)),
				fmt.Sprintf("more partitions for topic %s, or a wider tolerance", key.Topic)
		}
	}
	return "getting nearer would take more from other goals, or copy more, than it gains", "a wider tolerance, or more partitions for the heaviest topics"
}

// placementObstacle explains the first partition that still breaks the rule.
func (p *planner) placementObstacle(goal model.Goal) (obstacle, remedy string) {
	s, c := p.survey, p.survey.Cluster
	breaks := map[model.Goal]func(*model.Topic, *model.Partition) bool{
		model.GoalRepair:      func(_ *model.Topic, p *model.Partition) bool { return s.NeedsRepair(p) },
		model.GoalReplication: func(t *model.Topic, p *model.Partition) bool { return s.Factor(t, p) != len(p.Replicas) },
		model.GoalRacks:       func(_ *model.Topic, p *model.Partition) bool { return s.Crowded(p) },
		model.GoalDemotion:    func(_ *model.Topic, p *model.Partition) bool { return s.LedByDemoted(p) },
	}
	for t, partition := range c.Partitions {
		if !breaks[goal](t, partition) {
			continue
		}
		key := t.Key(partition)
		switch frozen := c.Frozen(partition); {
		case frozen == model.PartitionOffline:
			return fmt.Sprintf("%s: %s", key, frozen), "bringing back a broker that holds it"
		case frozen != model.Allowed:
			return fmt.Sprintf("%s: %s", key, frozen), "planning again once that has ended"
		case goal == model.GoalRacks && p.request.Settings.Excludes(t.Name):
			return fmt.Sprintf("topic %s is excluded", t.Name), "no longer excluding it"
		case goal == model.GoalDemotion:
			return fmt.Sprintf("%s has a replica on a cordoned broker, so Kafka refuses a new order", key), "lifting the cordon"
		}
		return p.nowhereToGo(key, partition)
	}
	return "", ""
}

// nowhereToGo tallies why each broker cannot take a replica of the partition.
func (p *planner) nowhereToGo(key model.PartitionKey, partition *model.Partition) (obstacle, remedy string) {
	const (
		holds     model.Refusal = "already holds it"
		rackTaken model.Refusal = "is in a rack that holds it already"
		blocked   model.Refusal = "cannot, while a broker that holds it is down or cordoned"
	)
	c := p.survey.Cluster
	space := model.NewSpace(c, p.request.Settings.Limits)
	var reasons []model.Refusal
	tally := map[model.Refusal][]string{}
	for i := range c.Brokers {
		b := &c.Brokers[i]
		total, largest := roomOn(b, space, p.request.Settings.Limits)
		beside := func(id model.BrokerID) bool { return c.Broker(id).Rack == b.Rack && !p.survey.Stranded(partition, id) }
		reason := b.Refuses()
		switch {
		case !b.Stays():
			continue
		case slices.Contains(partition.Replicas, b.ID):
			reason = holds
		case reason != model.Allowed:
		case partition.LocalBytes > min(total, largest):
			reason = model.DiskFull
		case b.Rack != "" && slices.ContainsFunc(partition.Replicas, beside):
			reason = rackTaken
		default:
			reason = blocked
		}
		if tally[reason] == nil {
			reasons = append(reasons, reason)
		}
		tally[reason] = append(tally[reason], fmt.Sprint(b.ID))
	}
	if len(reasons) == 0 || len(reasons) == 1 && reasons[0] == holds {
		return fmt.Sprintf("every broker that stays already holds %s", key), "another broker, or a lower replication factor"
	}
	var parts []string
	for _, reason := range reasons {
		who := "broker " + tally[reason][0]
		if n := len(tally[reason]); n > 1 {
			who = fmt.Sprintf("each of %d brokers", n)
		}
		parts = append(parts, who+" "+string(reason))
	}
	remedy = "another broker, or making one of these available"
	if tally[model.DiskFull] != nil {
		remedy = "more disk space, or another broker"
	}
	return fmt.Sprintf("a replica of %s has nowhere to go: %s", key, strings.Join(parts, "; ")), remedy
}

// tieredOffsetNote says what starting followers at the last tiered offset (KIP-1023) would save.
func (p *planner) tieredOffsetNote(moves []model.Move) string {
	var bytes, saved float64
	for i := range moves {
		m := &moves[i]
		_, partition := p.start.Partition(m.PartitionKey)
		bytes += m.Bytes
		saved += m.Bytes - float64(len(m.Adding()))*partition.MoveCost(&model.Broker{StartsAtTieredOffset: true})
	}
	if saved < 1 || saved < worthSaving*bytes {
		return ""
	}
	return fmt.Sprintf("With follower.fetch.last.tiered.offset.enable=true on the receiving brokers (Kafka 4.3 and later), these moves would copy %s instead of %s.",
		units.Bytes(bytes-saved), units.Bytes(bytes))
}

func (p *planner) addedNote() string {
	if p.request.AddBrokers == 0 {
		return ""
	}
	var added []string
	for _, b := range p.start.Brokers[len(p.start.Brokers)-p.request.AddBrokers:] {
		if b.Rack == "" {
			added = append(added, fmt.Sprint(b.ID))
		} else {
			added = append(added, fmt.Sprintf("%d in rack %s", b.ID, b.Rack))
		}
	}
	return "This plan assumes brokers that do not exist: " + strings.Join(added, ", ") + "."
}

func (p *planner) racklessNote() string {
	var rackless, racked int
	for i := range p.start.Brokers {
		switch b := &p.start.Brokers[i]; {
		case !b.Stays() || !b.Up():
		case b.Rack == "":
			rackless++
		default:
			racked++
		}
	}
	if rackless == 0 || racked == 0 {
		return ""
	}
	return fmt.Sprintf("broker.rack is not set on %s, unlike the rest. Each counts as a rack of its own.", units.Count(rackless, "broker"))
}
