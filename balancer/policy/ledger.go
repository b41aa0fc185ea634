package policy

import (
	"maps"
	"slices"
	"time"

	"evenkeel/model"
)

// Account sets the moves against the day's allowance and lets their partitions rest.
// After a restart, it is called again for the recent runs, oldest first.
func (s *State) Account(ended time.Time, run *Run, done []model.Move) {
	var changes []model.Move
	for _, m := range done {
		if len(m.Dirs) > 0 || !slices.Equal(m.From, m.To) { // an election alone only restores what was planned before
			changes, s.ledger.moved[m.PartitionKey] = append(changes, m), ended
			if len(m.Dirs)+len(m.Adding()) == 0 {
				s.ledger.led[m.PartitionKey] = ended
			}
		}
	}
	if run.Trigger == Imbalance && !run.Asked && len(changes) > 0 {
		s.ledger.spending = append(s.ledger.spending, spending{ended, model.CostOf(changes)})
	}
}

// ledger is what has moved lately.
type ledger struct {
	moved    map[model.PartitionKey]time.Time
	led      map[model.PartitionKey]time.Time // those of them that only got another leader
	spending []spending                       // on evening out load in the last day, oldest first
	lastEnd  time.Time
}

type spending struct {
	at   time.Time
	cost model.Cost
}

func (l *ledger) forget(now time.Time, rest time.Duration) {
	rested := func(_ model.PartitionKey, at time.Time) bool { return now.Sub(at) >= rest }
	maps.DeleteFunc(l.moved, rested)
	maps.DeleteFunc(l.led, rested)
	l.spending = slices.DeleteFunc(l.spending, func(s spending) bool { return now.Sub(s.at) >= day })
}

// resting gives the partitions that a plan must leave alone. One that was copied may still change its leader:
// a broker that has just been filled holds no others.
func (l *ledger) resting(leadersOnly bool) map[model.PartitionKey]bool {
	changed := l.moved
	if leadersOnly {
		changed = l.led
	}
	resting := make(map[model.PartitionKey]bool, len(changed))
	for key := range changed {
		resting[key] = true
	}
	return resting
}

// spent adds up the last day, and tells when the first of it no longer counts.
func (l *ledger) spent() (bytes float64, leaders int, renews time.Time) {
	for _, s := range slices.Backward(l.spending) {
		bytes, leaders, renews = bytes+s.cost.Bytes+s.cost.DiskBytes, leaders+s.cost.LeaderChanges, s.at.Add(day)
	}
	return bytes, leaders, renews
}
