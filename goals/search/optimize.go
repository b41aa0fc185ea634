package search

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// How hard the search tries. Effort is counted in work, never in time, so that plans repeat.
const (
	// A further attempt starts only if it is likely to end within baseWork and workPerItem for each partition.
	baseWork    = 400_000
	workPerItem = 60
	// attemptsOnceMet bounds the attempts that look for a cheaper way to meet every goal.
	attemptsOnceMet = 40

	// With few items, attempts would all end alike. After the plain ones, each starts from jolted prices.
	plainAttempts = 3
	joltedItems   = 200

	// An attempt gives up after maxSweeps, or after giveUpWork times the work allowed for all attempts.
	maxSweeps  = 130
	giveUpWork = 5
	// From daringSweep on, prices may pass what a goal is worth: a plan that meets every goal is always accepted.
	daringSweep  = 60
	daringGrowth = 1.1
	// Once the shortfall is this small beside the cost, little is left to save and the springs stiffen fast.
	rushShare = 0.05

	settlingSweeps = 20
)

// optimizer drives the search.
type optimizer struct {
	*state
	order    []int32 // the topics with an item that may change
	naps     []nap   // by item
	rationed bool    // the budget does not cover the best placement
}

// record is the best placement seen.
type record struct {
	placement
	score score
}

func (o *optimizer) record() *record {
	r := &record{score: o.score()}
	o.save(&r.placement)
	return r
}

// challenge replaces the record if the present placement beats it, and returns the present score.
func (o *optimizer) challenge(r *record) score {
	now := o.score()
	if now.beats(r.score) {
		r.score = now
		o.save(&r.placement)
	}
	return now
}

// optimize leaves the state at the best placement that it finds.
func (o *optimizer) optimize(ctx context.Context) {
	o.naps = make([]nap, len(o.items))
	o.slacken()
	o.mend(ctx)
	mended, best := o.record(), o.record()
	if len(o.order) == 0 || best.score.met() && o.cost == 0 {
		return
	}
	o.initNaps()
	spend := o.spend
	o.spend = unlimited()
	allowed := baseWork + workPerItem*len(o.items)
	for attempts := 1; ctx.Err() == nil; attempts++ {
		o.anneal(ctx, o.work+giveUpWork*allowed, mended)
		o.settle(ctx)
		o.challenge(best)
		if o.work+o.work/attempts > allowed || best.score.met() && attempts >= attemptsOnceMet {
			break
		}
		if attempts >= plainAttempts && len(o.items) <= joltedItems {
			o.jolt()
		}
		o.slacken()
	}
	o.restore(&best.placement)
	o.exhaust(best)
	o.restore(&best.placement)
	o.spend = spend
	if o.spent.bytes > spend.bytes || o.spent.leaders > spend.leaders {
		o.rationed = true
		o.restore(&mended.placement)
		o.ration(ctx)
	}
}

// mend fixes the faults that can be fixed, largest partitions first, while there is most room.
// An item that may change only for its faults is then held to the copies that this took.
func (o *optimizer) mend(ctx context.Context) {
	var faulty []int32
	for i := range int32(len(o.items)) {
		if o.faulty(i) {
			faulty = append(faulty, i)
		}
	}
	// Those within a factor of two stay in their topics' order, since each change of topic counts its piles anew.
	slices.SortStableFunc(faulty, func(a, b int32) int { return cmp.Compare(math.Logb(o.items[b].size), math.Logb(o.items[a].size)) })
	o.mode = mending
	for _, i := range faulty {
		// Among many brokers a sample nearly always has a place, so all are tried only when it has none.
		for _, o.sampling = range [...]bool{true, false} {
			for mended := true; mended && o.faulty(i) && ctx.Err() == nil; {
				mended = o.visit(i)
			}
		}
	}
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

func (o *optimizer) faulty(i int32) bool {
	it := &o.items[i]
	return !it.fixed && (o.faultsOf(it, o.seatsOf(it)) > 0 || o.seat(it, o.leaders[i]).leadCost >= demotedLeader)
}

// anneal sweeps with ever stiffer springs until every goal is met. If that fails, it ends at the best
// placement on the way, or at the fallback.
func (o *optimizer) anneal(ctx context.Context, untilWork int, fallback *record) {
	o.mode = steered
	best := &record{fallback.clone(), fallback.score}
	daring := 1.0
	for sweeps := 0; sweeps < maxSweeps && o.work < untilWork && ctx.Err() == nil; sweeps++ {
		o.sweep(ctx)
		now := o.challenge(best)
		if now.met() {
			return
		}
		if sweeps >= daringSweep {
			daring *= daringGrowth
		}
		o.steer(daring, now.harm+now.shortfall < rushShare*now.cost)
	}
	o.restore(&best.placement)
}

// settle makes every change that improves the score itself.
func (o *optimizer) settle(ctx context.Context) {
	clear(o.slopes)
	for range settlingSweeps {
		if o.mode = settling; o.score().met() {
			o.mode = trimming
		}
		if o.sweep(ctx) == 0 {
			return
		}
	}
}

// ration spends a budget that cannot buy everything. It starts out so thrifty that only the changes
// that gain most for their cost are made, and relents step by step.
func (o *optimizer) ration(ctx context.Context) {
	o.mode = rationing
	for b := range o.nowhere() {
		o.reprice(b)
	}
	for o.thrift = 4096; o.thrift > 1; o.thrift /= math.Sqrt2 {
		o.sweep(ctx)
	}
	o.thrift = 1
	o.settle(ctx)
}

// sweep visits the items that may change, topic by topic in a fresh order, and counts the changes.
func (o *optimizer) sweep(ctx context.Context) (changes int) {
	scoutAt := 0
	for k := range o.order {
		j := k + o.pick(len(o.order)-k)
		o.order[k], o.order[j] = o.order[j], o.order[k]
		run := &o.topics[o.order[k]]
		i := run.first + int32(o.pick(int(run.end-run.first)))
		for range run.end - run.first {
			if i++; i == run.end {
				i = run.first
			}
			if o.mode == steered && o.naps[i].dozes() || o.items[i].fixed || o.mode == trimming && !o.moved(i) {
				continue
			}
			if o.work >= scoutAt {
				if ctx.Err() != nil {
					return 0
				}
				o.scout()
				scoutAt = o.work + 20*len(o.brokers)
			}
			changed := o.visit(i)
			if o.rest(i, changed); changed {
				changes++
			}
		}
		if o.mode == steered {
			o.levyTolls(o.order[k])
		}
	}
	return changes
}
