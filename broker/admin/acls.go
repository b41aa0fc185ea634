package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACL is a permission that the daemon needs. Alter implies Describe, and AlterConfigs implies DescribeConfigs.
type ACL struct {
	Operation  string
	Kind, Name string // of the resource; the cluster has no name
	Purpose    string
	Missing    bool
}

// CheckACLs tries each permission with a request that changes nothing.
func (c *Client) CheckACLs(ctx context.Context, lockGroup string) ([]ACL, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*clusterTimeout)
	defer cancel()
	metadata, err := c.allMetadata(ctx)
	if err != nil {
		return nil, err
	}
	anyTopic := "evenkeel-probe-" + rand.Text() // stands for those that are yet to be created
	topics := []string{anyTopic}
	for _, t := range metadata.Topics {
		topics = append(topics, text(t.Topic))
	}
	broker := c.kafka.Broker(int(metadata.Brokers[0].NodeID))

	hidden, hiddenErr := c.hiddenTopics(ctx, []string{anyTopic})
	moves, movesErr := kmsg.NewPtrAlterPartitionAssignmentsRequest().RequestWith(ctx, c.kafka)
	rates, ratesErr := deniesAltering(ctx, broker, kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(metadata.Brokers[0].NodeID)))
	lists, listsErr := deniesAltering(ctx, broker, kmsg.ConfigResourceTypeTopic, topics...)
	// Any broker checks the ACL before it says that it is not the coordinator, and finding that one would create a topic.
	beat, beatErr := (&kmsg.HeartbeatRequest{Group: lockGroup, MemberID: anyTopic, Generation: -1}).RequestWith(ctx, broker)
	if err := errors.Join(hiddenErr, movesErr, ratesErr, listsErr, beatErr); err != nil {
		return nil, fmt.Errorf("check the ACLs: %w", err)
	}
	return []ACL{
		{"Alter", "cluster", "", "read log dirs, move replicas and elect leaders", denied(moves.ErrorCode)},
		{"AlterConfigs", "cluster", "", "read and set throttle rates and cordons", rates},
		{"Describe", "topic", "*", "see every topic and its offsets", len(hidden) > 0},
		{"AlterConfigs", "topic", "*", "read topics' configs and set their throttle lists", lists},
		{"Read", "group", lockGroup, "hold the lock that lets only one daemon act", denied(beat.ErrorCode)},
	}, nil
}

// deniesAltering asks only to validate a change, and an empty one at that.
func deniesAltering(ctx context.Context, broker kmsg.Requestor, kind kmsg.ConfigResourceType, names ...string) (bool, error) {
	request := &kmsg.IncrementalAlterConfigsRequest{ValidateOnly: true}
	for _, name := range names {
		request.Resources = append(request.Resources, kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(response.Resources, func(r kmsg.IncrementalAlterConfigsResponseResource) bool { return denied(r.ErrorCode) }), nil
}

// hiddenTopics picks out the topics that may not be described. Asked for all topics, Kafka leaves those out without a word.
func (c *Client) hiddenTopics(ctx context.Context, names []string) (hidden []string, err error) {
	metadata, err := c.metadataOf(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, t := range metadata.Topics {
		if denied(t.ErrorCode) {
			hidden = append(hidden, text(t.Topic))
		}
	}
	return hidden, nil
}

// checkNothingIsHidden fails where the log dirs hold a topic that may not be described.
// Without it a broker would look lighter than it is, or even empty.
func (c *Client) checkNothingIsHidden(ctx context.Context, unlisted []string) error {
	if len(unlisted) == 0 {
		return nil
	}
	hidden, err := c.hiddenTopics(ctx, unlisted)
	if len(hidden) > 0 {
		return refused("describe topic "+slices.Min(hidden), kerr.TopicAuthorizationFailed.Code)
	}
	return err
}
