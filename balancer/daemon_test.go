package balancer_test

import (
	"context"
	"testing"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/model"
)

// monday is when stories begin, at midnight.
func monday() time.Time { return time.Date(2030, time.March, 4, 0, 0, 0, 0, time.UTC) }

// fakeLock is held unless it has a refusal.
type fakeLock struct {
	refusal  error
	taken    bool
	released bool
}

func (l *fakeLock) Keep(ctx context.Context) { <-ctx.Done() }
func (l *fakeLock) Release(context.Context)  { l.released = true }
func (l *fakeLock) Taken() bool              { return l.taken }
func (l *fakeLock) Check() error             { return l.refusal }

// daemon is the real loop, policy, search, executor and store, on a fake cluster and its clock.
type daemon struct {
	*balancer.Balancer // nil while it is not running
	t                  testing.TB
	kafka              *fake
	lock               fakeLock
	options            balancer.Options
	dataDir            string
}

func newDaemon(t testing.TB, kafka *fake) *daemon {
	d := &daemon{t: t, kafka: kafka, dataDir: t.TempDir()}
	d.options = balancer.Options{
		Observer: kafka, Kafka: kafka, Lock: &d.lock, Settings: balancer.DefaultSettings(), Now: func() time.Time { return kafka.now },
	}
	t.Cleanup(d.kill)
	return d
}

// boot starts the daemon, with nothing of an earlier one but its data dir.
func (d *daemon) boot() {
	d.kill()
	var err error
	if d.options.Store, err = store.Open(d.dataDir, d.kafka.c.ID); err != nil {
		d.t.Fatal(err)
	}
	if d.Balancer, err = balancer.New(d.options); err != nil {
		d.t.Fatal(err)
	}
}

func (d *daemon) kill() {
	if d.Balancer != nil {
		if err := d.options.Store.Close(); err != nil {
			d.t.Error(err)
		}
		d.Balancer = nil
	}
}

// step lets one pause between passes go by, though not past the limit, and makes a pass.
func (d *daemon) step(running, idle time.Duration, limit time.Time) {
	pause := idle
	if d.Balancer != nil && d.Status().Verdict.Outcome == policy.Running {
		pause = running
	}
	d.kafka.advance(min(pause, limit.Sub(d.kafka.now)))
	if d.Balancer == nil {
		return
	}
	d.Pass(d.t.Context())
	s := d.Status()
	for i, b := range s.Brokers {
		if s.Verdict.Outcome == policy.Balanced && b.Role == policy.Filling && s.Cluster.Brokers[i].Refuses() == model.Allowed {
			d.t.Fatalf("at %s the cluster is balanced while broker %d is filling", d.kafka.now, b.ID)
		}
	}
}
