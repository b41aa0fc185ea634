package estimate

import "math"

const (
	levelMemory = 5 * 60 // seconds
	// A sample is a surprise if it is off by more than shiftShare of the level and shiftSpreads times the usual deviation.
	shiftShare   = 0.1
	shiftSpreads = 3
)

// level follows a rate. It is the mean of the last few minutes, so that noise and bursts do not move it, but two
// surprises in a row on the same side are a shift, and it starts again from there.
type level struct {
	mean, spread float64
	weight       float32 // seconds
	surprise     int8    // the side of the last sample, if that was one
	known        bool
}

func (l *level) add(sample, seconds float64) {
	if !l.known || l.weight == 0 {
		*l = level{mean: sample, spread: l.spread, weight: float32(seconds), known: true}
		return
	}
	deviation, side := math.Abs(sample-l.mean), int8(0)
	if deviation > max(shiftShare*l.mean, shiftSpreads*l.spread) {
		side = int8(math.Copysign(1, sample-l.mean))
	}
	l.spread += (deviation - l.spread) * min(1, seconds/levelMemory)
	if side != 0 && side == l.surprise {
		l.mean, l.weight = sample, 0 // this sample may straddle the shift, so the next replaces it
		return
	}
	weight := memory(l.weight)
	l.mean += (sample - l.mean) * weight.admit(seconds, levelMemory)
	l.weight, l.surprise = float32(weight), side
}

// memory is the seconds of samples that stand behind a running mean.
type memory float64

// admit counts in a sample, and gives the share that it takes of the mean. Up to the limit, all samples weigh alike.
func (m *memory) admit(seconds, limit float64) float64 {
	if seconds <= 0 {
		return 0
	}
	*m = memory(max(seconds, min(float64(*m)+seconds, limit)))
	return seconds / float64(*m)
}

// approach moves a running mean by a sample's share.
func approach(mean *float64, sample, share float64) { *mean += (sample - *mean) * share }
