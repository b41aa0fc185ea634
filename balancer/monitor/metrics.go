package monitor

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/model"
)

// Metrics serves the latest status in Prometheus's format.
func Metrics(status func() *balancer.Status, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{status, version})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct {
	status  func() *balancer.Status
	version string
}

// Describe names nothing, which lets the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	s, out := c.status(), gauges(metrics)
	out.named("build_info", "The daemon's version.", "version")(1, c.version)
	out.daemon(s)
	out.run(s)
	if s.Cluster != nil {
		out.named("observed_timestamp_seconds", "When the cluster was last seen.")(float64(s.ObservedAt.Unix()))
		out.goals(s)
		out.brokers(s)
		out.moving(s)
	}
}

type gauges chan<- prometheus.Metric

// named returns the function that writes the series of one gauge.
func (out gauges) named(name, help string, labels ...string) func(value float64, labels ...string) {
	description := prometheus.NewDesc("evenkeel_"+name, help, labels, nil)
	return func(value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
}

func (out gauges) daemon(s *balancer.Status) {
	outcome := out.named("outcome", "1 for what is happening, or for why nothing is.", "outcome")
	waiting := out.named("work_waiting", "The pieces of work that wait, by the reason.", "outcome")
	for _, o := range policy.Outcomes() {
		outcome(oneIf(s.Verdict.Outcome == o), string(o))
		waiting(float64(len(slices.DeleteFunc(slices.Clone(s.Waiting), func(v policy.Verdict) bool { return v.Outcome != o }))), string(o))
	}
	out.named("acting", "1 while this daemon holds the cluster's lock.")(oneIf(s.Acting))
	out.named("dry_run", "1 if the daemon runs with --dry-run.")(oneIf(s.DryRun))
	out.named("alerts", "The things that need an operator; `evenkeel status` lists them.")(float64(len(s.Alerts)))
	out.named("observe_seconds", "What it took to observe and judge the cluster.")(s.LookTime.Seconds())
	out.named("foreign_moves", "The running reassignments that others have started.")(float64(len(s.Foreign)))
	out.named("stray_throttles", "The throttles that no move needs.")(float64(len(s.Strays)))
}

func (out gauges) run(s *balancer.Status) {
	p := &s.Progress
	out.named("run_active", "1 while a run is in progress.")(oneIf(s.Run != nil && s.Run.Run.Result == ""))
	out.named("run_incomplete", "1 if the latest run has ended with moves skipped or given up.")(oneIf(s.Run != nil && s.Run.Run.Result == store.Incomplete))
	out.named("run_bytes", "The bytes that the latest run copies.")(p.Bytes)
	out.named("run_copied_bytes", "Those of them that are copied.")(p.CopiedBytes)
	out.named("run_time_left_seconds", "The time that the run in progress has yet to take.")(p.TimeLeft.Seconds())
	moves := out.named("run_moves", "The latest run's moves, by their state.", "state")
	for state, n := range map[string]int{
		"waiting": p.Waiting, "in-flight": p.InFlight, "done": p.Done, "skipped": p.Skipped, "cancelled": p.Cancelled, "held": p.Held,
	} {
		moves(float64(n), state)
	}
	rate := out.named("throttle_bytes_per_second", "The throttles in force.", "broker", "setting")
	for _, r := range p.Rates {
		rate(r.BytesPerSec, strconv.Itoa(int(r.Broker)), string(r.Name))
	}
}

func (out gauges) goals(s *balancer.Status) {
	misses := out.named("goal_misses", "The brokers, partitions or log dirs that fall short of a goal.", "goal")
	overLimit := out.named("goal_over_limit", "Those of them that are past a capacity limit.", "goal")
	unknown := out.named("goal_unknown", "1 where there is no data to judge a goal by.", "goal")
	for _, g := range s.Assessment.Goals {
		misses(float64(g.Misses), string(g.Goal))
		overLimit(float64(g.OverLimit), string(g.Goal))
		unknown(oneIf(g.Unknown), string(g.Goal))
	}
}

func (out gauges) brokers(s *balancer.Status) {
	const units = " Disk is in bytes, CPU in busy request handlers, and network in bytes per second."
	info := out.named("broker_info", "What the daemon makes of a broker, and how it sees it.", "broker", "rack", "health", "role", "source")
	load := out.named("broker_load", "A broker's load."+units, "broker", "dimension")
	fair := out.named("broker_fair_load", "A broker's fair share."+units, "broker", "dimension")
	limit := out.named("broker_load_limit", "The most that a broker should carry."+units, "broker", "dimension")
	for i, b := range s.Assessment.Brokers {
		id := strconv.Itoa(int(b.ID))
		info(1, id, b.Rack, string(s.Brokers[i].Health), string(s.Brokers[i].Role), string(s.Cluster.Brokers[i].Source))
		for d := range model.Dimensions {
			if !s.Cluster.Knows(d) {
				continue
			}
			load(b.Load[d], id, d.String())
			fair(b.Fair[d], id, d.String())
			if b.Limit[d] > 0 {
				limit(b.Limit[d], id, d.String())
			}
		}
	}
}

func (out gauges) moving(s *balancer.Status) {
	moving := out.named("partition_moving", "1 for each partition that is being reassigned, by anyone.", "topic", "partition")
	for t, p := range s.Cluster.Partitions {
		if p.Moving() {
			moving(1, t.Name, strconv.Itoa(int(p.ID)))
		}
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
