package estimate_test

import (
	"encoding/json"
	"testing"
	"time"

	"evenkeel/model"
	"evenkeel/model/estimate"
)

// Each pair of edits puts an extreme into one figure of the next report. JSON refuses what is not finite.
func FuzzNoAcceptedReportSpoilsTheEstimate(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 2, 2, 3, 3})
	f.Add([]byte{9, 1, 10, 7, 11, 1, 4, 7})
	f.Fuzz(func(t *testing.T, edits []byte) {
		e, now := estimate.New(), time.Date(2030, 3, 4, 0, 0, 0, 0, time.UTC)
		topic := model.TopicActivity{Name: "orders", BytesInPerSec: 1e6, BytesOutPerSec: 1e6, MessagesPerSec: 1e3, RequestsPerSec: 100, RemoteBytes: 1e9}
		a, m, busy, process, interval := model.Activity{}, model.Machine{}, 0.5, 1.0, 15.0
		figures := []*float64{
			&m.Cores, &m.LinkBytesPerSec, &m.StatedDiskBytes, &a.Cores, &a.BytesInPerSec, &a.BytesOutPerSec, &busy, &process, &interval,
			&topic.BytesInPerSec, &topic.BytesOutPerSec, &topic.MessagesPerSec, &topic.RequestsPerSec, &topic.RemoteBytes,
		}
		extremes := []float64{0, 5e-324, 1e-9, 0.01, 1, -1, 1e6, 1e13, 1e20, 15}
		for step := range int64(min(40, len(edits)/2+4)) {
			if len(edits) >= 2 {
				*figures[int(edits[0])%len(figures)], edits = extremes[int(edits[1])%len(extremes)], edits[2:]
			}
			activity := a
			activity.Interval, activity.HandlersBusy, activity.ProcessCores = time.Duration(min(interval, 1e9)*1e9), new(busy), new(process)
			activity.Topics = []model.TopicActivity{topic}
			now = now.Add(15 * time.Second)
			size := float64(step+1) * 15e6
			readings := estimate.Readings{Offsets: [][]model.Offsets{{{At: now, End: 1e6 + (step+1)*15e3, LocalStart: 1e6, Uploaded: 1e6, Bytes: size}}}}
			if r := (model.Report{Broker: 1, Machine: m, Activity: &activity}); r.Check() == nil {
				readings.Reports = []estimate.Received{{Report: r, At: now, Source: model.SourceSidecar}}
			}
			c := &model.Cluster{
				Brokers: []model.Broker{{ID: 1, Capacity: model.Capacity{CPU: 8}}, {ID: 2, Capacity: model.Capacity{CPU: 8}}},
				Topics:  []model.Topic{{Name: "orders", Tiered: true, Partitions: []model.Partition{{Replicas: []model.BrokerID{1, 2}, LocalBytes: size}}}},
			}
			e.Update(now, c, readings)
			hours, learnt := e.Unsaved()
			if _, err := json.Marshal([]any{c, hours, learnt}); err != nil {
				t.Fatalf("%v after %+v and %+v: %+v", err, m, activity, c)
			}
		}
	})
}
