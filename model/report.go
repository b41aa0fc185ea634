package model

import (
	"errors"
	"math"
	"slices"
	"time"
)

// Report is what a sidecar, or the daemon's own reader, tells of one broker.
type Report struct {
	Broker    BrokerID
	ClusterID string // empty where the reporter cannot tell
	Machine   Machine
	Activity  *Activity     // nil until the broker's metrics have been read twice
	Age       time.Duration // since the activity's interval ended
	Problem   string        // why the latest reading of the metrics failed, or what it lacked
}

// Machine is what a broker runs on. Zero means unknown.
type Machine struct {
	Cores           float64 // the broker's own allowance
	LinkBytesPerSec float64 // in each direction
	StatedDiskBytes float64 // given by the operator, in place of the file system's figures
	Volumes         []Volume
}

// Volume is a file system that holds log dirs.
type Volume struct {
	Dirs                    []string
	TotalBytes, UsableBytes float64
}

// Activity is a broker's mean rates between two readings of its metrics.
type Activity struct {
	Interval time.Duration
	// HandlersBusy is the share of the request handlers' time that was not idle, or nil. It can fall a little
	// below zero: such errors cancel over successive intervals as long as nobody clamps them.
	HandlersBusy *float64
	ProcessCores *float64 // the CPU that the process used, or nil
	Cores        float64  // the process's allowance by its own account, or zero

	BytesInPerSec, BytesOutPerSec float64 // with replication and copying
	ProduceSeconds                float64 // the 99th percentile of a produce request's latency
	ISRShrinksPerSec              float64

	Topics []TopicActivity // without the idle ones
}

// TopicActivity is what clients did to a topic on one broker.
type TopicActivity struct {
	Name string // as the metrics spell it
	// Interrupted is set where a counter appeared, vanished or started again, so that the rates are not known.
	Interrupted bool

	BytesInPerSec, BytesOutPerSec  float64
	MessagesPerSec, RequestsPerSec float64 // produced
	RemoteBytes                    float64
}

// Check refuses a report that holds a figure which no measurement could give.
func (r *Report) Check() error {
	figures := []float64{r.Machine.Cores, r.Machine.LinkBytesPerSec, r.Machine.StatedDiskBytes, r.Age.Seconds()}
	for _, v := range r.Machine.Volumes {
		figures = append(figures, v.UsableBytes, v.TotalBytes-v.UsableBytes)
	}
	if a := r.Activity; a != nil {
		figures = append(figures, (a.Interval - time.Millisecond).Seconds(), a.Cores, a.BytesInPerSec, a.BytesOutPerSec, a.ProduceSeconds, a.ISRShrinksPerSec)
		if a.HandlersBusy != nil {
			figures = append(figures, 1-math.Abs(*a.HandlersBusy))
		}
		if a.ProcessCores != nil {
			figures = append(figures, *a.ProcessCores)
		}
		for _, t := range a.Topics {
			figures = append(figures, t.BytesInPerSec, t.BytesOutPerSec, t.MessagesPerSec, t.RequestsPerSec, t.RemoteBytes)
		}
	}
	if slices.ContainsFunc(figures, func(x float64) bool { return !(x >= 0 && x < 1e20) }) {
		return errors.New("the report holds a figure that is negative, too large or not a number")
	}
	return nil
}

// Offsets is where the log of a partition's leader starts and ends.
type Offsets struct {
	At         time.Time // zero where the leader gave no answer
	Start, End int64
	LocalStart int64   // the first offset on disk
	Bytes      float64 // on disk, read together with End; zero if unknown
	Uploaded   int64   // the first offset that is not in object storage, or -1 if nothing is known to be there
}

// Growth is a topic's change from day to day.
type Growth struct {
	LocalBytesPerDay  float64 `json:"localBytesPerDay,omitempty"` // of one replica of each partition
	RemoteBytesPerDay float64 `json:"remoteBytesPerDay,omitempty"`
	TrafficPerDay     float64 `json:"trafficPerDay,omitempty"` // as a share of the present traffic
}
