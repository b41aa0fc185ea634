package policy

import (
	"time"

	"evenkeel/model"
)

// Memory is what survives a restart. It is stored as JSON, so its fields keep their names and meaning.
type Memory struct {
	Brokers  map[model.BrokerID]*Broker `json:"brokers,omitempty"`
	LastJoin time.Time                  `json:"lastJoin,omitzero"`
	// LastUnsettled is when a broker was last down or catching up, or someone else began or ended a reassignment.
	LastUnsettled time.Time `json:"lastUnsettled,omitzero"`

	Paused    *Order `json:"paused,omitempty"`
	Cancelled *Order `json:"cancelled,omitempty"`
	// CancelledWork is held back until Cancelled runs out, so that the next pass does not start it again.
	CancelledWork Trigger `json:"cancelledWork,omitempty"`
}

// Order is something that an operator has asked for.
type Order struct {
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	Until time.Time `json:"until,omitzero"` // zero: until it is taken back
}

// Broker is what is remembered of one broker.
type Broker struct {
	Rack string `json:"rack,omitempty"` // Kafka before 4.0 forgets it while the broker is down

	DownSince time.Time `json:"downSince,omitzero"`
	// DownFor counts only downtime that the daemon has watched: a broker may have come and gone unseen.
	DownFor    time.Duration `json:"downFor,omitempty"`
	Dead       bool          `json:"dead,omitempty"`
	Fenced     bool          `json:"fenced,omitempty"` // listed as down with no replica, so its going means that it was unregistered
	CatchingUp bool          `json:"catchingUp,omitempty"`
	UpSince    time.Time     `json:"upSince,omitzero"` // zero if it has never been seen up

	Removal    *Order `json:"removal,omitempty"`
	Demotion   *Order `json:"demotion,omitempty"`
	Emptied    bool   `json:"emptied,omitempty"` // it was drained without a Removal
	Wants      Want   `json:"wants,omitempty"`
	RestoredBy string `json:"restoredBy,omitempty"` // until it has been given that
	// Witness is one of its partitions. If that outlives the broker's last replica, it was moved rather than deleted.
	Witness Witness `json:"witness,omitzero"`
}

// Want is what a broker has yet to be given.
type Want string

// What a broker may want.
const (
	WantsNothing  Want = ""
	WantsReplicas Want = "replicas"
	WantsTopUp    Want = "top-up" // it has been filled once, and gets one more plan if that has left the cluster uneven
	WantsLeaders  Want = "leaders"
)

// Witness names a partition, and tells it from a later one of the same name.
type Witness struct {
	model.PartitionKey
	TopicID string `json:"topicId,omitempty"`
}

func (w Witness) in(c *model.Cluster) *model.Partition {
	if t, p := c.Partition(w.PartitionKey); p != nil && t.ID == w.TopicID {
		return p
	}
	return nil
}

func (o *Order) expired(now time.Time) bool {
	return o != nil && !o.Until.IsZero() && !now.Before(o.Until)
}
