//go:build long

package observe_test

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"evenkeel/balancer/observe"
	"evenkeel/broker/metrics"
	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// This measures handler time, and so needs a machine that is otherwise quiet.
func TestLeadersEvenOutTheHandlersOfRealKafka(t *testing.T) {
	bed := kafkatest.Start(t, testbed.Spec{Brokers: 3})
	loadKafka(t, bed)
	must(t, bed.Sleep(t.Context(), 30*time.Second)) // for the JVMs to compile
	c := watch(t, bed, newObserver(t, bed, observe.Options{MetricsURL: bed.MetricsTemplate()}), time.Minute, 3*time.Second)
	before := measureHandlers(t, bed, 30*time.Second)
	t.Logf("before: predicted %.3f, measured %.3f busy threads", predictedCPU(c), before)

	plan, err := search.Plan(t.Context(), c, search.Request{Settings: goals.Default(), Only: []model.Goal{model.GoalCPU}, LeadersOnly: true})
	must(t, err)
	changeLeaders(t, bed, plan.Moves)
	must(t, bed.Sleep(t.Context(), 10*time.Second))
	predicted, after := predictedCPU(c.After(plan.Moves)), measureHandlers(t, bed, 30*time.Second)
	t.Logf("after %d changes of leader: predicted %.3f, measured %.3f busy threads", len(plan.Moves), predicted, after)
	// Handler time is wall time, which other work on the machine stretches, so only shares can be compared.
	if was, is := largestShare(before), largestShare(after); is > (was+1.0/3)/2 || math.Abs(is-largestShare(predicted)) > 0.12 {
		t.Errorf("the busiest broker had %.2f of the load and has %.2f; predicted was %.2f", was, is, largestShare(predicted))
	}
}

func largestShare(loads []float64) float64 {
	return slices.Max(loads) / (loads[0] + loads[1] + loads[2])
}

func changeLeaders(t *testing.T, bed testbed.Cluster, moves []model.Move) {
	client, err := testbed.Connect(bed)
	must(t, err)
	defer client.Close()
	var (
		orders  kadm.AlterPartitionAssignmentsReq
		elected kadm.TopicsSet
	)
	for _, m := range moves {
		var ids []int32
		for _, id := range m.To {
			ids = append(ids, int32(id))
		}
		orders.Assign(m.Topic, m.Partition, ids)
		elected.Add(m.Topic, m.Partition)
	}
	_, err = kadm.NewClient(client).AlterPartitionAssignments(t.Context(), orders)
	must(t, err)
	_, err = kadm.NewClient(client).ElectLeaders(t.Context(), kadm.ElectPreferredReplica, elected)
	must(t, err)
}

func predictedCPU(c *model.Cluster) []float64 {
	var busy []float64
	for _, b := range c.Brokers {
		load := b.Base.Load()
		for _, p := range c.Partitions {
			if p.Replicas[0] == b.ID {
				load.Add(p.AsLeader(0, len(p.Replicas)))
			} else if slices.Contains(p.Replicas, b.ID) {
				load.Add(p.AsFollower(0))
			}
		}
		busy = append(busy, load[model.CPU])
	}
	return busy
}

// measureHandlers gives each broker's busy threads over the coming time.
func measureHandlers(t *testing.T, bed testbed.Cluster, over time.Duration) []float64 {
	const handlers = 8
	var (
		busy    = make([]float64, len(bed.Running()))
		reading sync.WaitGroup
	)
	for i, id := range bed.Running() {
		reading.Go(func() {
			reader := metrics.NewReader(testbed.MetricsURL(bed, id), metrics.Options{})
			_, _ = reader.Read(t.Context()) // the next fails too
			time.Sleep(over)
			if activity, err := reader.Read(t.Context()); activity == nil {
				t.Errorf("broker %d gives no rates: %v", id, err)
			} else {
				busy[i] = handlers * *activity.HandlersBusy
			}
		})
	}
	reading.Wait()
	return busy
}
