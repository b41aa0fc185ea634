package embedded

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
)

const (
	offsetsTopic     = "__consumer_offsets"
	minSessionMillis = 6000
	// groupPoll is how often a request that waits for other members looks again.
	groupPoll = 2 * time.Millisecond
)

// coordinatorOf finds the partition whose leader coordinates a group. The first group makes the topic.
func (c *Cluster) coordinatorOf(name string) (*sim.Partition, error) {
	t := c.sim.Topic(offsetsTopic)
	if t == nil {
		assignment, err := c.sim.Assign(3, min(3, len(c.sim.Brokers)))
		if err == nil {
			t, err = c.sim.CreateTopic(offsetsTopic, assignment, map[string]string{"cleanup.policy": "compact"})
		}
		if err != nil {
			return nil, kerr.CoordinatorNotAvailable
		}
	}
	p := t.Partitions[crc32.ChecksumIEEE([]byte(name))%uint32(len(t.Partitions))]
	if p.Leader == nil {
		return nil, kerr.CoordinatorNotAvailable
	}
	return p, nil
}

// groupAt returns a group that the called broker coordinates, brought up to the present.
func (c *Cluster) groupAt(from call, name string) (*group, error) {
	p, err := c.coordinatorOf(name)
	if err != nil || p.Leader.Broker != from.broker {
		return nil, kerr.NotCoordinator
	}
	g := c.groups[name]
	if g == nil {
		g = &group{state: groupEmpty}
		c.groups[name] = g
	}
	if g.coordinator != from.broker.ID { // a new coordinator starts every session afresh
		g.coordinator = from.broker.ID
		for _, m := range g.members {
			m.heardAt = c.sim.Now()
		}
	}
	g.tick(c.sim.Now())
	return g, nil
}

func (c *Cluster) findCoordinator(_ call, request *kmsg.FindCoordinatorRequest, response *kmsg.FindCoordinatorResponse) {
	if request.Version < 4 {
		request.CoordinatorKeys = []string{request.CoordinatorKey}
	}
	for _, key := range request.CoordinatorKeys {
		p, err := c.coordinatorOf(key)
		found := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, ErrorCode: code(err)}
		if err == nil {
			e := c.endpoints[p.Leader.Broker.ID]
			found.NodeID, found.Host, found.Port = int32(e.broker.ID), e.host, e.port
		}
		response.Coordinators = append(response.Coordinators, found)
		response.ErrorCode, response.NodeID, response.Host, response.Port = found.ErrorCode, found.NodeID, found.Host, found.Port
	}
}

func (c *Cluster) joinGroup(from call, request *kmsg.JoinGroupRequest, response *kmsg.JoinGroupResponse) {
	response.ErrorCode = code(c.join(from, request, response))
}

func (c *Cluster) join(from call, request *kmsg.JoinGroupRequest, response *kmsg.JoinGroupResponse) error {
	g, err := c.groupAt(from, request.Group)
	if err != nil {
		return err
	}
	if request.SessionTimeoutMillis < minSessionMillis {
		return kerr.InvalidSessionTimeout
	}
	if response.MemberID = request.MemberID; request.MemberID == "" {
		c.lastID++
		response.MemberID = fmt.Sprintf("%s-%d", cmp.Or(text(request.InstanceID), from.clientID), c.lastID)
		if request.InstanceID == nil {
			g.invited = append(g.invited, response.MemberID)
			return kerr.MemberIDRequired
		}
	}
	m, err := g.join(request, response.MemberID, from.clientID, c.sim.Now())
	if err != nil {
		return err
	}
	response.SkipAssignment = g.state == groupStable && m == g.leader
	for g.tick(c.sim.Now()); m.joining && slices.Contains(g.members, m); {
		if !c.pause(from, groupPoll) {
			m.joining = false
			return kerr.NotCoordinator
		}
		g.tick(c.sim.Now())
	}
	if _, err := g.identify(response.MemberID, m.instance); err != nil {
		return err
	}
	if g.leader == nil {
		return kerr.RebalanceInProgress
	}
	response.Generation, response.LeaderID = g.generation, g.leader.id
	response.ProtocolType, response.Protocol = new(g.protocolType), new(g.protocol)
	for _, other := range g.members {
		if m == g.leader {
			response.Members = append(response.Members,
				kmsg.JoinGroupResponseMember{MemberID: other.id, InstanceID: nullable(other.instance), ProtocolMetadata: other.metadata})
		}
	}
	return nil
}

