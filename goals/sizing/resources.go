package sizing

import (
	"cmp"
	"math"
	"slices"

	"evenkeel/model"
)

// Resource is the whole cluster's use of one dimension, in the period when that is highest.
type Resource struct {
	Dimension model.Dimension `json:"resource"`
	Period    string          `json:"period"`
	Used      float64         `json:"used"`
	Limit     float64         `json:"limit"` // of the brokers that stay
	PerDay    float64         `json:"growthPerDay,omitempty"`
	// DaysLeft is how long until the limit is reached, even if perfectly balanced. It is nil where nothing grows.
	DaysLeft *float64 `json:"daysLeft,omitempty"`
}

func (s *sizer) resources() (resources []Resource, omitted []Omission) {
	for d := range model.Leaders {
		r := Resource{Dimension: d}
		limited := true
		for i := range s.cluster.Brokers {
			if b := &s.cluster.Brokers[i]; b.Stays() {
				limit := s.Settings.Limits.Of(b)[d]
				r.Limit, limited = r.Limit+limit, limited && limit > 0
			}
		}
		switch {
		case !s.cluster.Knows(d):
			omitted = append(omitted, Omission{d, "its load is unknown"})
		case !limited && d != model.Replicas:
			omitted = append(omitted, Omission{d, "a broker's capacity is unknown"})
		case limited:
			s.measure(&r)
			resources = append(resources, r)
		}
	}
	days := func(r Resource) float64 { return *cmp.Or(r.DaysLeft, new(math.Inf(1))) }
	slices.SortStableFunc(resources, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(days(a), days(b)), cmp.Compare(b.Used/b.Limit, a.Used/a.Limit))
	})
	return resources, omitted
}

func (s *sizer) measure(r *Resource) {
	d, busiest := r.Dimension, 0
	for period := range periodsOf(s.cluster) {
		var used float64
		for _, b := range s.cluster.Brokers {
			used += s.loads[b.ID][period][d]
		}
		if used > r.Used {
			r.Used, busiest = used, period
		}
	}
	r.Period = periodName(s.cluster, busiest)
	for i := range s.cluster.Topics {
		t := &s.cluster.Topics[i]
		if d == model.Disk {
			r.PerDay += diskPerDay(t)
		} else if d.IsTraffic() {
			for j := range t.Partitions {
				p := &t.Partitions[j]
				r.PerDay += t.Growth.TrafficPerDay * trafficIn(p, busiest).OnAll(p.LocalBytes, len(p.Replicas))[d]
			}
		}
	}
	if r.Used >= r.Limit {
		r.DaysLeft = new(0.0)
	} else if r.PerDay > 0 {
		r.DaysLeft = new((r.Limit - r.Used) / r.PerDay)
	}
}

// assumeGrowth gives every topic the same growth.
func assumeGrowth(c *model.Cluster, perDay float64) {
	for i := range c.Topics {
		t := &c.Topics[i]
		t.Growth = model.Growth{TrafficPerDay: perDay}
		for _, p := range t.Partitions {
			t.Growth.LocalBytesPerDay += perDay * p.LocalBytes
			t.Growth.RemoteBytesPerDay += perDay * p.RemoteBytes
		}
	}
}
