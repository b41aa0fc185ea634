package model

import (
	"fmt"
	"slices"
)

// Dimension is one thing that a broker can have too much of.
type Dimension uint8

// The dimensions. Those before Replicas have a capacity.
const (
	Disk Dimension = iota
	CPU
	NetworkIn
	NetworkOut
	Replicas
	Leaders
	Dimensions // how many there are
)

var dimensionGoals = [Dimensions]Goal{GoalDisk, GoalCPU, GoalNetworkIn, GoalNetworkOut, GoalReplicas, GoalLeaders}

// Goal is the goal that limits and balances the dimension.
func (d Dimension) Goal() Goal { return dimensionGoals[d] }

// IsTraffic reports whether the dimension rises and falls with the clients' traffic.
func (d Dimension) IsTraffic() bool { return d == CPU || d == NetworkIn || d == NetworkOut }

// FollowsLeader reports whether a change of leader moves load in the dimension.
func (d Dimension) FollowsLeader() bool { return d == CPU || d == NetworkOut || d == Leaders }

// DimensionsThat lists the dimensions that pass the test.
func DimensionsThat(test func(Dimension) bool) (passed []Dimension) {
	for d := range Dimensions {
		if test(d) {
			passed = append(passed, d)
		}
	}
	return passed
}

func (d Dimension) String() string { return string(d.Goal()) }

// MarshalText gives the dimension's name.
func (d Dimension) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a dimension's name.
func (d *Dimension) UnmarshalText(text []byte) error {
	i := slices.Index(dimensionGoals[:], Goal(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of the dimensions %v", text, dimensionGoals)
	}
	*d = Dimension(i)
	return nil
}

// Load is an amount in each dimension.
type Load [Dimensions]float64

// Add adds other to the load.
func (l *Load) Add(other Load) {
	for d := range l {
		l[d] += other[d]
	}
}

// Load gives the capacity by dimension. Counts have none.
func (c Capacity) Load() Load {
	return Load{Disk: c.DiskBytes, CPU: c.CPU, NetworkIn: c.BytesInPerSec, NetworkOut: c.BytesOutPerSec}
}

// Load gives the base load by dimension.
func (b BaseLoad) Load() Load {
	return Load{CPU: b.CPU, NetworkIn: b.BytesInPerSec, NetworkOut: b.BytesOutPerSec}
}

// AsFollower is the load that a follower of that size puts on its broker.
func (t Traffic) AsFollower(diskBytes float64) Load {
	return Load{Disk: diskBytes, CPU: t.FollowerCPU, NetworkIn: t.BytesInPerSec, NetworkOut: t.ReplicaBytesOutPerSec, Replicas: 1}
}

// AsLeader is the load that the leader of so many replicas puts on its broker.
func (t Traffic) AsLeader(diskBytes float64, replicas int) Load {
	load := t.AsFollower(diskBytes)
	load[CPU] = t.LeaderCPU
	load[NetworkOut] += t.BytesOutPerSec + t.BytesInPerSec*float64(replicas-1)
	load[Leaders] = 1
	return load
}

// OnAll is the load that so many replicas put on their brokers together.
func (t Traffic) OnAll(diskBytes float64, replicas int) Load {
	load := t.AsLeader(diskBytes, replicas)
	for range replicas - 1 {
		load.Add(t.AsFollower(diskBytes))
	}
	return load
}

// Limits is the share of each capacity that a broker may use. Zero means no limit.
type Limits struct {
	Disk, CPU, Network float64
	Replicas           int // per broker
}

// DefaultLimits leaves room for a peak, or for the load of a failed neighbour.
func DefaultLimits() Limits { return Limits{Disk: 0.8, CPU: 0.7, Network: 0.8, Replicas: 10_000} }

// Of gives a broker's limit in each dimension. Zero means none. Space that others have taken is
// not the replicas' to share, so the disk limit applies to what is left.
func (l Limits) Of(b *Broker) Load {
	return Load{
		Disk:       l.space(b.Capacity.DiskBytes, b.OtherDiskBytes),
		CPU:        l.CPU * b.Capacity.CPU,
		NetworkIn:  l.Network * b.Capacity.BytesInPerSec,
		NetworkOut: l.Network * b.Capacity.BytesOutPerSec,
		Replicas:   float64(l.Replicas),
	}
}

// OfDir gives the bytes that replicas may take in a log dir. Zero means no limit.
func (l Limits) OfDir(d *LogDir) float64 { return l.space(d.DiskBytes, d.OtherBytes) }

func (l Limits) space(capacity, other float64) float64 {
	if capacity == 0 {
		return 0
	}
	return l.Disk * max(1, capacity-other) // a full disk must not read as unlimited
}
