package faults

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/balancer/policy"
	"evenkeel/internal/embedded"
	"evenkeel/model"
)

// silence has the cluster answer none of the requests that are picked, until the result is called.
func silence(c *embedded.Cluster, picked func(kmsg.Request) bool) (end func() error) {
	ended := make(chan struct{})
	c.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
		if picked(request) {
			<-ended
		}
		return embedded.NoFault
	})
	return func() error { close(ended); return nil }
}

func TestARunOutlastsAnOutage(t *testing.T) {
	const outage = 35 * time.Minute // longer than a broker may be down, or a move may stall
	for name, test := range map[string]struct {
		begin func(*testing.T, *embedded.Cluster) (end func() error)
		cause string
	}{
		"the network is cut": {func(_ *testing.T, c *embedded.Cluster) func() error {
			return silence(c, func(kmsg.Request) bool { return true })
		}, "no answer in time"},
		"the controller is away": {func(_ *testing.T, c *embedded.Cluster) func() error {
			return silence(c, func(request kmsg.Request) bool { _, forwarded := request.(kmsg.AdminRequest); return forwarded })
		}, "the controller does not"},
		"every broker is off": {func(t *testing.T, c *embedded.Cluster) func() error {
			all := c.Running()
			for _, id := range all {
				check(t, c.Kill(id))
			}
			return func() error { return c.Start(t.Context(), all...) }
		}, "connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			withDaemon(t, func(t *testing.T, d *daemon) {
				d.beginFill()
				// Moves that get nowhere in the meantime have not stalled.
				for topic, p := range d.cluster.Snapshot().Partitions {
					if p.Moving() {
						check(t, d.cluster.Stall(topic.Key(p), p.State.Adding[0], outage+2*time.Minute))
					}
				}
				time.Sleep(40 * time.Second)
				end := test.begin(t, d.cluster)
				time.Sleep(outage)
				s := d.Status()
				err := errors.Join(d.Pause(t.Context(), "operator", 0), d.Resume(t.Context(), "operator"), end())
				if s.Verdict.Outcome != policy.Unreachable || !alerted(test.cause)(s) || err != nil {
					t.Errorf("%s, with alerts %q; the commands gave %v", s.Verdict, s.Alerts, err)
				}
				if d.finishFill(); strings.Contains(d.history(), "taken for dead") {
					t.Error(d.history())
				}
			})
		})
	}
}
