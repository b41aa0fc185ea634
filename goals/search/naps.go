package search

// Most partitions are light and content where they are. One that a visit leaves unchanged sits out some
// sweeps, the more the lighter it is, so that the work goes to the heavy ones that decide a plan's cost.
const (
	meanNap    = 12 // the longest nap of an item of mean weight, in sweeps
	longestNap = 40
)

type nap struct{ left, length, longest uint8 }

// dozes reports whether the item sits out this sweep.
func (n *nap) dozes() bool {
	if n.left == 0 {
		return false
	}
	n.left--
	return true
}

// heft is the load of the item's leader in the gauge where that is greatest, counts aside.
func (p *problem) heft(i int32) (most float64) {
	weights := p.weights[p.items[i].weights:]
	for g := range p.gauges {
		if !p.wants[g].whole {
			most = max(most, weights[g]+weights[p.gauges+g])
		}
	}
	return most
}

func (o *optimizer) initNaps() {
	weights, mean := make([]float64, len(o.items)), negligible
	for i := range o.items {
		weights[i] = o.heft(int32(i))
		mean += weights[i] / float64(len(o.items))
	}
	// A few partitions are quick to visit, and none of them can be spared.
	longest := min(longestNap, float64(len(o.items)/20))
	for i, weight := range weights {
		o.naps[i].longest = uint8(min(longest, meanNap*mean/(weight+negligible)))
	}
}

// rest sets the item's next nap after a visit.
func (o *optimizer) rest(i int32, changed bool) {
	n := &o.naps[i]
	if n.length = min(2*n.length+2, n.longest); changed {
		n.length = 0
	}
	n.left = uint8(o.pick(int(n.length) + 1))
}
