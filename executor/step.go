package executor

import (
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// settle is how long the cluster that we are shown may trail a request of ours.
	settle = 5 * time.Second
	// patience bounds each wait for Kafka to do what normally takes it a moment.
	patience = 2 * time.Minute
	// longestStep is the most that the time between two steps counts for.
	longestStep = 30 * time.Second
)

// step is one turn of the executor: decide, then act on the settings that were read. It ends with the requests
// to send, once the state has been saved.
type step struct {
	*state
	now  time.Time
	c    *model.Cluster
	gate Gate

	horizon time.Duration // how much work to keep in flight, so that no lane runs dry between two steps
	lanes   map[throttle.Lane]*traffic
	space   *model.Space
	loads   *loads
	elected map[model.BrokerID]int
	wants   throttle.Wants

	settings  []model.SettingChange
	dirs      []model.DirChange
	retargets []model.Retarget
	elections []model.PartitionKey
}

// decide follows the moves in flight, fills the free slots, and works out the settings that all this needs.
func (st *state) decide(now time.Time, c *model.Cluster, gate Gate) *step {
	st.Watch(now, c)
	s := &step{state: st, now: now, c: c, gate: gate, elected: map[model.BrokerID]int{}}
	s.horizon = min(max(minHorizon, horizonSteps*now.Sub(st.stepped)), maxHorizon)
	st.skipOutage(now)
	for _, t := range s.active {
		s.follow(t)
	}
	s.guardDisks()
	s.measure()
	s.sweep()
	if !gate.Hold {
		s.admit()
	}
	s.giveUpIfBlocked()
	s.wants = s.wanted()
	return s
}

// skipOutage keeps the time in which the executor could not act from counting against any wait.
func (st *state) skipOutage(now time.Time) {
	gap := now.Sub(st.stepped)
	lost := gap - min(max(gap, 0), longestStep) // negative if the clock was set back
	if st.unsent {
		lost = gap
	}
	st.stepped = now
	if st.loss.At.After(now) {
		st.loss.At = now
	}
	timers := []*time.Time{&st.blocked, &st.finishing}
	for _, t := range st.active {
		timers = append(timers, &t.since, &t.gap.leastAt, &t.gap.recentAt)
		if st.unsent {
			t.sends = 0
		}
	}
	for _, since := range timers {
		if !since.IsZero() {
			*since = since.Add(lost)
		}
	}
}

// toRead lists the settings that act needs. A broker that does not answer is not asked: its turn comes when it does.
func (s *step) toRead() []model.Setting {
	return slices.DeleteFunc(s.ledger.Settings(s.wants), func(setting model.Setting) bool { return !s.reachable(setting) })
}

func (s *step) reachable(setting model.Setting) bool {
	return setting.Topic != "" || answers(s.c.Broker(setting.Broker))
}

// answers reports whether a broker serves, and can be reached by us.
func answers(b *model.Broker) bool { return b != nil && b.Up() && !b.Unreachable }

// act corrects the settings, and submits the moves whose throttle is in force.
func (s *step) act(readings throttle.Readings) {
	s.steer(readings)
	var lost []model.Setting
	s.settings, lost = s.ledger.Reconcile(s.now, s.wants, readings)
	for _, setting := range lost {
		if setting.Name != model.CordonedDirs && !s.recreated(setting.Topic) {
			s.loss = Loss{s.now, setting}
		}
	}
	for _, t := range s.active {
		if t.Phase == Throttling || t.Phase == Submitted {
			s.submit(t)
		}
	}
	s.sweep()
	s.endIfFinished()
}

// recreated reports whether a topic of ours has been replaced by a new one, whose lists are empty for that reason.
func (s *step) recreated(name string) bool {
	topic := s.c.Topic(name)
	return topic != nil && slices.ContainsFunc(s.active, func(t *task) bool { return t.Move.Topic == name && t.Move.TopicID != topic.ID })
}

// sweep takes the tasks that are no longer in flight off the active list.
func (s *step) sweep() {
	var back []*task
	s.active = slices.DeleteFunc(s.active, func(t *task) bool {
		if t.Phase == Waiting {
			back = append(back, t)
		}
		return t.Phase == Waiting || t.Phase.Ended()
	})
	for _, t := range back {
		at, _ := slices.BinarySearchFunc(s.waiting, t.Index, func(w *task, index int) int { return w.Index - index })
		s.waiting = slices.Insert(s.waiting, at, t)
	}
}

// giveUpIfBlocked skips the waiting moves once nothing has been able to happen for long.
func (s *step) giveUpIfBlocked() {
	working := slices.ContainsFunc(s.active, func(t *task) bool { return !t.held() && s.receiversUp(t) })
	if !lasted(&s.blocked, !working && !s.gate.Hold && len(s.waiting) > 0, s.now, s.options.StallAfter) {
		return
	}
	for _, t := range s.waiting {
		s.enter(t, Skipped, t.wait.String())
	}
	s.waiting = nil
}

// endIfFinished ends the run once its throttles read back as the operator had them. Moves that are held,
// and clean-up that fails, go on without it.
func (s *step) endIfFinished() {
	s.leftovers = slices.DeleteFunc(s.ledger.Settings(nil), func(setting model.Setting) bool {
		return len(s.wants[setting]) > 0 || !s.ledger.Holds(setting)
	})
	if !s.Running() {
		return
	}
	finished := len(s.waiting) == 0 && !slices.ContainsFunc(s.active, func(t *task) bool { return !t.held() })
	overdue := lasted(&s.finishing, finished, s.now, patience)
	if finished && (overdue || !slices.ContainsFunc(s.leftovers, s.reachable)) {
		s.run.Ended = s.now
	}
}

// lasted reports whether a condition has held for so long, keeping in since when it began.
func lasted(since *time.Time, holds bool, now time.Time, long time.Duration) bool {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
	return holds && now.Sub(*since) >= long
}
