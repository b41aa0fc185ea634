package executor

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// needs yields the settings that a move needs, with its entries in those that are lists.
func (s *step) needs(t *task, p *model.Partition) iter.Seq2[model.Setting, []string] {
	m := &t.Move
	entries := func(ids []model.BrokerID) (pairs []string) {
		for _, id := range ids {
			pairs = append(pairs, fmt.Sprintf("%d:%d", m.Partition, id))
		}
		return pairs
	}
	needs := map[model.Setting][]string{}
	for _, id := range misplaced(p, m) {
		needs[model.Setting{Name: model.DiskRate, Broker: id}] = nil
	}
	for _, id := range t.adding {
		needs[model.Setting{Name: model.ReceiveRate, Broker: id}] = nil
	}
	if len(t.adding) > 0 {
		needs[model.Setting{Name: model.Receivers, Topic: m.Topic}] = entries(t.adding)
		// A leader holds back every follower that is out of sync, so while an old replica recovers,
		// only the receivers' throttle paces the move.
		if !s.recovering(p, m) {
			needs[model.Setting{Name: model.Senders, Topic: m.Topic}] = entries(m.From)
			for _, id := range m.From {
				if answers(s.c.Broker(id)) {
					needs[model.Setting{Name: model.SendRate, Broker: id}] = nil
				}
			}
		}
	}
	return maps.All(needs)
}

// recovering reports whether one of the old replicas is catching up, or is expected to.
func (s *step) recovering(p *model.Partition, m *model.Move) bool {
	return slices.ContainsFunc(m.From, func(id model.BrokerID) bool {
		b := s.c.Broker(id)
		return b != nil && !b.Dead && !p.InSync(id) && slices.Contains(p.Holders(), id) && !slices.Contains(p.State.Failed, id)
	})
}

// wanted collects the throttles of the moves in flight, and the cordons. It leaves the rates for steer to fill in.
func (s *step) wanted() throttle.Wants {
	wants := throttle.Wants{}
	for _, t := range s.active {
		topic, p := s.c.Partition(t.Move.PartitionKey)
		if !t.throttled() || t.standing(topic, p) == gone {
			continue
		}
		for setting, entries := range s.needs(t, p) {
			if setting.Topic != "" || s.c.Broker(setting.Broker) != nil {
				wants[setting] = append(wants[setting], entries...)
			}
		}
	}
	s.wantCordons(wants)
	return wants
}

// steer chooses each rate that is wanted, now that the readings show what the operator has set.
func (s *step) steer(readings throttle.Readings) {
	supply := s.supply()
	s.rates = map[throttle.Lane]float64{}
	for setting := range s.wants {
		if setting.Topic != "" || setting.Name == model.CordonedDirs {
			continue
		}
		lane := throttle.Lane{Broker: setting.Broker, Name: setting.Name}
		use := s.lane(lane)
		s.rates[lane] = s.governor.Steer(s.now, s.c.Broker(lane.Broker), lane, throttle.Use{
			Floor: use.floor, Copied: use.copied, Supply: supply[lane],
			Distressed: s.monitor.Showing(lane.Broker), Cap: s.ledger.OperatorsRate(lane, readings),
		})
		s.wants[setting] = []string{strconv.FormatInt(int64(s.rates[lane]), 10)}
	}
	s.governor.Tidy(s.now)
}

// supply shares out each sender's rate evenly among the copies that it sends, and adds that up by receiver.
func (s *step) supply() map[throttle.Lane]float64 {
	receivers := map[throttle.Lane][]throttle.Lane{}
	for _, t := range s.active {
		if last := len(t.demands) - 1; last > 0 && t.demands[last].lane.Name == model.SendRate && s.receiversUp(t) {
			for _, d := range t.demands[:len(t.adding)] { // the receivers' come first
				receivers[t.demands[last].lane] = append(receivers[t.demands[last].lane], d.lane)
			}
		}
	}
	supply := map[throttle.Lane]float64{}
	for sender, lanes := range receivers {
		for _, lane := range lanes {
			supply[lane] += s.governor.Rate(s.c.Broker(sender.Broker), sender, 0) / float64(len(lanes))
		}
	}
	return supply
}

// wantCordons keeps new topics off a removed broker. It must be empty first, since Kafka refuses any target
// in which a replica stays on a cordoned broker.
func (s *step) wantCordons(wants throttle.Wants) {
	var occupied map[model.BrokerID]bool
	for i := range s.c.Brokers {
		b := &s.c.Brokers[i]
		if !b.Removing {
			continue
		}
		setting := model.Setting{Name: model.CordonedDirs, Broker: b.ID}
		if !s.ledger.Holds(setting) {
			if occupied == nil {
				occupied = holders(s.c)
			}
			if occupied[b.ID] || s.gate.Hold || b.Cordoned() {
				continue
			}
		}
		wants[setting] = []string{throttle.Everything}
	}
}

func holders(c *model.Cluster) map[model.BrokerID]bool {
	ids := map[model.BrokerID]bool{}
	for _, p := range c.Partitions {
		for _, id := range p.Holders() {
			ids[id] = true
		}
	}
	return ids
}
