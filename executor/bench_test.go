package executor_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/model"
)

// obliging is a Kafka that accepts everything, and ends each move in its cluster at once.
type obliging struct {
	kafka
	cluster *model.Cluster
}

func (o *obliging) ReadSettings(_ context.Context, wanted []model.Setting) (map[model.Setting]model.SettingValue, error) {
	values := make(map[model.Setting]model.SettingValue, len(wanted))
	for _, s := range wanted {
		value, own := o.settings[s]
		values[s] = model.SettingValue{Listed: true, Own: own, Value: value}
	}
	return values, nil
}

func (o *obliging) ChangeSettings(_ context.Context, changes []model.SettingChange) map[model.Setting]error {
	for _, change := range changes {
		_ = o.apply(change)
	}
	return nil
}

func (o *obliging) Reassign(_ context.Context, changes []model.Retarget) map[model.PartitionKey]error {
	for _, change := range changes {
		_, p := o.cluster.Partition(change.PartitionKey)
		p.Replicas = change.To
	}
	return nil
}

func (*obliging) ChangeDirs(context.Context, []model.DirChange) map[model.PartitionKey]error {
	return nil
}
func (*obliging) Elect(context.Context, []model.PartitionKey) map[model.PartitionKey]error {
	return nil
}

// startLargeRun starts 60,000 moves onto 18 of 72 brokers, with the real journal.
func startLargeRun(b *testing.B) (*executor.Executor, *model.Cluster, []model.Move) {
	c := scaleOut(1, 72, 60_000, time.Hour)
	var moves []model.Move
	for t, p := range c.Partitions {
		to := slices.Clone(p.Replicas)
		to[2] = model.BrokerID(54 + len(moves)%18)
		moves = append(moves, c.NewMove(t, p, to, nil, model.GoalDisk))
	}
	journal := must(store.Open(b.TempDir(), "test"))
	b.Cleanup(func() { _ = journal.Close() })
	e := must(executor.New(&obliging{kafka{settings: map[model.Setting]string{}}, c}, journal, executor.Options{Rate: 100e6}))
	if err := e.Start(time.Now(), c, 1, moves); err != nil {
		b.Fatal(err)
	}
	return e, c, moves
}

func BenchmarkStart(b *testing.B) {
	e, c, moves := startLargeRun(b)
	for b.Loop() {
		if err := e.Start(time.Now(), c, 2, moves); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	e, c, _ := startLargeRun(b)
	now := time.Now()
	for b.Loop() {
		now = now.Add(time.Second)
		if err := e.Step(b.Context(), now, c, executor.Gate{}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(e.Progress(c).Done)/float64(b.N), "moves/op")
}

func BenchmarkProgress(b *testing.B) {
	e, c, _ := startLargeRun(b)
	for b.Loop() {
		e.Progress(c)
	}
}
