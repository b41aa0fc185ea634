package main

import (
	"fmt"
	"math"
	"slices"

	"evenkeel/model"
)

const (
	tolerance = 0.10
	slack     = 1e-6 // forgives rounding at the edge of a band
)

// capacityLimit is the highest utilization that a plan may leave.
var capacityLimit = load{disk: 0.8, cpu: 0.7, netIn: 0.8, netOut: 0.8}

// verdict is what a plan achieves and what it costs.
type verdict struct {
	Faults        []string           `json:"faults"`    // broken hard rules, the first few
	OutOfBand     map[string]int     `json:"outOfBand"` // brokers per dimension; for "topics", topic-broker pairs
	Worst         map[string]float64 `json:"worstDeviation"`
	BytesMoved    float64            `json:"bytesMoved"`
	ReplicaMoves  int                `json:"replicaMoves"`
	LeaderChanges int                `json:"leaderChanges"`
}

func (v *verdict) fault(format string, args ...any) {
	if len(v.Faults) < 10 {
		v.Faults = append(v.Faults, fmt.Sprintf(format, args...))
	}
}

func (v *verdict) misses() int {
	n := 0
	for _, count := range v.OutOfBand {
		n += count
	}
	return n
}

// band is a broker's fair share, and the range around it that counts as balanced.
type band struct{ fair, low, high load }

// bands gives each staying broker a share in proportion to its capacity. Counts are judged
// only where all brokers are alike.
func bands(s *model.Cluster) map[model.BrokerID]band {
	var capacity load
	kinds := map[model.Capacity]bool{}
	for _, b := range s.Brokers {
		if stays(b) {
			capacity.add(capacityOf(b))
			kinds[b.Capacity] = true
		}
	}
	total := totalLoad(s)
	result := map[model.BrokerID]band{}
	for _, b := range s.Brokers {
		if !stays(b) {
			continue
		}
		var r band
		for d, own := range capacityOf(b) {
			r.fair[d] = total[d] / capacity[replicas] // equal shares where capacity is unknown
			if capacity[d] > 0 {
				r.fair[d] = total[d] * own / capacity[d]
			}
			r.low[d], r.high[d] = r.fair[d]*(1-tolerance), r.fair[d]*(1+tolerance)
			switch {
			case d < replicas:
			case len(kinds) == 1:
				r.low[d], r.high[d] = math.Floor(r.low[d]), math.Ceil(r.high[d])
			default:
				r.low[d], r.high[d] = 0, total[d]
			}
		}
		result[b.ID] = r
	}
	return result
}

func judge(s *model.Cluster, plan *model.Reassignment) *verdict {
	v := &verdict{OutOfBand: map[string]int{}, Worst: map[string]float64{}}
	targets := map[model.PartitionKey][]model.BrokerID{}
	for _, p := range plan.Partitions {
		k := model.PartitionKey{Topic: p.Topic, Partition: p.Partition}
		if _, seen := targets[k]; seen {
			v.fault("%s is listed twice", k)
		}
		targets[k] = p.Replicas
	}

	staying, racks, loads := map[model.BrokerID]model.Broker{}, map[string]bool{}, map[model.BrokerID]*load{}
	for _, b := range s.Brokers {
		if stays(b) {
			staying[b.ID], racks[b.Rack], loads[b.ID] = b, true, &load{}
		}
	}

	for _, t := range s.Topics {
		perBroker, topicReplicas := map[model.BrokerID]int{}, 0
		for _, p := range t.Partitions {
			target, listed := targets[t.Key(&p)]
			delete(targets, t.Key(&p))
			if !listed {
				target = p.Replicas
			}
			if problem := checkPlacement(p, target, staying, len(racks)); problem != "" {
				v.fault("%s/%d %v: %s", t.Name, p.ID, target, problem)
			}
			for i, id := range target {
				if !slices.Contains(p.Replicas, id) {
					v.BytesMoved += moveCost(&p)
					v.ReplicaMoves++
				}
				if i == 0 && id != p.Replicas[0] {
					v.LeaderChanges++
				}
				if loads[id] == nil {
					continue
				}
				if i == 0 {
					loads[id].add(asLeader(&p))
				} else {
					loads[id].add(asFollower(&p))
				}
				perBroker[id]++
				topicReplicas++
			}
		}
		mean := float64(topicReplicas) / float64(len(staying))
		for _, n := range perBroker {
			if float64(n) > max(math.Ceil(mean)+2, math.Ceil(2*mean)) {
				v.OutOfBand["topics"]++
			}
		}
	}
	for k := range targets {
		v.fault("%s does not exist", k)
	}

	v.checkLoads(s, loads)
	return v
}

// checkLoads holds what the staying brokers are left with against their capacities and bands.
func (v *verdict) checkLoads(s *model.Cluster, loads map[model.BrokerID]*load) {
	for id, r := range bands(s) {
		capacity := capacityOf(*s.Broker(id))
		for d, used := range loads[id] {
			name := dimensionNames[d]
			if d < replicas && capacity[d] > 0 && used > capacity[d]*capacityLimit[d]*(1+slack) {
				v.fault("broker %d: %s at %.0f%% of capacity", id, name, 100*used/capacity[d])
			}
			if used < r.low[d]*(1-slack) || used > r.high[d]*(1+slack) {
				v.OutOfBand[name]++
			}
			if r.fair[d] > 0 {
				v.Worst[name] = max(v.Worst[name], math.Round(math.Abs(used/r.fair[d]-1)*1e4)/1e4)
			}
		}
	}
}

func checkPlacement(p model.Partition, target []model.BrokerID, staying map[model.BrokerID]model.Broker, racks int) string {
	if len(target) != len(p.Replicas) {
		return "the replication factor changed"
	}
	perRack := map[string]int{}
	for i, id := range target {
		b, ok := staying[id]
		if !ok {
			return fmt.Sprintf("broker %d is dead, leaving or unknown", id)
		}
		if slices.Contains(target[:i], id) {
			return fmt.Sprintf("broker %d is listed twice", id)
		}
		if perRack[b.Rack]++; perRack[b.Rack] > perRackLimit(len(target), racks) {
			return "too many replicas in rack " + b.Rack
		}
	}
	if len(perRack) < min(len(target), racks) {
		return "a rack is left out while another holds two replicas"
	}
	return ""
}

func perRackLimit(replicationFactor, racks int) int { return (replicationFactor + racks - 1) / racks }
