package embedded

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
)

// configOwner finds a resource. Both results are nil for the cluster's default. A broker answers only for itself.
func (c *Cluster) configOwner(from call, kind kmsg.ConfigResourceType, name string) (*sim.Topic, *sim.Broker, error) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		t, err := c.findTopic(&name, [16]byte{})
		return t, nil, err
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return nil, nil, nil
	case kind == kmsg.ConfigResourceTypeBroker && name == strconv.Itoa(int(from.broker.ID)):
		return nil, from.broker, nil
	}
	return nil, nil, kerr.InvalidRequest
}

func (c *Cluster) describeConfigs(from call, request *kmsg.DescribeConfigsRequest, response *kmsg.DescribeConfigsResponse) {
	for _, wanted := range request.Resources {
		t, b, err := c.configOwner(from, wanted.ResourceType, wanted.ResourceName)
		result := kmsg.DescribeConfigsResponseResource{ResourceType: wanted.ResourceType, ResourceName: wanted.ResourceName, ErrorCode: code(err)}
		if t != nil {
			result.Configs = c.flatten(c.sim.TopicConfigs(t), wanted.ConfigNames, request.IncludeSynonyms)
		} else if err == nil {
			result.Configs = c.flatten(c.sim.BrokerConfigs(b), wanted.ConfigNames, request.IncludeSynonyms)
		}
		response.Resources = append(response.Resources, result)
	}
}

// flatten gives each key's winning value. No keys means all of them.
func (c *Cluster) flatten(layers []sim.Layer, keys []string, withSynonyms bool) (configs []kmsg.DescribeConfigsResponseResourceConfig) {
	if len(keys) == 0 {
		for _, layer := range layers {
			keys = slices.AppendSeq(keys, maps.Keys(layer.Values))
		}
		slices.Sort(keys)
	}
	for _, key := range slices.Compact(keys) {
		var found []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym
		for _, layer := range layers {
			if value, set := layer.Values[key]; set {
				synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: key, Source: layer.Source}
				if c.sim.Knows(key) {
					synonym.Value = &value
				}
				found = append(found, synonym)
			}
		}
		if found == nil {
			continue
		}
		config := kmsg.DescribeConfigsResponseResourceConfig{Name: key, Value: found[0].Value, Source: found[0].Source, IsSensitive: !c.sim.Knows(key)}
		if withSynonyms {
			config.ConfigSynonyms = found
		}
		configs = append(configs, config)
	}
	return configs
}

func (c *Cluster) alterConfigs(from call, request *kmsg.IncrementalAlterConfigsRequest, response *kmsg.IncrementalAlterConfigsResponse) {
	type resource struct {
		kind kmsg.ConfigResourceType
		name string
	}
	mentions := map[resource]int{}
	for _, wanted := range request.Resources {
		mentions[resource{wanted.ResourceType, wanted.ResourceName}]++
	}
	for _, wanted := range request.Resources {
		t, b, err := c.configOwner(from, wanted.ResourceType, wanted.ResourceName)
		switch {
		case mentions[resource{wanted.ResourceType, wanted.ResourceName}] > 1:
			err = kerr.InvalidRequest
		case t != nil:
			err = c.sim.AlterTopic(t, wanted.Configs, request.ValidateOnly)
		case err == nil:
			err = c.sim.AlterBroker(b, wanted.Configs, request.ValidateOnly)
		}
		result := kmsg.IncrementalAlterConfigsResponseResource{ResourceType: wanted.ResourceType, ResourceName: wanted.ResourceName}
		result.ErrorCode, result.ErrorMessage = outcome(err)
		response.Resources = append(response.Resources, result)
	}
}
