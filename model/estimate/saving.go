package estimate

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Unsaved gives the hours that have changed since it was last called, and what has been learnt.
func (e *Estimator) Unsaved() ([]Hour, Learnt) {
	h := &e.history
	var hours []Hour
	for n := h.latest - keptHours + 1; n <= h.latest; n++ {
		if !h.unsaved[slot(n)] {
			continue
		}
		hour := Hour{Start: startOf(n), Seconds: h.seconds[slot(n)]}
		for _, name := range slices.Sorted(maps.Keys(h.topics)) {
			if means := h.topics[name].hours[slot(n)]; means.Seconds > 0 {
				hour.Topics = append(hour.Topics, TopicHour{name, means})
			}
		}
		hours, h.unsaved[slot(n)] = append(hours, hour), false
	}
	learnt := Learnt{Costs: e.costs.costs()}
	for _, name := range slices.Sorted(maps.Keys(e.topics)) {
		t := e.topics[name]
		usual := make([]float32, len(t.partitions))
		for j := range usual {
			usual[j] = float32(t.partitions[j].usualIn)
		}
		learnt.Topics = append(learnt.Topics, TopicLearnt{Name: name, Nearest: t.nearest.share, Seconds: float64(t.seen), UsualIn: usual})
	}
	return hours, learnt
}

// RestoreHour takes back a stored hour, unless it lies in the future. It must come before the first Update.
func (e *Estimator) RestoreHour(stored Hour, now time.Time) {
	h, hour := &e.history, hourOf(stored.Start)
	if h.turnTo(hourOf(now)); hour > h.latest || hour <= h.latest-keptHours {
		return
	}
	h.seconds[slot(hour)] = stored.Seconds
	for _, t := range stored.Topics {
		h.topic(t.Name).hours[slot(hour)] = t.Means
	}
}

// RestoreLearnt takes back what was learnt. It must come before the first Update.
func (e *Estimator) RestoreLearnt(learnt Learnt) {
	e.costs = newCostModel(cmp.Or(learnt.Costs, defaultCosts))
	e.history.restored = map[string]TopicLearnt{}
	for _, t := range learnt.Topics {
		e.history.restored[t.Name] = t
	}
}

// recall gives a topic that is seen for the first time what was stored of it.
func (h *history) recall(name string, t *topic) {
	learnt := h.restored[name]
	delete(h.restored, name)
	t.nearest.share, t.seen = learnt.Nearest, memory(learnt.Seconds)
	for j := range min(len(t.partitions), len(learnt.UsualIn)) {
		t.partitions[j].usualIn = float64(learnt.UsualIn[j])
	}
}

// Learnt is what is stored beside the hours, since it takes long to learn again.
type Learnt struct {
	Costs  Costs         `json:"costs"`
	Topics []TopicLearnt `json:"topics"`
}

// TopicLearnt is how a topic's traffic is spread.
type TopicLearnt struct {
	Name    string    `json:"name"`
	Nearest float64   `json:"nearest,omitempty"` // the share of its reads that any replica serves
	Seconds float64   `json:"seconds"`           // behind UsualIn
	UsualIn []float32 `json:"usualIn"`           // bytes per second, by partition
}
