package estimate

import (
	"maps"
	"time"

	"evenkeel/model"
)

const (
	hoursPerDay = 24
	// keptHours is a week and a day, so that a day can be set against the same day of the week before.
	keptHours = 8*hoursPerDay + 1
	// Kept is how far back the history reaches.
	Kept = keptHours * time.Hour

	usualMemory = 24 * 3600 // seconds
)

// Hour is the topics' mean loads in one hour, as it is stored.
type Hour struct {
	Start   time.Time   `json:"start"`
	Seconds float64     `json:"seconds"` // of it that were watched
	Topics  []TopicHour `json:"topics"`
}

// TopicHour is a topic's mean load in an hour, summed over its partitions.
type TopicHour struct {
	Name string `json:"name"`
	Means
}

// Means is the part of a TopicHour that is averaged. Single precision halves the largest thing that the daemon keeps.
type Means struct {
	Seconds        float32 `json:"seconds"` // in which the topic was seen
	BytesInPerSec  float32 `json:"in,omitempty"`
	BytesOutPerSec float32 `json:"out,omitempty"`
	RequestsPerSec float32 `json:"requests,omitempty"`
	LocalBytes     float32 `json:"local,omitempty"`
	RemoteBytes    float32 `json:"remote,omitempty"`
}

// history is a ring of hours. Hour number n, counted from the Unix epoch, has slot n % keptHours.
type history struct {
	latest   int64
	seconds  [keptHours]float64
	unsaved  [keptHours]bool
	topics   map[string]*topicHistory
	restored map[string]TopicLearnt // until the topic is first seen

	periods  []int64 // the busy hours
	reviewed int64   // the hour in which they and the topics' growth were worked out
}

type topicHistory struct {
	hours  [keptHours]Means
	growth model.Growth
}

func hourOf(t time.Time) int64     { return t.Unix() / 3600 }
func startOf(hour int64) time.Time { return time.Unix(hour*3600, 0).UTC() }
func slot(hour int64) int          { return int((hour%keptHours + keptHours) % keptHours) }

// turnTo makes an hour the latest. It frees the slots in between, which after the clock has been set back hold hours
// that have not happened, and forgets the topics that have no hour left.
func (h *history) turnTo(hour int64) {
	if hour == h.latest {
		return
	}
	for freed, last := min(hour, h.latest)+1, max(hour, h.latest); freed <= last && freed <= min(hour, h.latest)+keptHours; freed++ {
		h.seconds[slot(freed)], h.unsaved[slot(freed)] = 0, false
		for _, t := range h.topics {
			t.hours[slot(freed)] = Means{}
		}
	}
	maps.DeleteFunc(h.topics, func(_ string, t *topicHistory) bool { return t.hours == [keptHours]Means{} })
	h.latest = hour
}

func (h *history) topic(name string) *topicHistory {
	if h.topics[name] == nil {
		h.topics[name] = &topicHistory{}
	}
	return h.topics[name]
}

// remember counts the present load as that of the last so many seconds.
func (e *Estimator) remember(c *model.Cluster, seconds float64) {
	if seconds = min(seconds, 3600); seconds <= 0 {
		return
	}
	h, hour := &e.history, hourOf(e.now.Add(-time.Duration(seconds/2*float64(time.Second))))
	if hour != h.latest-1 { // which the first pass after a start can straddle
		h.turnTo(hour)
	}
	h.seconds[slot(hour)] += seconds
	h.unsaved[slot(hour)] = true
	for i := range c.Topics {
		t, state := &c.Topics[i], e.topics[c.Topics[i].Name]
		typical, share := e.typicalOf(state), state.seen.admit(seconds, usualMemory)
		var (
			now  = Means{Seconds: float32(seconds)}
			load model.Load
		)
		for j := range t.Partitions {
			p, s := &t.Partitions[j], &state.partitions[j]
			out, requests, _ := e.metered(s, typical)
			now.BytesInPerSec += float32(p.BytesInPerSec)
			now.BytesOutPerSec += float32(out)
			now.RequestsPerSec += float32(requests)
			now.LocalBytes += float32(p.LocalBytes)
			now.RemoteBytes += float32(p.RemoteBytes)
			approach(&s.usualIn, p.BytesInPerSec, share)
			load.Add(p.AsLeader(p.LocalBytes, len(p.Replicas)))
		}
		h.topic(t.Name).hours[slot(hour)].merge(now)
		state.usual.add(load, c.Unknown, seconds)
	}
}

func (m *Means) merge(other Means) {
	if other.Seconds == 0 {
		return
	}
	m.Seconds += other.Seconds
	share := other.Seconds / m.Seconds
	m.BytesInPerSec += (other.BytesInPerSec - m.BytesInPerSec) * share
	m.BytesOutPerSec += (other.BytesOutPerSec - m.BytesOutPerSec) * share
	m.RequestsPerSec += (other.RequestsPerSec - m.RequestsPerSec) * share
	m.LocalBytes += (other.LocalBytes - m.LocalBytes) * share
	m.RemoteBytes += (other.RemoteBytes - m.RemoteBytes) * share
}

// Watched is how much history there is, without the time for which the daemon was not running.
func (e *Estimator) Watched() time.Duration {
	var seconds float64
	for _, watched := range e.history.seconds {
		seconds += min(watched, 3600)
	}
	return time.Duration(seconds * float64(time.Second))
}
