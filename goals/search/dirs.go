package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"evenkeel/goals"
	"evenkeel/model"
)

// chooseDirs names a log dir for each new replica on a broker that has several. The largest go first,
// each to the dir that is least full once the plan's departures have left.
func chooseDirs(c *model.Cluster, moves []model.Move, limits model.Limits) {
	if !slices.ContainsFunc(c.Brokers, func(b model.Broker) bool { return len(b.Dirs) > 1 }) {
		return
	}
	now, later := model.NewSpace(c, limits), model.NewSpace(c, limits)
	bySize := make([]*model.Move, len(moves))
	for i := range moves {
		bySize[i] = &moves[i]
		later.End(&moves[i])
	}
	size := func(m *model.Move) float64 { _, p := c.Partition(m.PartitionKey); return p.LocalBytes }
	slices.SortStableFunc(bySize, func(a, b *model.Move) int { return cmp.Compare(size(b), size(a)) })
	arrived := map[model.DirChoice]float64{}
	for _, m := range bySize {
		for _, id := range m.Adding() {
			b := c.Broker(id)
			if len(b.Dirs) < 2 {
				continue
			}
			var best model.DirChoice
			least := math.Inf(1)
			for i := range b.Dirs {
				dir, at := &b.Dirs[i], model.DirChoice{Broker: id, Dir: b.Dirs[i].Path}
				limit := limits.OfDir(dir)
				fill := (later.Used(id, dir.Path) + arrived[at] + size(m)) / cmp.Or(limit, math.MaxInt64)
				if limit > 0 && now.Used(id, dir.Path)+size(m) > limit {
					fill++ // it would have to wait for room
				}
				if dir.Usable() && fill < least {
					best, least = at, fill
				}
			}
			m.Dirs = append(m.Dirs, best)
			arrived[best] += max(1, size(m)) // empty replicas spread too
		}
		now.Begin(m)
	}
}

// log is a replica that may go to another log dir of its broker.
type log struct {
	topic     *model.Topic
	partition *model.Partition
	size      float64
	from, dir int
}

// evenDirs moves replicas between the log dirs of each broker, until they are even and within their limits.
func (p *planner) evenDirs(ctx context.Context, spend budget) []model.Move {
	used, c := p.survey.DirUse(), p.survey.Cluster
	if used == nil {
		return nil
	}
	var moves []model.Move
	taken := map[*model.Partition]bool{}
	for b, logs := range p.movableLogs(used) {
		if len(logs) == 0 || ctx.Err() != nil {
			continue
		}
		broker := &c.Brokers[b]
		shelf := newShelf(broker, p.request, used[b])
		// A partition that another broker moves in this round waits for the next.
		logs = slices.DeleteFunc(logs, func(l log) bool { return taken[l.partition] })
		for _, l := range shelf.even(logs, &spend) {
			dirs := []model.DirChoice{{Broker: broker.ID, Dir: broker.Dirs[l.dir].Path}}
			m := c.NewMove(l.topic, l.partition, l.partition.Replicas, dirs, model.GoalLogDirs)
			m.Relief = l.size / shelf.unit
			moves, taken[l.partition] = append(moves, m), true
		}
		p.rationed = p.rationed || shelf.rationed
	}
	ordered, _ := model.NewSpace(c, p.request.Settings.Limits).Schedule(moves)
	return ordered
}

// movableLogs lists, by broker, the replicas that may change their log dir.
func (p *planner) movableLogs(used [][]float64) [][]log {
	c := p.survey.Cluster
	logs := make([][]log, len(c.Brokers))
	for i := range c.Topics {
		t := &c.Topics[i]
		if p.request.Settings.Excludes(t.Name) {
			continue
		}
		for j := range t.Partitions {
			partition := &t.Partitions[j]
			if partition.State == nil || c.Frozen(partition) != model.Allowed || p.request.Resting[t.Key(partition)] ||
				slices.ContainsFunc(partition.State.Copies, func(held model.Copy) bool { return held.Future }) {
				continue
			}
			for _, id := range partition.Replicas {
				b, dir := p.survey.DirOf(partition, id)
				if size := t.DiskOn(partition, id); dir >= 0 && used[b] != nil && size > 0 && p.survey.Serves(partition, id) {
					logs[b] = append(logs[b], log{t, partition, size, dir, dir})
				}
			}
		}
	}
	return logs
}

// shelf is the log dirs of one broker. Its wants are in units of a mean dir's bytes.
type shelf struct {
	broker *model.Broker
	bands  []goals.Band
	wants  []want
	unit   float64
	// rationed is set once a move that would pay is beyond the budget.
	rationed bool
}

func newShelf(b *model.Broker, request *Request, used []float64) *shelf {
	s := &shelf{broker: b, bands: request.Settings.DirBands(b, used)}
	for _, bytes := range used {
		s.unit += bytes / float64(len(used))
	}
	for i, band := range s.bands {
		if request.LimitsOnly {
			if band.Low, band.High = 0, math.Inf(1); band.Load > band.Limit {
				band.High = band.Limit - request.Margin*b.Dirs[i].DiskBytes
			}
		}
		s.wants = append(s.wants, want{low: band.Low / s.unit, high: band.High / s.unit, limit: band.Limit / s.unit, worth: balanceWorth(model.Disk)})
	}
	return s
}

// gain is the fall in a dir's shortfall when it takes so many more bytes, or fewer.
func (s *shelf) gain(dir int, bytes float64) float64 {
	w, load := &s.wants[dir], s.bands[dir].Load
	return w.shortfall(load/s.unit) - w.shortfall((load+bytes)/s.unit)
}

// even moves one log after another, each time the one that gains most over its cost, and returns those that moved.
func (s *shelf) even(logs []log, spend *budget) []log {
	owed := make([]float64, len(s.bands)) // the most that each dir can gain
	for {
		for dir, band := range s.bands {
			owed[dir] = s.wants[dir].shortfall(band.Load / s.unit)
		}
		var best *log
		bestDir, most := 0, negligible
		for i := range logs {
			l := &logs[i]
			from := &s.bands[l.dir]
			if l.dir != l.from || from.Load <= min(from.Fair, s.wants[l.dir].high*s.unit, from.Limit) {
				continue
			}
			leaving := s.gain(l.dir, -l.size) - l.size/s.unit
			for dir := range s.bands {
				band := &s.bands[dir]
				if dir == l.dir || !s.broker.Dirs[dir].Usable() || band.Load+l.size > band.Limit || leaving+owed[dir] <= most {
					continue
				}
				net := leaving + s.gain(dir, l.size)
				if net > most && l.size > spend.bytes {
					s.rationed = true
				} else if net > most {
					best, bestDir, most = l, dir, net
				}
			}
		}
		if best == nil {
			return slices.DeleteFunc(logs, func(l log) bool { return l.dir == l.from })
		}
		s.bands[best.dir].Load -= best.size
		s.bands[bestDir].Load += best.size
		best.dir, spend.bytes = bestDir, spend.bytes-best.size
	}
}
