package metrics

import (
	"fmt"
	"strings"
)

// has reports whether the quantity is there in a form that gives its present value.
func (s scrape) has(q quantity) bool {
	for key := range s {
		if key.quantity == q && key.form != meanRate {
			return true
		}
	}
	return false
}

// check says what is missing from a scrape that cannot be used. A broker that has had no traffic has no series by topic.
func (s scrape) check() error {
	var missing []string
	for q, name := range [...]string{bytesIn: "BytesInPerSec", bytesOut: "BytesOutPerSec"} {
		if !s.has(quantity(q)) {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("the metrics are not understood: they lack %s of kafka.server:type=BrokerTopicMetrics under any known name; "+
		"unless the broker is still starting, export those by topic, for instance with Strimzi's JMX exporter rules", strings.Join(missing, " and "))
}

// gaps names what a usable scrape lacks, and what is lost by that.
func (s scrape) gaps() []string {
	var gaps []string
	if !s.has(allHandlersIdle) && !s.has(brokerHandlersIdle) {
		loss := "CPU is unknown"
		if s.has(jvmCPUNanos) || s.has(processCPUSeconds) && !s.has(separateExporter) {
			loss = "the process's CPU time stands in"
		}
		gaps = append(gaps, "RequestHandlerAvgIdlePercent is not exported, so "+loss)
	}
	if !s.has(topicRequests) && !s.has(produceRequests) {
		gaps = append(gaps, "TotalProduceRequestsPerSec is not exported, so CPU is shared out by bytes alone")
	}
	if written, _ := s.total(bytesIn, count); gaps != nil && written == 0 && !s.byTopic() {
		gaps = append(gaps, "that passes by itself if the broker is still starting")
	}
	return gaps
}

func (s scrape) byTopic() bool {
	for key := range s {
		if key.topic != "" && key.quantity == bytesIn {
			return true
		}
	}
	return false
}
