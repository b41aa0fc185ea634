// Package balancer is the control loop: it observes the cluster, asks the policy what is due, has that planned
// and carried out, and takes operators' commands.
package balancer

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/model/estimate"
)

// Passes are spaced so that looking at a large cluster takes a small part of the time, ours and the brokers'.
const (
	runningPause, runningPauseFactor = time.Second, 2
	idlePause, idlePauseFactor       = 3 * time.Second, 20
	// Rates are known only after a few looks, so the first ones are not put off.
	firstPasses = 5
	// The quickest of this many looks counts: one that has waited for a dying broker must not slow down the next.
	looksTimed   = 4
	longestPause = time.Minute
)

const lockPatience = 10 * time.Second

// Observer shows the cluster as it is now, and what its history tells.
type Observer interface {
	Observe(context.Context) (*model.Cluster, error)
	// Glance is quicker, since it measures no load anew.
	Glance(context.Context) (*model.Cluster, error)
	Watched() time.Duration
	DiskGrowth(*model.Cluster) map[model.BrokerID]float64
	Rising(*model.Cluster, model.BrokerID, model.Dimension) []estimate.Rise
}

// Lock lets one daemon act on a cluster.
type Lock interface {
	// Keep contends for the lock until the context ends.
	Keep(context.Context)
	// Release then gives it up. Without that, it is this daemon's for a little longer.
	Release(context.Context)
	// Check returns nil while this daemon may act, and otherwise says why it may not.
	Check() error
	// Taken reports whether another daemon is known to hold the lock.
	Taken() bool
}

// Settings is what can be changed while the daemon runs.
type Settings struct {
	Goals    goals.Settings
	Policy   policy.Settings
	Executor executor.Options // its Limits are those of Goals
}

// DefaultSettings holds where there is no configuration.
func DefaultSettings() Settings { return Settings{Goals: goals.Default(), Policy: policy.Default()} }

// Options is what a Balancer works with.
type Options struct {
	Observer Observer
	Kafka    executor.Kafka
	Store    *store.Store
	Lock     Lock
	Settings Settings
	// DryRun decides and records everything, but changes nothing in Kafka and does not take the lock.
	DryRun bool
	Now    func() time.Time // time.Now if nil
	Log    *slog.Logger     // silent if nil
}

// Balancer keeps one cluster balanced. It is safe for concurrent use.
type Balancer struct {
	observer Observer
	store    *store.Store
	lock     Lock
	dryRun   bool
	now      func() time.Time
	log      *slog.Logger

	status atomic.Pointer[Status]
	wake   chan struct{}
	turns  turns

	// These belong to whoever has the turn.
	settings   Settings
	executor   *executor.Executor
	state      *policy.State
	observed   policy.Observation
	situation  *policy.Situation // nil until the cluster has been seen
	blind      error             // why the latest look at the cluster failed
	trouble    error             // what else went wrong in the latest pass
	lookTimes  []time.Duration   // of the latest few
	run        *store.Event      // the latest run
	stopping   bool              // it starts no more moves
	unsaved    []*store.Event
	recorded   policy.Verdict
	strays     []throttle.Stray
	straysRead time.Time
}

// New takes up where the store's last daemon left off. Nothing happens before Run or Pass.
func New(options Options) (*Balancer, error) {
	b := &Balancer{
		observer: options.Observer, store: options.Store, lock: options.Lock, dryRun: options.DryRun, now: options.Now,
		log:  cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		wake: make(chan struct{}, 1), turns: turns{taken: make(chan struct{}, 1)}, settings: options.Settings,
	}
	if b.now == nil {
		b.now = time.Now
	}
	memory, err := b.store.Memory()
	if err != nil {
		return nil, err
	}
	b.state = policy.NewState(memory)
	if b.executor, err = executor.New(options.Kafka, b.store, b.settings.executorOptions()); err != nil {
		return nil, err
	}
	if err := b.recall(); err != nil {
		return nil, err
	}
	b.publish()
	return b, nil
}

func (s *Settings) executorOptions() executor.Options {
	options := s.Executor
	options.Limits = s.Goals.Limits
	return options
}

// Run makes passes until ctx ends. Moves in flight then go on in Kafka, and the next daemon takes them up.
func (b *Balancer) Run(ctx context.Context) {
	if !b.dryRun {
		var keeper sync.WaitGroup
		keeper.Go(func() { b.lock.Keep(ctx) })
		defer func() {
			keeper.Wait()
			// A standby knows nothing of a run or a pause, so it must not step in during a mere restart.
			if s := b.Status(); s.Paused == nil && (s.Run == nil || s.Run.Run.Result != "") {
				b.lock.Release(context.WithoutCancel(ctx))
			}
		}()
		b.awaitLock(ctx)
	}
	for passes := 1; ctx.Err() == nil; passes++ {
		b.Pass(ctx)
		pause := b.Status().pause()
		if passes < firstPasses {
			pause = min(pause, idlePause)
		}
		select {
		case <-ctx.Done():
		case <-b.wake:
		case <-time.After(pause):
		}
	}
}

// awaitLock keeps commands waiting for the few seconds that it takes to learn who has the lock.
func (b *Balancer) awaitLock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	_, done, err := b.turns.take(ctx)
	if err != nil {
		return
	}
	defer done()
	for b.lock.Check() != nil && !b.lock.Taken() && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
}

func (s *Status) pause() time.Duration {
	if s.Verdict.Outcome == policy.Running {
		return min(longestPause, max(runningPause, runningPauseFactor*s.LookTime))
	}
	return min(longestPause, max(idlePause, idlePauseFactor*s.LookTime))
}

// hurry has the next pass begin at once.
func (b *Balancer) hurry() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}
