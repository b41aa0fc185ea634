package monitor

import (
	"testing"
	"time"

	"evenkeel/balancer"
	"evenkeel/model"
)

func TestTheTrendCoversADayInBoundedSpace(t *testing.T) {
	status := &balancer.Status{Cluster: &model.Cluster{Brokers: []model.Broker{{ID: 1}, {ID: 2}, {ID: 3, Down: true}, {ID: 4, Removing: true}}}}
	for _, disk := range []float64{10, 30, 99, 0} {
		status.Assessment.Brokers = append(status.Assessment.Brokers, model.BrokerLoad{Load: model.Load{model.Disk: disk}})
	}
	var trend Trend
	for passed := time.Duration(0); passed < 3*trendSpan; passed += 3 * time.Second {
		status.ObservedAt = time.Unix(0, 0).Add(passed)
		trend.add(status)
	}
	samples := trend.Samples()
	last := samples[len(samples)-1]
	if span := last.At.Sub(samples[0].At); len(samples) < trendSamples/2 || len(samples) > 2*trendSamples || span < 23*time.Hour || span > trendSpan {
		t.Errorf("%d samples span %v", len(samples), span)
	}
	if got := [3]float64{last.Least[model.Disk], last.Mean[model.Disk], last.Most[model.Disk]}; got != [3]float64{10, 20, 30} {
		t.Errorf("the serving brokers' least, mean and most are %v", got)
	}
}
