package goals

import (
	"fmt"
	"math"

	"evenkeel/model/units"
)

// obstacle is what keeps a goal from being met, and what would help.
type obstacle struct{ what, remedy string }

func oversizedObstacle(g *Gauge) obstacle {
	return obstacle{
		fmt.Sprintf("one replica of %s carries %s of a broker's mean load", g.culprit, units.Share(g.heaviest/g.Unit)),
		fmt.Sprintf("more partitions for topic %s, or keys that spread more evenly", g.culprit.Topic),
	}
}

// whyWidened explains the broker whose reachable share is furthest above its fair one.
func (s *Survey) whyWidened(g *Gauge, reach []float64) obstacle {
	worst, most := 0, math.Inf(-1)
	for b, band := range g.Bands {
		if over := reach[b] / band.Fair; band.Fair > 0 && over > most {
			worst, most = b, over
		}
	}
	broker, rack := &s.Cluster.Brokers[worst], s.Racks.Of[worst]
	switch {
	case g.fixed[worst] >= reach[worst]*(1-rounding):
		return obstacle{
			fmt.Sprintf("load that cannot move (excluded topics, moving or offline partitions, its own base load) keeps broker %d at %s of its fair share",
				broker.ID, units.Share(most)),
			"exclude fewer topics, or plan again once running moves have ended",
		}
	case broker.Rack != "" && len(s.Racks.members) > 1:
		return obstacle{
			fmt.Sprintf("spreading replicas over the racks puts %s of a fair share on the %s in rack %s",
				units.Share(most), units.Count(len(s.Racks.members[rack]), "broker"), broker.Rack),
			"more brokers in rack " + broker.Rack,
		}
	}
	return obstacle{
		fmt.Sprintf("a broker holds at most one replica of each partition, which leaves broker %d with %s of its fair share", broker.ID, units.Share(most)),
		"more brokers, or brokers of one size",
	}
}

// capacityObstacle explains a limit that the broker passes even with the most even placement.
func (s *Survey) capacityObstacle(g *Gauge, b int) obstacle {
	limits, brokers := 0.0, 0
	for _, band := range g.Bands {
		if !math.IsInf(band.strictLimit, 1) {
			limits, brokers = limits+band.strictLimit, brokers+1
		}
	}
	if g.total <= limits && g.obstacle != (obstacle{}) {
		return g.obstacle
	}
	when := ""
	if g.Period != Present {
		when = " in the busy period " + s.Cluster.Periods[g.Period]
	}
	more := max(1, int(math.Ceil((g.total-limits)/limits*float64(brokers))))
	return obstacle{
		fmt.Sprintf("even the most even placement leaves broker %d past its limit%s", s.Cluster.Brokers[b].ID, when),
		fmt.Sprintf("at least %s, or larger ones", units.Count(more, "more broker")),
	}
}
