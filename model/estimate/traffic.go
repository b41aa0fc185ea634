package estimate

import "evenkeel/model"

// perByte is what goes with each inbound byte of a topic, by those of its partitions that the metrics cover.
type perByte struct {
	out, requests float64
	known         bool
}

// fillTraffic gives each partition its traffic, and says which dimensions lack data.
func (e *Estimator) fillTraffic(c *model.Cluster) {
	var online, rated, in, covered float64
	costs := e.costs.costs()
	for i := range c.Topics {
		t, state := &c.Topics[i], e.topics[c.Topics[i].Name]
		typical := e.typicalOf(state)
		for j := range t.Partitions {
			p, s := &t.Partitions[j], &state.partitions[j]
			out, requests, known := e.metered(s, typical)
			p.Traffic = costs.traffic(s.log.in.mean, out, requests, state.nearest.share, len(p.Replicas))
			p.MessagesPerSec = s.log.messages.mean
			if s.leader == model.NoBroker {
				continue
			}
			online++
			if s.log.in.known() && e.fresh(s.log.last.At) {
				rated++
			}
			if in += s.weight(); known {
				covered += s.weight()
			}
		}
	}
	var reporting, timed bool
	for i := range c.Brokers {
		if a := e.activityOf(&c.Brokers[i]); a != nil {
			_, measured := busyThreads(a, c.Brokers[i].Capacity.CPU)
			reporting, timed = true, timed || measured
		}
	}
	knowsIn := rated >= enough*online
	knowsOut := knowsIn && reporting && covered >= enough*in
	c.Unknown = nil
	for d, known := range [...]bool{model.Disk: true, model.CPU: knowsOut && timed, model.NetworkIn: knowsIn, model.NetworkOut: knowsOut} {
		if !known {
			c.Unknown = append(c.Unknown, model.Dimension(d))
		}
	}
	if !knowsOut || !timed {
		for _, p := range c.Partitions {
			p.LeaderCPU, p.FollowerCPU = 0, 0 // a guess from the default costs would pass for a measurement
		}
	}
}

// covers reports whether the partition's own samples hold. While its leader reports they do, however old: they are
// only held back by changes of leader.
func (e *Estimator) covers(s *partition) bool {
	leader := e.brokers[s.leader]
	return s.out.known() && (e.fresh(s.measured) || leader != nil && !leader.misread && e.fresh(leader.measured))
}

func (e *Estimator) typicalOf(t *topic) perByte {
	var weight, out, requests float64
	for j := range t.partitions {
		if s := &t.partitions[j]; e.covers(s) {
			weight, out, requests = weight+s.weight(), out+s.out.mean, requests+s.requests.mean
		}
	}
	if weight < 1 { // idle partitions say nothing of busy ones
		return perByte{}
	}
	return perByte{out / weight, requests / weight, true}
}

// metered gives what only the metrics tell. A partition that they do not cover is taken to be like the rest of its
// topic, and failing that keeps what was last known.
func (e *Estimator) metered(s *partition, typical perByte) (out, requests float64, known bool) {
	if covered := e.covers(s); covered || !typical.known {
		return s.out.mean, s.requests.mean, covered
	}
	return typical.out * s.weight(), typical.requests * s.weight(), true
}
