package model

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestStrayBlanksAndLetterCaseChangeNothing(t *testing.T) {
	snapshot := func(rack, topic string) *Cluster {
		c, err := ParseSnapshot([]byte(`{"version": 1, "brokers": [{"id": 1, "rack": "` + rack + `"}],
			"topics": [{"name": "a", "partitions": []}, {"name": "` + topic + `", "partitions": []}]}`))
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	if diff := cmp.Diff(snapshot("zone-a", "b"), snapshot("zone-a ", " b")); diff != "" {
		t.Error(diff)
	}
	got, err := ParseReassignment([]byte(`{"partitions": [{"topic": " t ", "partition": 0, "replicas": [1, 2, 3, 4], "log_dirs": ["ANY", " any ", " /b/ ", "/"]}]}`))
	want := []Target{{PartitionKey{"t", 0}, []BrokerID{1, 2, 3, 4}, []string{AnyDir, AnyDir, "/b", "/"}}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAFieldOfTheWrongTypeIsNamedAsTheFileHasIt(t *testing.T) {
	_, snapshot := ParseSnapshot([]byte(`{"topics": [{"partitions": [{"leaderCpu": "high"}]}]}`))
	_, reassignment := ParseReassignment([]byte(`{"partitions": [{"topic": 7}]}`))
	for want, err := range map[string]error{"line 1: topics[0].partitions[0].leaderCpu must": snapshot, "line 1: partitions[0].topic must": reassignment} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNoFigureOfAReportMayBeNonsense(t *testing.T) {
	a := &Activity{Interval: time.Minute, HandlersBusy: new(0.5), ProcessCores: new(2.0), Topics: make([]TopicActivity, 1)}
	r := Report{Activity: a, Machine: Machine{Cores: 0.5, LinkBytesPerSec: 12.5e6, Volumes: []Volume{{TotalBytes: 1e12, UsableBytes: 1e12}}}}
	m, topic := &r.Machine, &a.Topics[0]
	refuses := func(figure *float64, nonsense ...float64) {
		t.Helper()
		sound := *figure
		for _, *figure = range nonsense {
			if r.Check() == nil {
				t.Errorf("%g passes in %+v, %+v", *figure, r, a)
			}
		}
		if *figure = sound; r.Check() != nil {
			t.Fatal(r.Check())
		}
	}
	for _, figure := range []*float64{
		&m.Cores, &m.LinkBytesPerSec, &m.StatedDiskBytes, &m.Volumes[0].TotalBytes, &m.Volumes[0].UsableBytes,
		a.HandlersBusy, a.ProcessCores, &a.Cores, &a.BytesInPerSec, &a.BytesOutPerSec, &a.ProduceSeconds, &a.ISRShrinksPerSec,
		&topic.BytesInPerSec, &topic.BytesOutPerSec, &topic.MessagesPerSec, &topic.RequestsPerSec, &topic.RemoteBytes,
	} {
		refuses(figure, -2, 1e21, math.Inf(1), math.NaN())
	}
	refuses(&m.Cores, 1e-9)
	refuses(&a.Cores, 1e-9)
	refuses(&m.LinkBytesPerSec, 10)
	refuses(&topic.BytesOutPerSec, 1e15)
}
