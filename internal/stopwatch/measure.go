package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// idleSpan is longer than the longest pause between two passes.
const idleSpan = 2 * time.Minute

func measure(d *daemon, results *sheet) {
	results.add("Brokers", fmt.Sprint(len(d.model.Brokers)))
	replicas := 0
	for _, p := range d.model.Partitions {
		replicas += len(p.Replicas)
	}
	results.add("Replicas", fmt.Sprint(replicas))
	results.once("From the start to a first plan", func() {
		d.await(func(s *v1.Status) bool { return s.GetObservedAt() != nil })
		d.command("plan")
	})
	d.await(func(s *v1.Status) bool {
		return s.GetActing() && !slices.ContainsFunc(s.GetAssessment().GetGoals(), (*v1.Standing).GetUnknown)
	})
	measureIdling(d, results)
	measureReading(d, results)
	measureChanging(d, results)
	results.add("The daemon's peak memory", d.peakMemory())
	d.stop()
}

func measureIdling(d *daemon, results *sheet) {
	var all, forController atomic.Int64
	d.cluster.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
		all.Add(1)
		if _, forwarded := request.(*kmsg.ListPartitionReassignmentsRequest); forwarded { // the one read that the controller answers
			forController.Add(1)
		}
		return embedded.NoFault
	})
	d.check(testbed.Sleep(d.ctx, idleSpan))
	d.cluster.Intercept(nil)
	results.add("Idle: requests a minute to the controller", fmt.Sprintf("%.1f", float64(forController.Load())/idleSpan.Minutes()))
	results.add("Idle: requests a minute to each broker", fmt.Sprintf("%.1f", float64(all.Load())/idleSpan.Minutes()/float64(len(d.model.Brokers))))
}

func measureReading(d *daemon, results *sheet) {
	half := fmt.Sprintf("%.0f", d.plan().GetCost().GetBytes()/2)
	words := strings.NewReplacer("FILE", d.snapshot, "HOST", d.cluster.Bootstrap()[0], "HALF", half)
	for _, line := range []string{
		"status", "history", "plan", "plan --leaders-only", "plan --add-brokers 3", "plan --remove-brokers 1,2,3",
		"plan --max-bytes HALF", "plan --output json", "snapshot", "size",
		"plan --snapshot FILE", "plan --bootstrap-server HOST", "doctor --bootstrap-server HOST",
	} {
		args := strings.Fields(words.Replace(line))
		results.time("`"+line+"`", func() { d.command(args...) })
	}
	results.time("gRPC `GetStatus`", func() { _, err := d.client.GetStatus(d.ctx, &v1.GetStatusRequest{}); d.check(err) })
	results.time("gRPC `GetLoad`", func() { _, err := d.client.GetLoad(d.ctx, &v1.GetLoadRequest{}); d.check(err) })
	results.time("gRPC `CreatePlan`", func() { d.plan() })
	results.time("The page and the three calls that fill it", func() {
		d.fetch(http.MethodGet, "/")
		for _, call := range []string{"GetStatus", "GetLoad", "ListHistory"} {
			d.fetch(http.MethodPost, "/api/v1/"+call)
		}
	})
	results.time("`/metrics`", func() { d.fetch(http.MethodGet, "/metrics") })
}

func measureChanging(d *daemon, results *sheet) {
	once := func(name string, args ...string) { results.once("`"+name+"`", func() { d.command(args...) }) }
	id := d.plan().GetId()
	results.time("`plan ID`", func() { d.command("plan", id) })
	once("apply ID", "apply", id)
	d.await(func(s *v1.Status) bool { return s.GetRun().GetRun().GetProgress().GetInFlight() > 0 })
	results.time("`status` in mid-run", func() { d.command("status") })
	once("throttle", "throttle", "100MB/s")
	once("pause", "pause")
	once("resume", "resume")
	once("cancel", "cancel")
	d.await(func(s *v1.Status) bool { return s.GetRun().GetRun().GetResult() != "" })
	results.time("`history TOPIC`", func() { d.command("history", d.model.Topics[0].Name) })
	once("topic replicas", "topic", "replicas", d.model.Topics[0].Name, "2")
	for _, order := range []string{"demote", "remove", "restore"} {
		once("broker "+order, "broker", order, "1")
	}
}
