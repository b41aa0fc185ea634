package admin

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// metadataOf asks about the brokers and those topics.
func (c *Client) metadataOf(ctx context.Context, topics ...string) (*kmsg.MetadataResponse, error) {
	return c.checked(firstAnswer(ctx, func(ctx context.Context, _ bool) (*kmsg.MetadataResponse, error) {
		return metadataRequest(topics...).RequestWith(ctx, c.kafka)
	}))
}

func metadataRequest(topics ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Topics: make([]kmsg.MetadataRequestTopic, len(topics))} // nil would mean all
	for i := range topics {
		request.Topics[i].Topic = &topics[i]
	}
	return request
}

// allMetadata has the client find a broker that answers, and asks that one directly. Asked itself, the client would keep
// a copy as large as our whole model.
func (c *Client) allMetadata(ctx context.Context) (*kmsg.MetadataResponse, error) {
	return c.checked(firstAnswer(ctx, func(ctx context.Context, _ bool) (response *kmsg.MetadataResponse, err error) {
		for range 2 { // the broker may go between the two requests
			found := c.kafka.RequestSharded(ctx, metadataRequest())[0]
			if found.Err != nil {
				return nil, found.Err
			}
			if response, err = kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.kafka.Broker(int(found.Meta.NodeID))); err == nil {
				break
			}
		}
		return response, err
	}))
}

func (c *Client) checked(response *kmsg.MetadataResponse, err error) (*kmsg.MetadataResponse, error) {
	if err != nil {
		return nil, c.unreachable(err)
	}
	if len(response.Brokers) == 0 {
		return nil, errors.New("the cluster lists no live broker")
	}
	return response, nil
}

// secondOpinions is how many brokers are asked in the place of one that trails. If they all do, it is rather
// the cluster that has gone back, as after a restore.
const secondOpinions = 3

// epochs holds the sum of each topic's leader epochs, by its id. In Kafka those only ever rise.
type epochs map[[16]byte]int64

func epochsOf(metadata *kmsg.MetadataResponse) epochs {
	sums := make(epochs, len(metadata.Topics))
	for _, t := range metadata.Topics {
		for _, p := range t.Partitions {
			sums[t.TopicID] += int64(max(0, p.LeaderEpoch))
		}
	}
	delete(sums, [16]byte{}) // brokers that know no topic ids
	return sums
}

func (e epochs) trails(earlier epochs) bool {
	for id, sum := range e {
		if sum < earlier[id] {
			return true
		}
	}
	return false
}

// latestMetadata passes over an answer that is older than the last one. A broker that is cut off from the controller
// goes on answering with what it last heard.
func (c *Client) latestMetadata(ctx context.Context) (*kmsg.MetadataResponse, error) {
	metadata, err := c.allMetadata(ctx)
	if err != nil {
		return nil, err
	}
	seen := epochsOf(metadata)
	for _, b := range metadata.Brokers[:min(secondOpinions, len(metadata.Brokers))] {
		if !seen.trails(c.epochs) {
			break
		}
		id := model.BrokerID(b.NodeID)
		replies, _ := askBrokers[*kmsg.MetadataResponse](ctx, c, []model.BrokerID{id}, func(model.BrokerID) kmsg.Request { return kmsg.NewPtrMetadataRequest() })
		if other := replies[id]; other != nil && len(other.Brokers) > 0 {
			metadata, seen = other, epochsOf(other)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	c.epochs = seen
	return metadata, nil
}
