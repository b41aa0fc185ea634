package embedded

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"evenkeel/internal/embedded/sim"
	"evenkeel/model"
)

const (
	topicMetrics = "kafka_server_brokertopicmetrics_"
	// fetchBytes turns bytes into a number of fetches, which the simulation does not count.
	fetchBytes = 64e3
)

// latencyTail gives each quantile of the produce latency as a multiple of the median.
var latencyTail = []struct {
	quantile string
	factor   float64
}{{"0.50", 1}, {"0.75", 1.5}, {"0.95", 3}, {"0.98", 4}, {"0.99", 5}, {"0.999", 8}}

func (c *Cluster) serveMetrics() error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{id}/metrics", func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.Atoi(r.PathValue("id"))
		var page exposition
		if err = errors.Join(err, c.withRunning(model.BrokerID(id), func(b *sim.Broker) { page = c.scrape(b) })); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(page.text) // fails only if the client has gone
	})
	if c.metrics.Addr, c.metrics.Handler = "metrics.embedded.invalid", mux; c.options.InMemory {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.metrics.Addr = listener.Addr().String()
	go c.metrics.Serve(listener) //nolint:errcheck // it ends at Close
	return nil
}

// MetricsTemplate is the URL of every broker's metrics, with {id} for the broker.
func (c *Cluster) MetricsTemplate() string { return "http://" + c.metrics.Addr + "/{id}/metrics" }

// HTTPClient reaches the metrics in memory.
func (c *Cluster) HTTPClient() *http.Client {
	return &http.Client{Transport: direct{c.metrics.Handler}}
}

// direct hands requests straight to a handler.
type direct struct{ http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, request.Clone(request.Context()))
	return recorder.Result(), nil
}

// exposition is a page in Prometheus's text format. Topic names need no escaping.
type exposition struct {
	text []byte
	name string
}

func (e *exposition) family(name, kind string) {
	e.name, e.text = name, append(e.text, "# TYPE "+name+" "+kind+"\n"...)
}

// sample adds a whole number to the current family. Labels come as names and values in turn.
func (e *exposition) sample(value float64, labels ...string) {
	e.text = append(e.text, e.name...)
	for i, separator := 0, byte('{'); i < len(labels); i, separator = i+2, ',' {
		e.text = append(append(append(e.text, separator), labels[i]...), '=', '"')
		e.text = append(append(e.text, labels[i+1]...), '"')
	}
	if len(labels) > 0 {
		e.text = append(e.text, '}')
	}
	e.text = append(strconv.AppendInt(append(e.text, ' '), int64(value+0.5), 10), '\n')
}

func (e *exposition) counter(name string, value float64) {
	e.family(name, "counter")
	e.sample(value)
}

func (e *exposition) fraction(name, kind string, value float64) {
	e.family(name, kind)
	e.text = append(strconv.AppendFloat(append(e.text, name+" "...), value, 'f', -1, 64), '\n')
}

// scrape gives the series that the real test bed's exporter gives.
func (c *Cluster) scrape(b *sim.Broker) exposition {
	c.sim.Refresh(b)
	page := exposition{text: make([]byte, 0, 4096+160*len(b.Replicas))}
	page.logs(b)
	page.topics(b)
	page.requests(b)

	counters := &b.Counters
	page.counter(topicMetrics+"replicationbytesin_total", counters.ReplicationIn)
	page.counter(topicMetrics+"replicationbytesout_total", counters.ReplicationOut)
	page.counter(topicMetrics+"reassignmentbytesin_total", counters.ReassignmentIn)
	page.counter(topicMetrics+"reassignmentbytesout_total", counters.ReassignmentOut)
	page.counter(topicMetrics+"buildremotelogauxstateerrors_total", counters.RemoteStateErrors)
	page.counter("kafka_server_replicamanager_isrshrinks_total", counters.ISRShrinks)

	age := float64(c.sim.Now().Sub(counters.Since))
	idle := max(0, age-float64(time.Second)*counters.BusySeconds/b.Handlers())
	pools := []string{"", "broker"}
	if c.options.Kafka39 {
		pools = pools[:1]
	}
	for _, pool := range pools {
		name := "kafka_server_kafkarequesthandlerpool_" + pool + "requesthandleravgidle"
		page.counter(name+"percent_count_total", idle)
		page.fraction(name+"_percent", "gauge", idle/max(1, age)) // the mean since the start
	}
	page.fraction("process_cpu_seconds_total", "counter", counters.BusySeconds)
	page.fraction("process_start_time_seconds", "gauge", float64(counters.Since.UnixMilli())/1000)
	return page
}

