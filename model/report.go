package model

import (
	"fmt"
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

// The bounds of what a broker can be, far beyond any that exists.
const (
	leastCores, mostCores = 0.01, 1e6
	leastLink, mostRate   = 1e5, 1e13 // per second
	mostBytes             = 1e20
	mostSeconds           = 1e9
)

// Check refuses a report that holds a figure which no measurement could give.
func (r *Report) Check() (err error) {
	check := func(name string, value, least, most float64) {
		if err == nil && value != 0 && !(value >= least && value <= most) {
			err = fmt.Errorf("the report gives %g as %s, which is negative, out of range or not a number", value, name)
		}
	}
	check("the cores", r.Machine.Cores, leastCores, mostCores)
	check("the link's bytes per second", r.Machine.LinkBytesPerSec, leastLink, mostRate)
	check("the disk's bytes", r.Machine.StatedDiskBytes, 0, mostBytes)
	check("its age in seconds", r.Age.Seconds(), 0, mostSeconds)
	for _, v := range r.Machine.Volumes {
		check("a volume's bytes", v.TotalBytes, 0, mostBytes)
		check("a volume's free bytes", v.UsableBytes, 0, v.TotalBytes)
	}
	a := r.Activity
	if a == nil {
		return err
	}
	if a.Interval < time.Millisecond {
		return fmt.Errorf("the report covers %v, which is too short to give rates", a.Interval)
	}
	check("its interval in seconds", a.Interval.Seconds(), 0, mostSeconds)
	check("the cores", a.Cores, leastCores, mostCores)
	check("the produce latency", a.ProduceSeconds, 0, mostSeconds)
	if a.HandlersBusy != nil {
		check("the handlers' busy share", *a.HandlersBusy, -1, 1)
	}
	if a.ProcessCores != nil {
		check("the cores in use", *a.ProcessCores, 0, mostCores)
	}
	for _, rate := range []float64{a.BytesInPerSec, a.BytesOutPerSec, a.ISRShrinksPerSec} {
		check("a rate of the broker", rate, 0, mostRate)
	}
	for _, t := range a.Topics {
		for _, rate := range []float64{t.BytesInPerSec, t.BytesOutPerSec, t.MessagesPerSec, t.RequestsPerSec} {
			check("a rate of a topic", rate, 0, mostRate)
		}
		check("a topic's remote bytes", t.RemoteBytes, 0, mostBytes)
	}
	return err
}
