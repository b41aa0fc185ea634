package policy

import (
	"maps"
	"slices"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

const (
	// sickAfter outlasts the trace that a single hiccup leaves.
	sickAfter = time.Minute
	// sickShare is the most brokers that can stand out. A sign that more of them show is the cluster's.
	sickShare = 1.0 / 3
	// A broker is slow whose produce latency is slowFactor times the median, and slowMargin seconds more.
	slowFactor = 3
	slowMargin = 0.1

	slowerThanPeers throttle.Distress = "answers producers much more slowly than the others"
)

// ailment is a broker's spell of distress.
type ailment struct {
	sign        throttle.Distress
	first, last time.Time
	sick        bool
}

// followAilments finds the brokers that are struggling. Their traffic falls, which must not be taken for room.
func (s *State) followAilments(x *Situation, distress map[model.BrokerID]throttle.Distress) {
	signs := x.signs(distress)
	for i := range x.Cluster.Brokers {
		id := x.Cluster.Brokers[i].ID
		a, ailing := s.ailing[id]
		switch sign, shows := signs[id]; {
		case shows && !ailing:
			s.ailing[id] = ailment{sign: sign, first: x.Now, last: x.Now}
		case shows:
			s.ailing[id] = ailment{sign, a.first, x.Now, x.Now.Sub(a.first) >= sickAfter}
		case !a.sick || x.Now.Sub(a.last) >= x.Settings.Settle:
			delete(s.ailing, id)
		}
	}
}

// signs picks out the distress that sets a broker apart from the others.
func (x *Situation) signs(distress map[model.BrokerID]throttle.Distress) map[model.BrokerID]throttle.Distress {
	signs := map[model.BrokerID]throttle.Distress{}
	maps.Copy(signs, distress)
	var delays []float64
	for i := range x.Cluster.Brokers {
		b := &x.Cluster.Brokers[i]
		if b.Vitals.ProduceSeconds > 0 {
			delays = append(delays, b.Vitals.ProduceSeconds)
		}
		// Busy is not sick, and a broker that is down or just back shows in its own ISRs and in everyone else's.
		if sign := signs[b.ID]; sign == throttle.BusyHandlers || sign == throttle.LostContact || x.unsettled != "" && sign != throttle.SlowProduce {
			delete(signs, b.ID)
		}
	}
	// The executor gets used to a latency that lasts, and knows nothing of one that was there from the start.
	slices.Sort(delays)
	for i := range x.Cluster.Brokers {
		if b := &x.Cluster.Brokers[i]; len(delays) > 2 && b.Vitals.ProduceSeconds > slowFactor*delays[len(delays)/2]+slowMargin {
			signs[b.ID] = slowerThanPeers
		}
	}
	if float64(len(signs)) > max(1, sickShare*float64(len(x.Cluster.Brokers))) {
		return nil
	}
	return signs
}
