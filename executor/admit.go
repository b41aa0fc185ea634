package executor

import (
	"math"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// A move takes two steps to start and one to be seen to end, so the horizon spans several.
	horizonSteps = 6
	minHorizon   = 6 * time.Second
	maxHorizon   = time.Minute

	// maxPerLane bounds the small moves, which take no slot.
	maxPerLane = 50
	// maxPerTopic keeps a topic's list of throttled replicas within the 32,767 bytes that Kafka allows.
	maxPerTopic = 400
	// maxPerStep keeps a request well within the 10,000 records that the controller takes.
	maxPerStep = 2000
	// The part of a rate that the moving partitions' own traffic may take, where there are several. It comes on top of
	// an adapting rate, but is lost to copying under a pinned one, where receivers are mostly what limits a run.
	floorShare, pinnedFloorShare = 0.4, 0.15
	// A move that is overtake times smaller than those in a lane's slots does not wait for them.
	overtake = 10

	// wary is how long after the loss of a throttle each broker takes only one move at a time.
	wary = 30 * time.Minute
	// notOurs is how long distress must outlast a broker's moves to be put down to something else.
	notOurs = time.Minute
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
	s.copyless = !slices.ContainsFunc(s.active, func(t *task) bool { return t.throttled() && !t.held() })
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
		s.end(t, Skipped, t.wait.String())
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
	if !s.shiftLoad(p, m) {
		t.wait = Wait{Busiest, m.To[0]}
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

// refuses says why a lane cannot take on a demand now, if it cannot.
func (s *step) refuses(t *task, p *model.Partition, d demand) Cause {
	b, use := s.c.Broker(d.lane.Broker), s.lane(d.lane)
	if !answers(b) {
		return Cause(throttle.LostContact)
	}
	if distress := s.sight.Distress[b.ID]; distress != "" {
		// A broker that is in distress without our moves may still shed load, and serve a repair, one move at a time.
		s.ailing[b.ID] = s.ailing[b.ID] || s.now.Sub(s.copiedAt[b.ID]) >= notOurs && s.monitor.Showing(b.ID)
		if needed := d.lane.Name == model.SendRate || !forBalance(&t.Move); !s.ailing[b.ID] || use.moves > 0 || !needed {
			return Cause(distress)
		}
	}
	switch {
	case !s.governor.Affords(b, d.lane, d.floor, p.BytesInPerSec):
		return BelowFloor
	case use.moves > 0 && !s.hasRoom(d):
		return NoSlot
	case s.gate.Deadline.IsZero():
		return ""
	}
	alone := seconds(d.bytes / s.netRate(b, d.lane, d.floor))
	shared := seconds((use.bytes + d.bytes) / s.netRate(b, d.lane, use.floor+d.floor))
	if s.now.Add(shared).After(s.gate.Deadline) && (s.gate.Window == 0 || alone <= s.gate.Window || s.now.After(s.gate.Deadline)) {
		return TooLate
	}
	return ""
}

// hasRoom reports whether a lane that is in use can take one move more.
func (s *step) hasRoom(d demand) bool {
	use := s.lanes[d.lane]
	if s.isWary(s.now) || use.moves >= maxPerLane {
		return false
	}
	b := s.c.Broker(d.lane.Broker)
	most := floorShare
	if s.governor.Pinned > 0 && d.lane.Name == model.ReceiveRate {
		most = pinnedFloorShare
	}
	if floor := use.floor + d.floor; d.floor > 0 && floor > most*s.governor.Rate(b, d.lane, floor) {
		return false
	}
	switch {
	case d.lane.Name == model.DiskRate && use.large > 0: // Kafka copies between disks one partition at a time
		return false
	case s.isSmall(d):
		return use.smallBytes < s.lookahead(d.lane)
	case d.lane.Name == model.DiskRate:
		return false
	}
	return use.large < s.options.Slots ||
		use.large < 2*s.options.Slots && overtake*d.bytes < (use.bytes-use.smallBytes)/float64(use.large)
}

// isSmall reports whether the demand would be met within the horizon, even with all slots taken. A move that is about
// to end turns small too, so that the next is under way by then.
func (s *step) isSmall(d demand) bool { return d.bytes*float64(s.options.Slots) <= s.lookahead(d.lane) }

func (s *step) lookahead(lane throttle.Lane) float64 {
	b := s.c.Broker(lane.Broker)
	if b == nil {
		return 0
	}
	return s.governor.Rate(b, lane, 0) * s.horizon.Seconds()
}

func (s *state) netRate(b *model.Broker, lane throttle.Lane, floor float64) float64 {
	return max(1, s.governor.Rate(b, lane, floor)-floor)
}

func (s *state) isWary(now time.Time) bool { return !s.loss.At.IsZero() && now.Sub(s.loss.At) < wary }

// withDirs gives each new replica that has no log dir the one with most room. Kafka would take the one with
// the fewest partitions, however full.
func (s *step) withDirs(t *task) model.Move {
	m := t.Move
	for _, id := range t.adding {
		b := s.c.Broker(id)
		if len(b.Dirs) < 2 || m.DirOn(id) != "" {
			continue
		}
		best, most := "", math.Inf(-1)
		for i := range b.Dirs {
			dir := &b.Dirs[i]
			if room := s.options.Limits.OfDir(dir) - s.disks().Used(id, dir.Path); dir.Usable() && room > most {
				best, most = dir.Path, room
			}
		}
		m.Dirs = append(slices.Clip(m.Dirs), model.DirChoice{Broker: id, Dir: best})
	}
	return m
}

// seconds converts without overflow.
func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }
