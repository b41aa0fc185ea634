package admin

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// Describe reads the brokers, each partition's placement and state, and the size of every replica.
// Traffic is not among what the admin API tells.
func (c *Client) Describe(ctx context.Context) (*model.Cluster, error) {
	c.describing.Lock()
	defer c.describing.Unlock()
	cluster, err := c.describePlacement(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.describeDisks(ctx, cluster); err != nil {
		return nil, err
	}
	c.describeBrokerSettings(ctx, cluster)
	if err := c.describeTopicSettings(ctx, cluster); err != nil {
		return nil, err
	}
	for t, p := range cluster.Partitions {
		sizePartition(t, p)
	}
	return cluster, nil
}

// ClusterID asks for the cluster's id, and so shows that the cluster can be reached.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	metadata, err := c.metadataOf(ctx)
	if err != nil {
		return "", err
	}
	return text(metadata.ClusterID), nil
}

func (c *Client) describePlacement(ctx context.Context) (*model.Cluster, error) {
	metadata, err := c.latestMetadata(ctx)
	if err != nil {
		return nil, err
	}
	running, err := c.runningMoves(ctx)
	if err != nil {
		return nil, err
	}
	registered, err := c.registeredBrokers(ctx)
	if err != nil {
		return nil, err
	}
	c.moves.update(running, time.Now())

	cluster := &model.Cluster{Version: model.SnapshotVersion, ID: text(metadata.ClusterID)}
	brokers := map[model.BrokerID]model.Broker{}
	for _, b := range registered {
		brokers[model.BrokerID(b.NodeID)] = model.Broker{Rack: text(b.Rack), Host: b.Host, Down: true}
	}
	for _, b := range metadata.Brokers {
		brokers[model.BrokerID(b.NodeID)] = model.Broker{Rack: text(b.Rack), Host: b.Host, Source: model.SourceAdmin}
	}
	cluster.Topics = make([]model.Topic, 0, len(metadata.Topics))
	for _, t := range metadata.Topics {
		if t.ErrorCode == 0 && t.Topic != nil { // otherwise it is being created or deleted
			cluster.Topics = append(cluster.Topics, c.topicOf(t, brokers))
		}
	}
	for id, b := range brokers {
		b.ID = id
		cluster.Brokers = append(cluster.Brokers, b)
	}
	cluster.Sort()
	return cluster, nil
}

// topicOf converts a topic, and adds to brokers those that only its replica lists know of.
func (c *Client) topicOf(t kmsg.MetadataResponseTopic, brokers map[model.BrokerID]model.Broker) model.Topic {
	topic := model.Topic{Name: *t.Topic, ID: topicID(t)}
	topic.Partitions = make([]model.Partition, 0, len(t.Partitions))
	states := make([]model.State, len(t.Partitions))
	for i, p := range t.Partitions {
		holders := model.IDs[model.BrokerID](p.Replicas)
		state := &states[i]
		if move, ok := c.moves.of(model.PartitionKey{Topic: topic.Name, Partition: p.Partition}, holders); ok {
			holders, state.Adding, state.Removing = move.holders, move.adding, move.removing
		}
		if len(holders) == 0 {
			continue
		}
		for _, id := range holders {
			if _, known := brokers[id]; !known {
				brokers[id] = model.Broker{Down: true}
			}
		}
		state.Copies = make([]model.Copy, 0, len(holders))
		stranger := func(id model.BrokerID) bool { return !slices.Contains(holders, id) }
		state.ISR = slices.DeleteFunc(model.IDs[model.BrokerID](p.ISR), stranger)
		state.Failed = slices.DeleteFunc(model.IDs[model.BrokerID](p.OfflineReplicas), func(id model.BrokerID) bool { return stranger(id) || brokers[id].Down })
		if state.Leader = model.BrokerID(p.Leader); stranger(state.Leader) {
			state.Leader = model.NoBroker
		}
		if len(state.Removing) > 0 {
			holders = model.Without(holders, state.Removing)
		}
		topic.Partitions = append(topic.Partitions, model.Partition{ID: p.Partition, Replicas: holders, State: state})
	}
	return topic
}

// registeredBrokers includes fenced brokers from Kafka 4.0 on. Before that, only replica lists tell of them.
func (c *Client) registeredBrokers(ctx context.Context) ([]kmsg.DescribeClusterResponseBroker, error) {
	response, err := firstAnswer(ctx, func(ctx context.Context, _ bool) (*kmsg.DescribeClusterResponse, error) {
		request := kmsg.NewPtrDescribeClusterRequest()
		request.IncludeFencedBrokers = true
		return request.RequestWith(ctx, c.kafka)
	})
	if err != nil {
		return nil, fmt.Errorf("describe the brokers: %w", c.unreachable(err))
	}
	return response.Brokers, refused("describe the brokers", response.ErrorCode)
}

// topicID is the id as Kafka's tools write it.
func topicID(t kmsg.MetadataResponseTopic) string {
	return base64.RawURLEncoding.EncodeToString(t.TopicID[:])
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
