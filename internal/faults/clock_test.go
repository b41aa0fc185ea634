package faults

import (
	"strings"
	"testing"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
)

// A running daemon times its waits by the monotonic clock. It meets a jump in the times that it has stored.
func overAJump(t *testing.T, test func(t *testing.T, d *daemon, jump func())) {
	for name, by := range map[string]time.Duration{"forward": 400 * 24 * time.Hour, "back": -400 * 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			withDaemon(t, func(t *testing.T, d *daemon) {
				test(t, d, func() { d.wrongBy = by; d.restart() })
			})
		})
	}
}

func TestARunGoesOnOverAJumpOfTheClock(t *testing.T) {
	overAJump(t, func(_ *testing.T, d *daemon, jump func()) {
		d.beginFill()
		jump()
		d.finishFill()
	})
}

func TestAJumpOfTheClockNeitherKillsABrokerNorHoldsUpWork(t *testing.T) {
	overAJump(t, func(t *testing.T, d *daemon, jump func()) {
		check(t, d.cluster.Stop(t.Context(), 1))
		check(t, d.cluster.Start(t.Context(), 4, 5, 6))
		time.Sleep(time.Minute)
		jump()
		time.Sleep(5 * time.Minute)
		if strings.Contains(d.history(), "dead") || len(d.runs()) > 0 {
			t.Errorf("five minutes after the jump:\n%s", d.history())
		}
		check(t, d.cluster.Start(t.Context(), 1))
		d.await(20*time.Minute, "the new brokers are being filled", func(s *balancer.Status) bool { return s.Verdict.Outcome == policy.Running })
	})
}
