package sizing

import (
	"slices"
	"time"

	"evenkeel/model"
)

// Replacement is the copying that it takes to put a new broker in the place of the fullest one.
type Replacement struct {
	Broker         model.BrokerID `json:"broker"`
	AsItIs         Copying        `json:"asItIs"`
	WithoutTiering Copying        `json:"withoutTiering"`
	// AllTiered assumes that every topic which can be is tiered, and keeps so many seconds on disk.
	AllTiered             Copying `json:"allTiered,omitzero"` // zero where the traffic is unknown
	LocalRetentionSeconds float64 `json:"localRetentionSeconds"`
}

// Copying is an amount of data and the time that it takes.
type Copying struct {
	Bytes   float64 `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// Duration is the time taken.
func (c Copying) Duration() time.Duration { return time.Duration(c.Seconds * float64(time.Second)) }

func (s *sizer) replacement() Replacement {
	fullest := s.cluster.Brokers[0]
	for _, b := range s.cluster.Brokers {
		if s.loads[b.ID][0][model.Disk] > s.loads[fullest.ID][0][model.Disk] {
			fullest = b
		}
	}
	r := Replacement{Broker: fullest.ID, LocalRetentionSeconds: s.LocalRetention.Seconds()}
	r.AsItIs = s.replace(fullest, func(*model.Topic, *model.Partition) {})
	r.WithoutTiering = s.replace(fullest, func(_ *model.Topic, p *model.Partition) {
		notUploaded := p.LocalBytes // at most
		if p.TailBytes > 0 {
			notUploaded = p.TailBytes
		}
		p.LocalBytes, p.CopyBytes, p.TailBytes = max(p.LocalBytes, p.RemoteBytes+notUploaded), 0, 0
	})
	if s.cluster.Knows(model.NetworkIn) {
		r.AllTiered = s.replace(fullest, func(t *model.Topic, p *model.Partition) {
			if !t.Tiered && !t.Compacted {
				p.LocalBytes, p.CopyBytes = min(p.LocalBytes, p.BytesInPerSec*r.LocalRetentionSeconds), 0
			}
		})
	}
	return r
}

// replace moves every replica of a broker, as resize leaves it, to an empty twin.
func (s *sizer) replace(old model.Broker, resize func(*model.Topic, *model.Partition)) Copying {
	c, twin := s.cluster.Clone(), old
	twin.ID, twin.Removing = c.Brokers[len(c.Brokers)-1].ID+1, false
	c.Brokers = append(c.Brokers, twin)
	var moves []model.Move
	for t, p := range c.Partitions {
		if at := slices.Index(p.Replicas, old.ID); at >= 0 {
			resize(t, p)
			to := slices.Clone(p.Replicas)
			to[at] = twin.ID
			moves = append(moves, c.NewMove(t, p, to, nil, model.GoalRepair))
		}
	}
	return Copying{model.CostOf(moves).Bytes, s.CopyTime(c, moves).Seconds()}
}
