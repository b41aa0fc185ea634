package goals

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// DirBands gives a band for each of a broker's log dirs, which hold so many bytes. The usable ones share
// their sum in proportion to their capacities, or equally if one of those is unknown.
func (s Settings) DirBands(b *model.Broker, used []float64) []Band {
	weight := func(dir *model.LogDir) float64 { return max(1, dir.DiskBytes-dir.OtherBytes) }
	if slices.ContainsFunc(b.Dirs, func(dir model.LogDir) bool { return dir.Usable() && dir.DiskBytes == 0 }) {
		weight = func(*model.LogDir) float64 { return 1 }
	}
	var total, weights float64
	for i := range b.Dirs {
		if b.Dirs[i].Usable() {
			total, weights = total+used[i], weights+weight(&b.Dirs[i])
		}
	}
	idle := total <= min(idleLoad(model.Disk), idleShare*cmp.Or(b.Capacity.DiskBytes, math.Inf(1)))
	tolerance := s.ToleranceOf(model.GoalLogDirs)
	bands := make([]Band, len(b.Dirs))
	for i := range bands {
		dir := &b.Dirs[i]
		band := Band{Load: used[i], High: math.Inf(1), Limit: cmp.Or(s.Limits.OfDir(dir), math.Inf(1))}
		if dir.Usable() {
			band.Fair = total * weight(dir) / weights
		}
		if dir.Usable() && s.On(model.GoalLogDirs) && !idle {
			band.Low, band.High = band.Fair*(1-tolerance), band.Fair*(1+tolerance)
		}
		bands[i] = band
	}
	return bands
}

// HasSeveralDirs reports whether the broker serves, stays, and has a choice of log dirs.
func HasSeveralDirs(b *model.Broker) bool { return len(b.Dirs) > 1 && b.Up() && b.Stays() }

// DirUse gives the bytes in each log dir of the brokers that have several, by broker. It is nil if none has.
func (s *Survey) DirUse() [][]float64 {
	var used [][]float64
	for i := range s.Cluster.Brokers {
		if b := &s.Cluster.Brokers[i]; HasSeveralDirs(b) {
			if used == nil {
				used = make([][]float64, len(s.Cluster.Brokers))
			}
			used[i] = make([]float64, len(b.Dirs))
		}
	}
	if used == nil {
		return nil
	}
	for t, p := range s.Cluster.Partitions {
		for _, id := range p.Replicas {
			if b, dir := s.DirOf(p, id); dir >= 0 && used[b] != nil {
				used[b][dir] += t.DiskOn(p, id)
			}
		}
	}
	return used
}

// DirOf gives the position of a replica's broker and of its log dir, which is -1 if it is not known.
// A replica on its way between two dirs counts where it is going.
func (s *Survey) DirOf(p *model.Partition, id model.BrokerID) (broker, dir int) {
	if broker = s.Index(id); broker < 0 || p.State == nil {
		return broker, -1
	}
	path := ""
	for _, held := range p.State.Copies {
		if held.Broker == id && (held.Future || path == "") {
			path = held.Dir
		}
	}
	return broker, slices.IndexFunc(s.Cluster.Brokers[broker].Dirs, func(d model.LogDir) bool { return d.Path == path })
}

func (s *Survey) judgeDirs() model.Standing {
	standing := model.Standing{Goal: model.GoalLogDirs}
	for b, used := range s.DirUse() {
		if used == nil {
			continue
		}
		for _, band := range s.Settings.DirBands(&s.Cluster.Brokers[b], used) {
			if Outside(band.Load, band.Low, min(band.High, band.Limit)) > 0 {
				standing.Misses++
			}
			if Outside(band.Load, 0, band.Limit) > 0 {
				standing.OverLimit++
			}
		}
	}
	return standing
}
