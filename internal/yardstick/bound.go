package main

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// lowerBound returns a number of bytes below which no plan can pass the judge.
//
// It is the Lagrangian dual of the placement problem. Each broker puts a price on each dimension,
// every partition picks its cheapest placement at those prices, and prices climb where a band is
// exceeded. Any prices give a true bound, so more rounds only tighten it. Topic spread is left out.
func lowerBound(s *model.Cluster, rounds int) float64 {
	m := newMarket(s)
	n := len(m.rack)
	prices, momentum, spread := make([]load, n), make([]load, n), make([]load, n)
	best := 0.0
	for round := range rounds {
		value, used := m.clear(prices)
		step := 0.03 * math.Pow(0.003, float64(round)/float64(rounds))
		for b := range n {
			for d := range dimensions {
				price := &prices[b][d]
				edge := min(max(used[b][d], m.low[b][d]), m.high[b][d])
				if *price > 0 {
					edge = m.high[b][d]
				} else if *price < 0 {
					edge = m.low[b][d]
				}
				value -= *price * edge

				gradient := used[b][d] - edge
				momentum[b][d] += 0.3 * (gradient - momentum[b][d])
				spread[b][d] += 0.05 * (gradient*gradient - spread[b][d])
				next := *price + step*momentum[b][d]/(math.Sqrt(spread[b][d])+1e-3)
				if next**price < 0 {
					next = 0
				}
				*price = next
			}
		}
		best = max(best, value)
	}
	return best * m.unit[disk]
}

// market is a snapshot over the staying brokers, in units of a mean broker's load.
type market struct {
	unit      load
	racks     int
	rack      []int
	low, high []load
	items     []item
}

type item struct {
	follower, leader load
	cost             float64
	copies           int
	homes            []int
}

func newMarket(s *model.Cluster) *market {
	limits := bands(s)
	m := &market{unit: totalLoad(s)}
	for d := range m.unit {
		m.unit[d] /= float64(len(limits))
	}
	index, racks := map[model.BrokerID]int{}, map[string]int{}
	for _, b := range s.Brokers {
		if !stays(b) {
			continue
		}
		if _, ok := racks[b.Rack]; !ok {
			racks[b.Rack] = len(racks)
		}
		high := limits[b.ID].high
		for d := disk; d <= netOut; d++ {
			high[d] = min(high[d], capacityOf(b)[d]*capacityLimit[d])
		}
		index[b.ID] = len(m.rack)
		m.rack = append(m.rack, racks[b.Rack])
		m.low, m.high = append(m.low, m.scaled(limits[b.ID].low)), append(m.high, m.scaled(high))
	}
	m.racks = len(racks)
	for _, t := range s.Topics {
		for _, p := range t.Partitions {
			it := item{m.scaled(asFollower(&p)), m.scaled(asLeader(&p)), moveCost(&p) / m.unit[disk], len(p.Replicas), nil}
			for _, id := range p.Replicas {
				if b, ok := index[id]; ok {
					it.homes = append(it.homes, b)
				}
			}
			m.items = append(m.items, it)
		}
	}
	return m
}

func (m *market) scaled(l load) load {
	for d := range l {
		l[d] /= m.unit[d]
	}
	return l
}

// clear gives every partition its cheapest placement; it returns their cost and the brokers' loads.
func (m *market) clear(prices []load) (float64, []load) {
	n := len(m.rack)
	used, follow, lead := make([]load, n), make([]float64, n), make([]float64, n)
	cheapest := make([][]int, m.racks)
	var shortlist, followers, bestFollowers []int
	total := 0.0
	for _, it := range m.items {
		for b := range n {
			follow[b], lead[b] = it.cost+dot(&prices[b], &it.follower), it.cost+dot(&prices[b], &it.leader)
		}
		for _, b := range it.homes {
			follow[b] -= it.cost + 1e-15 // on a tie, stay
			lead[b] -= it.cost + 1e-15
		}
		byPrice := func(a, b int) int { return cmp.Compare(follow[a], follow[b]) }

		limit := perRackLimit(it.copies, m.racks)
		for r := range cheapest {
			cheapest[r] = cheapest[r][:0]
		}
		for b, r := range m.rack {
			if list := cheapest[r]; len(list) < limit || follow[b] < follow[list[limit-1]] {
				list = append(list, b)
				slices.SortFunc(list, byPrice)
				cheapest[r] = list[:min(limit, len(list))]
			}
		}
		shortlist = shortlist[:0]
		for _, list := range cheapest {
			shortlist = append(shortlist, list...)
		}
		slices.SortFunc(shortlist, byPrice)
		floor := 0.0
		for _, b := range shortlist[:it.copies-1] {
			floor += follow[b]
		}

		bestCost, bestLeader := math.Inf(1), 0
		for leader := range n {
			if lead[leader]+floor >= bestCost {
				continue
			}
			cost, beside := lead[leader], 1
			followers = followers[:0]
			for _, b := range shortlist {
				if len(followers) == it.copies-1 {
					break
				}
				if b == leader || m.rack[b] == m.rack[leader] && beside == limit {
					continue
				}
				if m.rack[b] == m.rack[leader] {
					beside++
				}
				followers, cost = append(followers, b), cost+follow[b]
			}
			if cost < bestCost {
				bestCost, bestLeader, bestFollowers = cost, leader, append(bestFollowers[:0], followers...)
			}
		}
		total += bestCost
		used[bestLeader].add(it.leader)
		for _, b := range bestFollowers {
			used[b].add(it.follower)
		}
	}
	return total, used
}

func dot(a, b *load) float64 {
	return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3] + a[4]*b[4] + a[5]*b[5]
}
