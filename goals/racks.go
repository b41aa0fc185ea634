package goals

import "evenkeel/model"

// Racks numbers a cluster's racks. A broker without a rack is a rack of its own.
type Racks struct {
	Of []int // each broker's rack

	names   []string
	members [][]int // each rack's brokers that share the load
	spreads map[int]*spread
}

// spread is the most even way to put a number of replicas in the racks.
type spread struct {
	least, most []int // by rack
	pairs       int   // of replicas that share a rack
}

func newRacks(brokers []model.Broker, members []bool) *Racks {
	r := &Racks{Of: make([]int, len(brokers)), spreads: map[int]*spread{}}
	numbers := map[string]int{}
	for i := range brokers {
		name := brokers[i].Rack
		if _, seen := numbers[name]; !seen || name == "" {
			numbers[name] = len(r.names)
			r.names, r.members = append(r.names, name), append(r.members, nil)
		}
		r.Of[i] = numbers[name]
		if members[i] {
			r.members[r.Of[i]] = append(r.members[r.Of[i]], i)
		}
	}
	return r
}

// Pairs is how many pairs of so many replicas must share a rack.
func (r *Racks) Pairs(replicas int) int { return r.spread(replicas).pairs }

// spread deals replicas to the racks in rounds, for as long as each rack has a broker left.
func (r *Racks) spread(replicas int) *spread {
	if known := r.spreads[replicas]; known != nil {
		return known
	}
	s := &spread{least: make([]int, len(r.names)), most: make([]int, len(r.names))}
	for round, left := 0, replicas; left > 0; round++ {
		var open []int
		for rack, members := range r.members {
			if len(members) > round {
				open = append(open, rack)
			}
		}
		if len(open) == 0 {
			break
		}
		for _, rack := range open {
			s.most[rack]++
			if len(open) <= left {
				s.least[rack]++
			}
		}
		s.pairs += round * min(left, len(open))
		left -= len(open)
	}
	r.spreads[replicas] = s
	return s
}

// Crowded reports whether the partition's replicas share racks more than they must.
// Stranded replicas are left out: they are about to go.
func (s *Survey) Crowded(p *model.Partition) bool {
	racks := make([]int, 0, 8)
	pairs := 0
	for _, id := range p.Replicas {
		if s.Stranded(p, id) {
			continue
		}
		rack := s.Racks.Of[s.Index(id)]
		for _, other := range racks {
			if other == rack {
				pairs++
			}
		}
		racks = append(racks, rack)
	}
	return pairs > 0 && pairs > s.Racks.Pairs(len(p.Replicas))
}
