package sizing

import (
	"maps"
	"slices"
	"strconv"

	"evenkeel/model"
)

// Failures is the hottest broker in one dimension: as things stand, and after the worst loss of a broker or of a rack.
// The leaders of what is lost fall to the next replicas in their lists.
type Failures struct {
	Dimension model.Dimension `json:"resource"`
	AllUp     Hottest         `json:"allUp"`
	Broker    Hottest         `json:"brokerLost,omitzero"`
	Rack      Hottest         `json:"rackLost,omitzero"` // zero with fewer than two racks
}

// Hottest is one broker's load in one period.
type Hottest struct {
	Lost   string         `json:"lost,omitempty"` // a broker's id or a rack
	Broker model.BrokerID `json:"broker"`
	Period string         `json:"period"`
	Load   float64        `json:"load"`
	Share  float64        `json:"shareOfCapacity,omitempty"` // zero where the capacity is unknown
}

func (h *Hottest) raise(other Hottest) {
	if h.Period == "" || other.Share > h.Share || other.Share == h.Share && other.Load > h.Load {
		*h = other
	}
}

func (s *sizer) failures() []Failures {
	all := []Failures{}
	for _, d := range trafficDimensions {
		if s.cluster.Knows(d) {
			all = append(all, Failures{Dimension: d, AllUp: s.hottest(s.loads, d, "", nil)})
		}
	}
	held, racks := map[model.BrokerID][]*model.Partition{}, map[string][]model.BrokerID{}
	for _, p := range s.cluster.Partitions {
		for _, id := range p.Replicas {
			held[id] = append(held[id], p)
		}
	}
	for _, b := range s.cluster.Brokers {
		if b.Rack != "" {
			racks[b.Rack] = append(racks[b.Rack], b.ID)
		}
		lost := []model.BrokerID{b.ID}
		after := s.without(lost, held)
		for i := range all {
			all[i].Broker.raise(s.hottest(after, all[i].Dimension, strconv.Itoa(int(b.ID)), lost))
		}
	}
	for _, rack := range slices.Sorted(maps.Keys(racks)) {
		after := s.without(racks[rack], held)
		for i := range all {
			all[i].Rack.raise(s.hottest(after, all[i].Dimension, rack, racks[rack]))
		}
	}
	return all
}

// without gives the loads once those brokers, which are in order, are lost.
func (s *sizer) without(lost []model.BrokerID, held map[model.BrokerID][]*model.Partition) loads {
	after := make(loads, len(s.loads))
	for id, load := range s.loads {
		after[id] = slices.Clone(load)
	}
	isLost := func(id model.BrokerID) bool { _, found := slices.BinarySearch(lost, id); return found }
	for _, id := range lost {
		for _, p := range held[id] {
			if p.Replicas[slices.IndexFunc(p.Replicas, isLost)] == id { // so that it counts once
				after.add(p, p.Replicas, -1)
				after.add(p, slices.DeleteFunc(slices.Clone(p.Replicas), isLost), 1)
			}
		}
	}
	return after
}

func (s *sizer) hottest(l loads, d model.Dimension, name string, lost []model.BrokerID) (hottest Hottest) {
	for _, b := range s.cluster.Brokers {
		if slices.Contains(lost, b.ID) {
			continue
		}
		for period, load := range l[b.ID] {
			h := Hottest{Lost: name, Broker: b.ID, Period: periodName(s.cluster, period), Load: load[d]}
			if capacity := b.Capacity.Load()[d]; capacity > 0 {
				h.Share = load[d] / capacity
			}
			hottest.raise(h)
		}
	}
	return hottest
}
