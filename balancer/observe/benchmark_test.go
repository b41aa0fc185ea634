package observe_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"evenkeel/balancer/observe"
	"evenkeel/model"
)

// BenchmarkObserve is one pass each five seconds over 72 brokers and 60,000 replicas, with the simulation's own time.
func BenchmarkObserve(b *testing.B) {
	topics := make([]model.Topic, 2000)
	for i := range topics {
		topics[i] = topicOf(fmt.Sprint("topic-", i), busy, make([]ids, 10)...)
	}
	options := standing(72)
	options.Capacity = model.Capacity{DiskBytes: 10e12, CPU: 64, BytesInPerSec: 12e9, BytesOutPerSec: 12e9}
	bed := startBed(b, options, topics...)
	o := newObserver(b, bed, observe.Options{MetricsURL: bed.MetricsTemplate()})
	watch(b, bed, o, 3*time.Hour, 30*time.Minute)
	b.ReportAllocs()
	for b.Loop() {
		bed.Advance(5 * time.Second)
		observed(b, o)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-live")
}
