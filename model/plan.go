package model

import "slices"

// Plan is a set of moves, at most one for each partition, and what they achieve.
type Plan struct {
	Moves  []Move     `json:"moves"`
	Before Assessment `json:"before"`
	After  Assessment `json:"after"`
	// Hypothetical is set where the plan assumes brokers that do not exist, and so cannot run.
	Hypothetical bool     `json:"hypothetical,omitempty"`
	Notes        []string `json:"notes,omitempty"`
}

// Move takes one partition from its present replicas to others, and ends with the first of them leading.
// With From equal to To, it only elects that leader or changes log dirs.
type Move struct {
	PartitionKey
	TopicID string     `json:"topicId,omitempty"`
	From    []BrokerID `json:"from"`
	To      []BrokerID `json:"to"`
	// Dirs names the log dir for those brokers of To where one was chosen.
	Dirs []DirChoice `json:"dirs,omitempty"`

	Reason Goal `json:"reason"`
	// Relief ranks the moves of one plan: the higher, the more good this one does.
	Relief float64 `json:"relief,omitempty"`

	Bytes          float64 `json:"bytes,omitempty"` // copied between brokers
	CrossRackBytes float64 `json:"crossRackBytes,omitempty"`
	DiskBytes      float64 `json:"diskBytes,omitempty"`   // copied between the disks of one broker
	RemoteBytes    float64 `json:"remoteBytes,omitempty"` // left in object storage
}

// DirChoice is the log dir for a broker's replica.
type DirChoice struct {
	Broker BrokerID `json:"broker"`
	Dir    string   `json:"dir"`
}

// Adding lists the brokers that gain a replica.
func (m *Move) Adding() []BrokerID { return Without(m.To, m.From) }

// Removing lists the brokers that lose a replica.
func (m *Move) Removing() []BrokerID { return Without(m.From, m.To) }

// DirOn is the log dir chosen for a broker, or empty.
func (m *Move) DirOn(id BrokerID) string {
	for _, choice := range m.Dirs {
		if choice.Broker == id {
			return choice.Dir
		}
	}
	return ""
}

// Without lists the brokers of ids that are not in others, in their order.
func Without(ids, others []BrokerID) []BrokerID {
	var rest []BrokerID
	for _, id := range ids {
		if !slices.Contains(others, id) {
			rest = append(rest, id)
		}
	}
	return rest
}

// NewMove describes and costs the move of a partition to the given replicas.
func (c *Cluster) NewMove(t *Topic, p *Partition, to []BrokerID, dirs []DirChoice, reason Goal) Move {
	m := Move{PartitionKey: t.Key(p), TopicID: t.ID, From: p.Replicas, To: to, Dirs: dirs, Reason: reason}
	source := c.Broker(c.Sender(p))
	for _, id := range m.Adding() {
		target := c.Broker(id)
		if target == nil {
			continue // the hard rules refuse it
		}
		m.Bytes += p.MoveCost(target)
		m.RemoteBytes = p.RemoteBytes
		if source != nil && source.Rack != target.Rack {
			m.CrossRackBytes += p.MoveCost(target)
		}
	}
	for _, choice := range dirs {
		if held, ok := p.CopyOn(choice.Broker); ok && held.Dir != choice.Dir {
			m.DiskBytes += held.Bytes
		}
	}
	return m
}

// Sender is the broker that a new replica would copy from: the leader, or the in-sync replica that takes
// over from a leader that is gone. It is NoBroker for an offline partition.
func (c *Cluster) Sender(p *Partition) BrokerID {
	up := func(id BrokerID) bool { b := c.Broker(id); return b != nil && b.Up() }
	if leader := p.Leader(); leader == NoBroker || up(leader) {
		return leader
	}
	for _, id := range p.Holders() {
		if up(id) && p.InSync(id) {
			return id
		}
	}
	return NoBroker
}

// After returns the cluster as it will be once the moves have run.
func (c *Cluster) After(moves []Move) *Cluster {
	next := c.Clone()
	for i := range moves {
		if _, p := next.Partition(moves[i].PartitionKey); p != nil {
			p.State = p.stateAfter(&moves[i])
			p.Replicas = moves[i].To
		}
	}
	return next
}

func (p *Partition) stateAfter(m *Move) *State {
	if p.State == nil {
		return nil
	}
	next := &State{Leader: p.State.Leader}
	for _, id := range m.To {
		added := !slices.Contains(p.Replicas, id)
		if added || p.InSync(id) {
			next.ISR = append(next.ISR, id)
		}
		if slices.Contains(p.State.Failed, id) {
			next.Failed = append(next.Failed, id)
		}
		held, known := p.CopyOn(id)
		if added {
			held = Copy{Broker: id, Bytes: p.LocalBytes}
		}
		if dir := m.DirOn(id); dir != "" {
			held.Dir = dir
		}
		if known || added {
			next.Copies = append(next.Copies, held)
		}
	}
	if len(next.ISR) > 0 && (next.ISR[0] == m.To[0] || !slices.Contains(m.To, next.Leader)) {
		next.Leader = next.ISR[0]
	}
	return next
}

// Cost is what a set of moves takes.
type Cost struct {
	Bytes          float64 `json:"bytes"`
	CrossRackBytes float64 `json:"crossRackBytes"`
	DiskBytes      float64 `json:"diskBytes"`
	RemoteBytes    float64 `json:"remoteBytes"`
	ReplicaMoves   int     `json:"replicaMoves"`
	LeaderChanges  int     `json:"leaderChanges"`
	// DroppedReplicas go without a replacement, for a lower replication factor.
	DroppedReplicas int `json:"droppedReplicas,omitempty"`
}

// CostOf adds up the moves.
func CostOf(moves []Move) Cost {
	var cost Cost
	for i := range moves {
		m := &moves[i]
		cost.Bytes += m.Bytes
		cost.CrossRackBytes += m.CrossRackBytes
		cost.DiskBytes += m.DiskBytes
		cost.RemoteBytes += m.RemoteBytes
		cost.ReplicaMoves += len(m.Adding())
		cost.DroppedReplicas += max(0, len(m.From)-len(m.To))
		if m.From[0] != m.To[0] || len(m.Dirs) == 0 && slices.Equal(m.From, m.To) {
			cost.LeaderChanges++
		}
	}
	return cost
}
