package policy

import (
	"slices"
	"strings"

	"evenkeel/model"
	"evenkeel/model/units"
)

// Health is a broker's state, in a word.
type Health string

// How a broker may be.
const (
	Up         Health = "up"
	CatchingUp Health = "catching-up"
	Sick       Health = "sick" // it may give up load, but takes none
	Down       Health = "down"
	Dead       Health = "dead"
	Fenced     Health = "fenced" // down with no replica: neither a failure nor a destination
)

// Role is what the daemon has in mind for a broker.
type Role string

// The roles.
const (
	Member   Role = ""
	Filling  Role = "filling"
	Draining Role = "draining"
	Removed  Role = "removed" // drained, and kept empty
	Emptied  Role = "emptied" // drained by someone else or by an applied plan, and left empty
	Demoted  Role = "demoted"
)

// BrokerStatus is what the policy makes of a broker.
type BrokerStatus struct {
	ID       model.BrokerID
	Health   Health
	Role     Role
	Replicas int    // with those that are on their way off it
	Note     string // why, or what to do about it
}

func (s *State) brokerStatuses(x *Situation) []BrokerStatus {
	statuses := make([]BrokerStatus, len(x.Cluster.Brokers))
	for i := range statuses {
		b, replicas := &x.Cluster.Brokers[i], x.holdings[i].replicas
		health, why := s.healthOf(x, b, replicas)
		role, what := s.roleOf(x, b.ID, replicas)
		statuses[i] = BrokerStatus{ID: b.ID, Health: health, Role: role, Replicas: replicas, Note: strings.Trim(why+"; "+what, "; ")}
	}
	return statuses
}

func (s *State) healthOf(x *Situation, b *model.Broker, replicas int) (Health, string) {
	switch m := s.Brokers[b.ID]; {
	case b.Down && replicas == 0:
		return Fenced, "it holds nothing; if it is gone for good, run `kafka-cluster.sh unregister`"
	case m.Dead:
		return Dead, "down for " + units.Duration(x.Now.Sub(m.DownSince))
	case b.Down && x.Outage != "":
		return Down, "part of an outage"
	case b.Down:
		return Down, "taken for dead in " + units.Duration(x.Settings.DeadAfter-m.DownFor)
	case m.CatchingUp:
		return CatchingUp, ""
	case b.Unreachable:
		return Sick, "Kafka lists it, but it does not answer"
	case s.ailing[b.ID].sick:
		return Sick, "it " + string(s.ailing[b.ID].sign)
	}
	return Up, ""
}

func (s *State) roleOf(x *Situation, id model.BrokerID, replicas int) (Role, string) {
	m, leaving := s.Brokers[id], Draining
	if replicas == 0 {
		leaving = Removed
	}
	switch {
	case slices.Contains(x.Settings.Remove, id):
		return leaving, "listed under remove in the configuration"
	case m.Removal != nil:
		return leaving, "removed by " + m.Removal.By
	case m.Emptied:
		return Emptied, "it was drained, and is left empty; `evenkeel broker restore` fills it"
	case m.Demotion != nil:
		return Demoted, "demoted by " + m.Demotion.By
	case m.Wants != WantsNothing && m.DownSince.IsZero():
		return Filling, ""
	}
	return Member, ""
}
