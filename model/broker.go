package model

import "slices"

// BrokerID is Kafka's node id of a broker.
type BrokerID int32

// NoBroker is the leader of an offline partition.
const NoBroker BrokerID = -1

// Broker is one broker, with what may be placed on it.
type Broker struct {
	ID   BrokerID `json:"id"`
	Rack string   `json:"rack,omitempty"`
	Host string   `json:"host,omitempty"`

	Down     bool `json:"down,omitempty"`     // not serving: it keeps its replicas and takes none
	Dead     bool `json:"dead,omitempty"`     // given up on: its replicas are rebuilt elsewhere
	Removing bool `json:"removing,omitempty"` // to be emptied and kept empty
	Excluded bool `json:"excluded,omitempty"` // may give up load, but takes none
	Demoted  bool `json:"demoted,omitempty"`  // leads nothing that another replica can lead

	// Unreachable is set, with Excluded, where Kafka lists the broker as serving but it does not answer us.
	Unreachable bool `json:"unreachable,omitempty"`

	// StartsAtTieredOffset is set where a new follower copies only what is not yet uploaded (KIP-1023).
	StartsAtTieredOffset bool `json:"startsAtTieredOffset,omitempty"`

	Capacity Capacity `json:"capacity"`
	// OtherDiskBytes is the part of the disk capacity that is taken by something other than replicas.
	OtherDiskBytes float64  `json:"otherDiskBytes,omitempty"`
	Base           BaseLoad `json:"base,omitzero"`
	Dirs           []LogDir `json:"dirs,omitempty"`

	Source Source `json:"source,omitempty"`
	Vitals Vitals `json:"vitals,omitzero"`
}

// Capacity is what a broker can sustain. Zero means unknown.
type Capacity struct {
	DiskBytes      float64 `json:"diskBytes,omitempty"`
	CPU            float64 `json:"cpu,omitempty"` // busy request-handler threads
	BytesInPerSec  float64 `json:"bytesInPerSec,omitempty"`
	BytesOutPerSec float64 `json:"bytesOutPerSec,omitempty"`
	// DiskBytesPerSec is the disks' throughput, as the operator states it. It only bounds throttles.
	DiskBytesPerSec float64 `json:"diskBytesPerSec,omitempty"`
}

// BaseLoad is the load that no partition explains. It stays with the broker.
type BaseLoad struct {
	CPU            float64 `json:"cpu,omitempty"`
	BytesInPerSec  float64 `json:"bytesInPerSec,omitempty"`
	BytesOutPerSec float64 `json:"bytesOutPerSec,omitempty"`
}

// LogDir is one of a broker's log directories.
type LogDir struct {
	Path       string  `json:"path"`
	DiskBytes  float64 `json:"diskBytes,omitempty"`  // its capacity; zero means unknown
	OtherBytes float64 `json:"otherBytes,omitempty"` // the part of it taken by something other than replicas
	Failed     bool    `json:"failed,omitempty"`
	Cordoned   bool    `json:"cordoned,omitempty"`
}

// Source is the best way in which a broker is seen.
type Source string

// The sources, each adding to the one before.
const (
	SourceAdmin   Source = "admin"
	SourceMetrics Source = "metrics"
	SourceSidecar Source = "sidecar"
)

// Vitals is how a broker is doing at present, with any copying included. Zero means unknown.
type Vitals struct {
	CPU              float64 `json:"cpu,omitempty"`
	BytesInPerSec    float64 `json:"bytesInPerSec,omitempty"`
	BytesOutPerSec   float64 `json:"bytesOutPerSec,omitempty"`
	ProduceSeconds   float64 `json:"produceSeconds,omitempty"` // the latency of a produce request
	ISRShrinksPerSec float64 `json:"isrShrinksPerSec,omitempty"`
}

// Up reports whether the broker is serving.
func (b *Broker) Up() bool { return !b.Down && !b.Dead }

// Stays reports whether the broker may hold replicas once a plan has run.
func (b *Broker) Stays() bool { return !b.Dead && !b.Removing }

// Cordoned reports whether every log dir is cordoned. Kafka refuses any target that names such a broker.
func (b *Broker) Cordoned() bool {
	return len(b.Dirs) > 0 && !slices.ContainsFunc(b.Dirs, func(d LogDir) bool { return !d.Cordoned })
}

// Dir returns the log dir with that path, or nil.
func (b *Broker) Dir(path string) *LogDir {
	for i := range b.Dirs {
		if b.Dirs[i].Path == path {
			return &b.Dirs[i]
		}
	}
	return nil
}

// Usable reports whether new replicas may be placed in the log dir.
func (d LogDir) Usable() bool { return !d.Failed && !d.Cordoned }

// IDs converts broker ids to or from plain numbers.
func IDs[To, From ~int32](ids []From) []To {
	converted := make([]To, len(ids))
	for i, id := range ids {
		converted[i] = To(id)
	}
	return converted
}
