package estimate

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func TestALevelFollowsAShiftWithinNinetySeconds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := rapid.Float64Range(0, 1e9).Draw(t, "from"), rapid.Float64Range(1, 1e9).Draw(t, "to")
		seconds, straddle := rapid.Float64Range(5, 30).Draw(t, "seconds"), rapid.Float64Range(0, 1).Draw(t, "straddle")
		var l level
		for range 100 {
			l.add(from, seconds)
		}
		l.add(from+straddle*(to-from), seconds)
		for range int(90 / seconds) {
			l.add(to, seconds)
		}
		if math.Abs(l.mean-to) > 0.12*max(to, l.mean) {
			t.Fatalf("the level is %g", l.mean)
		}
	})
}

func TestALevelAveragesNoiseAndBursts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, test := range map[string]struct {
		sample    func(i int) float64 // with a mean of 1
		tolerance float64
	}{
		"noise of 20%":             {func(int) float64 { return 1 + 0.2*random.NormFloat64() }, 0.1},
		"a burst each minute":      {func(i int) float64 { return float64(6 * max(0, i%6-4)) }, 0.1},
		"on and off by the minute": {func(i int) float64 { return float64(2 * (i / 6 % 2)) }, 0.12},
	} {
		var l level
		for i := range 8640 { // a day
			if l.add(test.sample(i), 10); i > 180 && math.Abs(l.mean-1) > test.tolerance {
				t.Errorf("%s: the level is %g after %d samples", name, l.mean, i)
				break
			}
		}
	}
}

func TestCostsAreLearntFromNoisySamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth := work{rapid.Float64Range(20e-6, 600e-6).Draw(t, "request"), rapid.Float64Range(0.5e-9, 5e-9).Draw(t, "byte"), 0, rapid.Float64Range(0, 0.3).Draw(t, "base")}
		random, m := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), newCostModel(defaultCosts)
		for range 1000 {
			w := work{3 * random.Float64() / truth[requests], 3 * random.Float64() / truth[handledBytes], 2e8 * random.Float64(), 1}
			m.add(w, w.dot(truth)+0.1*random.NormFloat64(), 30, 12)
		}
		m.fit()
		for _, kind := range []int{requests, handledBytes} {
			if math.Abs(m.learnt[kind]/truth[kind]-1) > 0.1 {
				t.Fatalf("learnt %v", m.learnt)
			}
		}
	})
}

func TestATrendSeesThroughRetentionChecks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const inbound, checkEvery = 100e6, 300
		net, phase := rapid.Float64Range(-inbound, inbound).Draw(t, "net"), rapid.IntRange(0, checkEvery).Draw(t, "phase")
		var growth trend
		for at := 0; at < 7200; at += 10 {
			growth.add(1e12+net*float64(at)+inbound*float64((at+phase)%checkEvery), 10)
			if slope, _ := growth.perSecond(); at > 1800 && math.Abs(slope-net) > 0.05*inbound {
				t.Fatalf("after %d s the slope is %g", at, slope)
			}
		}
	})
}
