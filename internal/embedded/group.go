package embedded

import (
	"bytes"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// The states of a classic group, as DescribeGroups names them.
const (
	groupEmpty      = "Empty"
	groupPreparing  = "PreparingRebalance"
	groupCompleting = "CompletingRebalance"
	groupStable     = "Stable"
)

// group is the state machine of Kafka's classic group protocol. Members are taken to agree on their first protocol.
type group struct {
	state                  string
	generation             int32
	protocolType, protocol string
	leader                 *member
	members                []*member
	joinBy                 time.Time // the end of a rebalance's wait for members
	invited                []string  // member ids that were handed out, to join with
	coordinator            model.BrokerID
}

type member struct {
	id, instance, clientID string
	session, rebalance     time.Duration
	metadata, assignment   []byte
	heardAt                time.Time
	joining                bool // it waits for the rebalance to end, and does not expire meanwhile
}

func (g *group) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(g.members, match); i >= 0 {
		return g.members[i]
	}
	return nil
}

// identify finds a member by its instance id, if it gives one, or else by its member id.
func (g *group) identify(id, instance string) (*member, error) {
	m := g.find(func(m *member) bool { return m.id == id || instance != "" && m.instance == instance })
	switch {
	case m == nil:
		return nil, kerr.UnknownMemberID
	case id != "" && m.id != id:
		return nil, kerr.FencedInstanceID
	}
	return m, nil
}

// hear renews the session of a member of the present generation.
func (g *group) hear(id string, instance *string, generation int32, now time.Time) (*member, error) {
	m, err := g.identify(id, text(instance))
	if err != nil {
		return nil, err
	}
	if generation != g.generation {
		return nil, kerr.IllegalGeneration
	}
	if m.heardAt = now; g.state == groupPreparing {
		return nil, kerr.RebalanceInProgress
	}
	return m, nil
}

// tick expires sessions, and ends a rebalance that has all its members or has waited long enough.
func (g *group) tick(now time.Time) {
	g.remove(now, func(m *member) bool { return !m.joining && now.Sub(m.heardAt) >= m.session })
	absent := func(m *member) bool { return !m.joining }
	if g.state != groupPreparing || g.find(absent) != nil && now.Before(g.joinBy) {
		return
	}
	g.members = slices.DeleteFunc(g.members, func(m *member) bool { return absent(m) && m.instance == "" })
	if !slices.Contains(g.members, g.leader) || absent(g.leader) {
		g.leader = g.find(func(m *member) bool { return m.joining })
	}
	switch {
	case len(g.members) == 0:
		g.generation, g.state, g.protocol = g.generation+1, groupEmpty, ""
	case g.leader != nil:
		g.generation, g.state = g.generation+1, groupCompleting
		for _, m := range g.members {
			if m.assignment = nil; m.joining {
				m.joining, m.heardAt = false, now
			}
		}
	}
}

func (g *group) remove(now time.Time, match func(*member) bool) {
	if g.find(match) != nil {
		g.members = slices.DeleteFunc(g.members, match)
		g.rebalance(now)
	}
}

func (g *group) rebalance(now time.Time) {
	if g.state == groupPreparing {
		return
	}
	var wait time.Duration
	for _, m := range g.members {
		wait = max(wait, m.rebalance)
	}
	g.state, g.joinBy = groupPreparing, now.Add(wait)
}

// join adds or updates a member, and starts a rebalance where Kafka would.
// A static member that comes back to a stable group takes its old place without one.
func (g *group) join(request *kmsg.JoinGroupRequest, id, clientID string, now time.Time) (*member, error) {
	if len(request.Protocols) == 0 || len(g.members) > 0 && request.ProtocolType != g.protocolType {
		return nil, kerr.InconsistentGroupProtocol
	}
	instance, protocol := text(request.InstanceID), request.Protocols[0]
	m, err := g.identify(request.MemberID, instance)
	var changed bool
	switch {
	case err != nil && request.MemberID != "" && !slices.Contains(g.invited, id):
		return nil, err
	case err != nil:
		m, changed = &member{instance: instance}, true
		g.members = append(g.members, m)
		g.invited = slices.DeleteFunc(g.invited, func(invited string) bool { return invited == id })
	case request.MemberID == "":
		changed = g.state != groupStable
	default:
		changed = !bytes.Equal(m.metadata, protocol.Metadata) || g.state == groupStable && m == g.leader
	}
	m.id, m.clientID, m.metadata, m.heardAt = id, clientID, protocol.Metadata, now
	m.session = time.Duration(request.SessionTimeoutMillis) * time.Millisecond
	m.rebalance = time.Duration(request.RebalanceTimeoutMillis) * time.Millisecond
	g.protocolType, g.protocol = request.ProtocolType, protocol.Name
	if changed {
		g.rebalance(now)
	}
	m.joining = g.state == groupPreparing
	return m, nil
}

// assign takes the leader's assignments, which ends a rebalance.
func (g *group) assign(assignments []kmsg.SyncGroupRequestGroupAssignment) {
	for _, a := range assignments {
		if m, err := g.identify(a.MemberID, ""); err == nil {
			m.assignment = a.MemberAssignment
		}
	}
	g.state = groupStable
}
