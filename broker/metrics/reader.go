package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"evenkeel/model"
)

const (
	// DefaultInterval is the least pause between two scrapes of a broker.
	DefaultInterval = 15 * time.Second

	firstPause   = 3 * time.Second // so that there are rates within seconds of a start
	quickRetries = 10              // at that pace, for a broker that is starting
	// A scrape costs the broker about as much CPU as it takes time. Resting this many times as long keeps that to 5% of a core.
	restFactor = 20
	maxRest    = 2 * time.Minute
	// warmScrapes is how many scrapes pass before their cost is judged: the first ones are slow while the JVM compiles.
	warmScrapes = 4

	scrapeTimeout  = time.Minute
	maxScrapeBytes = 1 << 30
)

// Options are all optional.
type Options struct {
	Interval time.Duration // the least pause between two scrapes
	Client   *http.Client
	Now      func() time.Time
}

// Reader follows one broker's endpoint. It is not safe for concurrent use.
type Reader struct {
	address string
	options Options

	last     counters
	scrapes  int
	failures int           // in a row
	cost     time.Duration // the least time that a scrape has taken of late
	twoPools bool
	problem  string
}

// CheckURL refuses an address that no endpoint can have.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("the metrics URL is not of the form http://host:port/metrics") // not quoted: it may hold a password
	}
	return nil
}

// NewReader prepares to read an endpoint.
func NewReader(address string, options Options) *Reader {
	options.Interval, options.Client = cmp.Or(options.Interval, DefaultInterval), cmp.Or(options.Client, http.DefaultClient)
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Reader{address: address, options: options}
}

// Read scrapes the endpoint, and gives the rates since the scrape before.
// They are nil the first time, and after the broker has restarted.
func (r *Reader) Read(ctx context.Context) (*model.Activity, error) {
	if err := CheckURL(r.address); err != nil {
		r.problem = err.Error()
		return nil, err
	}
	activity, err := r.read(ctx)
	if err == nil {
		r.failures = 0
		return activity, nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	at, _ := url.Parse(r.address)
	err = fmt.Errorf("%s://%s%s: %w", at.Scheme, at.Host, at.Path, err) // without a password or a token
	r.problem = err.Error()
	r.failures++
	return nil, err
}

// Problem says why the latest Read failed, or what its scrape lacked although it could be used.
func (r *Reader) Problem() string { return r.problem }

// Pause is how long to leave the broker alone before the next Read.
func (r *Reader) Pause() time.Duration {
	switch {
	case r.scrapes <= 1 && r.failures < quickRetries:
		return min(firstPause, r.options.Interval)
	case r.scrapes < warmScrapes:
		return r.options.Interval
	}
	return max(r.options.Interval, min(restFactor*r.cost, maxRest))
}

func (r *Reader) read(ctx context.Context) (*model.Activity, error) {
	current, err := r.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if err := current.check(); err != nil {
		return nil, err
	}
	previous := r.last.expand()
	r.last, r.problem = current.counters(), strings.Join(current.gaps(), "; ")
	i, ok := between(previous, current)
	if previous.scrape == nil || !ok {
		r.scrapes, r.twoPools = 1, false
		return nil, nil
	}
	activity, err := i.activity()
	if err == nil {
		activity.HandlersBusy = r.handlersBusy(i)
	}
	return activity, err
}

// handlersBusy allows for nodes with both roles. Before Kafka 4.2 their controller's pool, which is all but idle,
// adds 1 to the broker's idle share.
func (r *Reader) handlersBusy(i interval) *float64 {
	idle, from, ok := i.idle()
	if !ok {
		return nil
	}
	mean, _ := i.after.total(from, meanRate)
	switch {
	case from == brokerHandlersIdle || idle < 0.7:
		r.twoPools = false
	case mean > 1.1 || mean == 0 && idle > 1.25:
		r.twoPools = true
	}
	if r.twoPools {
		idle--
	}
	return new(min(1, max(-1, 1-idle)))
}

func (r *Reader) fetch(ctx context.Context) (reading, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address, nil)
	if err != nil {
		return reading{}, err
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	start := r.options.Now()
	response, err := r.options.Client.Do(request)
	if err != nil {
		return reading{}, err
	}
	defer response.Body.Close()
	took := r.options.Now().Sub(start) // an exporter collects everything before it answers
	if r.scrapes++; r.scrapes == 1 {
		r.cost = took
	}
	r.cost = min(took, r.cost*5/4+time.Millisecond)
	if response.StatusCode != http.StatusOK {
		return reading{}, fmt.Errorf("the answer is %s", response.Status)
	}
	s, err := parse(http.MaxBytesReader(nil, response.Body, maxScrapeBytes))
	return reading{s, start.Add(took / 2), took / 2}, err
}
