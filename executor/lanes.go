package executor

import (
	"slices"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// demand is what a move has yet to ask of one lane.
type demand struct {
	lane  throttle.Lane
	bytes float64
	// floor is the part of the lane's rate that the partition's own traffic takes. Kafka counts that against the
	// throttle for every follower, in sync or not.
	floor float64
}

// demandsOf lists what is left of a move: for each receiver, then for each copy between disks, and last for the sender.
func demandsOf(c *model.Cluster, p *model.Partition, m *model.Move, adding []model.BrokerID) []demand {
	var demands []demand
	var sent float64
	for _, id := range adding {
		var left float64
		if b := c.Broker(id); b != nil && !p.InSync(id) {
			held, _ := p.CopyOn(id)
			left = max(0, p.MoveCost(b)-held.Bytes)
		}
		demands, sent = append(demands, demand{throttle.Lane{Broker: id, Name: model.ReceiveRate}, left, p.BytesInPerSec}), sent+left
	}
	for _, id := range misplaced(p, m) {
		held, _ := p.CopyOn(id)
		future, _ := futureOn(p, id)
		demands = append(demands, demand{throttle.Lane{Broker: id, Name: model.DiskRate}, max(0, held.Bytes-future.Bytes), p.BytesInPerSec})
	}
	if sender := c.Sender(p); len(adding) > 0 && sender != model.NoBroker {
		followers := float64(len(m.From) + len(adding) - 1)
		demands = append(demands, demand{throttle.Lane{Broker: sender, Name: model.SendRate}, sent, followers * p.BytesInPerSec})
	}
	return demands
}

// traffic is what the moves in flight ask of one lane.
type traffic struct {
	moves        int
	bytes, floor float64
	large        int // moves that take a slot
	smallBytes   float64
	copied       float64 // since the previous step
}

func (s *step) lane(lane throttle.Lane) *traffic {
	if s.lanes[lane] == nil {
		s.lanes[lane] = &traffic{}
	}
	return s.lanes[lane]
}

// measure brings the demands of the moves in flight up to date, and adds them up by lane.
func (s *step) measure() {
	s.lanes = map[throttle.Lane]*traffic{}
	for _, t := range s.active {
		before := t.demands
		topic, p := s.c.Partition(t.Move.PartitionKey)
		t.demands = nil
		if t.throttled() && t.standing(topic, p) != gone {
			t.demands = demandsOf(s.c, p, &t.Move, t.adding)
		}
		if t.Phase == Copying || t.Phase == Electing || t.Phase == Done {
			s.credit(before, t.demands)
		}
		if t.throttled() && !t.held() && s.receiversUp(t) { // the others copy nothing, and must not hold up those that can
			s.occupy(t)
		}
	}
}

// credit notes how much nearer to its end a move has come on each of its lanes.
func (s *step) credit(before, after []demand) {
	for _, old := range before {
		gain := old.bytes
		if i := slices.IndexFunc(after, func(d demand) bool { return d.lane == old.lane }); i >= 0 {
			gain -= after[i].bytes
		}
		s.lane(old.lane).copied += gain
		if old.lane.Name != model.SendRate {
			s.speed.add(s.now, gain)
		}
	}
}

func (s *step) occupy(t *task) {
	for _, d := range t.demands {
		use := s.lane(d.lane)
		if s.isSmall(d) {
			use.smallBytes += d.bytes
		} else {
			use.large++
		}
		use.moves, use.bytes, use.floor = use.moves+1, use.bytes+d.bytes, use.floor+d.floor
		s.copiedAt[d.lane.Broker] = s.now
	}
}

// throttled reports whether the move may be copying, or is about to.
func (t *task) throttled() bool {
	return t.Phase == Throttling || t.Phase == Submitted || t.Phase == Copying || t.Phase == Undoing
}
