package admin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"evenkeel/broker/admin"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
)

// contender is a daemon's lock.
type contender struct {
	*admin.Lock
	stop func() // gives the lock up
	kill func() // falls silent
}

func contend(t *testing.T, c testbed.Cluster, instance, name string) *contender {
	client, err := admin.Connect(admin.Config{Seeds: c.Bootstrap(), Options: c.ClientOptions()})
	if err != nil {
		t.Fatal(err)
	}
	lock, closeClient := client.Lock("evenkeel", instance, name), sync.OnceFunc(client.Close)
	ctx, cancel := context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	keeper.Go(func() { lock.Keep(ctx) })
	stop := func() { cancel(); keeper.Wait(); lock.Release(context.Background()); closeClient() }
	t.Cleanup(stop)
	return &contender{lock, stop, closeClient}
}

// says checks the contender's answer, where "" means that it may act.
func (c *contender) says(want string) error {
	if err := c.Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		return fmt.Errorf("the lock says %q, want %q", fmt.Sprint(err), want)
	}
	return nil
}

func withLockCluster(t *testing.T, test func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error))) {
	synctest.Test(t, func(t *testing.T) {
		c, err := embedded.Start(embedded.Options{Spec: testbed.Spec{Brokers: 3}, InMemory: true})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		test(t, c, func(limit time.Duration, check func() error) {
			t.Helper()
			if err := testbed.Await(t.Context(), c, limit, check); err != nil {
				t.Fatal(err)
			}
		})
	})
}

func TestLockHasOneHolderWhomTheOthersName(t *testing.T) {
	withLockCluster(t, func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error)) {
		first := contend(t, c, "one", "first")
		within(10*time.Second, func() error { return first.says("") })
		second := contend(t, c, "two", "second")
		within(5*time.Second, func() error { return errors.Join(first.says(""), second.says("the daemon first holds the lock")) })
		if first.Taken() || !second.Taken() {
			t.Errorf("taken: %v for the holder, %v for the standby", first.Taken(), second.Taken())
		}
		first.stop()
		within(3*time.Second, func() error { return second.says("") })
	})
}

func TestLockLapsesBeforeAStandbyTakesOver(t *testing.T) {
	withLockCluster(t, func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error)) {
		first := contend(t, c, "one", "first")
		within(10*time.Second, func() error { return first.says("") })
		second := contend(t, c, "two", "second")
		within(5*time.Second, func() error { return second.says("first") })
		first.kill()
		within(35*time.Second, func() error {
			if first.Check() == nil && second.Check() == nil {
				t.Fatal("both may act")
			}
			return errors.Join(first.says("cannot get the lock"), second.says(""))
		})
	})
}

func TestLockGoesBackToARestartedHolder(t *testing.T) {
	withLockCluster(t, func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error)) {
		first := contend(t, c, "one", "first")
		within(10*time.Second, func() error { return first.says("") })
		second := contend(t, c, "two", "second")
		within(5*time.Second, func() error { return second.says("first") })
		first.kill()
		time.Sleep(10 * time.Second)
		again := contend(t, c, "one", "first")
		within(2*time.Second, func() error { return errors.Join(again.says(""), second.says("first")) })
	})
}

func TestLockOutlastsTheDeathOfAnyBroker(t *testing.T) {
	withLockCluster(t, func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error)) {
		holder := contend(t, c, "one", "first")
		within(10*time.Second, func() error { return holder.says("") })
		for _, id := range c.Running() {
			if err := c.Kill(id); err != nil {
				t.Fatal(err)
			}
			for range 60 {
				time.Sleep(time.Second)
				if err := holder.says(""); err != nil {
					t.Fatalf("with broker %d dead: %v", id, err)
				}
			}
			if err := c.Start(t.Context(), id); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestLockIsNotFoughtOverByCopiesOfADataDir(t *testing.T) {
	withLockCluster(t, func(t *testing.T, c *embedded.Cluster, within func(time.Duration, func() error)) {
		original := contend(t, c, "one", "original")
		within(10*time.Second, func() error { return original.says("") })
		twin := contend(t, c, "one", "twin")
		time.Sleep(3 * time.Second)
		for range 100 {
			time.Sleep(time.Second)
			if err := errors.Join(twin.says(""), original.says("a copy of this data dir")); err != nil {
				t.Fatal(err)
			}
		}
		twin.stop()
		within(10*time.Second, func() error { return original.says("") })
	})
}
