// Package sidecar runs beside a broker and reports its metrics, disks, CPU allowance and link speed to the daemon.
package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"

	"evenkeel/broker/metrics"
	"evenkeel/model"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

// Options says which broker to watch. Only BrokerConfig is needed.
type Options struct {
	BrokerConfig string        // the path of its server.properties
	MetricsURL   string        // by default, that of the JMX exporter on the broker's command line, or else DefaultMetricsURL
	Interval     time.Duration // the least pause between scrapes; by default metrics.DefaultInterval

	// These replace what the sidecar would find out by itself.
	DiskBytes, Cores, LinkBytesPerSec float64

	HTTPClient *http.Client
	Log        *slog.Logger
	Now        func() time.Time // the clock that the broker's counters follow
}

type sidecar struct {
	Options
	broker brokerConfig
	host   host

	mutex    sync.Mutex
	latest   model.Report
	measured time.Time     // when the latest activity ended
	news     chan struct{} // signalled when latest has changed
}

// Run reports until the context ends. It outlasts any failure of the broker or the daemon, and returns an error
// only for wrong options. It is for the connection's keepalive to notice a daemon that has gone in silence.
func Run(ctx context.Context, options Options, daemon grpc.ClientConnInterface) error {
	broker, err := readBrokerConfig(options.BrokerConfig)
	if err != nil {
		return err
	}
	s := &sidecar{Options: options, broker: broker, host: host{root: "/"}, news: make(chan struct{}, 1)}
	s.Log = cmp.Or(s.Log, slog.Default()).With("broker", broker.id)
	if s.Now == nil {
		s.Now = time.Now
	}
	if broker.controllerOnly {
		s.Log.Info("this node is only a controller, so there is nothing to report")
		<-ctx.Done()
		return nil
	}
	if err := metrics.CheckURL(cmp.Or(s.MetricsURL, DefaultMetricsURL)); err != nil {
		return err
	}
	if !(s.Cores >= 0 && s.Cores < 1e6) {
		return fmt.Errorf("%g is not a number of cores", s.Cores)
	}
	s.latest = s.survey(s.host.findBroker(s.BrokerConfig))
	var watching sync.WaitGroup
	watching.Go(func() { s.watch(ctx) })
	s.report(ctx, evenkeelv1.NewSidecarServiceClient(daemon))
	watching.Wait()
	return nil
}

// survey gives all of a report that does not come from the metrics.
func (s *sidecar) survey(p process) model.Report {
	return model.Report{Broker: s.broker.id, ClusterID: s.broker.stored("cluster.id"), Machine: model.Machine{
		Cores:           cmp.Or(s.Cores, s.host.cores(p)),
		LinkBytesPerSec: cmp.Or(s.LinkBytesPerSec, s.host.linkBytesPerSec()),
		StatedDiskBytes: s.DiskBytes,
		Volumes:         volumesOf(s.broker.logDirs),
	}}
}

// watch reads the broker at the reader's pace, whether or not the daemon listens, so that rates are ready when it does.
func (s *sidecar) watch(ctx context.Context) {
	var (
		reader   *metrics.Reader
		address  string
		failures = complaints{log: s.Log, failed: "cannot read the broker's metrics", recovered: "reading the broker's metrics"}
	)
	for {
		p := s.host.findBroker(s.BrokerConfig)
		if found := cmp.Or(s.MetricsURL, p.metricsURL(), address, DefaultMetricsURL); found != address {
			address, reader = found, metrics.NewReader(found, metrics.Options{Interval: s.Interval, Client: s.HTTPClient, Now: s.Now})
		}
		activity, err := reader.Read(ctx)
		if ctx.Err() != nil {
			return
		}
		failures.note(err)
		report := s.survey(p)
		report.Activity, report.Problem = activity, reader.Problem()
		s.publish(report)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reader.Pause()):
		}
	}
}

// complaints logs a condition when it changes, not each time that it is met.
type complaints struct {
	log               *slog.Logger
	failed, recovered string
	last              string
}

func (c *complaints) note(err error) {
	switch {
	case err == nil && c.last != c.recovered:
		c.last = c.recovered
		c.log.Info(c.recovered)
	case err != nil && c.last != err.Error():
		c.last = err.Error()
		c.log.Warn(c.failed, "error", err)
	}
}
