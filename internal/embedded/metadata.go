package embedded

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
	"evenkeel/model"
)

func (c *Cluster) metadata(from call, request *kmsg.MetadataRequest, response *kmsg.MetadataResponse) {
	response.ClusterID, response.ControllerID = &c.id, int32(from.broker.ID)
	for _, b := range c.sim.Brokers {
		if e := c.endpoints[b.ID]; !b.Fenced {
			response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: int32(b.ID), Host: e.host, Port: e.port, Rack: nullable(b.Rack)})
		}
	}
	if request.Topics == nil {
		if response.Topics = c.endpoints[from.broker.ID].frozen; response.Topics == nil {
			response.Topics = c.describeTopics()
		}
	}
	for _, wanted := range request.Topics {
		t, err := c.findTopic(wanted.Topic, wanted.TopicID)
		if err != nil {
			response.Topics = append(response.Topics, kmsg.MetadataResponseTopic{ErrorCode: code(err), Topic: wanted.Topic, TopicID: wanted.TopicID})
			continue
		}
		response.Topics = append(response.Topics, c.describeTopic(t))
	}
}

// findTopic finds a topic by its name, or by its id if the name is nil.
func (c *Cluster) findTopic(name *string, id [16]byte) (*sim.Topic, error) {
	t, missing := c.sim.Topic(text(name)), kerr.UnknownTopicOrPartition
	if name == nil {
		t, missing = c.sim.TopicByID(id), kerr.UnknownTopicID
	}
	if t == nil {
		return nil, missing
	}
	return t, nil
}

func (c *Cluster) describeTopics() (topics []kmsg.MetadataResponseTopic) {
	for _, t := range c.sim.Topics {
		topics = append(topics, c.describeTopic(t))
	}
	return topics
}

func (c *Cluster) describeTopic(t *sim.Topic) kmsg.MetadataResponseTopic {
	topic := kmsg.NewMetadataResponseTopic()
	topic.Topic, topic.TopicID, topic.IsInternal = &t.Name, t.ID, t.Name == offsetsTopic
	topic.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(t.Partitions))
	for i, p := range t.Partitions {
		partition := &topic.Partitions[i]
		partition.Partition, partition.LeaderEpoch = p.ID, p.Epoch
		partition.Replicas, partition.ISR = sim.BrokerIDs[int32](p, sim.Any), sim.BrokerIDs[int32](p, c.sim.InISR)
		partition.OfflineReplicas = sim.BrokerIDs[int32](p, (*sim.Replica).Offline)
		if p.Leader == nil {
			partition.Leader, partition.ErrorCode = -1, kerr.LeaderNotAvailable.Code
		} else {
			partition.Leader = int32(p.Leader.Broker.ID)
		}
	}
	return topic
}

func (c *Cluster) describeCluster(from call, request *kmsg.DescribeClusterRequest, response *kmsg.DescribeClusterResponse) {
	if request.EndpointType != response.EndpointType {
		response.ErrorCode = kerr.MismatchedEndpointType.Code
		return
	}
	response.ClusterID, response.ControllerID = c.id, int32(from.broker.ID)
	for _, b := range c.sim.Brokers {
		if e := c.endpoints[b.ID]; !b.Fenced || b.Registered && request.IncludeFencedBrokers {
			response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: int32(b.ID), Host: e.host, Port: e.port, Rack: nullable(b.Rack), IsFenced: b.Fenced,
			})
		}
	}
}

func (c *Cluster) unregisterBroker(_ call, request *kmsg.UnregisterBrokerRequest, response *kmsg.UnregisterBrokerResponse) {
	response.ErrorCode, response.ErrorMessage = outcome(c.sim.Unregister(model.BrokerID(request.BrokerID)))
}

func (c *Cluster) createTopics(_ call, request *kmsg.CreateTopicsRequest, response *kmsg.CreateTopicsResponse) {
	for _, wanted := range request.Topics {
		result := kmsg.NewCreateTopicsResponseTopic()
		t, err := c.createTopic(wanted)
		result.Topic = wanted.Topic
		if result.ErrorCode, result.ErrorMessage = outcome(err); err == nil {
			result.TopicID, result.NumPartitions, result.ReplicationFactor = t.ID, int32(len(t.Partitions)), int16(len(t.Partitions[0].Replicas))
			if request.ValidateOnly {
				c.sim.DeleteTopic(t)
			}
		}
		response.Topics = append(response.Topics, result)
	}
}

func (c *Cluster) createTopic(wanted kmsg.CreateTopicsRequestTopic) (_ *sim.Topic, err error) {
	assignment := make([][]model.BrokerID, len(wanted.ReplicaAssignment))
	for _, p := range wanted.ReplicaAssignment {
		if p.Partition < 0 || int(p.Partition) >= len(assignment) {
			return nil, kerr.InvalidReplicaAssignment
		}
		assignment[p.Partition] = model.IDs[model.BrokerID](p.Replicas)
	}
	if len(assignment) == 0 {
		orOne := func(n int) int { // -1 asks for the broker's default
			if n == -1 {
				return 1
			}
			return n
		}
		if assignment, err = c.sim.Assign(orOne(int(wanted.NumPartitions)), orOne(int(wanted.ReplicationFactor))); err != nil {
			return nil, err
		}
	}
	configs := map[string]string{}
	for _, config := range wanted.Configs {
		configs[config.Name] = text(config.Value)
	}
	return c.sim.CreateTopic(wanted.Topic, assignment, configs)
}

func (c *Cluster) deleteTopics(_ call, request *kmsg.DeleteTopicsRequest, response *kmsg.DeleteTopicsResponse) {
	for _, name := range request.TopicNames {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	for _, wanted := range request.Topics {
		t, err := c.findTopic(wanted.Topic, wanted.TopicID)
		if err == nil {
			wanted.Topic, wanted.TopicID = &t.Name, t.ID
			c.sim.DeleteTopic(t)
		}
		response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: wanted.Topic, TopicID: wanted.TopicID, ErrorCode: code(err)})
	}
}

func (c *Cluster) createPartitions(_ call, request *kmsg.CreatePartitionsRequest, response *kmsg.CreatePartitionsResponse) {
	for _, wanted := range request.Topics {
		result := kmsg.CreatePartitionsResponseTopic{Topic: wanted.Topic}
		result.ErrorCode, result.ErrorMessage = outcome(c.growTopic(wanted, request.ValidateOnly))
		response.Topics = append(response.Topics, result)
	}
}

// growTopic takes the replication factor from the first partition's replica list, even while a move lengthens that.
func (c *Cluster) growTopic(wanted kmsg.CreatePartitionsRequestTopic, validateOnly bool) error {
	t := c.sim.Topic(wanted.Topic)
	if t == nil {
		return kerr.UnknownTopicOrPartition
	}
	assignment, err := c.sim.Assign(int(wanted.Count)-len(t.Partitions), len(t.Partitions[0].Replicas))
	if err != nil || validateOnly {
		return err
	}
	if wanted.Assignment != nil && len(wanted.Assignment) != len(assignment) {
		return kerr.InvalidReplicaAssignment
	}
	for i, p := range wanted.Assignment {
		assignment[i] = model.IDs[model.BrokerID](p.Replicas)
	}
	return c.sim.AddPartitions(t, assignment)
}
