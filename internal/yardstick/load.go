package main

import "evenkeel/model"

// The yardstick shares the product's data types and none of its arithmetic, so that a mistake there cannot
// vouch for itself here.

// The dimensions that are balanced. The first four have a capacity.
const (
	disk = iota
	cpu
	netIn
	netOut
	replicas
	leaders
	dimensions
)

var dimensionNames = [dimensions]string{"disk", "cpu", "netIn", "netOut", "replicas", "leaders"}

type load [dimensions]float64

func (l *load) add(o load) {
	for d := range l {
		l[d] += o[d]
	}
}

// stays reports whether the broker may hold replicas once the plan has run.
func stays(b model.Broker) bool { return !b.Dead && !b.Removing }

func capacityOf(b model.Broker) load {
	c := b.Capacity
	return load{disk: c.DiskBytes, cpu: c.CPU, netIn: c.BytesInPerSec, netOut: c.BytesOutPerSec, replicas: 1, leaders: 1}
}

func asFollower(p *model.Partition) load {
	return load{disk: p.LocalBytes, cpu: p.FollowerCPU, netIn: p.BytesInPerSec, replicas: 1}
}

func asLeader(p *model.Partition) load {
	out := p.BytesOutPerSec + p.BytesInPerSec*float64(len(p.Replicas)-1)
	return load{disk: p.LocalBytes, cpu: p.LeaderCPU, netIn: p.BytesInPerSec, netOut: out, replicas: 1, leaders: 1}
}

// moveCost is the number of bytes that a new replica copies.
func moveCost(p *model.Partition) float64 {
	if p.CopyBytes > 0 {
		return p.CopyBytes
	}
	return p.LocalBytes
}

func totalLoad(c *model.Cluster) load {
	var total load
	for _, p := range c.Partitions {
		total.add(asLeader(p))
		for range p.Replicas[1:] {
			total.add(asFollower(p))
		}
	}
	return total
}
