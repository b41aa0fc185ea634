package estimate

import "math"

const (
	levelMemory = 5 * 60 // seconds
	// A sample is a surprise if it is off by more than surpriseShare of the level and surpriseSpreads times the usual deviation.
	surpriseShare   = 0.1
	surpriseSpreads = 3
	// A surprise becomes a shift once samples within shiftAgreement of each other have borne it out for shiftEvidence seconds.
	shiftAgreement = 0.15
	shiftEvidence  = 29
)

// level follows a rate. It is the mean of the last few minutes, so that noise and bursts do not move it, but when
// the rate shifts and stays there, it starts again from the new one.
type level struct {
	mean, spread float64
	seen         memory
	// surprise is the mean of the samples since the last surprise, for as long as they agree with it.
	surprise    float64
	surpriseFor memory
}

func (l *level) known() bool { return l.seen > 0 }

func (l *level) add(sample, seconds float64) {
	deviation, fromSurprise := math.Abs(sample-l.mean), math.Abs(sample-l.surprise)
	if !l.known() {
		deviation = 0
	}
	agrees := l.surpriseFor > 0 && fromSurprise <= min(deviation/2, shiftAgreement*max(sample, l.surprise))
	if !agrees {
		l.surpriseFor = 0
	}
	if agrees || deviation > max(surpriseShare*l.mean, surpriseSpreads*l.spread) {
		approach(&l.surprise, sample, l.surpriseFor.admit(seconds, levelMemory))
	}
	approach(&l.spread, deviation, min(1, seconds/levelMemory))
	approach(&l.mean, sample, l.seen.admit(seconds, levelMemory))
	if agrees && l.surpriseFor >= shiftEvidence {
		l.mean, l.seen, l.surpriseFor = l.surprise, l.surpriseFor, 0
	}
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
