package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"evenkeel/model"
	"evenkeel/model/units"
)

const (
	// watchedGap is the longest time between two passes that counts as watched.
	watchedGap = 5 * time.Minute
	// catchUpLimit is when the last few replicas that are behind count as broken, and no longer hold up all else.
	catchUpLimit = 12 * time.Hour
	// outageShare of the brokers down at once is an outage, provided that it is more than one.
	outageShare = 0.2
	// emptyShare of the mean bytes counts as empty: Kafka gives a new broker new partitions at once.
	emptyShare = 0.05
)

// followBrokers brings the memory of each broker up to date.
func (s *State) followBrokers(x *Situation, run *Run) (news []string) {
	firstSight := len(s.Brokers) == 0
	for i := range x.Cluster.Brokers {
		b := &x.Cluster.Brokers[i]
		m := s.Brokers[b.ID]
		if m == nil {
			m = &Broker{CatchingUp: true}
			s.Brokers[b.ID] = m
			// Whether an empty broker is new or was drained before the first start cannot be known. It is more often new.
			if !firstSight || x.nearlyEmpty(i) {
				m.Wants = WantsReplicas
			}
		}
		if b.Rack == "" && b.Down {
			b.Rack = m.Rack
		}
		m.Rack = b.Rack
	}
	x.Outage = s.outage(x)
	for i := range x.Cluster.Brokers {
		b := &x.Cluster.Brokers[i]
		m, held := s.Brokers[b.ID], x.holdings[i]
		var happened string
		if b.Down {
			m.Fenced = held.replicas == 0
			happened = s.stayDown(x, m, held)
		} else {
			happened = s.stayUp(x, m, held)
		}
		if happened != "" {
			news = append(news, fmt.Sprintf("broker %d %s", b.ID, happened))
		}
		if happened := s.followEmptying(x, i, run); happened != "" {
			news = append(news, fmt.Sprintf("broker %d %s", b.ID, happened))
		}
		if x.unsettled == "" && held.replicas > 0 && !m.Dead && m.CatchingUp {
			x.unsettled, s.LastUnsettled = fmt.Sprintf("broker %d is catching up", b.ID), x.Now
			if b.Down {
				x.unsettled = fmt.Sprintf("broker %d is down", b.ID)
			}
		}
	}
	return append(news, s.forgetBrokers(x)...)
}

func (x *Situation) nearlyEmpty(i int) bool {
	return x.holdings[i].replicas == 0 || x.holdings[i].bytes < emptyShare*x.mean(func(h holding) float64 { return h.bytes })
}

func (x *Situation) mean(of func(holding) float64) (mean float64) {
	for _, held := range x.holdings {
		mean += of(held) / float64(len(x.holdings))
	}
	return mean
}

func (s *State) stayUp(x *Situation, m *Broker, held holding) (happened string) {
	if !m.DownSince.IsZero() || m.UpSince.IsZero() {
		if m.UpSince.IsZero() && m.Wants == WantsReplicas {
			happened = "has joined"
		} else if !m.DownSince.IsZero() {
			happened = "is back after " + units.Duration(x.Now.Sub(m.DownSince))
		}
		if m.UpSince = x.Now; m.Dead {
			m.Wants = WantsReplicas
		}
		if m.Wants == WantsReplicas {
			s.LastJoin = x.Now
		}
	}
	m.DownSince, m.DownFor, m.Dead, m.Fenced = time.Time{}, 0, false, false
	// A restart between two passes shows only in that most of the broker's replicas are behind.
	if 2*held.lagging > held.replicas && !m.CatchingUp {
		m.CatchingUp, m.UpSince = true, x.Now
	}
	m.CatchingUp = m.CatchingUp && held.lagging > 0 && (x.Now.Sub(m.UpSince) < catchUpLimit || 2*held.lagging > held.replicas)
	return happened
}

func (s *State) stayDown(x *Situation, m *Broker, held holding) (happened string) {
	m.CatchingUp = true
	switch gap := x.Now.Sub(s.seen); {
	case m.DownSince.IsZero():
		m.DownSince, happened = x.Now, "is down"
	case m.Dead:
	case x.Outage != "":
		m.DownFor = 0 // the last to come back from an outage get a grace of their own
	case gap > 0 && gap <= watchedGap:
		m.DownFor += gap
	}
	if !m.Dead && x.Outage == "" && m.DownFor >= x.Settings.DeadAfter {
		m.Dead, happened = true, "is taken for dead after "+units.Duration(m.DownFor)
	}
	if m.UpSince.IsZero() && held.replicas == 0 {
		happened = "" // a new broker is listed as down while it starts
	}
	if m.Dead && held.replicas == 0 && (m.Removal != nil || m.Demotion != nil || m.Emptied) {
		m.Removal, m.Demotion, m.Emptied = nil, nil, false
		happened = "is dead and empty; a broker that comes with its id counts as new"
	}
	return happened
}

