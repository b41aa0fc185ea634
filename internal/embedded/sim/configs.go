package sim

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Broker configs.
const (
	autoLeaderRebalance   = "auto.leader.rebalance.enable"
	cordonedDirs          = "cordoned.log.dirs"
	deleteDelay           = "log.segment.delete.delay.ms"
	diskMoveRate          = "replica.alter.log.dirs.io.max.bytes.per.second"
	followFromTier        = "follower.fetch.last.tiered.offset.enable"
	followerRate          = "follower.replication.throttled.rate"
	handlerThreads        = "num.io.threads"
	imbalanceCheckSeconds = "leader.imbalance.check.interval.seconds"
	leaderRate            = "leader.replication.throttled.rate"
	sessionTimeout        = "broker.session.timeout.ms"
)

// Topic configs. Brokers have the first two as well, as the default for topics.
const (
	minInSync        = "min.insync.replicas"
	uncleanElections = "unclean.leader.election.enable"
	cleanupPolicy    = "cleanup.policy"
	followerList     = "follower.replication.throttled.replicas"
	leaderList       = "leader.replication.throttled.replicas"
	localRetention   = "local.retention.bytes"
	retention        = "retention.bytes"
	segmentSize      = "segment.bytes"
	tiered           = "remote.storage.enable"
	uploadsOff       = "remote.log.copy.disable"
)

var brokerDefaults = map[string]string{
	autoLeaderRebalance: "true", cordonedDirs: "", deleteDelay: "1000", followFromTier: "false", handlerThreads: "8",
	imbalanceCheckSeconds: "300", sessionTimeout: "9000", minInSync: "1", uncleanElections: "false",
}

var topicDefaults = map[string]string{
	minInSync: "1", uncleanElections: "false", cleanupPolicy: "delete", followerList: "", leaderList: "",
	localRetention: "-2", retention: "-1", segmentSize: "1073741824", tiered: "false", uploadsOff: "false",
	// These are kept and shown, but have no effect.
	"retention.ms": "604800000", "local.retention.ms": "-2", "segment.ms": "604800000", "max.message.bytes": "1048588",
	"compression.type": "producer",
}

// configs is the dynamic configs of a topic, a broker or the cluster.
type configs struct {
	values map[string]string
	// earlier is what a reader sees until visibleAt.
	earlier   map[string]string
	visibleAt time.Duration
}

func (s *configs) set(key, value string) {
	if s.values == nil {
		s.values = map[string]string{}
	}
	s.values[key] = value
}

func (c *Cluster) visible(s *configs) map[string]string {
	if c.clock < s.visibleAt {
		return s.earlier
	}
	return s.values
}

func (c *Cluster) replace(s *configs, values map[string]string) {
	*s = configs{values: values, earlier: c.visible(s), visibleAt: c.clock + c.ConfigLag}
}

// Layer is one source of configs.
type Layer struct {
	Source kmsg.ConfigSource
	Values map[string]string
}

// TopicConfigs gives a topic's configs as a reader sees them, the strongest layer first.
func (c *Cluster) TopicConfigs(t *Topic) []Layer {
	inherited := func(values map[string]string) map[string]string {
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(key, _ string) bool { return key != minInSync && key != uncleanElections })
		return values
	}
	return []Layer{
		{kmsg.ConfigSourceDynamicTopicConfig, c.visible(&t.configs)},
		{kmsg.ConfigSourceDynamicDefaultBrokerConfig, inherited(c.visible(&c.defaults))},
		{kmsg.ConfigSourceStaticBrokerConfig, inherited(c.Properties)},
		{kmsg.ConfigSourceDefaultConfig, topicDefaults},
	}
}

// BrokerConfigs does the same for a broker, or for the cluster's default if that is nil.
func (c *Cluster) BrokerConfigs(b *Broker) []Layer {
	shared := Layer{kmsg.ConfigSourceDynamicDefaultBrokerConfig, c.visible(&c.defaults)}
	if b == nil {
		return []Layer{shared}
	}
	defaults := maps.Clone(brokerDefaults)
	maps.DeleteFunc(defaults, func(key, _ string) bool { return !c.Knows(key) })
	return []Layer{
		{kmsg.ConfigSourceDynamicBrokerConfig, c.visible(&b.configs)},
		shared,
		{kmsg.ConfigSourceStaticBrokerConfig, c.ServerProperties(b)},
		{kmsg.ConfigSourceDefaultConfig, defaults},
	}
}

