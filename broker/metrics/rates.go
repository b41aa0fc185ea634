package metrics

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"evenkeel/model"
)

// reading is a scrape with its time. The broker took its values at some moment within slack of that.
type reading struct {
	scrape
	at    time.Time
	slack time.Duration
}

// interval is the time between two readings of one run of a broker.
type interval struct {
	before, after scrape
	seconds       float64
}

var idleMeters = []quantity{brokerHandlersIdle, allHandlersIdle} // the better one first

// between is false where the broker has restarted, or no time has passed.
func between(before, after reading) (interval, bool) {
	i := interval{before.scrape, after.scrape, after.at.Sub(before.at).Seconds()}
	for _, q := range []quantity{bytesIn, allHandlersIdle, brokerHandlersIdle, jvmCPUNanos} {
		was, _ := before.total(q, count)
		if is, ok := after.total(q, count); ok && is < was {
			return i, false
		}
	}
	// A second's doubt in 15 is 7% of all handlers, often more than their whole load. The broker's own clock has none.
	if own := after.uptime() - before.uptime(); own > 0 && max(own-i.seconds, i.seconds-own) <= (before.slack+after.slack).Seconds() {
		i.seconds = own
	}
	return i, i.seconds >= 0.1
}

// uptime is the broker's clock at the scrape, or zero: a meter's mean rate is its count over the time since it started.
func (s scrape) uptime() float64 {
	for _, q := range idleMeters {
		nanos, _ := s.total(q, count)
		if mean, _ := s.total(q, meanRate); mean > 0 {
			return nanos / mean / 1e9
		}
	}
	return 0
}

// rate is false where the series is absent, or has vanished or started again.
func (i interval) rate(topic string, q quantity) (float64, bool) {
	was, wasThere := i.before[series{topic, q, count}]
	is, isThere := i.after[series{topic, q, count}]
	switch {
	case wasThere && isThere && is.value >= was.value:
		return (is.value - was.value) / i.seconds, true
	case isThere && !wasThere && topic != "":
		// It began in this interval, unless it was only left out of the last scrape. Then it is more than the total's rise.
		all, _ := i.rate("", q)
		if rate := is.value / i.seconds; rate <= 1.1*all {
			return rate, true
		}
		return 0, false
	case wasThere || isThere:
		return 0, false
	}
	is, isThere = i.after[series{topic, q, gauge}]
	return is.value, isThere
}

// idle is the handlers' idle share, which on a node with both roles may be the sum of two pools.
func (i interval) idle() (share float64, from quantity, ok bool) {
	meters := idleMeters
	brokers, _ := i.after.total(brokerHandlersIdle, count)
	if all, _ := i.after.total(allHandlersIdle, count); math.Abs(all-brokers) < 0.01*all {
		meters = meters[1:] // there is one pool, and more dialects give this meter's ratio
	}
	for _, q := range meters {
		ratio, hasRatio := i.after.total(q, gauge)
		_, hasCount := i.after.total(q, count)
		if hasRatio && (!hasCount || i.after.uptime() == 0) {
			return ratio, q, true
		}
		if nanos, ok := i.rate("", q); ok {
			return nanos / 1e9, q, true
		}
	}
	return 0, 0, false
}

func (i interval) processCores() *float64 {
	if nanos, ok := i.rate("", jvmCPUNanos); ok {
		return new(nanos / 1e9)
	}
	_, separate := i.after.total(separateExporter, gauge)
	if seconds, ok := i.rate("", processCPUSeconds); ok && !separate {
		return &seconds
	}
	return nil
}

// topics lists, by name, the topics that were not idle.
func (i interval) topics() []model.TopicActivity {
	var names []string
	for _, s := range []scrape{i.before, i.after} {
		for key, found := range s {
			if key.topic != "" && found.value > 0 {
				names = append(names, key.topic)
			}
		}
	}
	slices.Sort(names)
	var topics []model.TopicActivity
	for _, name := range slices.Compact(names) {
		if t := i.topic(name); t != (model.TopicActivity{Name: name}) {
			topics = append(topics, t)
		}
	}
	return topics
}

func (i interval) topic(name string) model.TopicActivity {
	var rates [topicQuantities]float64
	for q := range topicQuantities {
		var whole bool
		key := series{name, q, count}
		if rates[q], whole = i.rate(name, q); !whole && i.before[key].value+i.after[key].value > 0 {
			return model.TopicActivity{Name: name, Interrupted: true}
		}
	}
	return model.TopicActivity{
		Name: name, BytesInPerSec: rates[bytesIn], BytesOutPerSec: rates[bytesOut],
		MessagesPerSec: rates[messagesIn], RequestsPerSec: rates[topicRequests], RemoteBytes: rates[remoteBytes],
	}
}

// activity gives everything but the handlers' load.
func (i interval) activity() (*model.Activity, error) {
	a := &model.Activity{Interval: time.Duration(i.seconds * float64(time.Second)), ProcessCores: i.processCores(), Topics: i.topics()}
	var sum model.TopicActivity
	for _, t := range a.Topics {
		sum.BytesInPerSec += t.BytesInPerSec
		sum.BytesOutPerSec += t.BytesOutPerSec
		sum.MessagesPerSec += t.MessagesPerSec
		sum.RequestsPerSec += t.RequestsPerSec
	}
	total := func(q quantity) float64 { rate, _ := i.rate("", q); return rate }
	if total(bytesIn) > 1e3 && !i.after.byTopic() && !i.before.byTopic() {
		return nil, errors.New("the metrics count bytes for the whole broker only; export kafka.server:type=BrokerTopicMetrics with its topic label")
	}
	if sum.RequestsPerSec == 0 && sum.MessagesPerSec > 0 { // the dialect counts requests for the whole broker only
		for j := range a.Topics {
			a.Topics[j].RequestsPerSec = total(produceRequests) * a.Topics[j].MessagesPerSec / sum.MessagesPerSec
		}
	}
	a.BytesInPerSec = cmp.Or(total(bytesIn), sum.BytesInPerSec) + total(replicationIn)
	a.BytesOutPerSec = cmp.Or(total(bytesOut), sum.BytesOutPerSec) + total(replicationOut)
	a.ProduceSeconds, a.ISRShrinksPerSec, a.Cores = total(produceMillis)/1e3, total(isrShrinks), total(cores)
	return a, nil
}
