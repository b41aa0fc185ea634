package search

import (
	"math"
	"slices"

	"evenkeel/goals"
	"evenkeel/model"
)

// What a plan costs beyond its bytes.
const (
	// moveCharge is the cost of a move that copies nothing, as a share of the mean move's bytes.
	moveCharge = 0.04
	// leastMoveCharge, in bytes, stands in where partitions are all but empty.
	leastMoveCharge = 1e3
	// leaderCharge is the cost of a change of leader, as a share of the charge for a move.
	leaderCharge = 0.3
	// thinCharge multiplies it for a replica with little local data, whose older reads would go to object storage.
	thinCharge = 4

	// Leaders that are chosen only if nothing else is left, in cost units.
	demotedLeader    = 1e6
	impossibleLeader = 1e7
)

// Faults outrank any cost, and each kind outranks those below it.
const (
	strandedFault = 1 << 20 // a replica is missing, or lost with its broker or disk
	laggingFault  = 1 << 10 // a lower replication factor keeps a replica that is out of sync
	crowdedFault  = 2       // two replicas share a rack without need
	leavingFault  = 1       // a sound replica is to leave its broker, which is not worth a rack
	demotedFault  = 1       // a demoted broker leads
)

// problem is a cluster as the search sees it: dense numbers and flat slices. Loads are in units of a mean
// broker's load, and costs in units of what it takes to copy a mean broker.
type problem struct {
	survey  *goals.Survey
	request *Request
	// shunned, if set, lists the brokers that a partition must keep away from.
	shunned func(model.PartitionKey) []model.BrokerID

	brokers []broker // those of the cluster, then one that stands for a missing replica
	takers  []int32  // the brokers that take new replicas
	gauges  int
	wants   []want // by broker and gauge

	topics  []topic
	items   []item
	homes   []home
	weights []float64 // for each item, a follower's load in each gauge, then what leading adds

	perByte, perMove, perLeader float64
	leastGain                   float64 // below which a change is not worth the work of making it
}

type broker struct {
	rack     int32
	stays    bool
	takes    bool
	tail     bool // new replicas start at the tiered offset
	demoted  bool
	cordoned bool
	largest  float64 // the largest replica that has room in one of its log dirs
}

// topic is a run of items.
type topic struct {
	first, end int32
	caps       goals.TopicCaps
	meanCost   float64
}

// item is a partition.
type item struct {
	partition *model.Partition
	topic     int32

	firstHome, homes int32 // its replicas before the plan, in problem.homes
	firstSeat, seats int32 // its replicas now, in state.seats
	weights          int32 // where those of a new replica start
	homeLeader       int32

	size, bytes, tailBytes float64 // what a new replica takes, and what it copies
	pairs                  int32   // of replicas that may share a rack
	copies                 int32   // how many new replicas it may have

	fixed       bool // nothing may change
	faultsOnly  bool // it may change only as far as its faults demand
	keepsLeader bool
	cordoned    bool // a broker that holds it is cordoned, so that it can change only by leaving that
	tiered      bool
}

// home is a replica as it was before the plan.
type home struct {
	broker  int32
	weights int32
	fault   int32
	pinned  bool
	size    float64
	lead    float64 // the cost of having it lead
}

func (p *problem) nowhere() int32 { return int32(len(p.brokers) - 1) }

func (p *problem) homesOf(it *item) []home { return p.homes[it.firstHome : it.firstHome+it.homes] }

// homeOn returns the item's replica on the broker before the plan, or nil.
func (p *problem) homeOn(it *item, b int32) *home {
	homes := p.homesOf(it)
	for i := range homes {
		if homes[i].broker == b {
			return &homes[i]
		}
	}
	return nil
}

