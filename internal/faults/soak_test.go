//go:build long

package faults

import (
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/balancer/access"
	"evenkeel/balancer/policy"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// TestSoak repeats an eventful quarter of an hour on one daemon. It is meant to be run with -race.
// The heap does grow by some 10 kB a round: the passing topic's history stays for eight days, and the test holds its connections.
func TestSoak(t *testing.T) {
	const warmUp, rounds = 3, 12
	withDaemon(t, func(t *testing.T, d *daemon) {
		check(t, d.cluster.Start(t.Context(), 4, 5, 6))
		for _, id := range d.cluster.Running() {
			d.sidecar(id, id)
		}
		var goroutines int
		var heap float64
		for round := range rounds {
			d.eventfulRound(round)
			runtime.GC()
			runtime.GC() // which empties the pools
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			t.Logf("round %d at %s: %d goroutines, %.2f MB, %d runs", round, time.Now().Format(time.TimeOnly), runtime.NumGoroutine(), float64(memory.HeapAlloc)/1e6, len(d.runs()))
			if round < warmUp {
				goroutines, heap = max(goroutines, runtime.NumGoroutine()), max(heap, float64(memory.HeapAlloc))
			} else if runtime.NumGoroutine() > goroutines+8 || float64(memory.HeapAlloc) > 1.2*heap { // idle connections come and go
				t.Fatalf("it has grown from %d goroutines and %.2f MB", goroutines, heap/1e6)
			}
		}
		d.checkTidy()
	})
}

func (d *daemon) eventfulRound(round int) {
	t, ctx := d.t, d.t.Context()
	conn := d.dial(access.Operator)
	defer conn.Close()
	client, id := v1.NewBalancerServiceClient(conn), model.BrokerID(1+round%6)
	browse := func(length time.Duration) {
		for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(20 * time.Second) {
			must(client.GetStatus(ctx, &v1.GetStatusRequest{}))
			must(client.GetLoad(ctx, &v1.GetLoadRequest{}))
			must(client.ListHistory(ctx, &v1.ListHistoryRequest{}))
		}
	}

	topic := model.Topic{Name: fmt.Sprint("passing-", round), Partitions: make([]model.Partition, 6)}
	check(t, d.cluster.AddTopic(topic))
	must(client.OrderBrokers(ctx, &v1.OrderBrokersRequest{Order: v1.Order_ORDER_REMOVE, Brokers: []int32{int32(id)}}))
	browse(time.Minute)
	end := silence(d.cluster, func(kmsg.Request) bool { return true })
	browse(time.Minute)
	check(t, end())
	browse(4 * time.Minute)
	check(t, d.cluster.Kill(id))
	browse(time.Minute)
	check(t, d.cluster.Start(ctx, id))
	browse(time.Minute)
	must(client.OrderBrokers(ctx, &v1.OrderBrokersRequest{Order: v1.Order_ORDER_RESTORE, Brokers: []int32{int32(id)}}))
	must(client.CreatePlan(ctx, &v1.CreatePlanRequest{}))
	var err error
	for stream := must(client.GetSnapshot(ctx, &v1.GetSnapshotRequest{})); err == nil; {
		_, err = stream.Recv()
	}
	if err != io.EOF { //nolint:errorlint // gRPC does not wrap it
		t.Error(err)
	}
	browse(5 * time.Minute)
	check(t, d.cluster.DeleteTopic(topic.Name))
	d.await(2*time.Hour, "it is balanced again", outcome(policy.Balanced))
}
