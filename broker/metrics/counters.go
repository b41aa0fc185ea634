package metrics

import (
	"slices"
)

// counters is what the next interval needs of a reading. The daemon holds one for every broker, so it is compact.
type counters struct {
	reading // without the topics
	topics  []topicCounts
}

type topicCounts struct {
	name   string
	counts [remoteBytes]float64
}

func (r reading) counters() counters {
	kept, places := counters{reading: reading{scrape{}, r.at, r.slack}}, map[string]int{}
	for key, found := range r.scrape {
		if key.topic == "" {
			kept.scrape[key] = found
		} else if key.form == count && key.quantity < remoteBytes && found.value > 0 {
			if _, ok := places[key.topic]; !ok {
				places[key.topic], kept.topics = len(kept.topics), append(kept.topics, topicCounts{name: key.topic})
			}
			kept.topics[places[key.topic]].counts[key.quantity] = found.value
		}
	}
	kept.topics = slices.Clone(kept.topics) // without the spare capacity
	return kept
}

// expand uses the counters up.
func (c counters) expand() reading {
	for _, t := range c.topics {
		for q, value := range t.counts {
			if value > 0 {
				c.scrape[series{t.name, quantity(q), count}] = sample{value: value}
			}
		}
	}
	return c.reading
}
