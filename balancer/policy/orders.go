package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenkeel/model"
	"evenkeel/model/units"
)

// cancelHolds is how long cancelled work stays undone.
const cancelHolds = time.Hour

// CheckRemoval refuses to drain more brokers, or those that are being drained, if too few would remain for some topic.
func CheckRemoval(c *model.Cluster, more []model.BrokerID) error {
	remaining := 0
	for i, held := range holdingsOf(c) {
		b := &c.Brokers[i]
		if b.Stays() && !slices.Contains(more, b.ID) && (held.replicas > 0 || b.Refuses() == model.Allowed) {
			remaining++
		}
	}
	for t, p := range c.Partitions {
		if len(p.Replicas) > remaining {
			return fmt.Errorf("%s would remain, and topic %s has a replication factor of %d; add brokers, or lower it with `evenkeel topic replicas`",
				units.Count(remaining, "broker"), t.Name, len(p.Replicas))
		}
	}
	return nil
}

// Remove has the brokers drained and kept empty.
func (s *State) Remove(x *Situation, by string, ids []model.BrokerID) error {
	if err := x.checkBrokers(ids); err != nil {
		return err
	}
	if err := CheckRemoval(x.Cluster, ids); err != nil {
		return fmt.Errorf("cannot remove %s: %w", NameBrokers(ids), err)
	}
	for _, id := range ids {
		m := s.Brokers[id]
		m.Removal, m.Emptied, m.Wants = &Order{By: by, At: x.Now}, false, WantsNothing
	}
	s.takeUp(Removal)
	return nil
}

// Demote has the brokers' leaders taken, and keeps others from them.
func (s *State) Demote(x *Situation, by string, ids []model.BrokerID) error {
	if err := x.checkBrokers(ids); err != nil {
		return err
	}
	if !slices.ContainsFunc(x.Cluster.Brokers, func(b model.Broker) bool {
		return b.Up() && b.Stays() && !b.Demoted && !slices.Contains(ids, b.ID)
	}) {
		return fmt.Errorf("cannot demote %s: no broker would be left to lead", NameBrokers(ids))
	}
	for _, id := range ids {
		s.Brokers[id].Demotion = &Order{By: by, At: x.Now}
	}
	s.takeUp(Demotion)
	return nil
}

// Restore takes back a removal or a demotion, and has the brokers given their share again.
func (s *State) Restore(x *Situation, by string, ids []model.BrokerID) error {
	// Kafka before 4.0 does not list a broker that is down and empty, and its removal can be taken back all the same.
	unknown := slices.DeleteFunc(slices.Clone(ids), func(id model.BrokerID) bool { return s.Brokers[id] != nil })
	if len(unknown) > 0 || len(ids) == 0 {
		return x.checkBrokers(unknown)
	}
	for _, id := range ids {
		if slices.Contains(x.Settings.Remove, id) {
			return fmt.Errorf("broker %d is listed under remove in the configuration; take it off that list", id)
		}
	}
	for _, id := range ids {
		m := s.Brokers[id]
		switch {
		case m.Removal != nil || m.Emptied:
			m.Wants = WantsReplicas
		case m.Demotion != nil && m.Wants == WantsNothing:
			m.Wants = WantsLeaders
		}
		m.Removal, m.Demotion, m.Emptied, m.RestoredBy = nil, nil, false, by
	}
	s.takeUp(Join)
	return nil
}

func (x *Situation) checkBrokers(ids []model.BrokerID) error {
	if len(ids) == 0 {
		return errors.New("no broker is named")
	}
	for _, id := range ids {
		if x.Cluster.Broker(id) == nil {
			return fmt.Errorf("node %d is not a broker of this cluster: it is mistyped or only a controller; `evenkeel status` lists the brokers", id)
		}
	}
	return nil
}

// Pause stops all work, for so long or with zero until Resume.
func (s *State) Pause(now time.Time, by string, length time.Duration) {
	s.Paused = &Order{By: by, At: now}
	if length > 0 {
		s.Paused.Until = now.Add(length)
	}
}

// Resume ends a pause, and lets cancelled work start again.
func (s *State) Resume() {
	s.Paused, s.Cancelled = nil, nil
	s.Reconsider()
}

// Cancel keeps the work of a cancelled run from starting again with the next pass.
func (s *State) Cancel(now time.Time, by string, run *Run) {
	if run.Trigger != Operator {
		s.Cancelled, s.CancelledWork = &Order{By: by, At: now, Until: now.Add(cancelHolds)}, run.Trigger
	}
}

// askers names those whose orders the work carries out.
func (s *State) askers(w *Work) string {
	var names []string
	for _, id := range w.Brokers {
		switch m := s.Brokers[id]; {
		case w.Trigger == Removal && m.Removal != nil:
			names = append(names, m.Removal.By)
		case w.Trigger == Removal:
			names = append(names, "the configuration")
		case w.Trigger == Demotion && m.Demotion != nil:
			names = append(names, m.Demotion.By)
		case w.Trigger == Join && m.RestoredBy != "":
			names = append(names, m.RestoredBy)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// takeUp lets a trigger's work start at once.
func (s *State) takeUp(trigger Trigger) {
	if s.CancelledWork == trigger {
		s.Cancelled = nil
	}
	s.Reconsider()
}
