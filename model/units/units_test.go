package units

import (
	"strings"
	"testing"
	"time"
)

func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q gives %v, %v; want an error that quotes it", text, got, err)
		}
	}
}

func TestParseBytes(t *testing.T) {
	check(t, ParseBytes,
		map[string]float64{"512MiB": 512 << 20, "1.5 TB": 1.5e12, " 10gb ": 1e10, "500G": 5e11, "1,000": 1000, "0": 0, ".5GB": 5e8},
		"", "1,5GB", "-1GB", "ten", "10 parsecs", "10MB/s", "NaN", "1e400")
}

func TestParseRate(t *testing.T) {
	check(t, ParseRate,
		map[string]float64{
			"10MB/s": 1e7, "10 MB / s": 1e7, "10mb/s": 1e7, "10MBps": 1e7, "10MB": 1e7, "1MiB/sec": 1 << 20, "86.4GB/day": 1e6,
			"10Gbit/s": 1.25e9, "10Gbps": 1.25e9, "10gbps": 1.25e9, "80Mb/s": 1e7,
		},
		"", "fast", "10MB/fortnight", "1,5MB/s", "-5MB/s")
}

func TestParseDuration(t *testing.T) {
	check(t, ParseDuration,
		map[string]time.Duration{"7d": 7 * day, "1.5h": 90 * time.Minute, "1h 30m": 90 * time.Minute, "90s": 90 * time.Second, "2w": 14 * day},
		"", "7", "-1h", "soon")
}

func TestParseShare(t *testing.T) {
	check(t, ParseShare, map[string]float64{"10%": 0.1, "25 %": 0.25, "0.1": 0.1, "100%": 1}, "", "10", "1", "-5%", "101%", "NaN")
}

func TestWriting(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(2.1e12), "2.1 TB"}, {Rate(1e7), "10 MB/s"}, {Share(0.125), "12%"},
		{Duration(80*time.Minute + 5*time.Second), "1h20m"}, {Duration(0), "0s"},
		{Count(1, "move"), "1 move"}, {Count(4000, "move"), "4,000 moves"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