func (e *exposition) logs(b *sim.Broker) {
	perLog := func(name string, value func(*sim.Replica) float64) {
		e.family(name, "gauge")
		for _, r := range b.Replicas {
			if !r.Disk.Failed {
				e.sample(value(r), "partition", strconv.Itoa(int(r.Partition.ID)), "topic", r.Partition.Topic.Name)
			}
		}
	}
	perLog("kafka_log_log_size", (*sim.Replica).Bytes)
	perLog("kafka_log_log_logendoffset", func(r *sim.Replica) float64 { return float64(r.Partition.EndOffset(&r.Copy)) })
}

// hosted is a broker's figures for one topic.
type hosted struct {
	sim.TopicCounters
	name                   string
	tiered                 bool
	remoteBytes, uploadLag float64
}

func (e *exposition) topics(b *sim.Broker) {
	var topics []hosted
	total, underReplicated := hosted{TopicCounters: b.Counters.Total}, 0.0
	for _, r := range b.Replicas {
		p := r.Partition
		if len(topics) == 0 || topics[len(topics)-1].name != p.Topic.Name {
			topics = append(topics, hosted{name: p.Topic.Name, tiered: p.Topic.Tiered})
			if counters := b.Counters.Topics[p.Topic]; counters != nil {
				topics[len(topics)-1].TopicCounters = *counters
			}
		}
		if r != p.Leader {
			continue
		}
		for _, sum := range []*hosted{&topics[len(topics)-1], &total} {
			sum.remoteBytes += p.RemoteBytes()
			sum.uploadLag += p.UploadLag()
		}
		if p.UnderReplicated() {
			underReplicated++
		}
	}
	// A topic's counter appears with its first use. The gauges of a tiered topic are there on followers too.
	perTopic := func(name, kind string, value func(*hosted) float64) {
		e.family(topicMetrics+name, kind)
		e.sample(value(&total))
		for i := range topics {
			if t := &topics[i]; value(t) > 0 || kind == "gauge" && t.tiered {
				e.sample(value(t), "topic", t.name)
			}
		}
	}
	perTopic("bytesin_total", "counter", func(t *hosted) float64 { return t.BytesIn })
	perTopic("bytesout_total", "counter", func(t *hosted) float64 { return t.BytesOut })
	perTopic("messagesin_total", "counter", func(t *hosted) float64 { return t.MessagesIn })
	perTopic("totalproducerequests_total", "counter", func(t *hosted) float64 { return t.ProduceRequests })
	perTopic("totalfetchrequests_total", "counter", func(t *hosted) float64 { return (t.BytesIn + t.BytesOut) / fetchBytes })
	perTopic("remotecopyerrors_total", "counter", func(t *hosted) float64 { return t.UploadErrors })
	perTopic("remotelogsizebytes", "gauge", func(t *hosted) float64 { return t.remoteBytes })
	perTopic("remotecopylagbytes", "gauge", func(t *hosted) float64 { return t.uploadLag })
	e.family("kafka_server_replicamanager_underreplicatedpartitions", "gauge")
	e.sample(underReplicated)
}

func (e *exposition) requests(b *sim.Broker) {
	produces := b.Counters.Total.ProduceRequests
	consumers, followers := b.Counters.Total.BytesOut/fetchBytes, b.Counters.ReplicationOut/fetchBytes
	e.family("kafka_network_requestmetrics_requests_total", "counter")
	e.sample(produces, "request", "Produce", "version", "11")
	e.sample(consumers+followers, "request", "Fetch", "version", "12")
	e.sample(consumers, "request", "FetchConsumer", "version", "12")
	e.sample(followers, "request", "FetchFollower", "version", "12")

	e.family("kafka_network_requestmetrics_totaltimems_count_total", "counter")
	e.sample(produces, "request", "Produce")
	e.family("kafka_network_requestmetrics_totaltimems", "gauge")
	median := float64(b.ProduceLatency()) / float64(time.Millisecond) * min(1, produces)
	for _, q := range latencyTail {
		e.sample(q.factor*median, "quantile", q.quantile, "request", "Produce")
	}
}
