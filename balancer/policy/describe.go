package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"evenkeel/model"
	"evenkeel/model/units"
)

// describe says what a trigger's cause is.
func (s *State) describe(x *Situation, trigger Trigger) string {
	ids := s.subjects(x, trigger)
	switch trigger {
	case Failure:
		dead := slices.DeleteFunc(slices.Clone(ids), func(id model.BrokerID) bool { return !x.Cluster.Broker(id).Dead })
		if len(dead) == 0 {
			return "rebuild the replicas of a failed disk of " + NameBrokers(ids)
		}
		return "rebuild the replicas of dead " + NameBrokers(dead)
	case DiskFull:
		if len(ids) == 0 {
			return "free a log dir that is past its limit"
		}
		return "free disk space on " + NameBrokers(ids)
	case Removal:
		return "drain " + NameBrokers(ids)
	case Demotion:
		return "take the leaders off " + NameBrokers(ids)
	case Overload:
		why := fmt.Sprintf("bring %s within the limit on %s", NameBrokers(ids), listed(s.causes(x, Overload, 0)))
		if topics := x.risers(); topics != "" {
			why += " (rose most: " + topics + ")"
		}
		return why
	case Join:
		return "fill " + NameBrokers(ids)
	case Racks:
		return "spread " + units.Count(x.standing(model.GoalRacks).Misses, "partition") + " over the racks"
	}
	return "even out " + listed(s.causes(x, Imbalance, 0))
}

// risers names the topics that have risen most on the first overloaded broker.
func (x *Situation) risers() string {
	const (
		named   = 3
		notable = 0.05 // of the broker's load; a quiet topic's noise is no cause
	)
	for i := range x.Assessment.Brokers {
		for _, d := range trafficDimensions {
			if load := &x.Assessment.Brokers[i]; pastLimit(load, d) {
				var topics []string
				for _, rise := range x.trends.Rising(load.ID, d) {
					if rise.To-rise.From >= notable*load.Load[d] {
						topics = append(topics, rise.Topic)
					}
				}
				return strings.Join(topics[:min(named, len(topics))], ", ")
			}
		}
	}
	return ""
}

// nameForeign names the oldest of others' reassignments, with its age, and counts the rest.
func (x *Situation) nameForeign() string {
	oldest := x.Foreign[0]
	name := fmt.Sprintf("someone else is reassigning %s (for %s)", oldest.PartitionKey, units.Duration(x.Now.Sub(oldest.Since)))
	if len(x.Foreign) > 1 {
		name += " and " + units.Count(len(x.Foreign)-1, "other partition")
	}
	return name
}

// NameBrokers writes "broker 3" or "brokers 3, 4".
func NameBrokers(ids []model.BrokerID) string {
	return english.PluralWord(len(ids), "broker", "") + " " + listed(ids)
}

func listed[T model.BrokerID | model.Goal](items []T) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = fmt.Sprint(item)
	}
	return strings.Join(names, ", ")
}
