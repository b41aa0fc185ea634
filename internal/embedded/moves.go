package embedded

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
	"evenkeel/model"
)

func (c *Cluster) reassign(_ call, request *kmsg.AlterPartitionAssignmentsRequest, response *kmsg.AlterPartitionAssignmentsResponse) {
	response.AllowReplicationFactorChange = request.AllowReplicationFactorChange
	for _, t := range request.Topics {
		topic := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: t.Topic}
		for _, wanted := range t.Partitions {
			var err error
			switch p := c.sim.Partition(t.Topic, wanted.Partition); {
			case p == nil:
				err = kerr.UnknownTopicOrPartition
			case wanted.Replicas == nil:
				err = c.sim.Cancel(p)
			default:
				err = c.sim.Reassign(p, model.IDs[model.BrokerID](wanted.Replicas), !request.AllowReplicationFactorChange)
			}
			result := kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: wanted.Partition}
			result.ErrorCode, result.ErrorMessage = outcome(err)
			topic.Partitions = append(topic.Partitions, result)
		}
		response.Topics = append(response.Topics, topic)
	}
}

func (c *Cluster) listReassignments(_ call, request *kmsg.ListPartitionReassignmentsRequest, response *kmsg.ListPartitionReassignmentsResponse) {
	asked := func(p *sim.Partition) bool {
		return request.Topics == nil || slices.ContainsFunc(request.Topics, func(t kmsg.ListPartitionReassignmentsRequestTopic) bool {
			return t.Topic == p.Topic.Name && slices.Contains(t.Partitions, p.ID)
		})
	}
	for _, t := range c.sim.Topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Name}
		for _, p := range t.Partitions {
			if p.Moving() && asked(p) {
				move := kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: p.ID, Replicas: sim.BrokerIDs[int32](p, sim.Any),
					AddingReplicas: sim.BrokerIDs[int32](p, sim.Adding), RemovingReplicas: sim.BrokerIDs[int32](p, sim.Removing),
				}
				slices.Sort(move.AddingReplicas)
				slices.Sort(move.RemovingReplicas)
				topic.Partitions = append(topic.Partitions, move)
			}
		}
		if topic.Partitions != nil {
			response.Topics = append(response.Topics, topic)
		}
	}
}

// electLeaders takes a nil list for every partition, and is then silent about those that need no election.
func (c *Cluster) electLeaders(_ call, request *kmsg.ElectLeadersRequest, response *kmsg.ElectLeadersResponse) {
	elect, all := c.sim.ElectPreferred, request.Topics == nil
	if request.ElectionType != 0 {
		elect = c.sim.ElectUnclean
	}
	if all {
		for _, t := range c.sim.Topics {
			topic := kmsg.ElectLeadersRequestTopic{Topic: t.Name}
			for _, p := range t.Partitions {
				topic.Partitions = append(topic.Partitions, p.ID)
			}
			request.Topics = append(request.Topics, topic)
		}
	}
	for _, t := range request.Topics {
		topic := kmsg.ElectLeadersResponseTopic{Topic: t.Topic}
		for _, id := range t.Partitions {
			var err error = kerr.UnknownTopicOrPartition
			if p := c.sim.Partition(t.Topic, id); p != nil {
				err = elect(p)
			}
			if !all || !errors.Is(err, kerr.ElectionNotNeeded) {
				topic.Partitions = append(topic.Partitions, kmsg.ElectLeadersResponseTopicPartition{Partition: id, ErrorCode: code(err)})
			}
		}
		response.Topics = append(response.Topics, topic)
	}
}
