package executor

import (
	"fmt"
	"slices"
	"time"

	"evenkeel/model"
	"evenkeel/model/units"
)

// gapWatch follows how far a move's new copies are behind. A copy that merely grows may be falling further behind,
// so progress is a gap that is smaller than ever.
type gapWatch struct {
	leader  model.BrokerID
	least   float64
	leastAt time.Time
	// recent holds two samples, the older first, that show whether a gap is closing again after a burst.
	recent   [2]float64
	recentAt time.Time
}

func (w *gapWatch) stalled(now time.Time, leader model.BrokerID, gap float64, after time.Duration) bool {
	if w.leastAt.IsZero() || leader != w.leader { // replicas differ in size
		*w = gapWatch{leader, gap, now, [2]float64{gap, gap}, now}
	}
	if gap < w.least {
		w.least, w.leastAt = gap, now
	}
	if now.Sub(w.recentAt) >= after/10 {
		w.recent, w.recentAt = [2]float64{w.recent[1], gap}, now
	}
	return now.Sub(w.leastAt) >= after && gap >= w.recent[0]
}

// gapOf adds up how much smaller the new copies are than those that they follow. It can be negative,
// where the leader has compacted what a follower has already fetched.
func gapOf(p *model.Partition, t *task) float64 {
	var gap float64
	source, _ := p.CopyOn(p.Leader())
	for _, id := range t.adding {
		if held, _ := p.CopyOn(id); !p.InSync(id) {
			gap += source.Bytes - held.Bytes
		}
	}
	for _, id := range misplaced(p, &t.Move) {
		held, _ := p.CopyOn(id)
		future, _ := futureOn(p, id)
		gap += held.Bytes - future.Bytes
	}
	return gap
}

// stallCause names what most likely keeps a move from ending.
func (s *step) stallCause(t *task, topic *model.Topic, p *model.Partition) string {
	m := &t.Move
	for _, id := range slices.Concat(t.adding, misplaced(p, m)) {
		if !answers(s.c.Broker(id)) {
			return Wait{Cause(model.BrokerDown), id}.String()
		}
	}
	if s.c.Sender(p) == model.NoBroker {
		return string(model.PartitionOffline)
	}
	behind := slices.DeleteFunc(slices.Clone(t.adding), p.InSync)
	if id := s.laggingStayer(p, m); id != model.NoBroker && len(behind) == 0 && p.Moving() {
		return fmt.Sprintf("the replica on broker %d, which stays, is out of sync", id)
	}
	for _, d := range t.demands {
		if rate := s.rates[d.lane]; rate > 0 && d.floor >= rate {
			return fmt.Sprintf("the throttle of %s on broker %d is below the partition's own traffic of %s", units.Rate(rate), d.lane.Broker, units.Rate(d.floor))
		}
	}
	for _, id := range behind {
		if held, _ := p.CopyOn(id); topic.Tiered && held.Bytes == 0 {
			return fmt.Sprintf("nothing has arrived on broker %d, which probably cannot read the remote store", id)
		}
	}
	if len(behind) == 0 && t.failure != nil {
		return t.failure.Error()
	}
	return "the copy gets no nearer to its source; traffic, or replicas that someone else has throttled, may be using up the throttle"
}
