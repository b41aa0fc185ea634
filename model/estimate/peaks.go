package estimate

import (
	"maps"
	"slices"

	"evenkeel/model"
)

const (
	maxPeriods = 4
	// worthAPeriod is what an hour must add, as a share of what the busiest hour covers, to be another busy period.
	worthAPeriod = 0.02
	// hourEvidence is the seconds for which an hour must have been watched to count.
	hourEvidence = 10 * 60
)

// fillPeaks gives each partition its traffic in the busy periods, and each topic its growth.
func (e *Estimator) fillPeaks(c *model.Cluster) {
	h, costs := &e.history, e.costs.costs()
	if h.turnTo(max(h.latest, hourOf(e.now)-1)); h.reviewed != h.latest {
		h.review(c, costs)
	}
	for _, hour := range h.periods {
		c.Periods = append(c.Periods, startOf(hour).Format("Mon 2 Jan 15:04 MST"))
	}
	if !c.Knows(model.CPU) {
		costs = Costs{}
	}
	for i := range c.Topics {
		t, past := &c.Topics[i], h.topics[c.Topics[i].Name]
		if past == nil {
			continue
		}
		if t.Growth = past.growth; len(h.periods) > 0 {
			e.topics[t.Name].fillPeaks(t, past, h.periods, costs)
		}
	}
}

// fillPeaks shares the topic's load in each period out as its traffic has usually been spread.
func (t *topic) fillPeaks(placed *model.Topic, past *topicHistory, periods []int64, costs Costs) {
	usual := func(j int) float64 { return t.partitions[j].usualIn + (placed.Partitions[j].LocalBytes+1)/1e9 }
	var total float64
	for j := range t.partitions {
		total += usual(j)
	}
	peaks := make([]model.Traffic, 0, len(periods)*len(placed.Partitions))
	for j := range placed.Partitions {
		p, share := &placed.Partitions[j], usual(j)/total
		for _, hour := range periods {
			peak := p.Traffic // for a topic that is younger than the period
			if m := past.hours[slot(hour)]; m.Seconds > 0 {
				peak = costs.traffic(share*float64(m.BytesInPerSec), share*float64(m.BytesOutPerSec), share*float64(m.RequestsPerSec), t.nearest.share, len(p.Replicas))
			}
			peaks = append(peaks, peak)
		}
		p.Peaks = slices.Clip(peaks[j*len(periods):])
	}
}

// review works out what changes only from hour to hour.
func (h *history) review(c *model.Cluster, costs Costs) {
	var hours []int64 // the latest first, so that it wins among equals
	for hour := h.latest - 1; hour > h.latest-keptHours; hour-- {
		if h.seconds[slot(hour)] >= hourEvidence {
			hours = append(hours, hour)
		}
	}
	var topics []*topicHistory
	for _, name := range slices.Sorted(maps.Keys(h.topics)) {
		if t := h.topics[name]; c.Topic(name) != nil {
			t.growth, topics = t.growthUntil(h.latest), append(topics, t)
		}
	}
	h.periods, h.reviewed = busiest(topics, hours, costs), h.latest
}

// demand is a topic's inbound bytes, outbound bytes and handler time.
type demand [3]float64

func demandOf(m Means, costs Costs) demand {
	in, out := float64(m.BytesInPerSec), float64(m.BytesOutPerSec)
	return demand{in, out, costs.Request*float64(m.RequestsPerSec) + costs.Byte*(in+out)}
}

// busiest picks hours one by one, each time the one in which the topics most exceed their loads in those already picked.
// So it finds the cluster's peak first, and then the hours of the topics that peak at other times.
func busiest(topics []*topicHistory, hours []int64, costs Costs) []int64 {
	covered := make([]demand, len(topics))
	excess := func(hour int64) (sum demand) {
		for i, t := range topics {
			for k, amount := range demandOf(t.hours[slot(hour)], costs) {
				sum[k] += max(0, amount-covered[i][k])
			}
		}
		return sum
	}
	var peak demand
	for _, hour := range hours {
		for k, amount := range excess(hour) {
			peak[k] = max(peak[k], amount)
		}
	}
	var picked []int64
	for len(picked) < maxPeriods {
		best, most := int64(0), 0.0
		for _, hour := range hours {
			var gain float64
			for k, amount := range excess(hour) {
				gain += amount / max(peak[k], 1e-9) / float64(len(peak))
			}
			if gain > most {
				best, most = hour, gain
			}
		}
		if most < worthAPeriod {
			break
		}
		picked = append(picked, best)
		for i, t := range topics {
			for k, amount := range demandOf(t.hours[slot(best)], costs) {
				covered[i][k] = max(covered[i][k], amount)
			}
		}
	}
	return picked
}
