// Package observe merges the admin API, the brokers' metrics and the sidecars' reports into one picture of a cluster.
package observe

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"evenkeel/model"
	"evenkeel/model/estimate"
)

const (
	// Offsets are read soon again after the first time, so that there are rates within seconds.
	firstOffsetsPause, offsetsPause = 2 * time.Second, 10 * time.Second
	// Reading offsets and metrics is most of what the daemon does at rest, so a large cluster's are read less often.
	pausePerPartition, maxPause = 1500 * time.Microsecond, time.Minute

	savePause = 15 * time.Minute
)

// Kafka is the part of the admin API that is observed.
type Kafka interface {
	Describe(ctx context.Context) (*model.Cluster, error)
	Offsets(ctx context.Context, c *model.Cluster, now func() time.Time) ([][]model.Offsets, error)
}

// History keeps the load history from one run of the daemon to the next.
type History interface {
	ReadLoad(visit func(estimate.Hour)) (estimate.Learnt, error)
	SaveLoad(hours []estimate.Hour, learnt estimate.Learnt) error
}

// Options are all optional.
type Options struct {
	// MetricsURL is where each broker serves its metrics, with {host} or {id} for the broker.
	MetricsURL      string
	MetricsInterval time.Duration // the least pause between two scrapes of a broker
	HTTPClient      *http.Client

	// Capacity replaces, where it is not zero, what is found out about every broker. BrokerCapacity replaces that in turn.
	Capacity       model.Capacity
	BrokerCapacity map[model.BrokerID]model.Capacity

	History History
	Now     func() time.Time
	Log     *slog.Logger
}

// Observer follows one cluster. Its methods are safe for concurrent use.
type Observer struct {
	kafka   Kafka
	options Options
	inbox   inbox

	observing  sync.Mutex // held for a whole Observe, and guards the three below
	scrapers   *scrapers
	offsetsDue time.Time
	saveDue    time.Time

	estimating sync.Mutex // never held while Kafka is asked
	estimator  *estimate.Estimator
}

// New restores any stored history. It asks Kafka nothing yet.
func New(kafka Kafka, options Options) (*Observer, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	if err := CheckMetricsURL(options.MetricsURL); err != nil {
		return nil, err
	}
	o := &Observer{kafka: kafka, options: options, estimator: estimate.New(), saveDue: options.Now().Add(savePause)}
	o.scrapers = newScrapers(options, &o.inbox)
	if options.History != nil {
		learnt, err := options.History.ReadLoad(func(hour estimate.Hour) { o.estimator.RestoreHour(hour, options.Now()) })
		if err != nil { // repairs need no history, so this must not keep the daemon from starting
			options.Log.Warn("part of the load history is lost", "error", err)
		}
		o.estimator.RestoreLearnt(learnt)
	}
	return o, nil
}

// Close ends any scrapes, and saves the history.
func (o *Observer) Close() {
	o.observing.Lock()
	defer o.observing.Unlock()
	o.scrapers.stop()
	o.save()
}

// Observe gives the cluster's present placement with its estimated load. It reads offsets and metrics only when they
// are due, and does not wait for slow scrapes, so it may be called every second.
func (o *Observer) Observe(ctx context.Context) (*model.Cluster, error) { return o.observe(ctx, true) }

// Glance is Observe for one who is waiting. It reads no offsets or metrics, and gives the load as last measured.
func (o *Observer) Glance(ctx context.Context) (*model.Cluster, error) { return o.observe(ctx, false) }

func (o *Observer) observe(ctx context.Context, measure bool) (*model.Cluster, error) {
	o.observing.Lock()
	defer o.observing.Unlock()
	c, err := o.describe(ctx)
	if err != nil {
		return nil, err
	}
	var offsets [][]model.Offsets
	if measure {
		offsets = o.dueOffsets(ctx, c)
		o.scrapers.scrape(ctx, c, briefPatience)
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("observe the cluster: %w", err)
	}
	o.estimate(c, offsets)
	o.options.stateCapacities(c)
	if !o.options.Now().Before(o.saveDue) {
		o.save()
	}
	return c, nil
}

