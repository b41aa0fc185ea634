package executor

import (
	"maps"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// Sight is what can be told from the cluster without asking Kafka for more.
type Sight struct {
	// Distress holds the serving brokers that are not coping, or were not a moment ago.
	Distress map[model.BrokerID]throttle.Distress
	// Foreign lists the running reassignments that others have started, the oldest first.
	Foreign []Foreign
}

// Foreign is a reassignment that someone else has started.
type Foreign struct {
	model.PartitionKey
	// Since is when this process first saw it. Kafka does not tell when it began.
	Since time.Time
}

// Watch takes in the cluster's present state, and changes nothing in Kafka. Step does so too, and calling both
// with one time counts once. What it returns is not changed afterwards.
func (s *state) Watch(now time.Time, c *model.Cluster) Sight {
	if s.sight.Distress != nil && now.Equal(s.watched) {
		return s.sight
	}
	known := make(map[model.PartitionKey]time.Time, len(s.sight.Foreign))
	for _, f := range s.sight.Foreign {
		known[f.PartitionKey] = f.Since
	}
	ours := s.inFlight()
	var foreign []Foreign
	for topic, p := range c.Partitions {
		key := topic.Key(p)
		if !p.Moving() || ours[key] != nil {
			continue
		}
		since, seen := known[key]
		if !seen {
			since = now
		}
		foreign = append(foreign, Foreign{key, since})
	}
	slices.SortStableFunc(foreign, func(a, b Foreign) int { return a.Since.Compare(b.Since) })
	s.watched, s.sight = now, Sight{s.monitor.Observe(now, c), foreign}
	maps.DeleteFunc(s.ailing, func(id model.BrokerID, _ bool) bool { return s.sight.Distress[id] == "" })
	return s.sight
}
