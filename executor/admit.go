package executor

import (
	"math"
	"slices"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// maxPerTopic keeps a topic's list of throttled replicas within the 32,767 bytes that Kafka allows.
	maxPerTopic = 400
	// maxPerStep keeps a request well within the 10,000 records that the controller takes.
	maxPerStep = 2000
)

// rounds holds, for each round of admission, how many moves the sender with the most left to send may have.
var rounds = []float64{1, 2, 3, 4, 6, 8, 12, 20, math.Inf(1)}

// admit starts the waiting moves that fit: repairs, then the rest. Each kind goes in rounds that allow the senders
// ever more moves, in proportion to what they have left to send. That shares out the receivers' slots, and leaves
// no sender with a long tail.
func (s *step) admit() {
	perTopic := map[string]int{}
	for _, t := range s.active {
		if t.throttled() {
			perTopic[t.Move.Topic]++
		}
	}
	limit, weights := len(s.active)+maxPerStep, s.senderWeights()
	repairs := slices.IndexFunc(s.waiting, func(t *task) bool { return !isRepair(&t.Move) })
	if repairs < 0 {
		repairs = len(s.waiting)
	}
	for _, queue := range [][]*task{s.waiting[:repairs], s.waiting[repairs:]} {
		for _, round := range rounds {
			var next []*task
			for _, t := range queue {
				switch {
				case len(s.active) >= limit || perTopic[t.Move.Topic] >= maxPerTopic:
					t.wait = Wait{NoSlot, model.NoBroker}
				case s.offer(t, round, weights):
					next = append(next, t)
				case t.Phase == Throttling:
					perTopic[t.Move.Topic]++
				}
			}
			queue = next
		}
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(t *task) bool { return t.Phase != Waiting })
	if s.copyless++; s.copying() {
		s.copyless = 0
	}
}

// copying reports whether a copy is in flight that can be expected to end.
func (s *step) copying() bool {
	return slices.ContainsFunc(s.active, func(t *task) bool { return t.throttled() && !t.held() })
}

// senderWeights gives what each broker has left to send, as a share of the most that any has.
func (s *step) senderWeights() map[model.BrokerID]float64 {
	left, most := map[model.BrokerID]float64{}, 1.0
	for lane, use := range s.lanes {
		if lane.Name == model.SendRate {
			left[lane.Broker] = use.bytes
		}
	}
	for _, t := range s.waiting {
		left[t.sender] += t.Move.Bytes
	}
	for _, bytes := range left {
		most = max(most, bytes)
	}
	for id := range left {
		left[id] /= most
	}
	return left
}

// offer starts the move if it can start. It reports whether only the sender's share of the slots kept it back.
func (s *step) offer(t *task, round float64, weights map[model.BrokerID]float64) (overShare bool) {
	m := &t.Move
	for _, id := range t.adding { // most moves wait for a receiver, which is quick to see
		d := demand{lane: throttle.Lane{Broker: id, Name: model.ReceiveRate}, bytes: m.Bytes / float64(len(t.adding))}
		if use := s.lanes[d.lane]; use != nil && use.moves > 0 && !s.hasRoom(d) {
			t.wait = Wait{NoSlot, id}
			return false
		}
	}
	_, p := s.c.Partition(m.PartitionKey)
	if p != nil && len(t.adding) > 0 {
		t.sender = s.c.Sender(p)
		use := s.lane(throttle.Lane{Broker: t.sender, Name: model.SendRate})
		if float64(use.moves+1)/round > weights[t.sender] {
			return true
		}
	}
	if t.wait = s.obstacle(t, p); s.isFinal(t.wait) {
		s.enter(t, Skipped, t.wait.String())
	}
	if t.wait.Cause != "" || t.Phase != Waiting {
		return false
	}
	if !copies(m) {
		s.offerElection(t, p)
		return false
	}
	demands := demandsOf(s.c, p, m, t.adding)
	for _, d := range demands {
		if cause := s.refuses(t, p, d); cause != "" {
			t.wait = Wait{cause, d.lane.Broker}
			return false
		}
	}
	placed := s.withDirs(t)
	if v := s.disks().Check(&placed); v != nil {
		t.wait = Wait{Cause(v.Refusal), v.Broker}
		return false
	}
	t.standIn = s.standIn(p, m)
	if first := firstWhileMoving(p, m, t.standIn); !s.shiftLoad(p, m, first) {
		t.wait = Wait{Busiest, first}
		return false
	}
	s.disks().Begin(&placed)
	t.Move, t.demands = placed, demands
	s.enter(t, Throttling, "")
	s.occupy(t)
	s.active = append(s.active, t)
	return false
}

// obstacle says what in the partition's present state keeps the move from being sent.
func (s *step) obstacle(t *task, p *model.Partition) Wait {
	m := &t.Move
	if v := s.c.CheckMove(m); v != nil {
		if b := s.c.Broker(v.Broker); b != nil && b.Unreachable {
			return Wait{Cause(throttle.LostContact), b.ID}
		}
		return Wait{Cause(v.Refusal), v.Broker}
	}
	for _, id := range misplaced(p, m) {
		if !s.inSync(p, id) {
			return Wait{OutOfSync, id}
		}
	}
	if sameSet(m.From, m.To) {
		if !copies(m) && !s.inSync(p, m.To[0]) {
			return Wait{OutOfSync, m.To[0]}
		}
	} else if id := s.laggingStayer(p, m); id != model.NoBroker && (len(t.adding) == 0 || !replacesLost(p, m)) {
		// Some versions of Kafka end a move only when all of its target is in sync. A lost replica cannot wait for that.
		return Wait{OutOfSync, id}
	}
	return Wait{}
}

// isFinal reports whether waiting for an obstacle to pass is in vain.
func (s *step) isFinal(w Wait) bool {
	switch model.Refusal(w.Cause) {
	case model.BrokerDown:
		return s.c.Broker(w.Broker).Dead
	case model.NoSuchPartition, model.PartitionChanged, model.PartitionMoving, model.BrokerLeaving, model.BrokerCordoned, model.DirUnusable:
		return true
	}
	return false
}
