package observe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"evenkeel/model"
	"evenkeel/model/estimate"
	"evenkeel/model/units"
)

const (
	maxQueued = 8 // reports of one broker between two passes
	// sidecarSilence is how long a sidecar may give no rates before the daemon reads that broker's metrics itself.
	sidecarSilence  = 3 * time.Minute
	maxProblemBytes = 500
)

// inbox holds the reports that have come since the last pass, and what they are held against.
type inbox struct {
	mutex     sync.Mutex
	clusterID string
	senders   map[model.BrokerID]*sender // nil until the cluster has been seen
}

type sender struct {
	up         bool
	heldBytes  float64 // by the admin API
	statedDisk float64 // in the last report that was accepted
	falseLink  float64
	queued     []estimate.Received
	sidecarAt  time.Time // when its sidecar last gave rates
	problem    string
}

// Report takes in a sidecar's report, or says why it is refused.
func (o *Observer) Report(r model.Report) error {
	return o.inbox.put(estimate.Received{Report: r, At: o.options.Now(), Source: model.SourceSidecar}, o.options)
}

// Problems says, by broker, why its metrics or its sidecar's reports cannot be used, or what they lack.
func (o *Observer) Problems() map[model.BrokerID]string {
	problems := map[model.BrokerID]string{}
	o.estimating.Lock()
	for _, id := range o.estimator.Misread() {
		problems[id] = "its metrics show traffic to topics of which it leads nothing, and are ignored; check that the metrics URL and the sidecar's broker config are this broker's"
	}
	o.estimating.Unlock()
	o.inbox.mutex.Lock()
	defer o.inbox.mutex.Unlock()
	for id, s := range o.inbox.senders {
		if s.problem != "" {
			problems[id] = s.problem
		}
	}
	return problems
}

func (in *inbox) expect(c *model.Cluster) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.senders == nil {
		in.senders = map[model.BrokerID]*sender{}
	}
	in.clusterID = c.ID
	maps.DeleteFunc(in.senders, func(id model.BrokerID, _ *sender) bool { return c.Broker(id) == nil })
	for _, b := range c.Brokers {
		if in.senders[b.ID] == nil {
			in.senders[b.ID] = &sender{}
		}
		in.senders[b.ID].up, in.senders[b.ID].heldBytes = b.Up(), 0
	}
	for _, p := range c.Partitions {
		for _, id := range p.Holders() {
			if held, ok := p.CopyOn(id); ok {
				in.senders[id].heldBytes += held.Bytes
			}
		}
	}
}

func (in *inbox) put(r estimate.Received, options Options) error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	s := in.senders[r.Broker]
	switch {
	case in.senders == nil:
		return errors.New("the daemon has not seen its cluster yet")
	case r.ClusterID != "" && r.ClusterID != in.clusterID:
		return fmt.Errorf("this broker belongs to cluster %.40s, and the daemon looks after cluster %s", r.ClusterID, in.clusterID)
	case s == nil:
		return fmt.Errorf("broker %d is not in the cluster", r.Broker)
	}
	err := s.check(&r.Report)
	problem := fmt.Sprintf("%.*s", maxProblemBytes, r.Problem)
	if err != nil {
		problem = "a report was refused: " + err.Error()
	} else if !s.up {
		problem = "" // a broker that is starting or stopping has only some of its metrics
	}
	// A sidecar without metrics says nothing about those that the daemon reads itself.
	if outranked := r.Source == model.SourceSidecar && r.Activity == nil && err == nil && options.MetricsURL != ""; !outranked && problem != s.problem {
		if s.problem = problem; problem != "" {
			options.Log.Warn("a broker's load is not fully known", "broker", r.Broker, "problem", problem)
		}
	}
	if err != nil {
		return err
	}
	if r.Source == model.SourceSidecar {
		s.statedDisk = r.Machine.StatedDiskBytes
		if r.Activity != nil {
			s.sidecarAt = r.At.Add(-r.Age)
		}
	}
	s.queued = append(s.queued[max(0, len(s.queued)+1-maxQueued):], r)
	return nil
}

// check holds a report against the admin API's sizes. A stated disk that was once believed stays so as it overflows.
func (s *sender) check(r *model.Report) error {
	if stated := r.Machine.StatedDiskBytes; stated > 0 && stated != s.statedDisk && stated < s.heldBytes/2 {
		return fmt.Errorf("a disk of %s is stated for broker %d, whose replicas take %s", units.Bytes(stated), r.Broker, units.Bytes(s.heldBytes))
	}
	var total float64
	for _, v := range r.Machine.Volumes {
		total += v.TotalBytes
	}
	if total < s.heldBytes/2 { // the sidecar sees other disks under the same paths
		r.Machine.Volumes = nil
	}
	if err := r.Check(); err != nil {
		return err
	}
	// A link speed that the traffic has once belied stays so through quiet hours.
	link := r.Machine.LinkBytesPerSec
	if a := r.Activity; a != nil && link > 0 && max(a.BytesInPerSec, a.BytesOutPerSec) > 2*link {
		s.falseLink = link
	}
	if link > 0 && link == s.falseLink {
		r.Machine.LinkBytesPerSec = 0
		r.Problem = fmt.Sprintf("a link of %s is given, but the broker has carried over twice that; set --link-speed", units.Rate(link))
	}
	return nil
}

// take empties the inbox.
func (in *inbox) take() []estimate.Received {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	var reports []estimate.Received
	for _, id := range slices.Sorted(maps.Keys(in.senders)) {
		reports, in.senders[id].queued = append(reports, in.senders[id].queued...), nil
	}
	return reports
}

func (in *inbox) hasSidecar(id model.BrokerID, now time.Time) bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return now.Sub(in.senders[id].sidecarAt) < sidecarSilence
}
