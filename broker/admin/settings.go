package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// Settings seldom change, so they are read again only this often. New topics and brokers are read at once.
const (
	brokerSettingsAge = 10 * time.Second
	topicSettingsAge  = 30 * time.Second
)

const (
	configHandlers      = "num.io.threads"
	configTieredOffset  = "follower.fetch.last.tiered.offset.enable"
	configTiered        = "remote.storage.enable"
	configCleanupPolicy = "cleanup.policy"
	configMinISR        = "min.insync.replicas"
)

// settings caches the configs that planning depends on.
type settings struct {
	brokers   map[model.BrokerID]brokerSettings
	topics    map[string]topicSettings // by topic id
	brokersAt time.Time
	topicsAt  time.Time
}

type brokerSettings struct {
	handlers             float64
	startsAtTieredOffset bool
}

type topicSettings struct {
	tiered, compacted bool
	minISR            int
}

// describeBrokerSettings keeps what it last knew of a broker that does not answer.
func (c *Client) describeBrokerSettings(ctx context.Context, cluster *model.Cluster) {
	stale := time.Since(c.settings.brokersAt) > brokerSettingsAge
	if stale {
		c.settings.brokersAt = time.Now()
	}
	var wanted []model.BrokerID
	for _, b := range cluster.Brokers {
		if _, known := c.settings.brokers[b.ID]; b.Up() && !b.Unreachable && (stale || !known) {
			wanted = append(wanted, b.ID)
		}
	}
	replies, _ := askBrokers[*kmsg.DescribeConfigsResponse](ctx, c, wanted, func(id model.BrokerID) kmsg.Request {
		return settingsRequest(kmsg.ConfigResourceTypeBroker, []string{strconv.Itoa(int(id))}, configHandlers, configTieredOffset)
	})
	current := make(map[model.BrokerID]brokerSettings, len(cluster.Brokers))
	for i := range cluster.Brokers {
		b := &cluster.Brokers[i]
		own, known := c.settings.brokers[b.ID]
		if reply := replies[b.ID]; reply != nil && len(reply.Resources) == 1 && reply.Resources[0].ErrorCode == 0 {
			own.handlers, _ = strconv.ParseFloat(settingOf(reply.Resources[0], configHandlers), 64)
			own.startsAtTieredOffset = strings.EqualFold(settingOf(reply.Resources[0], configTieredOffset), "true")
			known = true
		}
		if known {
			current[b.ID] = own
		}
		b.Capacity.CPU, b.StartsAtTieredOffset = own.handlers, own.startsAtTieredOffset
	}
	c.settings.brokers = current
}

// describeTopicSettings leaves out a topic whose settings cannot be had yet: without its
// min.insync.replicas, no move of it is known to be safe.
func (c *Client) describeTopicSettings(ctx context.Context, cluster *model.Cluster) error {
	stale := time.Since(c.settings.topicsAt) > topicSettingsAge
	var wanted []string
	for _, t := range cluster.Topics {
		if _, known := c.settings.topics[t.ID]; stale || !known {
			wanted = append(wanted, t.Name)
		}
	}
	fresh, err := c.readTopicSettings(ctx, wanted)
	if err != nil {
		return err
	}
	current := make(map[string]topicSettings, len(cluster.Topics))
	for i := range cluster.Topics {
		t := &cluster.Topics[i]
		own, known := fresh[t.Name]
		if !known {
			own, known = c.settings.topics[t.ID]
		}
		if known {
			current[t.ID] = own
			t.Tiered, t.Compacted, t.MinISR = own.tiered, own.compacted, own.minISR
		}
	}
	cluster.Topics = slices.DeleteFunc(cluster.Topics, func(t model.Topic) bool { _, known := current[t.ID]; return !known })
	c.settings.topics = current
	if stale {
		c.settings.topicsAt = time.Now()
	}
	return nil
}

func (c *Client) readTopicSettings(ctx context.Context, topics []string) (map[string]topicSettings, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	response, err := firstAnswer(ctx, func(ctx context.Context, _ bool) (*kmsg.DescribeConfigsResponse, error) {
		return settingsRequest(kmsg.ConfigResourceTypeTopic, topics, configTiered, configCleanupPolicy, configMinISR).RequestWith(ctx, c.kafka)
	})
	if err != nil {
		return nil, fmt.Errorf("describe the topics' configs: %w", c.unreachable(err))
	}
	read := make(map[string]topicSettings, len(topics))
	for _, t := range response.Resources {
		err := refused("describe the configs of topic "+t.ResourceName, t.ErrorCode)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			continue // just created or just deleted
		} else if err != nil {
			return nil, err
		}
		minISR, _ := strconv.Atoi(settingOf(t, configMinISR))
		read[t.ResourceName] = topicSettings{
			tiered:    strings.EqualFold(settingOf(t, configTiered), "true"),
			compacted: strings.Contains(settingOf(t, configCleanupPolicy), "compact"),
			minISR:    minISR,
		}
	}
	return read, nil
}

func settingsRequest(kind kmsg.ConfigResourceType, resources []string, keys ...string) *kmsg.DescribeConfigsRequest {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range resources {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: keys})
	}
	return request
}

func settingOf(resource kmsg.DescribeConfigsResponseResource, key string) string {
	for _, config := range resource.Configs {
		if config.Name == key {
			return text(config.Value)
		}
	}
	return ""
}
