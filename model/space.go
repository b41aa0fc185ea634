package model

import "slices"

// Space tracks the disk use of brokers and log dirs while moves run. A replica takes its full size from
// the moment that its move begins, and the one that it replaces is freed only when the move has ended.
type Space struct {
	cluster *Cluster
	limits  Limits
	used    map[BrokerID]*brokerSpace
}

type brokerSpace struct {
	total float64
	dirs  []string // few, so that a search is quicker than a map
	inDir []float64
}

// NewSpace counts what the cluster holds now, with both ends of the moves that are running.
func NewSpace(c *Cluster, limits Limits) *Space {
	s := &Space{cluster: c, limits: limits, used: make(map[BrokerID]*brokerSpace, len(c.Brokers))}
	for t, p := range c.Partitions {
		for _, id := range p.Holders() {
			held, _ := p.CopyOn(id)
			s.add(DirChoice{id, held.Dir}, t.DiskOn(p, id))
		}
		if p.State == nil {
			continue
		}
		for _, held := range p.State.Copies {
			if held.Future {
				s.add(DirChoice{held.Broker, held.Dir}, t.DiskOn(p, held.Broker))
			}
		}
	}
	return s
}

// Used is the space taken in a log dir, or with an empty dir on the whole broker.
func (s *Space) Used(id BrokerID, dir string) float64 {
	b := s.on(id)
	if dir == "" {
		return b.total
	}
	return *b.in(dir)
}

// Check returns nil if the move can begin now without taking a disk past its limit.
func (s *Space) Check(m *Move) *Violation {
	t, p := s.cluster.Partition(m.PartitionKey)
	for _, at := range arrivals(p, m) {
		b, size := s.cluster.Broker(at.Broker), t.DiskOn(p, at.Broker)
		passes := func(dir string, limit float64) bool {
			return size > 0 && limit > 0 && s.Used(b.ID, dir)+size > limit
		}
		_, between := p.CopyOn(b.ID) // its own disks, which leaves the broker's total as it was
		dir := b.Dir(at.Dir)
		if !between && passes("", s.limits.Of(b)[Disk]) || dir != nil && passes(dir.Path, s.limits.OfDir(dir)) {
			return &Violation{m.PartitionKey, b.ID, DiskFull}
		}
	}
	return nil
}

// Begin takes the space that the move's new replicas will need.
func (s *Space) Begin(m *Move) {
	t, p := s.cluster.Partition(m.PartitionKey)
	for _, at := range arrivals(p, m) {
		s.add(at, t.DiskOn(p, at.Broker))
	}
}

// End frees the space of the replicas that the move has replaced.
func (s *Space) End(m *Move) {
	t, p := s.cluster.Partition(m.PartitionKey)
	removing := m.Removing()
	for _, at := range arrivals(p, m) {
		if _, ok := p.CopyOn(at.Broker); ok {
			removing = append(removing, at.Broker)
		}
	}
	for _, id := range removing {
		held, _ := p.CopyOn(id)
		s.add(DirChoice{id, held.Dir}, -t.DiskOn(p, id))
	}
}

// Schedule runs the moves one after another, each as soon as it fits. It returns them in that order,
// and those that never fit.
func (s *Space) Schedule(moves []Move) (ordered, stuck []Move) {
	ordered = make([]Move, 0, len(moves))
	for {
		stuck = nil
		for i := range moves {
			if m := &moves[i]; s.Check(m) != nil {
				stuck = append(stuck, *m)
			} else {
				s.Begin(m)
				s.End(m)
				ordered = append(ordered, *m)
			}
		}
		if len(stuck) == 0 || len(stuck) == len(moves) {
			return ordered, stuck
		}
		moves = stuck
	}
}

func (s *Space) add(at DirChoice, bytes float64) {
	b := s.on(at.Broker)
	if b.total += bytes; at.Dir != "" {
		*b.in(at.Dir) += bytes
	}
}

func (s *Space) on(id BrokerID) *brokerSpace {
	b := s.used[id]
	if b == nil {
		b = &brokerSpace{}
		s.used[id] = b
	}
	return b
}

func (b *brokerSpace) in(dir string) *float64 {
	i := slices.Index(b.dirs, dir)
	if i < 0 {
		i, b.dirs, b.inDir = len(b.dirs), append(b.dirs, dir), append(b.inDir, 0)
	}
	return &b.inDir[i]
}

// arrivals lists where the move writes a new log.
func arrivals(p *Partition, m *Move) []DirChoice {
	var all []DirChoice
	for _, id := range m.Adding() {
		all = append(all, DirChoice{id, m.DirOn(id)})
	}
	for _, choice := range m.Dirs {
		if held, ok := p.CopyOn(choice.Broker); ok && held.Dir != choice.Dir {
			all = append(all, choice)
		}
	}
	return all
}