func (o *Observer) describe(ctx context.Context) (*model.Cluster, error) {
	c, err := o.kafka.Describe(ctx)
	if err == nil {
		o.inbox.expect(c)
	}
	return c, err
}

// estimate fills in the cluster's load, from the offsets if there are any and from the reports that have come.
func (o *Observer) estimate(c *model.Cluster, offsets [][]model.Offsets) {
	readings := estimate.Readings{Offsets: offsets, Reports: o.inbox.take()}
	o.estimating.Lock()
	defer o.estimating.Unlock()
	o.estimator.Update(o.options.Now(), c, readings)
}

// dueOffsets gives nil when they are not due. A reading that is cut short leaves them due.
func (o *Observer) dueOffsets(ctx context.Context, c *model.Cluster) [][]model.Offsets {
	now := o.options.Now()
	if now.Before(o.offsetsDue) {
		return nil
	}
	pause := max(offsetsPause, pauseFor(c))
	if o.offsetsDue.IsZero() {
		pause = firstOffsetsPause
	}
	offsets := o.readOffsets(ctx, c)
	if ctx.Err() == nil {
		o.offsetsDue = now.Add(pause)
	}
	return offsets
}

// readOffsets gives what it can get. A failure leaves rates to go stale, and blocks nothing else.
func (o *Observer) readOffsets(ctx context.Context, c *model.Cluster) [][]model.Offsets {
	offsets, err := o.kafka.Offsets(ctx, c, o.options.Now)
	if err != nil {
		o.options.Log.Debug("some offsets are missing", "error", err)
	}
	return offsets
}

func pauseFor(c *model.Cluster) (pause time.Duration) {
	for _, t := range c.Topics {
		pause += time.Duration(len(t.Partitions)) * pausePerPartition
	}
	return min(pause, maxPause)
}

// stateCapacities gives the brokers the capacities that the operator has stated.
func (o *Options) stateCapacities(c *model.Cluster) {
	for i := range c.Brokers {
		b := &c.Brokers[i]
		own, all := o.BrokerCapacity[b.ID], o.Capacity
		if bytes := cmp.Or(own.DiskBytes, all.DiskBytes); bytes > 0 {
			estimate.StateDisk(b, bytes)
		}
		b.Capacity.CPU = cmp.Or(own.CPU, all.CPU, b.Capacity.CPU)
		b.Capacity.BytesInPerSec = cmp.Or(own.BytesInPerSec, all.BytesInPerSec, b.Capacity.BytesInPerSec)
		b.Capacity.BytesOutPerSec = cmp.Or(own.BytesOutPerSec, all.BytesOutPerSec, b.Capacity.BytesOutPerSec)
		b.Capacity.DiskBytesPerSec = cmp.Or(own.DiskBytesPerSec, all.DiskBytesPerSec)
	}
}

func (o *Observer) save() {
	o.saveDue = o.options.Now().Add(savePause)
	if o.options.History == nil {
		return
	}
	o.estimating.Lock()
	hours, learnt := o.estimator.Unsaved()
	o.estimating.Unlock()
	if len(hours) == 0 {
		return // and what is stored is not replaced by what a run without rates has learnt
	}
	if err := o.options.History.SaveLoad(hours, learnt); err != nil {
		o.options.Log.Warn("cannot save the load history", "error", err)
	}
}

// Watched is how much load history there is, up to eight days.
func (o *Observer) Watched() time.Duration {
	o.estimating.Lock()
	defer o.estimating.Unlock()
	return o.estimator.Watched()
}

// DiskGrowth gives the bytes per second by which each broker's replicas grow, net of retention and of moves.
// It is empty for the first ten minutes.
func (o *Observer) DiskGrowth(c *model.Cluster) map[model.BrokerID]float64 {
	o.estimating.Lock()
	defer o.estimating.Unlock()
	return o.estimator.DiskGrowth(c)
}

// Rising lists the topics whose load on a broker has risen against the last hours, the largest rise first.
func (o *Observer) Rising(c *model.Cluster, id model.BrokerID, d model.Dimension) []estimate.Rise {
	o.estimating.Lock()
	defer o.estimating.Unlock()
	return o.estimator.Rising(c, id, d)
}