// followEmptying notices a broker that is drained without having been removed, and one that is then filled again.
func (s *State) followEmptying(x *Situation, i int, run *Run) (happened string) {
	id, held := x.Cluster.Brokers[i].ID, x.holdings[i]
	m, byRun := s.Brokers[id], run != nil && len(s.foreign) == 0
	// The daemon itself may have emptied it, as when a drain's last moves end after the broker was restored.
	ours := s.leaving(x, id) || run != nil && slices.Contains(run.Brokers, id) || byRun && !run.Asked
	switch emptied := m.noticeEmptied(x.Cluster, id, held); {
	case emptied && !ours:
		m.Emptied, m.Wants = true, WantsNothing
		if byRun {
			return "was drained by the plan that was applied, and is left empty until it is restored"
		}
		return "was drained by someone else, and is left empty until it is restored"
	case m.Emptied && float64(held.replicas) > x.mean(func(h holding) float64 { return float64(h.replicas) })/2:
		m.Emptied = false
		return "holds replicas again, and is no longer left empty"
	}
	return ""
}

// noticeEmptied reports, once, that a living broker's last replica has been moved away.
func (m *Broker) noticeEmptied(c *model.Cluster, id model.BrokerID, held holding) bool {
	witness := m.Witness.in(c)
	if witness == nil || !slices.Contains(witness.Holders(), id) {
		m.Witness = held.first
	}
	return held.replicas == 0 && witness != nil && !m.Dead
}

// forgetBrokers drops the brokers that were unregistered. Before 4.0 Kafka does not list one that is
// merely down and empty either, so one that vanishes without having been listed so gets the usual grace.
func (s *State) forgetBrokers(x *Situation) (news []string) {
	for _, id := range slices.Sorted(maps.Keys(s.Brokers)) {
		if x.Cluster.Broker(id) != nil {
			continue
		}
		m := s.Brokers[id]
		if s.stayDown(x, m, holding{}); m.Fenced || m.Dead {
			delete(s.Brokers, id)
			delete(s.ailing, id)
			news = append(news, fmt.Sprintf("broker %d has left the cluster; a broker that comes with its id counts as new", id))
		}
	}
	return news
}

// outage says what is down, if it is a whole rack of several brokers or too many of all.
func (s *State) outage(x *Situation) string {
	var down []model.BrokerID
	var serving int
	downIn, servingIn := map[string]int{}, map[string]int{}
	for i := range x.Cluster.Brokers {
		switch b := &x.Cluster.Brokers[i]; {
		case s.Brokers[b.ID].Dead && b.Down || x.holdings[i].replicas == 0 && (b.Down || s.leaving(x, b.ID)):
		case b.Down:
			down = append(down, b.ID)
			downIn[b.Rack]++
		default:
			serving++
			servingIn[b.Rack]++
		}
	}
	for _, rack := range slices.Sorted(maps.Keys(downIn)) {
		if rack != "" && downIn[rack] > 1 && servingIn[rack] == 0 {
			return fmt.Sprintf("all of rack %s is down", rack)
		}
	}
	if len(down) > 1 && float64(len(down)) > outageShare*float64(len(down)+serving) {
		return fmt.Sprintf("%d of %d brokers are down", len(down), len(down)+serving)
	}
	return ""
}

func (s *State) leaving(x *Situation, id model.BrokerID) bool {
	return s.Brokers[id].Removal != nil || slices.Contains(x.Settings.Remove, id)
}

// markBrokers writes what is remembered onto the cluster, where the hard rules find it.
func (s *State) markBrokers(x *Situation) {
	shape := make([]mark, len(x.Cluster.Brokers))
	for i := range x.Cluster.Brokers {
		b := &x.Cluster.Brokers[i]
		m := s.Brokers[b.ID]
		if x.Settings.Mode(Join) == Off {
			m.Wants = WantsNothing
		} else if slices.Contains(x.Settings.Remove, b.ID) {
			m.Wants = WantsReplicas // once it is taken off the list
		}
		if m.Wants == WantsNothing {
			m.RestoredBy = ""
		}
		b.Dead, b.Removing, b.Demoted = m.Dead, s.leaving(x, b.ID), m.Demotion != nil
		b.Excluded = b.Excluded || m.Emptied || s.ailing[b.ID].sick
		shape[i] = mark{b.ID, b.Refuses(), b.Dead, b.Demoted, m.CatchingUp, x.holdings[i].failed > 0}
	}
	if !slices.Equal(shape, s.shape) {
		s.shape = shape
		s.Reconsider()
	}
}

// mark is what a plan's chances depend on in a broker.
type mark struct {
	id                                    model.BrokerID
	refusal                               model.Refusal
	dead, demoted, catchingUp, failedDisk bool
}
