package balancer_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/goals/search"
	"evenkeel/model"
)

func told(t *testing.T, lines ...string) *story {
	s := &story{daemon: newDaemon(t, newFake(monday()))}
	for _, line := range append([]string{"brokers 1/a 2/a 3/a 4/a disk=500G", "topic orders partitions=12 size=1G on=1,2,3,4"}, lines...) {
		if err := s.tell(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return s
}

func (f *fake) Glance(ctx context.Context) (*model.Cluster, error) { return f.Observe(ctx) }

// slowObserver takes so long over each look, unless that is cut short.
type slowObserver struct {
	*fake
	takes atomic.Int64
	looks atomic.Int64
}

func (o *slowObserver) Observe(ctx context.Context) (*model.Cluster, error) {
	o.looks.Add(1)
	select {
	case <-time.After(time.Duration(o.takes.Load())):
		return o.fake.Observe(ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (o *slowObserver) Glance(ctx context.Context) (*model.Cluster, error) { return o.Observe(ctx) }

// running runs the loop on the test's own clock until the test ends.
func running(t *testing.T, lookTakes time.Duration) (*story, *slowObserver) {
	s := told(t)
	observer := &slowObserver{fake: s.kafka}
	observer.takes.Store(int64(lookTakes))
	s.options.Observer, s.options.Now = observer, time.Now
	s.boot()
	var loop sync.WaitGroup
	loop.Go(func() { s.Run(t.Context()) })
	t.Cleanup(loop.Wait)
	synctest.Wait()
	return s, observer
}

func TestCommandsDoNotWaitForAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := running(t, time.Hour)
		asked := time.Now()
		if outcome := s.Status().Verdict.Outcome; outcome != policy.Starting {
			t.Errorf("the outcome is %s", outcome)
		}
		if err := s.Pause(t.Context(), "operator", 0); err != nil || s.Status().Paused == nil || time.Since(asked) > 0 {
			t.Errorf("after %s: paused %v, error %v", time.Since(asked), s.Status().Paused, err)
		}
	})
}

func TestACommandWakesTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := running(t, 0)
		if err := s.Remove(t.Context(), "operator", []model.BrokerID{4}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if status := s.Status(); status.Verdict.Outcome != policy.Running || status.Progress.InFlight == 0 {
			t.Errorf("with no time gone by, the status is %s, with %d moves in flight", status.Verdict, status.Progress.InFlight)
		}
	})
}

func TestPassesAreSpacedByWhatTheyCost(t *testing.T) {
	for _, c := range []struct {
		name      string
		lookTakes time.Duration
		run       bool
		want      int64 // in a little over two minutes
	}{
		{"idle", 0, false, 42},
		{"idle and costly", time.Second, false, 6},
		{"running", 0, true, 126},
		{"running and costly", 2 * time.Second, true, 21},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, observer := running(t, c.lookTakes)
				if c.run {
					if err := s.Remove(t.Context(), "operator", []model.BrokerID{4}); err != nil {
						t.Fatal(err)
					}
				}
				time.Sleep(30500 * time.Millisecond)
				before := observer.looks.Load()
				time.Sleep(126 * time.Second)
				if got := observer.looks.Load() - before; got != c.want {
					t.Errorf("%d looks, want %d", got, c.want)
				}
			})
		})
	}
}

func TestTheFirstLooksAreNotPutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, observer := running(t, 2*time.Second)
		time.Sleep(25 * time.Second)
		if got := observer.looks.Load(); got != 5 {
			t.Errorf("%d looks, want 5", got)
		}
	})
}

func TestOneSlowLookDoesNotSlowTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, observer := running(t, 0)
		observer.takes.Store(int64(4 * time.Second))
		time.Sleep(5 * time.Second)
		observer.takes.Store(0)
		before := observer.looks.Load()
		time.Sleep(9 * time.Second)
		if got := observer.looks.Load() - before; got != 2 {
			t.Errorf("%d looks, want 2", got)
		}
	})
}

func TestManyDryRunsShareOneLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, observer := running(t, time.Second)
		time.Sleep(30 * time.Second)
		before := observer.looks.Load()
		var viewers sync.WaitGroup
		for range 20 {
			viewers.Go(func() {
				if _, err := s.Plan(t.Context(), "viewer", balancer.PlanRequest{}); err != nil {
					t.Error(err)
				}
			})
		}
		viewers.Wait()
		if got := observer.looks.Load() - before; got != 1 {
			t.Errorf("%d looks, want 1", got)
		}
	})
}

func TestTheLockIsKeptOverARestartWhileThereIsSomethingToCarryOn(t *testing.T) {
	for line, want := range map[string]bool{"@ 00:01": true, "@ 00:01 pause": false, "@ 00:01 remove 4": false} {
		s := told(t, line)
		stopped, stop := context.WithCancel(t.Context())
		stop()
		if s.Run(stopped); s.lock.released != want {
			t.Errorf("after %q: released is %v", line, s.lock.released)
		}
	}
}

func TestApplyRunsOnlyWhatCanRun(t *testing.T) {
	s, ctx := told(t, "@ 00:01"), t.Context()
	plan := func(request search.Request) string {
		return must(s.Plan(ctx, "viewer", balancer.PlanRequest{Request: request})).ID
	}
	if _, err := s.Apply(ctx, "operator", "7-nope"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an unknown plan: %v", err)
	}
	if id, err := s.Apply(ctx, "operator", plan(search.Request{})); id != 0 || err != nil {
		t.Errorf("an empty plan: run %d, %v", id, err)
	}
	if _, err := s.Apply(ctx, "operator", plan(search.Request{AddBrokers: 1})); err == nil || mentions("brokers that do not exist", err.Error()) != nil {
		t.Errorf("a plan for brokers to come: %v", err)
	}
	drain := plan(search.Request{RemoveBrokers: []model.BrokerID{4}})
	s.kafka.stop(1)
	if _, err := s.Apply(ctx, "operator", drain); err == nil || mentions("broker 1 is down", err.Error()) != nil {
		t.Errorf("a plan that is no longer safe: %v", err)
	}
	if s.kafka.writes > 0 {
		t.Errorf("Kafka was sent %d changes", s.kafka.writes)
	}
}

func TestAClockThatWasSetBackHoldsUpNothing(t *testing.T) {
	s := told(t, "@ 100:00 stop 1", "@ 100:05 start 1", "@ 100:06 join 5/a", "daemon kill")
	s.kafka.now = monday()
	s.kafka.restart(1)
	for _, line := range []string{"daemon restart", "@ 00:30", "? replicas 5=6..8"} {
		if err := s.tell(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
}

func TestAnotherClusterAtTheSameAddressIsLeftAlone(t *testing.T) {
	s := told(t, "@ 00:01")
	s.kafka.c.ID = "another"
	for _, line := range []string{"@ 00:02 join 5/a", "@ 01:00", "? status unreachable: now answer as cluster another", "? writes=0"} {
		if err := s.tell(line); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
}

func TestACauseWithBreaksRipensHoweverFarApartTheReadingsAre(t *testing.T) {
	for _, apart := range []time.Duration{5 * time.Second, time.Minute, 5 * time.Minute} {
		s := told(t, "topic hot partitions=2 size=1M in=2M on=1,2,3 fixed", "set waits.learn=0s", "set triggers.imbalance=propose")
		readings := 0
		s.kafka.distort = func(c *model.Cluster) {
			if readings++; readings%3 == 0 { // so it gains a minute in each three, and has lasted 15 after 45
				c.Unknown = []model.Dimension{model.CPU, model.NetworkIn, model.NetworkOut}
			}
		}
		s.boot()
		for s.Pass(t.Context()); s.Status().Verdict.PlanID == "" && s.kafka.now.Sub(s.kafka.start) < 2*time.Hour; {
			s.step(apart, apart, s.kafka.now.Add(apart))
		}
		if took := s.kafka.now.Sub(s.kafka.start); took < 45*time.Minute-4*apart || took > 45*time.Minute+4*apart {
			t.Errorf("with readings %s apart, it took %s: %s", apart, took, s.Status().Verdict)
		}
	}
}