func (c *Cluster) syncGroup(from call, request *kmsg.SyncGroupRequest, response *kmsg.SyncGroupResponse) {
	if request.Version >= 5 && (request.ProtocolType == nil || request.Protocol == nil) {
		response.ErrorCode = kerr.InconsistentGroupProtocol.Code
		return
	}
	for {
		g, m, err := c.hear(from, request.Group, request.MemberID, request.InstanceID, request.Generation)
		if response.ErrorCode = code(err); err != nil {
			return
		}
		if g.state == groupCompleting && m == g.leader {
			g.assign(request.GroupAssignment)
		}
		if g.state == groupStable {
			response.ProtocolType, response.Protocol, response.MemberAssignment = new(g.protocolType), new(g.protocol), m.assignment
			return
		}
		if !c.pause(from, groupPoll) {
			return
		}
	}
}

func (c *Cluster) hear(from call, name, id string, instance *string, generation int32) (*group, *member, error) {
	g, err := c.groupAt(from, name)
	if err != nil {
		return nil, nil, err
	}
	m, err := g.hear(id, instance, generation, c.sim.Now())
	return g, m, err
}

func (c *Cluster) heartbeat(from call, request *kmsg.HeartbeatRequest, response *kmsg.HeartbeatResponse) {
	_, _, err := c.hear(from, request.Group, request.MemberID, request.InstanceID, request.Generation)
	response.ErrorCode = code(err)
}

func (c *Cluster) leaveGroup(from call, request *kmsg.LeaveGroupRequest, response *kmsg.LeaveGroupResponse) {
	g, err := c.groupAt(from, request.Group)
	if response.ErrorCode = code(err); err != nil {
		return
	}
	for _, leaving := range request.Members {
		m, err := g.identify(leaving.MemberID, text(leaving.InstanceID))
		g.remove(c.sim.Now(), func(other *member) bool { return other == m })
		response.Members = append(response.Members,
			kmsg.LeaveGroupResponseMember{MemberID: leaving.MemberID, InstanceID: leaving.InstanceID, ErrorCode: code(err)})
	}
}

func (c *Cluster) describeGroups(from call, request *kmsg.DescribeGroupsRequest, response *kmsg.DescribeGroupsResponse) {
	for _, name := range request.Groups {
		described := kmsg.NewDescribeGroupsResponseGroup()
		switch g, err := c.groupAt(from, name); {
		case err != nil:
			described.ErrorCode = code(err)
		case g.protocolType == "": // nobody has ever joined
			if described.State = "Dead"; request.Version >= 6 {
				described.ErrorCode = kerr.GroupIDNotFound.Code
			}
		default:
			g.describe(&described)
		}
		described.Group = name
		response.Groups = append(response.Groups, described)
	}
}

// describe shows the members' metadata and assignments only while the group is stable, as Kafka does.
func (g *group) describe(described *kmsg.DescribeGroupsResponseGroup) {
	described.State, described.ProtocolType = g.state, g.protocolType
	for _, m := range g.members {
		shown := kmsg.DescribeGroupsResponseGroupMember{MemberID: m.id, InstanceID: nullable(m.instance), ClientID: m.clientID, ClientHost: "/127.0.0.1"}
		if g.state == groupStable {
			described.Protocol, shown.ProtocolMetadata, shown.MemberAssignment = g.protocol, m.metadata, m.assignment
		}
		described.Members = append(described.Members, shown)
	}
}
