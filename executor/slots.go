package executor

import (
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// The horizon is how much work is kept in flight. A move takes two steps to start and one to be seen to end,
	// so it spans several.
	horizonSteps = 6
	minHorizon   = 6 * time.Second
	maxHorizon   = time.Minute

	// maxPerLane bounds the small moves, which take no slot.
	maxPerLane = 50
	// The part of a rate that the moving partitions' own traffic may take, where there are several. It comes on top of
	// an adapting rate, but is lost to copying under a pinned one, where receivers are mostly what limits a run.
	floorShare, pinnedFloorShare = 0.4, 0.15
	// A move that is overtake times smaller than those in a lane's slots does not wait for them.
	overtake = 10

	// waryFor is how long after the loss of a throttle each broker takes only one move at a time.
	waryFor = 30 * time.Minute
	// blameFor is how long after a broker's last move its distress is still put down to our copying.
	blameFor = time.Minute
)

// refuses says why a lane cannot take on a demand now, if it cannot.
func (s *step) refuses(t *task, p *model.Partition, d demand) Cause {
	b, use := s.c.Broker(d.lane.Broker), s.lane(d.lane)
	if !answers(b) {
		return Cause(throttle.LostContact)
	}
	if distress := s.sight.Distress[b.ID]; distress != "" {
		// A broker that is in distress without our moves may still shed load, and serve a repair, one move at a time.
		s.ailing[b.ID] = s.ailing[b.ID] || s.now.Sub(s.copiedAt[b.ID]) >= blameFor && s.monitor.Showing(b.ID)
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

// lookahead is the bytes that a lane copies within the horizon.
func (s *step) lookahead(lane throttle.Lane) float64 {
	b := s.c.Broker(lane.Broker)
	if b == nil {
		return 0
	}
	return s.governor.Rate(b, lane, 0) * s.horizon.Seconds()
}

// netRate is what is left of a lane's rate for copying.
func (s *state) netRate(b *model.Broker, lane throttle.Lane, floor float64) float64 {
	return max(1, s.governor.Rate(b, lane, floor)-floor)
}

func (s *state) isWary(now time.Time) bool {
	return !s.loss.At.IsZero() && now.Sub(s.loss.At) < waryFor
}