func newProblem(survey *goals.Survey, request *Request, relieve *relief) *problem {
	p := &problem{survey: survey, request: request, gauges: len(survey.Gauges)}
	c := survey.Cluster
	for i := range c.Brokers {
		b := &c.Brokers[i]
		takes := b.Refuses() == model.Allowed
		p.brokers = append(p.brokers, broker{
			rack: int32(survey.Racks.Of[i]), stays: b.Stays(), takes: takes, tail: b.StartsAtTieredOffset, demoted: b.Demoted, cordoned: b.Cordoned(),
		})
		if takes {
			p.takers = append(p.takers, int32(i))
		}
	}
	p.brokers = append(p.brokers, broker{rack: noRack})
	p.setWants(relieve)

	partitions, replicas := p.setCharges()
	p.items, p.homes = make([]item, 0, partitions), make([]home, 0, replicas)
	p.weights = make([]float64, 0, 2*p.gauges*partitions)
	for i, caps := range survey.TopicCaps() {
		t := &c.Topics[i]
		run := topic{first: int32(len(p.items)), caps: caps}
		excluded := request.Settings.Excludes(t.Name)
		for j := range t.Partitions {
			it := p.newItem(t, &t.Partitions[j], excluded)
			it.topic = int32(i)
			p.items = append(p.items, it)
			run.meanCost += (it.bytes*p.perByte + p.perMove) / float64(len(t.Partitions))
		}
		run.end = int32(len(p.items))
		p.topics = append(p.topics, run)
	}
	return p
}

// setCharges sets the unit of cost, and counts what there is to plan.
func (p *problem) setCharges() (partitions, replicas int) {
	c := p.survey.Cluster
	typical := &model.Broker{}
	if len(p.takers) > 0 {
		typical = &c.Brokers[p.takers[len(p.takers)-1]]
	}
	bytes := 0.0
	for _, partition := range c.Partitions {
		partitions++
		replicas += len(partition.Replicas)
		bytes += partition.MoveCost(typical) * float64(len(partition.Replicas))
	}
	charge := max(leastMoveCharge, moveCharge*bytes/float64(max(1, replicas)))
	p.perByte = float64(max(1, len(p.takers))) / (bytes + charge*float64(max(1, replicas)))
	p.perMove = charge * p.perByte
	p.perLeader = leaderCharge * p.perMove
	p.leastGain = max(negligible, p.perLeader/10)
	return partitions, replicas
}

func (p *problem) newItem(t *model.Topic, partition *model.Partition, excluded bool) item {
	survey, request := p.survey, p.request
	it := item{
		partition: partition, firstHome: int32(len(p.homes)), seats: int32(survey.Factor(t, partition)),
		size: partition.LocalBytes, tiered: t.Tiered,
		bytes: partition.MoveCost(&model.Broker{}), tailBytes: partition.MoveCost(&model.Broker{StartsAtTieredOffset: true}),
		fixed:      survey.Cluster.Frozen(partition) != model.Allowed,
		faultsOnly: excluded || request.mendsOnly() || request.Resting[t.Key(partition)],
	}
	for _, id := range partition.Replicas {
		b := int32(survey.Index(id))
		if b < 0 {
			b, it.fixed = p.nowhere(), true
		}
		if id == survey.Leader(partition) {
			it.homeLeader = b
		}
		it.cordoned = it.cordoned || p.brokers[b].cordoned
		p.homes = append(p.homes, home{broker: b, size: t.DiskOn(partition, id)})
		it.homes++
	}
	if it.fixed {
		it.seats = it.homes
	}
	if !request.LeadersOnly {
		it.copies = it.seats
	}
	it.weights = p.weigh(partition, it.size, it.seats)
	homes := p.homesOf(&it)
	for i := range homes {
		if homes[i].weights = it.weights; homes[i].size != it.size {
			homes[i].weights = p.weigh(partition, homes[i].size, it.seats)
		}
	}
	if !it.fixed {
		p.judgeHomes(&it, excluded)
	}
	return it
}

// weigh stores the loads of a replica of that size, and returns where they start.
func (p *problem) weigh(partition *model.Partition, size float64, factor int32) int32 {
	start := len(p.weights)
	p.weights = slices.Grow(p.weights, 2*p.gauges)[:start+2*p.gauges]
	follower, leader := p.weights[start:start+p.gauges], p.weights[start+p.gauges:]
	p.survey.Weigh(partition, size, int(factor), follower, leader)
	for g := range follower {
		unit := p.survey.Gauges[g].Unit
		follower[g], leader[g] = follower[g]/unit, (leader[g]-follower[g])/unit
	}
	return int32(start)
}

// judgeHomes marks which of the item's replicas must go, which must stay, and which can lead.
func (p *problem) judgeHomes(it *item, excluded bool) {
	survey, request, partition := p.survey, p.request, it.partition
	homes := p.homesOf(it)
	mendsRacks := request.pursues(model.GoalRacks) && !excluded
	atFault := it.seats != it.homes || it.cordoned && mendsRacks && survey.Crowded(partition)
	it.keepsLeader = it.faultsOnly
	pairs := int32(0)
	for i := range homes {
		h, id := &homes[i], partition.Replicas[i]
		stranded := survey.Stranded(partition, id)
		switch {
		case stranded && (request.pursues(model.GoalRepair) || it.seats < it.homes):
			if h.fault, atFault = strandedFault, true; survey.Serves(partition, id) {
				h.fault = leavingFault
			}
		case it.seats < it.homes && !survey.Serves(partition, id):
			h.fault = laggingFault
		case stranded || !survey.Cluster.Brokers[h.broker].Up():
			h.pinned = true
		}
		h.lead = p.leadCost(it, h, id)
		if h.broker == it.homeLeader && h.pinned {
			it.keepsLeader = true
		}
		for _, other := range homes[:i] {
			if p.brokers[other.broker].rack == p.brokers[h.broker].rack {
				pairs++
			}
		}
	}
	it.pairs = int32(survey.Racks.Pairs(int(it.seats)))
	if !mendsRacks && it.seats == it.homes {
		it.pairs = max(it.pairs, pairs)
	}
	if it.cordoned && atFault {
		it.cordoned = false
		for i := range homes {
			if p.brokers[homes[i].broker].cordoned {
				homes[i].fault, homes[i].pinned = max(homes[i].fault, leavingFault), false
			}
		}
	}
}

func (p *problem) leadCost(it *item, h *home, id model.BrokerID) float64 {
	demoted := p.brokers[h.broker].demoted
	switch {
	case h.broker == it.homeLeader && demoted && p.request.pursues(model.GoalDemotion) && p.survey.LedByDemoted(it.partition):
		return demotedLeader
	case h.broker == it.homeLeader:
		return 0
	case !p.survey.MayLead(it.partition, id):
		return impossibleLeader
	case demoted:
		return demotedLeader
	}
	if held, known := it.partition.CopyOn(id); known && it.thin(held.Bytes) {
		return thinCharge * p.perLeader
	}
	return p.perLeader
}

// shuns reports whether the item must keep away from the broker.
func (p *problem) shuns(it *item, b int32) bool {
	c := p.survey.Cluster
	return p.shunned != nil && slices.Contains(p.shunned(c.Topics[it.topic].Key(it.partition)), c.Brokers[b].ID)
}

// thin reports whether a replica with so many local bytes has much less than its peers.
func (it *item) thin(bytes float64) bool { return it.tiered && bytes < it.size/2 }

// roomOn gives the bytes that may still arrive on a broker, in all and in one piece.
func roomOn(b *model.Broker, space *model.Space, limits model.Limits) (total, largest float64) {
	left := func(limit float64, dir string) float64 {
		if limit == 0 {
			return math.Inf(1)
		}
		return limit - space.Used(b.ID, dir)
	}
	total = left(limits.Of(b)[model.Disk], "")
	if len(b.Dirs) < 2 {
		return total, math.Inf(1)
	}
	inDirs := 0.0
	for i := range b.Dirs {
		if dir := &b.Dirs[i]; dir.Usable() {
			room := max(0, left(limits.OfDir(dir), dir.Path))
			inDirs, largest = inDirs+room, max(largest, room)
		}
	}
	return min(total, inDirs), largest
}
