package goals

import (
	"slices"

	"evenkeel/model"
)

// Assumptions are what a survey takes for granted beyond the cluster itself.
type Assumptions struct {
	// Factors gives topics a replication factor other than the one that they have.
	Factors map[string]int
	// StandIns counts a leader's load on the replica that stands in while the preferred one cannot lead.
	StandIns bool
}

// Survey is a cluster measured against the goals. Its slices by broker follow the order of Cluster.Brokers.
type Survey struct {
	Cluster  *model.Cluster
	Settings Settings
	Assumptions

	Racks  *Racks
	Gauges []Gauge

	index   map[model.BrokerID]int
	members []bool // the brokers that share the load
}

// NewSurvey measures the cluster.
func NewSurvey(c *model.Cluster, settings Settings, assume Assumptions) *Survey {
	s := &Survey{Cluster: c, Settings: settings, Assumptions: assume, index: make(map[model.BrokerID]int, len(c.Brokers))}
	for i := range c.Brokers {
		s.index[c.Brokers[i].ID] = i
	}
	s.findMembers()
	s.Racks = newRacks(c.Brokers, s.members)
	s.measure()
	return s
}

// findMembers leaves out the brokers that go, and those that hold nothing and take nothing.
func (s *Survey) findMembers() {
	s.members = make([]bool, len(s.Cluster.Brokers))
	inDoubt := false
	for i := range s.members {
		b := &s.Cluster.Brokers[i]
		s.members[i] = b.Refuses() == model.Allowed
		inDoubt = inDoubt || b.Stays() && !s.members[i]
	}
	if !inDoubt {
		return
	}
	for _, p := range s.Cluster.Partitions {
		for _, id := range p.Replicas {
			if i := s.Index(id); i >= 0 && s.Cluster.Brokers[i].Stays() {
				s.members[i] = true
			}
		}
	}
}

// Index is the broker's position in Cluster.Brokers, or -1.
func (s *Survey) Index(id model.BrokerID) int {
	if i, ok := s.index[id]; ok {
		return i
	}
	return -1
}

// Factor is the replication factor that the partition is to have.
func (s *Survey) Factor(t *model.Topic, p *model.Partition) int {
	if factor, ok := s.Factors[t.Name]; ok {
		return factor
	}
	return len(p.Replicas)
}

// Leader is the broker on which the load of the partition's leader counts.
func (s *Survey) Leader(p *model.Partition) model.BrokerID {
	if s.StandIns && !s.Serves(p, p.Replicas[0]) {
		if standIn := s.Cluster.Sender(p); slices.Contains(p.Replicas, standIn) && !p.Moving() {
			return standIn
		}
	}
	return p.Replicas[0]
}

// Serves reports whether the broker's replica is alive and in sync.
func (s *Survey) Serves(p *model.Partition, id model.BrokerID) bool {
	i := s.Index(id)
	return i >= 0 && s.Cluster.Brokers[i].Up() && p.InSync(id)
}

// MayLead reports whether leadership may be handed to the broker's replica.
func (s *Survey) MayLead(p *model.Partition, id model.BrokerID) bool {
	return s.Serves(p, id) && !s.Stranded(p, id) && !s.Cluster.Brokers[s.Index(id)].Excluded
}

// Stranded reports whether the replica is on a dead or leaving broker, or on a failed disk.
func (s *Survey) Stranded(p *model.Partition, id model.BrokerID) bool {
	i := s.Index(id)
	return i < 0 || !s.Cluster.Brokers[i].Stays() || p.State != nil && slices.Contains(p.State.Failed, id)
}

// NeedsRepair reports whether one of the partition's replicas is stranded.
func (s *Survey) NeedsRepair(p *model.Partition) bool {
	return slices.ContainsFunc(p.Replicas, func(id model.BrokerID) bool { return s.Stranded(p, id) })
}

// Demoted reports whether the broker is to lead nothing.
func (s *Survey) Demoted(id model.BrokerID) bool {
	i := s.Index(id)
	return i >= 0 && s.Cluster.Brokers[i].Demoted
}

// AwaitsElection reports whether the preferred leader could lead and does not.
func (s *Survey) AwaitsElection(p *model.Partition) bool {
	preferred := p.Replicas[0]
	return p.Leader() != preferred && s.MayLead(p, preferred) && !s.Demoted(preferred) && s.Cluster.Frozen(p) == model.Allowed
}