// Knows reports whether the brokers are new enough for a config. They accept one that they do not know, and hide its value.
func (c *Cluster) Knows(key string) bool {
	return !c.Kafka39 || key != cordonedDirs && key != followFromTier
}

// ServerProperties is a broker's static configs.
func (c *Cluster) ServerProperties(b *Broker) map[string]string {
	var dirs []string
	for _, d := range b.Disks {
		dirs = append(dirs, d.Path)
	}
	properties := map[string]string{"process.roles": "broker", "remote.log.storage.system.enable": "true"}
	maps.Copy(properties, c.Properties)
	properties["node.id"] = strconv.Itoa(int(b.ID))
	properties["log.dirs"] = joinList(dirs)
	properties[handlerThreads] = strconv.Itoa(int(b.Handlers()))
	if b.Rack != "" {
		properties["broker.rack"] = b.Rack
	}
	return properties
}

// Overrides gives every dynamic config in force, under keys such as "topic orders KEY", "broker 1 KEY" and "default KEY".
func (c *Cluster) Overrides() map[string]string {
	all := map[string]string{}
	add := func(owner string, s *configs) {
		for key, value := range s.values {
			all[owner+" "+key] = value
		}
	}
	add("default", &c.defaults)
	for _, b := range c.Brokers {
		add("broker "+strconv.Itoa(int(b.ID)), &b.configs)
	}
	for _, t := range c.Topics {
		add("topic "+t.Name, &t.configs)
	}
	return all
}

func (c *Cluster) static(key string) string { return cmp.Or(c.Properties[key], brokerDefaults[key]) }

func (c *Cluster) staticNumber(key string) float64 { return max(1, number(c.static(key), 1)) }

func (c *Cluster) staticDuration(key string, unit time.Duration) time.Duration {
	return time.Duration(c.staticNumber(key)) * unit
}

func number(text string, otherwise float64) float64 {
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return otherwise
	}
	return float64(n)
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func joinList(elements []string) string { return strings.Join(elements, ",") }

// configureBroker puts a broker's configs into effect. A rate in server.properties is shown, but not enforced.
func (c *Cluster) configureBroker(b *Broker) {
	dynamic := func(key string) string { return cmp.Or(b.configs.values[key], c.defaults.values[key]) }
	b.sending.rate = number(dynamic(leaderRate), math.Inf(1))
	b.receiving.rate = number(dynamic(followerRate), math.Inf(1))
	b.diskMoving.rate = number(dynamic(diskMoveRate), math.Inf(1))
	b.fromTier = c.Knows(followFromTier) && cmp.Or(dynamic(followFromTier), c.static(followFromTier)) == "true"
	cordoned := splitList(b.configs.values[cordonedDirs])
	for _, d := range b.Disks {
		d.Cordoned = c.Knows(cordonedDirs) && (slices.Contains(cordoned, "*") || slices.Contains(cordoned, d.Path))
	}
}

// configureTopic puts a topic's configs into effect.
func (c *Cluster) configureTopic(t *Topic) {
	own := t.configs.values
	inherited := func(key string) string { return cmp.Or(own[key], c.defaults.values[key], c.static(key)) }
	t.minISR, t.unclean = int(number(inherited(minInSync), 1)), inherited(uncleanElections) == "true"
	t.Tiered = own[tiered] == "true"
	t.uploads = t.Tiered && own[uploadsOff] != "true"
	t.segmentBytes, t.keepBytes, t.keepLocalBytes = number(own[segmentSize], 0), number(own[retention], -1), number(own[localRetention], -1)
	t.leadersListed, t.followersListed = splitList(own[leaderList]), splitList(own[followerList])
	for _, p := range t.Partitions {
		for _, r := range p.Replicas {
			r.readThrottleLists()
		}
	}
}
