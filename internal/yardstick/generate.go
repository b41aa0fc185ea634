package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"evenkeel/model"
)

const (
	hour             = 3600.0
	maxPartitionRate = 25e6 // bytes per second; teams add partitions beyond this
	maxBrokerShare   = 0.2  // no partition outweighs this share of a broker's mean load
)

type generator struct {
	scenario
	*rand.Rand
}

func generate(sc scenario, seed uint64) *model.Cluster {
	g := generator{sc, rand.New(rand.NewPCG(seed, uint64(sc.partitions)))}
	s := &model.Cluster{Version: model.SnapshotVersion}
	for i := range sc.brokers {
		fromEnd := sc.brokers - i
		s.Brokers = append(s.Brokers, model.Broker{
			ID:       model.BrokerID(i + 1),
			Rack:     fmt.Sprintf("zone-%c", 'a'+i%sc.racks),
			Dead:     fromEnd <= sc.dead,
			Removing: fromEnd <= sc.removing,
		})
	}
	for left := sc.partitions; left > 0; {
		t := g.topic(len(s.Topics), left)
		s.Topics = append(s.Topics, t)
		left -= len(t.Partitions)
	}
	for range 3 {
		g.shrinkOutliers(s)
	}
	g.pileUpLeaders(s)
	g.sizeBrokers(s)
	s.Sort()
	return s
}

func (g generator) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*g.NormFloat64())
}

func (g generator) oneOf(values ...float64) float64 { return values[g.IntN(len(values))] }

// topic draws a topic: most are small or idle, a few carry most of the traffic.
func (g generator) topic(index, maxPartitions int) model.Topic {
	count := min(maxPartitions, int(g.oneOf(1, 1, 3, 3, 6, 6, 6, 12, 12, 12, 24, 24, 48, 96)))
	rate := g.logNormal(60e3, 1.9) * math.Pow(float64(count)/12, 0.5)
	if g.Float64() < 0.15 {
		rate = 0
	}
	keySkew := g.oneOf(0.03, 0.03, 0.7)
	fanOut := g.oneOf(0, 1, 1, 1, 2, 3, 6)
	cpuPerByte := g.logNormal(4e-8, 0.7)
	compacted := g.Float64() < 0.1
	compactedBytes := g.logNormal(5e8, 1.5)
	tiered := g.Float64() < 0.4+0.5*min(1, rate/300e3) && !compacted && !g.untiered
	localSeconds := hour * g.oneOf(6, 12, 24, 72)
	if tiered {
		localSeconds = hour * g.oneOf(1, 2, 2, 4)
	}

	t := model.Topic{Name: fmt.Sprintf("team%d.events-%d", index%17, index), Tiered: tiered}
	for id, placement := range g.place(count) {
		in := min(maxPartitionRate, g.logNormal(rate, keySkew))
		p := model.Partition{ID: int32(id), Replicas: placement, LocalBytes: in * localSeconds}
		p.BytesInPerSec, p.BytesOutPerSec = in, in*fanOut
		if compacted {
			p.LocalBytes = g.logNormal(compactedBytes, keySkew)
		}
		if tiered {
			p.RemoteBytes = in * hour * 24 * 7
		}
		if unsent := g.Float64() * 1e9; tiered && g.lastTiered {
			p.CopyBytes = min(p.LocalBytes, unsent)
		}
		p.LeaderCPU = cpuPerByte * (0.7*in + 0.15*asLeader(&p)[netOut])
		p.FollowerCPU = cpuPerByte * 0.15 * in
		t.Partitions = append(t.Partitions, p)
	}
	return t
}

// place stripes a topic's partitions over racks and brokers from a random start, as Kafka does.
func (g generator) place(count int) [][]model.BrokerID {
	const replicationFactor = 3
	brokers := g.brokers - g.empty
	if g.oldBrokers > 0 && g.Float64() < 0.6 {
		brokers = g.oldBrokers
	}
	racks := g.racks
	if g.ignoreRacks {
		racks = 1
	}
	members := make([][]model.BrokerID, racks)
	for _, i := range g.Perm(brokers) {
		members[i%racks] = append(members[i%racks], model.BrokerID(i+1))
	}
	next := make([]int, racks)
	firstRack := g.IntN(racks)
	placements := make([][]model.BrokerID, count)
	for p := range placements {
		for r := range replicationFactor {
			rack := (firstRack + p + r) % racks
			placements[p] = append(placements[p], members[rack][next[rack]%len(members[rack])])
			next[rack]++
		}
		if p%len(members[0]) == len(members[0])-1 {
			next[g.IntN(racks)]++ // so that the same brokers do not always appear together
		}
	}
	return placements
}

func (g generator) shrinkOutliers(s *model.Cluster) {
	total := totalLoad(s)
	for _, t := range s.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			scale := 1.0
			for d := disk; d <= netOut; d++ {
				scale = min(scale, maxBrokerShare*total[d]/float64(g.brokers)/asLeader(p)[d])
			}
			for _, v := range []*float64{&p.LocalBytes, &p.RemoteBytes, &p.CopyBytes, &p.BytesInPerSec, &p.BytesOutPerSec} {
				*v = math.Round(*v * scale)
			}
			p.LeaderCPU = math.Round(p.LeaderCPU*scale*1e9) / 1e9
			p.FollowerCPU = math.Round(p.FollowerCPU*scale*1e9) / 1e9
		}
	}
}

func (g generator) pileUpLeaders(s *model.Cluster) {
	for _, t := range s.Topics {
		for _, p := range t.Partitions {
			hot := slices.IndexFunc(p.Replicas, func(id model.BrokerID) bool { return int(id) <= g.hotBrokers })
			if hot > 0 && p.BytesInPerSec > 200e3 {
				p.Replicas[0], p.Replicas[hot] = p.Replicas[hot], p.Replicas[0]
			}
		}
	}
}

// sizeBrokers picks capacities that give the brokers that stay a typical mean utilization.
func (g generator) sizeBrokers(s *model.Cluster) {
	diskUse, total := cmp.Or(g.diskUse, 0.55), totalLoad(s)
	units := float64(g.brokers - g.dead - g.removing + g.bigBrokers)
	for i := range s.Brokers {
		share := 1 / units
		if g.brokers-i <= g.bigBrokers {
			share *= 2
		}
		s.Brokers[i].Capacity = model.Capacity{
			DiskBytes:      math.Round(total[disk] * share / diskUse),
			CPU:            math.Round(total[cpu]*share/0.45*100) / 100,
			BytesInPerSec:  math.Round(total[netIn] * share / 0.35),
			BytesOutPerSec: math.Round(total[netOut] * share / 0.35),
		}
	}
}
