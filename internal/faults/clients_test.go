package faults

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/balancer/access"
	"evenkeel/broker/sidecar"
	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

// checkStill waits for longer than an overload must last to be answered, and looks for each broker's problem in status.
func (d *daemon) checkStill(problems ...string) {
	d.t.Helper()
	time.Sleep(18 * time.Minute)
	if d.cluster.Writes() > 0 || len(d.Status().Waiting) > 0 {
		d.t.Errorf("%d changes were sent, and %v waits:\n%s", d.cluster.Writes(), d.Status().Waiting, d.history())
	}
	for i, want := range problems {
		if got := d.problemOf(model.BrokerID(i + 1)); !strings.Contains(got, want) {
			d.t.Errorf("broker %d has the problem %q, want %q", i+1, got, want)
		}
	}
}

func TestNothingMovesOnASidecarsNonsense(t *testing.T) {
	withDaemon(t, func(_ *testing.T, d *daemon) {
		d.sidecar(1, 1, func(o *sidecar.Options) { o.LinkBytesPerSec = 1.25e6 })
		d.sidecar(2, 2, func(o *sidecar.Options) { o.Cores = 1e-9 })
		d.sidecar(3, 3, func(o *sidecar.Options) { o.DiskBytes = 2e9 })
		d.checkStill("a link of 1.3 MB/s", "as the cores", "whose replicas take")
	})
}

func TestNeitherOfTwoSidecarsUnderOneIDIsBelieved(t *testing.T) {
	withDaemon(t, func(t *testing.T, d *daemon) {
		stopWrong := d.sidecar(1, 2, func(o *sidecar.Options) { o.Cores = 0.01 })
		time.Sleep(time.Minute)
		d.sidecar(1, 1)
		d.sidecar(3, 3)
		d.checkStill("two sidecars report as this broker")
		stopWrong()
		time.Sleep(time.Minute)
		if problem, b := d.problemOf(1), d.Status().Cluster.Broker(1); problem != "" || b.Source != model.SourceSidecar || b.Capacity.CPU != 8 {
			t.Errorf("with one sidecar left: %q, %+v", problem, b)
		}
	})
}

func TestClientsThatDoNotReadHoldUpNothingAndAreCutOff(t *testing.T) {
	withDaemon(t, func(t *testing.T, d *daemon) {
		for i := range 250 { // a snapshot that outgrows the buffers on its way
			check(t, d.cluster.AddTopic(model.Topic{Name: fmt.Sprintf("%0249d", i), Partitions: make([]model.Partition, 1)}))
		}
		time.Sleep(10 * time.Second)
		client := v1.NewBalancerServiceClient(d.dial(access.Operator))
		unread := must(v1.NewBalancerServiceClient(d.dial(access.Viewer)).GetSnapshot(t.Context(), &v1.GetSnapshotRequest{}))
		time.Sleep(time.Second)
		for range 4 {
			conn := must(d.port.Dial())
			defer conn.Close()
			must(fmt.Fprintf(conn, "POST /api/v1/GetSnapshot HTTP/1.1\r\nHost: daemon\r\nAuthorization: Bearer %s\r\n\r\n", d.token(access.Viewer)))
		}
		time.Sleep(time.Minute)
		began := time.Now()
		if _, err := client.Pause(t.Context(), &v1.PauseRequest{}); err != nil || time.Since(began) > 0 || time.Since(d.Status().ObservedAt) > 10*time.Second {
			t.Errorf("the pause gave %v after %v, and the last look was at %v", err, time.Since(began), d.Status().ObservedAt)
		}

		// A further snapshot is not made until there is room for it.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		if _, err := must(client.GetSnapshot(ctx, &v1.GetSnapshotRequest{})).Recv(); err != nil || time.Since(began) < time.Minute {
			t.Errorf("a further snapshot gave %v after %v", err, time.Since(began))
		}
		if _, err := unread.Recv(); err == nil {
			t.Error("a stream that was not read for five minutes is still served")
		}
	})
}

func TestAReportMayHoldEveryTopicOfALargeBrokerAndNoMore(t *testing.T) {
	withDaemon(t, func(t *testing.T, d *daemon) {
		for topics, want := range map[int]codes.Code{25_000: codes.OK, 30_000: codes.ResourceExhausted} {
			activity := &model.Activity{Interval: time.Minute}
			for i := range topics {
				activity.Topics = append(activity.Topics, model.TopicActivity{
					Name: fmt.Sprintf("%0249d", i), BytesInPerSec: 1, BytesOutPerSec: 1, MessagesPerSec: 1, RequestsPerSec: 1, RemoteBytes: 1,
				})
			}
			conn := d.dial(access.Sidecar)
			stream := must(v1.NewSidecarServiceClient(conn).Report(t.Context()))
			_ = stream.Send(proto.ReportRequest(model.Report{Broker: 1, Activity: activity})) // Recv tells how it went
			if _, err := stream.Recv(); status.Code(err) != want {
				t.Errorf("a report of %d topics gives %v, want %v", topics, err, want)
			}
			check(t, conn.Close())
			time.Sleep(time.Second)
		}
	})
}
