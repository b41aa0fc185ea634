package model

import (
	"cmp"
	"errors"
	"fmt"
)

// ErrRefused marks a change that Kafka has turned down. After any other error, the change may have been made,
// or may yet be.
var ErrRefused = errors.New("refused by Kafka")

// Retarget gives a partition new replicas, or with Cancel withdraws the running move to those replicas.
type Retarget struct {
	PartitionKey
	TopicID string
	To      []BrokerID
	Cancel  bool
}

// DirChange tells a broker in which log dir to keep its replica.
type DirChange struct {
	PartitionKey
	DirChoice
}

// SettingName is the name of a dynamic Kafka config that Evenkeel changes for a while.
type SettingName string

// The settings of brokers, and then of topics.
const (
	SendRate     SettingName = "leader.replication.throttled.rate"
	ReceiveRate  SettingName = "follower.replication.throttled.rate"
	DiskRate     SettingName = "replica.alter.log.dirs.io.max.bytes.per.second"
	CordonedDirs SettingName = "cordoned.log.dirs"

	Senders   SettingName = "leader.replication.throttled.replicas"
	Receivers SettingName = "follower.replication.throttled.replicas"
)

// Setting is one config of a topic or, where Topic is empty, of a broker.
type Setting struct {
	Name   SettingName `json:"name"`
	Topic  string      `json:"topic,omitempty"`
	Broker BrokerID    `json:"broker,omitempty"`
}

// Owner names the topic or the broker.
func (s Setting) Owner() string {
	if s.Topic != "" {
		return "topic " + s.Topic
	}
	return fmt.Sprintf("broker %d", s.Broker)
}

func (s Setting) String() string { return fmt.Sprintf("%s of %s", s.Name, s.Owner()) }

// Compare orders settings by their owner, brokers first, and then by name.
func (s Setting) Compare(other Setting) int {
	return cmp.Or(cmp.Compare(s.Topic, other.Topic), cmp.Compare(s.Broker, other.Broker), cmp.Compare(s.Name, other.Name))
}

// SettingValue is what Kafka reports of a setting.
type SettingValue struct {
	Listed bool   // false where the topic does not exist, the broker lacks the feature, or a rate is unset
	Own    bool   // set on this very topic or broker, rather than by a default or in a file
	Value  string // empty unless Own
	Shared string // the value that is set for all brokers, where that is the one in force
}

// SettingOp is a way to change a setting.
type SettingOp uint8

// The ways to change a setting. The last two work on the entries of a list.
const (
	OpSet SettingOp = iota
	OpDelete
	OpAppend
	OpSubtract
)

// SettingChange changes one setting.
type SettingChange struct {
	Setting
	Op    SettingOp
	Value string
}
