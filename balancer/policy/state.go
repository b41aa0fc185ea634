package policy

import (
	"cmp"
	"slices"
	"time"

	"evenkeel/executor"
	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/model/estimate"
)

// State is all that the policy knows. Beyond its Memory, it holds what a restart may forget.
type State struct {
	Memory

	began     time.Time // the first update
	seen      time.Time // the previous update
	ailing    map[model.BrokerID]ailment
	foreign   []executor.Foreign
	lasting   map[condition]time.Time     // since when each has held
	credit    map[condition]time.Duration // how long each has held, less its breaks
	attempts  map[Trigger]attempt
	shape     []mark // attempts count only while this stays the same
	ledger    ledger
	postponed postponed
}

// NewState starts from what was remembered, which may be nothing.
func NewState(memory Memory) *State {
	if memory.Brokers == nil {
		memory.Brokers = map[model.BrokerID]*Broker{}
	}
	return &State{
		Memory:   memory,
		ailing:   map[model.BrokerID]ailment{},
		attempts: map[Trigger]attempt{},
		ledger:   ledger{moved: map[model.PartitionKey]time.Time{}, led: map[model.PartitionKey]time.Time{}},
	}
}

// Situation is one observation, judged. Nothing changes it once it is made.
type Situation struct {
	Now      time.Time
	Settings Settings
	Goals    goals.Settings
	// Cluster has the dead, leaving, demoted and excluded brokers marked.
	Cluster    *model.Cluster
	Assessment model.Assessment
	Brokers    []BrokerStatus // in the order of Cluster.Brokers
	Foreign    []executor.Foreign
	// Outage says what is down, if that is too much to be repaired unasked.
	Outage string
	// Ignored lists the goals whose dimension is too little used to be worth evening out.
	Ignored []model.Goal

	trends    Trends
	holdings  []holding // in the order of Cluster.Brokers
	uneven    []model.Goal
	elections []model.Move
	unsettled string // which broker is down or catching up
}

// Observation is what one pass has to go by.
type Observation struct {
	Now      time.Time
	Cluster  *model.Cluster
	Settings Settings
	Goals    goals.Settings
	Sight    executor.Sight
	Trends   Trends
	Run      *Run // the one in progress, or nil
}

// Trends is what the history of the load tells.
type Trends struct {
	Watched    time.Duration              // how much of it there is
	DiskGrowth map[model.BrokerID]float64 // in bytes per second
	// Rising lists the topics whose load on a broker has risen, the largest rise first.
	Rising func(model.BrokerID, model.Dimension) []estimate.Rise
}

// Update takes in an observation. It returns the situation, and what has happened that history should keep.
func (s *State) Update(o Observation) (*Situation, []string) {
	observed := *o.Cluster
	observed.Brokers = slices.Clone(observed.Brokers)
	x := &Situation{Now: o.Now, Settings: o.Settings, Goals: o.Goals, Cluster: &observed, Foreign: o.Sight.Foreign, trends: o.Trends, holdings: holdingsOf(&observed)}

	s.bringBack(o.Now)
	news := s.followBrokers(x, o.Run)
	s.followForeignMoves(x)
	s.followAilments(x, o.Sight.Distress)
	s.markBrokers(x)
	s.judge(x)
	x.Brokers = s.brokerStatuses(x)
	s.began, s.seen = cmp.Or(s.began, o.Now), o.Now
	s.ledger.forget(o.Now, o.Settings.Rest)
	if s.Paused.expired(o.Now) {
		s.Paused = nil
		news = append(news, "the pause has run out")
	}
	if s.Cancelled.expired(o.Now) {
		s.Cancelled = nil
	}
	return x, news
}

// bringBack moves to now what seems to lie ahead because the clock was set back. It would hold up work until then.
func (s *State) bringBack(now time.Time) {
	times := []*time.Time{&s.LastJoin, &s.LastUnsettled}
	for _, m := range s.Brokers {
		times = append(times, &m.UpSince, &m.DownSince)
	}
	for _, t := range times {
		if t.After(now) {
			*t = now
		}
	}
}

// followForeignMoves keeps the daemon from fighting someone who is at work. Only a reassignment that begins
// or ends counts, so that one that hangs does not hold everything up.
func (s *State) followForeignMoves(x *Situation) {
	if !slices.Equal(x.Foreign, s.foreign) {
		s.LastUnsettled, s.foreign = x.Now, x.Foreign
	}
}

// holding is what one broker holds.
type holding struct {
	replicas int // with those that are on their way off it
	bytes    float64
	lagging  int // replicas that should be in sync and are not
	failed   int // replicas on a failed disk
	first    Witness
}

func holdingsOf(c *model.Cluster) []holding {
	holdings := make([]holding, len(c.Brokers))
	of := make(map[model.BrokerID]*holding, len(c.Brokers))
	for i := range c.Brokers {
		of[c.Brokers[i].ID] = &holdings[i]
	}
	for t, p := range c.Partitions {
		for _, id := range p.Holders() {
			h := of[id]
			if h.replicas++; h.replicas == 1 {
				h.first = Witness{t.Key(p), t.ID}
			}
			h.bytes += p.LocalBytes
			switch {
			case p.State == nil:
			case slices.Contains(p.State.Failed, id):
				h.failed++
			case !p.InSync(id) && p.Leader() != model.NoBroker && !slices.Contains(p.State.Adding, id):
				h.lagging++
			}
		}
	}
	return holdings
}
