package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"evenkeel/broker/metrics"
	"evenkeel/model"
	"evenkeel/model/estimate"
)

const (
	// Scrapes at once are bounded, since each takes memory. A large cluster gets more, to be through in time.
	minScrapes, brokersPerScrape = 12, 8

	// How long a pass waits for its scrapes, by the observer's clock. Those that take longer count in a later pass.
	briefPatience = 50 * time.Millisecond
	fullPatience  = 10 * time.Second
)

// CheckMetricsURL says what is wrong with a template for the brokers' metrics URLs. An empty one is fine.
func CheckMetricsURL(template string) error {
	if template == "" {
		return nil
	}
	if !strings.Contains(template, "{host}") && !strings.Contains(template, "{id}") {
		return errors.New("the metrics URL needs {host} or {id} for the broker, as in http://{host}:9404/metrics")
	}
	return metrics.CheckURL(MetricsURL(template, &model.Broker{Host: "host"}))
}

// MetricsURL fills in the template for a broker.
func MetricsURL(template string, b *model.Broker) string {
	host := b.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return strings.NewReplacer("{host}", host, "{id}", strconv.Itoa(int(b.ID))).Replace(template)
}

// scrapers reads the metrics of the brokers that have no sidecar to do it.
type scrapers struct {
	options  Options
	inbox    *inbox
	byBroker map[model.BrokerID]*scraper

	ctx     context.Context // outlives a pass, as a scrape may
	cancel  context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}
}

type scraper struct {
	url    string
	busy   atomic.Bool // while it is set, the two below belong to the scrape
	reader *metrics.Reader
	due    time.Time
}

func newScrapers(options Options, inbox *inbox) *scrapers {
	ctx, cancel := context.WithCancel(context.Background())
	return &scrapers{options: options, inbox: inbox, byBroker: map[model.BrokerID]*scraper{}, ctx: ctx, cancel: cancel}
}

func (all *scrapers) stop() {
	all.cancel()
	all.running.Wait()
}

// scrape starts the scrapes that are due, and waits for them as long as patience allows.
func (all *scrapers) scrape(ctx context.Context, c *model.Cluster, patience time.Duration) {
	if all.options.MetricsURL == "" {
		return
	}
	maps.DeleteFunc(all.byBroker, func(id model.BrokerID, _ *scraper) bool { return c.Broker(id) == nil })
	if all.slots == nil {
		all.slots = make(chan struct{}, max(minScrapes, len(c.Brokers)/brokersPerScrape))
		all.options.MetricsInterval = cmp.Or(all.options.MetricsInterval, max(metrics.DefaultInterval, pauseFor(c)))
	}
	start, started, done := all.options.Now(), 0, make(chan struct{}, len(c.Brokers))
	for i := range c.Brokers {
		id := c.Brokers[i].ID
		if s := all.due(&c.Brokers[i], start); s != nil {
			started++
			s.busy.Store(true)
			all.running.Go(func() {
				all.read(id, s)
				s.busy.Store(false)
				done <- struct{}{}
			})
		}
	}
	for started > 0 && all.options.Now().Sub(start) < patience && ctx.Err() == nil {
		select {
		case <-done:
			started--
		case <-time.After(briefPatience):
		}
	}
}

// due gives the broker's scraper if it should run now.
func (all *scrapers) due(b *model.Broker, now time.Time) *scraper {
	if !b.Up() || all.inbox.hasSidecar(b.ID, now) {
		delete(all.byBroker, b.ID)
		return nil
	}
	s, url := all.byBroker[b.ID], MetricsURL(all.options.MetricsURL, b)
	if s == nil || s.url != url {
		s = &scraper{url: url, reader: metrics.NewReader(url, metrics.Options{Interval: all.options.MetricsInterval, Client: all.options.HTTPClient, Now: all.options.Now})}
		all.byBroker[b.ID] = s
	}
	if s.busy.Load() || now.Before(s.due) {
		return nil
	}
	return s
}

func (all *scrapers) read(id model.BrokerID, s *scraper) {
	all.slots <- struct{}{}
	defer func() { <-all.slots }()
	activity, _ := s.reader.Read(all.ctx) // the failure is the report's problem
	if all.ctx.Err() != nil {
		return
	}
	now := all.options.Now()
	s.due = now.Add(s.reader.Pause())
	report := model.Report{Broker: id, Activity: activity, Problem: s.reader.Problem()}
	_ = all.inbox.put(estimate.Received{Report: report, At: now, Source: model.SourceMetrics}, all.options) // so is a refusal
}
