package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// ReadSettings returns the settings that could be read, and an error for the rest.
func (c *Client) ReadSettings(ctx context.Context, wanted []model.Setting) (map[model.Setting]model.SettingValue, error) {
	names := map[model.Setting][]string{}
	for _, s := range wanted {
		names[ownerOf(s)] = append(names[ownerOf(s)], string(s.Name))
	}
	replies, err := askOwners[*kmsg.DescribeConfigsResponse](ctx, c, slices.Collect(maps.Keys(names)), func(owners []model.Setting) kmsg.Request {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, owner := range owners {
			kind, name := resourceOf(owner)
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: names[owner]})
		}
		return request
	})
	values := make(map[model.Setting]model.SettingValue, len(wanted))
	for _, reply := range replies {
		for _, resource := range reply.Resources {
			owner := ownerAt(resource.ResourceType, resource.ResourceName)
			if failure := refused("read the configs of "+owner.Owner(), resource.ErrorCode); failure != nil && !errors.Is(failure, kerr.UnknownTopicOrPartition) {
				err = failure
				continue
			}
			for _, name := range names[owner] {
				owner.Name = model.SettingName(name)
				values[owner] = valueOf(resource, name)
			}
		}
	}
	return values, err
}

func valueOf(resource kmsg.DescribeConfigsResponseResource, name string) model.SettingValue {
	for _, config := range resource.Configs {
		if config.Name != name || config.IsSensitive { // a broker shows a setting that it does not know as a secret
			continue
		}
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig || config.Source == kmsg.ConfigSourceDynamicBrokerConfig {
			return model.SettingValue{Listed: true, Own: true, Value: text(config.Value)}
		}
		if config.Source == kmsg.ConfigSourceDynamicDefaultBrokerConfig {
			return model.SettingValue{Listed: true, Shared: text(config.Value)}
		}
		return model.SettingValue{Listed: true}
	}
	return model.SettingValue{}
}

// ChangeSettings makes the changes, those of one setting in their order. It returns an error for each setting
// where one is not known to have been made.
func (c *Client) ChangeSettings(ctx context.Context, changes []model.SettingChange) map[model.Setting]error {
	failed := map[model.Setting]error{}
	for len(changes) > 0 { // a request may name a setting only once
		var later []model.SettingChange
		round := map[model.Setting][]model.SettingChange{}
		for _, change := range changes {
			owner := ownerOf(change.Setting)
			if slices.ContainsFunc(round[owner], func(other model.SettingChange) bool { return other.Name == change.Name }) {
				later = append(later, change)
			} else {
				round[owner] = append(round[owner], change)
			}
		}
		for owner, err := range c.alterConfigs(ctx, round) {
			for _, change := range round[owner] {
				failed[change.Setting] = fmt.Errorf("change %s: %w", change.Setting, err)
			}
		}
		changes = slices.DeleteFunc(later, func(change model.SettingChange) bool { return failed[change.Setting] != nil })
	}
	return failed
}

var configOps = [...]kmsg.IncrementalAlterConfigOp{
	model.OpSet:      kmsg.IncrementalAlterConfigOpSet,
	model.OpDelete:   kmsg.IncrementalAlterConfigOpDelete,
	model.OpAppend:   kmsg.IncrementalAlterConfigOpAppend,
	model.OpSubtract: kmsg.IncrementalAlterConfigOpSubtract,
}

// alterConfigs takes changes by their owner, and returns the owners that failed.
func (c *Client) alterConfigs(ctx context.Context, changes map[model.Setting][]model.SettingChange) map[model.Setting]error {
	replies, err := askOwners[*kmsg.IncrementalAlterConfigsResponse](ctx, c, slices.Collect(maps.Keys(changes)), func(owners []model.Setting) kmsg.Request {
		request := kmsg.NewPtrIncrementalAlterConfigsRequest()
		for _, owner := range owners {
			var resource kmsg.IncrementalAlterConfigsRequestResource
			resource.ResourceType, resource.ResourceName = resourceOf(owner)
			for _, change := range changes[owner] {
				config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: string(change.Name), Op: configOps[change.Op]}
				if change.Op != model.OpDelete {
					config.Value = &change.Value
				}
				resource.Configs = append(resource.Configs, config)
			}
			request.Resources = append(request.Resources, resource)
		}
		return request
	})
	failed := map[model.Setting]error{}
	for owner := range changes {
		failed[owner] = unanswered(err)
	}
	for _, reply := range replies {
		for _, resource := range reply.Resources {
			owner := ownerAt(resource.ResourceType, resource.ResourceName)
			if err := kerr.ErrorForCode(resource.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
				failed[owner] = classify(err, text(resource.ErrorMessage))
			} else {
				delete(failed, owner)
			}
		}
	}
	return failed
}

// askOwners sends one request about all the topics, and one to each broker about itself, since no other will answer.
func askOwners[R kmsg.Response](ctx context.Context, c *Client, owners []model.Setting, request func([]model.Setting) kmsg.Request) ([]R, error) {
	var topics []model.Setting
	var brokers []model.BrokerID
	slices.SortFunc(owners, model.Setting.Compare)
	for _, owner := range owners {
		if owner.Topic != "" {
			topics = append(topics, owner)
		} else {
			brokers = append(brokers, owner.Broker)
		}
	}
	byBroker, err := askBrokers[R](ctx, c, brokers, func(id model.BrokerID) kmsg.Request { return request([]model.Setting{{Broker: id}}) })
	replies := slices.Collect(maps.Values(byBroker))
	if len(topics) == 0 {
		return replies, err
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	reply, topicsErr := c.kafka.Request(ctx, request(topics))
	if topicsErr != nil {
		return replies, c.unreachable(topicsErr)
	}
	return append(replies, reply.(R)), err
}

// ownerOf stands for a setting's topic or broker: it is the setting without its name.
func ownerOf(s model.Setting) model.Setting { return model.Setting{Topic: s.Topic, Broker: s.Broker} }

func resourceOf(owner model.Setting) (kmsg.ConfigResourceType, string) {
	if owner.Topic != "" {
		return kmsg.ConfigResourceTypeTopic, owner.Topic
	}
	return kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(owner.Broker))
}

func ownerAt(kind kmsg.ConfigResourceType, name string) model.Setting {
	if kind == kmsg.ConfigResourceTypeTopic {
		return model.Setting{Topic: name}
	}
	id, _ := strconv.Atoi(name) // Kafka echoes what resourceOf wrote
	return model.Setting{Broker: model.BrokerID(id)}
}
