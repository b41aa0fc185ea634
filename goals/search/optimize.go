package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
)

// optimizer drives the search and remembers the best placement that it has passed.
type optimizer struct {
	*state
	order []int32 // the topics with an item that may change

	best      placement
	bestScore score
	rationed  bool // the budget does not cover the best placement
}

func (o *optimizer) keepIfBest() score {
	now := o.score()
	if now.beats(o.bestScore) {
		o.bestScore = now
		o.save(&o.best)
	}
	return now
}

// optimize leaves the state at the best placement that it finds.
func (o *optimizer) optimize(ctx context.Context) {
	spend := o.spend
	o.slacken(T("r0", 2))
	o.steer(0, 1, 1, 1, 0)
	o.mend(ctx)
	o.bestScore = o.score()
	o.save(&o.best)
	var mended placement
	o.save(&mended)
	if len(o.order) == 0 || o.bestScore.met() && o.cost == 0 {
		return
	}

	o.spend = budget{math.Inf(1), math.MaxInt}
	o.anneal(ctx)
	o.restore(&o.best)
	o.settle(ctx)
	o.spend = spend
	if o.spent.bytes > spend.bytes || o.spent.leaders > spend.leaders {
		o.rationed = true
		o.restore(&mended)
		o.ration(ctx)
	}
}

// mend fixes the faults that can be fixed, largest partitions first while there is most room.
func (o *optimizer) mend(ctx context.Context) {
	var faulty []int32
	for i := range o.items {
		it := &o.items[i]
		if !it.fixed && (o.faultsOf(it, o.seatsOf(it)) > 0 || o.seat(it, o.leaders[i]).leadCost >= demotedLeader) {
			faulty = append(faulty, int32(i))
		}
	}
	slices.SortStableFunc(faulty, func(a, b int32) int { return cmp.Compare(o.items[b].size, o.items[a].size) })
	o.mending = true
	for _, i := range faulty {
		for ctx.Err() == nil && o.visit(i, o.takers) {
		}
	}
	o.mending = false
	for t, run := range o.topics {
		free := false
		for i := run.first; i < run.end; i++ {
			it := &o.items[i]
			if it.faultsOnly {
				it.fixed, it.copies = it.fixed || !o.moved(i), o.copiesOf(it)
			}
			free = free || !it.fixed
		}
		if free {
			o.order = append(o.order, int32(t))
		}
	}
}

func (s *state) copiesOf(it *item) (copies int32) {
	for _, b := range s.seatsOf(it) {
		if s.seat(it, b).isNew {
			copies++
		}
	}
	return copies
}

// sweep visits every item that may change, topic by topic in a fresh order, and counts the changes.
func (o *optimizer) sweep(ctx context.Context, movedOnly bool) (changes int) {
	scouted := o.work
	for k := range o.order {
		j := k + o.pick(len(o.order)-k)
		o.order[k], o.order[j] = o.order[j], o.order[k]
		run := &o.topics[o.order[k]]
		for i := run.first; i < run.end; i++ {
			if o.items[i].fixed || movedOnly && !o.moved(i) {
				continue
			}
			if o.visit(i, nil) {
				changes++
			}
			if o.work > scouted+20*len(o.brokers) {
				if ctx.Err() != nil {
					return 0
				}
				o.scout()
				scouted = o.work
			}
		}
	}
	return changes
}

// anneal sweeps with ever stiffer springs until every goal is met.
func (o *optimizer) anneal(ctx context.Context) {
	trace := T("trace", 0) > 0
	daring := 1.0
	o.pilePrice = T("p0", 0.5)
	for n := 0; n < 120 && ctx.Err() == nil; n++ {
		changes := o.sweep(ctx, false)
		now := o.keepIfBest()
		if trace {
			fmt.Fprintf(os.Stderr, "%d changes %d cost %.5f short %.5f piles %v work %d\n", n, changes, now.cost, now.shortfall, o.piles.total, o.work/len(o.items))
		}
		if now.met() && n > int(T("nmin", 8)) {
			return
		}
		if n > 30 {
			daring *= 1.1
		}
		o.pilePrice = min(o.pilePrice*T("pg", 1.3), 1e6)
		o.steer(T("step", 1), T("g", 1.15), T("gm", 1.15), daring, T("margin", 2e-4))
	}
}

// settle makes every change that improves the score itself.
func (o *optimizer) settle(ctx context.Context) {
	o.settling = true
	clear(o.slopes)
	for range 20 {
		now := o.score()
		o.blind, o.pilePrice = !now.met(), pileWorth
		o.locked = now.met()
		if o.locked {
			o.pilePrice = 1e9
		}
		o.scout()
		if o.sweep(ctx, now.met()) == 0 {
			break
		}
	}
	o.locked = false
}

// ration spends a budget that cannot buy everything: the changes that gain most for their cost go first.
func (o *optimizer) ration(ctx context.Context) {
	o.settling, o.blind, o.pilePrice = true, true, pileWorth
	for o.thrift = 1024; o.thrift > 1; o.thrift /= math.Sqrt2 {
		o.scout()
		o.sweep(ctx, false)
	}
	o.thrift = 1
	o.settle(ctx)
}

// cramped reports whether most brokers have no room for a replica of the mean size.
func (s *state) cramped() bool {
	mean, full := 0.0, 0
	for i := range s.items {
		mean += s.items[i].size / float64(len(s.items))
	}
	for _, b := range s.takers {
		if s.room[b] < mean {
			full++
		}
	}
	return 2*full > len(s.takers)
}
