package units

import (
	"math"
	"testing"
)

func FuzzAmountsAreFiniteAndNotNegative(f *testing.F) {
	for _, seed := range []string{"1,500.5 MiB", "10Gbit/s", "9TB/day", "1.5h", "7d", "10%", "18EB", "292y"} {
		f.Add(seed)
	}
	seconds := func(text string) (float64, error) { d, err := ParseDuration(text); return d.Seconds(), err }
	f.Fuzz(func(t *testing.T, text string) {
		for i, parse := range []func(string) (float64, error){ParseBytes, ParseRate, ParseShare, seconds} {
			if n, err := parse(text); err == nil && !(n >= 0 && n < math.Inf(1)) {
				t.Errorf("parser %d reads %q as %g", i, text, n)
			}
		}
	})
}
