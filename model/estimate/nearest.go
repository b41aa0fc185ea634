package estimate

import (
	"math"
	"time"
)

const nearestMemory = 5 * time.Minute

// nearestModel finds the share of a topic's reads that are served by whichever replica is nearest. Kafka does not
// count them apart, but over the brokers they follow the replicas that each holds, where other reads follow its leaders.
type nearestModel struct {
	share float64
	at    time.Time
	// Fading sums over the brokers' samples of led weight (l), held weight (h) and bytes out (o), and of their products.
	l, h, o, ll, lh, hh, lo, ho, oo float64
}

func (n *nearestModel) add(led, held, out, seconds float64, at time.Time) {
	keep := 1.0
	if at.After(n.at) {
		keep, n.at = math.Exp(-at.Sub(n.at).Seconds()/nearestMemory.Seconds()), at
	}
	sums := [...]*float64{&n.l, &n.h, &n.o, &n.ll, &n.lh, &n.hh, &n.lo, &n.ho, &n.oo}
	for i, term := range [...]float64{led, held, out, led * led, led * held, held * held, led * out, held * out, out * out} {
		*sums[i] = *sums[i]*keep + term*seconds
	}
}

// fit changes the share only for one that explains the samples far better. Where leaders are spread like the replicas
// any share fits, and the one last seen stays; so does it where partitions are merely read unevenly.
func (n *nearestModel) fit() {
	const steps, worthNoting, farBetter = 20, 0.01, 0.2
	best, present := n.share, n.misfit(n.share)
	if present <= worthNoting*n.oo {
		return
	}
	for step := range steps + 1 {
		if share := float64(step) / steps; n.misfit(share) < n.misfit(best) {
			best = share
		}
	}
	if n.misfit(best) < farBetter*present {
		n.share = best
	}
}

// misfit is the least sum of squared errors with that share.
func (n *nearestModel) misfit(share float64) float64 {
	rest := 1 - share
	xx, xo := rest*rest*n.ll+2*rest*share*n.lh+share*share*n.hh, rest*n.lo+share*n.ho
	if xx <= 0 {
		return n.oo
	}
	return n.oo - xo*xo/xx
}

// fanOut is the bytes read for each unit of weight.
func (n *nearestModel) fanOut() float64 {
	if weight := (1-n.share)*n.l + n.share*n.h; weight > 0 {
		return n.o / weight
	}
	return 0
}
