package metrics

import "strings"

// quantity is something that a broker measures.
type quantity uint8

// The quantities. Those before topicQuantities are also counted by topic.
const (
	bytesIn quantity = iota
	bytesOut
	messagesIn
	topicRequests // to produce, one for each partition in a request
	remoteBytes
	replicationIn
	replicationOut
	produceRequests
	isrShrinks
	allHandlersIdle // on a node with both roles, this takes in the controller's pool
	brokerHandlersIdle
	produceMillis
	jvmCPUNanos
	processCPUSeconds
	cores
	separateExporter // the endpoint is served by a process other than the broker

	topicQuantities = remoteBytes + 1
)

// form is the way in which a series gives its quantity.
type form uint8

const (
	count    form = iota // cumulative
	gauge                // a present value, or a rate over the last minute
	meanRate             // the count over the time since the broker started
)

// spelling is one name under which a quantity is exported.
type spelling struct {
	quantity quantity
	form     form
	name     string  // in lower case
	where    []label // the labels that tell it from other series of that name
}

type label struct{ name, value string }

const (
	topicMetrics   = "kafka_server_brokertopicmetrics"
	requestMetrics = "kafka_network_requestmetrics"
	handlerPool    = "kafka_server_kafkarequesthandlerpool"
)

var produce = label{"request", "Produce"}

// spellings is the one table of names, by metric name.
var spellings = byName(
	meter(bytesIn, topicMetrics, "BytesIn", "PerSec"),
	meter(bytesOut, topicMetrics, "BytesOut", "PerSec"),
	meter(messagesIn, topicMetrics, "MessagesIn", "PerSec"),
	meter(topicRequests, topicMetrics, "TotalProduceRequests", "PerSec"),
	meter(replicationIn, topicMetrics, "ReplicationBytesIn", "PerSec"),
	meter(replicationOut, topicMetrics, "ReplicationBytesOut", "PerSec"),
	meter(produceRequests, requestMetrics, "Requests", "PerSec", produce),
	meter(isrShrinks, "kafka_server_replicamanager", "IsrShrinks", "PerSec"),
	meter(allHandlersIdle, handlerPool, "RequestHandlerAvgIdle", "Percent"),
	meter(brokerHandlersIdle, handlerPool, "BrokerRequestHandlerAvgIdle", "Percent"),
	[]spelling{
		{allHandlersIdle, gauge, "cp_kafka_kafkarequesthandlerpool_requesthandleravgidlepercent", nil},
		{produceRequests, gauge, "cp_" + requestMetrics + "_requestspersec_produce", nil},
		{remoteBytes, gauge, topicMetrics + "_remotelogsizebytes", nil},
		{remoteBytes, gauge, topicMetrics + "_value", []label{{"name", "RemoteLogSizeBytes"}}},
		{produceMillis, gauge, requestMetrics + "_totaltimems", []label{produce, {"quantile", "0.99"}}},
		{produceMillis, gauge, requestMetrics + "_99thpercentile", []label{produce, {"name", "TotalTimeMs"}}},
		{jvmCPUNanos, count, "java_lang_operatingsystem_processcputime", nil},
		{processCPUSeconds, count, "process_cpu_seconds_total", nil},
		{cores, gauge, "java_lang_operatingsystem_availableprocessors", nil},
		{separateExporter, gauge, "jmx_exporter_build_info", []label{{"name", "jmx_prometheus_httpserver"}}},
		{separateExporter, gauge, "jmx_exporter_build_info", []label{{"name", "jmx_prometheus_standalone"}}},

		{bytesIn, count, "redpanda_kafka_request_bytes_total", []label{{"redpanda_request", "produce"}}},
		{bytesOut, count, "redpanda_kafka_request_bytes_total", []label{{"redpanda_request", "consume"}}},
		{messagesIn, count, "redpanda_kafka_records_produced_total", nil},
		{produceRequests, count, "redpanda_kafka_handler_latency_seconds_count", []label{{"handler", "produce"}}},
		{remoteBytes, gauge, "redpanda_cloud_storage_cloud_log_size", nil},
		{processCPUSeconds, count, "redpanda_cpu_busy_seconds_total", nil},
	},
)

// topicLabels are the labels that name a series' topic.
var topicLabels = []string{"topic", "redpanda_topic"}

// Confluent's Helm chart has no topic label, and puts the topic at the end of the name.
const foldedPrefix, foldedTopic = "cp_", "_topic_"

// meter lists what the common exporter rules make of the Kafka meter whose name is stem+unit.
func meter(q quantity, group, stem, unit string, where ...label) []spelling {
	short, full := "_"+strings.ToLower(stem), "_"+strings.ToLower(stem+unit)
	named := append([]label{{"name", stem + unit}}, where...)
	return []spelling{
		// Strimzi's and Koperator's rules, and the exporter's own examples.
		{q, count, group + short + "_total", where},
		{q, count, group + full + "_count_total", where},
		{q, meanRate, group + short + "_percent", where},
		{q, meanRate, group + short + "_meanrate_percent", where},
		{q, gauge, group + short + "_oneminuterate_percent", where},
		// Confluent's rules, and Strimzi's metrics reporter.
		{q, count, group + full, where},
		{q, count, group + full + "_total", where},
		{q, gauge, group + full + "_oneminuterate", where},
		{q, gauge, group + full + "_oneminuterate_alltopics", where},
		// Bitnami's and Confluent's Helm charts.
		{q, count, group + full + "_count", where},
		{q, count, group + "_total" + full + "_count", where},
		{q, gauge, group + "_total" + full + "_oneminuterate", where},
		{q, gauge, foldedPrefix + group + full, where},
		// No rules, as on Amazon MSK.
		{q, count, group + "_count", named},
		{q, gauge, group + "_oneminuterate", named},
		{q, meanRate, group + "_meanrate", named},
	}
}

func byName(lists ...[]spelling) map[string][]*spelling {
	table := map[string][]*spelling{}
	for _, list := range lists {
		for i := range list {
			table[list[i].name] = append(table[list[i].name], &list[i])
		}
	}
	return table
}
