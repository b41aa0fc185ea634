package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

// shapes turn a scenario into the other clusters and requests that the search must be quick on.
var shapes = []struct {
	name  string
	apply func(*model.Cluster, *search.Request, *rand.Rand)
}{
	{"plain", func(*model.Cluster, *search.Request, *rand.Rand) {}},
	{"leaders-only", func(_ *model.Cluster, r *search.Request, _ *rand.Rand) { r.LeadersOnly = true }},
	{"budget", func(c *model.Cluster, r *search.Request, _ *rand.Rand) { r.MaxBytes = 1e11 * float64(len(c.Brokers)) }},
	{"busy-periods", addBusyPeriods},
	{"shuffled-racks", shuffleRacks},
	{"eight-log-dirs", addLogDirs},
	{"eight-topics-and-dead-brokers", mergeTopicsAndKill},
}

func BenchmarkShapes(b *testing.B) {
	for _, sc := range scenarios {
		if sc.brokers < 72 {
			continue
		}
		for _, shape := range shapes {
			b.Run(fmt.Sprint(sc.brokers, "/", shape.name), func(b *testing.B) {
				c, request := generate(sc, 2027), search.Request{Settings: goals.Default()}
				shape.apply(c, &request, rand.New(rand.NewPCG(1, 1)))
				for b.Loop() {
					if _, err := search.Plan(b.Context(), c, request); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func addBusyPeriods(c *model.Cluster, _ *search.Request, random *rand.Rand) {
	c.Periods = []string{"a", "b", "c", "d"}
	for _, t := range c.Topics {
		for range c.Periods {
			surge := 0.7 + 0.8*random.Float64()
			for i := range t.Partitions {
				p := &t.Partitions[i]
				p.Peaks = append(p.Peaks, model.Traffic{
					BytesInPerSec: surge * p.BytesInPerSec, BytesOutPerSec: surge * p.BytesOutPerSec,
					LeaderCPU: surge * p.LeaderCPU, FollowerCPU: surge * p.FollowerCPU,
				})
			}
		}
	}
}

func shuffleRacks(c *model.Cluster, _ *search.Request, random *rand.Rand) {
	random.Shuffle(len(c.Brokers), func(i, j int) { c.Brokers[i].Rack, c.Brokers[j].Rack = c.Brokers[j].Rack, c.Brokers[i].Rack })
}

// addLogDirs spreads each broker's replicas over seven disks, and adds an empty eighth.
func addLogDirs(c *model.Cluster, _ *search.Request, random *rand.Rand) {
	paths := []string{"/1", "/2", "/3", "/4", "/5", "/6", "/7", "/8"}
	for i := range c.Brokers {
		b := &c.Brokers[i]
		for _, path := range paths {
			b.Dirs = append(b.Dirs, model.LogDir{Path: path, DiskBytes: b.Capacity.DiskBytes / float64(len(paths))})
		}
	}
	for _, p := range c.Partitions {
		p.State = &model.State{Leader: p.Replicas[0], ISR: p.Replicas}
		for _, id := range p.Replicas {
			p.State.Copies = append(p.State.Copies, model.Copy{Broker: id, Dir: paths[random.IntN(len(paths)-1)], Bytes: p.LocalBytes})
		}
	}
}

func mergeTopicsAndKill(c *model.Cluster, _ *search.Request, random *rand.Rand) {
	topics := make([]model.Topic, 8)
	for _, p := range c.Partitions {
		t := &topics[random.IntN(len(topics))]
		p.ID = int32(len(t.Partitions))
		t.Partitions = append(t.Partitions, *p)
	}
	for i := range topics {
		topics[i].Name = fmt.Sprint("topic-", i)
	}
	c.Topics = topics
	for twenty := range slices.Chunk(c.Brokers, 20) {
		twenty[0].Dead = true
	}
}
