package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxConfigBytes is the longest value that the metadata log can hold.
const maxConfigBytes = 32767

// ConfigChange is one change of one config.
type ConfigChange = kmsg.IncrementalAlterConfigsRequestResourceConfig

// AlterTopic changes a topic's configs: all of them, or none.
func (c *Cluster) AlterTopic(t *Topic, changes []ConfigChange, validateOnly bool) error {
	values, err := altered(t.configs.values, changes)
	if err != nil {
		return err
	}
	if err := c.checkTopicConfigs(values); err != nil || validateOnly {
		return err
	}
	for _, p := range t.Partitions {
		c.flow(p)
		p.addLoad(-1)
	}
	c.replace(&t.configs, values)
	c.configureTopic(t)
	for _, p := range t.Partitions {
		c.settle(p)
		p.addLoad(1)
	}
	return nil
}

// AlterBroker changes a broker's configs, or the cluster's default if the broker is nil.
func (c *Cluster) AlterBroker(b *Broker, changes []ConfigChange, validateOnly bool) error {
	target := &c.defaults
	if b != nil {
		target = &b.configs
	}
	values, err := altered(target.values, changes)
	if err != nil {
		return err
	}
	if err := c.checkBrokerConfigs(b, values); err != nil || validateOnly {
		return err
	}
	c.replace(target, values)
	if b != nil {
		c.configureBroker(b)
		return nil
	}
	c.changeAll(func() {
		for _, b := range c.Brokers {
			c.configureBroker(b)
		}
		for _, t := range c.Topics {
			c.configureTopic(t)
		}
	})
	return nil
}

func altered(before map[string]string, changes []ConfigChange) (map[string]string, error) {
	values := map[string]string{}
	maps.Copy(values, before)
	for i, change := range changes {
		key := change.Name
		switch {
		case slices.ContainsFunc(changes[:i], func(other ConfigChange) bool { return other.Name == key }):
			return nil, refuse(kerr.InvalidRequest, "%s is changed twice.", key)
		case change.Op == kmsg.IncrementalAlterConfigOpDelete:
			delete(values, key)
		case change.Value == nil:
			return nil, refuse(kerr.InvalidRequest, "%s has no value.", key)
		case change.Op == kmsg.IncrementalAlterConfigOpSet:
			values[key] = strings.TrimSpace(*change.Value)
		case !isList(key):
			return nil, refuse(kerr.InvalidConfig, "%s is not a list.", key)
		default:
			values[key] = editList(values[key], change)
		}
		if value, set := values[key]; set && isList(key) {
			values[key] = strings.ReplaceAll(value, ", ", ",")
		}
		if len(values[key]) > maxConfigBytes {
			return nil, refuse(kerr.InvalidConfig, "The value of %s is longer than %d bytes.", key, maxConfigBytes)
		}
	}
	return values, nil
}

func isList(key string) bool {
	return key == leaderList || key == followerList || key == cleanupPolicy || key == cordonedDirs
}

func editList(text string, change ConfigChange) string {
	list := splitList(text)
	for _, element := range splitList(*change.Value) {
		at := slices.Index(list, element)
		if at < 0 && change.Op == kmsg.IncrementalAlterConfigOpAppend {
			list = append(list, element)
		} else if at >= 0 && change.Op == kmsg.IncrementalAlterConfigOpSubtract {
			list = slices.Delete(list, at, at+1)
		}
	}
	return joinList(list)
}

func (c *Cluster) checkTopicConfigs(values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, known := topicDefaults[key]; !known {
			return refuse(kerr.InvalidConfig, "The embedded cluster has no topic config %s.", key)
		}
		if (key == leaderList || key == followerList) && !throttleList(splitList(values[key])).valid() {
			return refuse(kerr.InvalidConfig, "%s must be partition:broker pairs, or a lone *.", key)
		}
	}
	if values[tiered] == "true" && strings.Contains(values[cleanupPolicy], "compact") {
		return refuse(kerr.InvalidConfig, "A compacted topic cannot be tiered.")
	}
	return nil
}

func (c *Cluster) checkBrokerConfigs(b *Broker, values map[string]string) error {
	for _, key := range []string{leaderRate, followerRate, diskMoveRate} {
		if value, set := values[key]; set && number(value, -1) < 0 {
			return refuse(kerr.InvalidRequest, "%s must be a whole number of 0 or more, not %q.", key, value)
		}
	}
	for _, path := range splitList(values[cordonedDirs]) {
		if c.Knows(cordonedDirs) && (b == nil || path != "*" && b.Disk(path) == nil) {
			return refuse(kerr.InvalidRequest, "%s may only name log dirs of one broker.", cordonedDirs)
		}
	}
	return nil
}
