package goals

import (
	"math"
	"slices"

	"evenkeel/model"
)

// Assess judges the cluster as it is now: while a preferred leader cannot lead, its stand-in carries the load.
func Assess(c *model.Cluster, settings Settings) model.Assessment {
	return NewSurvey(c, settings, Assumptions{StandIns: true}).Assess()
}

// Assess judges the cluster against every goal. It names an obstacle where it sees one that no plan can remove.
func (s *Survey) Assess() model.Assessment {
	a := model.Assessment{Brokers: s.brokerLoads()}
	placement := s.judgePlacement()
	a.Goals = append(a.Goals, placement.repair)
	if len(s.Factors) > 0 {
		a.Goals = append(a.Goals, placement.factor)
	}
	a.Goals = append(a.Goals, placement.racks, placement.demotion)
	for d := range model.Dimensions {
		standing := s.judgeDimension(d)
		if d == model.Leaders && s.Settings.On(model.GoalLeaders) {
			standing.Misses += placement.elections
		}
		a.Goals = append(a.Goals, standing)
	}
	replicas, leaders := s.judgeTopics()
	a.Goals = append(a.Goals, replicas, leaders, s.judgeDirs())
	return a
}

func (s *Survey) brokerLoads() []model.BrokerLoad {
	finite := func(edge float64) float64 {
		if math.IsInf(edge, 1) {
			return 0
		}
		return edge
	}
	loads := make([]model.BrokerLoad, len(s.Cluster.Brokers))
	for b := range loads {
		broker, load := &s.Cluster.Brokers[b], &loads[b]
		load.ID, load.Rack, load.Limit = broker.ID, broker.Rack, s.Settings.Limits.Of(broker)
		for i := range s.Gauges {
			g := &s.Gauges[i]
			if g.Period != Present {
				continue
			}
			d, band := g.Dimension, g.Bands[b]
			if g.raw == nil {
				load.Load[d] = band.Load
			}
			uncounted := load.Load[d] - band.Load
			load.Fair[d], load.Low[d], load.High[d] = band.Fair, band.Low, finite(band.High+uncounted)
		}
	}
	return loads
}

// judgeDimension counts the brokers that are out of their band or past their limit, now or in a busy period.
func (s *Survey) judgeDimension(d model.Dimension) model.Standing {
	standing := model.Standing{Goal: d.Goal(), Unknown: !s.Cluster.Knows(d)}
	var why obstacle
	for b := range s.Cluster.Brokers {
		var missed, avoidable bool
		for i := range s.Gauges {
			g := &s.Gauges[i]
			if g.Dimension != d {
				continue
			}
			band := &g.Bands[b]
			avoidable = avoidable || Outside(band.Load, band.Low, min(band.High, band.Limit)) > 0
			if g.raw != nil || Outside(band.Load, band.strictLow, min(band.strictHigh, band.strictLimit)) == 0 {
				continue
			}
			missed = true
			overLimit := Outside(band.Load, 0, band.strictLimit) > 0
			if overLimit && g.Period == Present {
				standing.OverLimit++
			}
			if overLimit && band.Limit > band.strictLimit && g.heaviest <= band.strictLimit {
				why = s.capacityObstacle(g, b)
			} else if why == (obstacle{}) {
				why = g.obstacle
			}
		}
		if missed {
			standing.Misses++
		}
		if missed && !avoidable {
			standing.Unavoidable++
		}
	}
	standing.Idle = standing.Met() && !standing.Unknown && !slices.ContainsFunc(s.Gauges, func(g Gauge) bool { return g.Dimension == d && !g.idle })
	standing.Obstacle, standing.Remedy = why.what, why.remedy
	return standing
}

// placementStandings holds the goals that are rules on a single partition.
type placementStandings struct {
	repair, factor, racks, demotion model.Standing
	elections                       int // the partitions that await one
}

func (s *Survey) judgePlacement() placementStandings {
	j := placementStandings{
		repair: model.Standing{Goal: model.GoalRepair}, factor: model.Standing{Goal: model.GoalReplication},
		racks: model.Standing{Goal: model.GoalRacks}, demotion: model.Standing{Goal: model.GoalDemotion},
	}
	for i := range s.Cluster.Topics {
		t := &s.Cluster.Topics[i]
		excluded := s.Settings.Excludes(t.Name)
		for k := range t.Partitions {
			p := &t.Partitions[k]
			if s.NeedsRepair(p) {
				j.repair.Misses++
			}
			if s.Factor(t, p) != len(p.Replicas) {
				j.factor.Misses++
			}
			if s.Crowded(p) {
				j.racks.Misses++
				if excluded {
					j.racks.Unavoidable++
				}
			}
			if s.LedByDemoted(p) {
				j.demotion.Misses++
			}
			if !excluded && s.AwaitsElection(p) {
				j.elections++
			}
		}
	}
	return j
}

// LedByDemoted reports whether a demoted broker leads the partition, or is preferred to, though another could.
func (s *Survey) LedByDemoted(p *model.Partition) bool {
	if s.Demoted(p.Replicas[0]) {
		return slices.ContainsFunc(p.Replicas, func(id model.BrokerID) bool { return !s.Demoted(id) && s.MayLead(p, id) })
	}
	return p.State != nil && s.Demoted(p.Leader()) && s.AwaitsElection(p)
}
