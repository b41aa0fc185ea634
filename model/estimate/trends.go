package estimate

import (
	"cmp"
	"slices"

	"evenkeel/model"
)

// growthUntil sets the last day's hours against the same hours as many days before as the history allows, up to a week.
// That keeps the rhythm of the day, and in the end of the week, out of the result.
func (t *topicHistory) growthUntil(hour int64) model.Growth {
	const enoughPairs = 3
	for days := int64(7); days > 0; days-- {
		var (
			now, then Means
			pairs     int
		)
		for recent := hour - hoursPerDay; recent < hour; recent++ {
			a, b := t.hours[slot(recent)], t.hours[slot(recent-days*hoursPerDay)]
			if a.Seconds >= hourEvidence && b.Seconds >= hourEvidence {
				a.Seconds, b.Seconds = 1, 1
				now.merge(a)
				then.merge(b)
				pairs++
			}
		}
		if pairs < enoughPairs {
			continue
		}
		perDay := func(now, then float32) float64 { return float64(now-then) / float64(days) }
		growth := model.Growth{LocalBytesPerDay: perDay(now.LocalBytes, then.LocalBytes), RemoteBytesPerDay: perDay(now.RemoteBytes, then.RemoteBytes)}
		if now.BytesInPerSec > 0 {
			growth.TrafficPerDay = perDay(now.BytesInPerSec, then.BytesInPerSec) / float64(now.BytesInPerSec)
		}
		return growth
	}
	return model.Growth{}
}

// usualLoad is a topic's mean load over the last hours, as the sum of its leaders' loads.
type usualLoad struct {
	model.Load
	seen [model.Dimensions]memory
}

func (u *usualLoad) add(load model.Load, unknown []model.Dimension, seconds float64) {
	const hours = 6
	for d := range model.Dimensions {
		if !slices.Contains(unknown, d) {
			approach(&u.Load[d], load[d], u.seen[d].admit(seconds, hours*3600))
		}
	}
}

// Rise is how far a topic's load on a broker is above what it has been in the last hours.
type Rise struct {
	Topic    string
	From, To float64
}

// Rising lists the topics that have risen on a broker by more than a tenth, the largest rise first.
func (e *Estimator) Rising(c *model.Cluster, id model.BrokerID, d model.Dimension) []Rise {
	var rises []Rise
	for i := range c.Topics {
		t, state := &c.Topics[i], e.topics[c.Topics[i].Name]
		var whole, here float64
		for j := range t.Partitions {
			p := &t.Partitions[j]
			leading := p.AsLeader(p.LocalBytes, len(p.Replicas))[d]
			if whole += leading; p.Leader() == id {
				here += leading
			} else if slices.Contains(p.Replicas, id) {
				here += p.AsFollower(p.LocalBytes)[d]
			}
		}
		if state != nil && here > 0 && whole > 1.1*state.usual.Load[d] {
			rises = append(rises, Rise{t.Name, here * state.usual.Load[d] / whole, here})
		}
	}
	slices.SortStableFunc(rises, func(a, b Rise) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	return rises
}
