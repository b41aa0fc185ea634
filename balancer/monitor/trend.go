// Package monitor shows the daemon to those who watch it: as metrics, as load over time, and through a webhook.
// It only reads what the balancer has published, so it cannot hold up the control loop.
package monitor

import (
	"context"
	"slices"
	"sync"
	"time"

	"evenkeel/balancer"
	"evenkeel/model"
)

const (
	trendSpan       = 24 * time.Hour
	trendSamples    = 360
	firstTrendPause = 2 * time.Second
)

// Sample is the least, the mean and the most that a serving broker carried.
type Sample struct {
	At                time.Time
	Least, Mean, Most model.Load
}

// Trend is the load over the last day. It starts fine-grained, and thins out as it grows.
type Trend struct {
	mutex   sync.Mutex
	samples []Sample
}

// Follow takes samples until ctx ends.
func (t *Trend) Follow(ctx context.Context, status func() *balancer.Status) {
	for ticks := time.Tick(firstTrendPause); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			t.add(status())
		}
	}
}

// Samples lists the samples, the oldest first.
func (t *Trend) Samples() []Sample {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.samples)
}

func (t *Trend) add(s *balancer.Status) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if n := len(t.samples); n > 0 && s.ObservedAt.Sub(t.samples[n-1].At) <= s.ObservedAt.Sub(t.samples[0].At)/trendSamples {
		return
	}
	sample, serving := Sample{At: s.ObservedAt}, 0.0
	for i, b := range s.Assessment.Brokers {
		if broker := &s.Cluster.Brokers[i]; !broker.Up() || broker.Removing && b.Load[model.Replicas] == 0 {
			continue
		}
		if serving++; serving == 1 {
			sample.Least = b.Load
		}
		for d, load := range b.Load {
			sample.Least[d], sample.Most[d] = min(sample.Least[d], load), max(sample.Most[d], load)
			sample.Mean[d] += (load - sample.Mean[d]) / serving
		}
	}
	if serving == 0 {
		return
	}
	t.samples = append(t.samples, sample)
	var kept time.Time
	apart := min(trendSpan, sample.At.Sub(t.samples[0].At)) / trendSamples / 2
	t.samples = slices.DeleteFunc(t.samples, func(old Sample) bool {
		drop := sample.At.Sub(old.At) > trendSpan || old.At.Sub(kept) < apart
		if !drop {
			kept = old.At
		}
		return drop
	})
}
