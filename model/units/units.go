// Package units reads and writes sizes, rates, durations and shares as people do.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	prometheus "github.com/prometheus/common/model"
)

const day = 24 * time.Hour

// amount allows commas only between thousands: "1,5GB" would otherwise be read as 15 GB.
var amount = regexp.MustCompile(`^(\d*|\d{1,3}(,\d{3})+)(\.\d+)? *[a-zA-Z]*$`)

// inBits matches the units of links, such as Gbit, Gbps and Mb. A plain "mb" means bytes.
var inBits = regexp.MustCompile(`(?:([kKmMgGtT])(?:[bB]its?|bps)|([KMGT])b)$`)

// ParseBytes reads a size such as "512MiB", "1.5 TB" or "1000".
func ParseBytes(text string) (float64, error) {
	trimmed := strings.TrimSpace(text)
	n, err := humanize.ParseBytes(trimmed)
	if err != nil || !amount.MatchString(trimmed) {
		return 0, fmt.Errorf("%q is not a size such as 512MiB or 1.5TB", text)
	}
	return float64(n), nil
}

// ParseRate reads bytes per second from "10MB/s", "10MB", "9TB/day" or "10Gbit/s".
func ParseRate(text string) (float64, error) {
	size, period, _ := strings.Cut(strings.TrimSpace(text), "/")
	size = strings.TrimSpace(size)
	per, known := periods[strings.ToLower(strings.TrimSpace(period))]
	if inBits.MatchString(size) {
		size, per = inBits.ReplaceAllString(size, "${1}${2}B"), 8*per
	}
	bytes, err := ParseBytes(strings.TrimSuffix(size, "ps"))
	if err != nil || !known {
		return 0, fmt.Errorf("%q is not a rate such as 10MB/s or 9TB/day", text)
	}
	return bytes / per.Seconds(), nil
}

var periods = map[string]time.Duration{
	"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second,
	"min": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour, "d": day, "day": day,
}

// ParseDuration reads a length of time such as "90s", "1.5h" or "7d".
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ReplaceAll(strings.TrimSpace(text), " ", "")
	if d, err := prometheus.ParseDuration(compact); err == nil {
		return time.Duration(d), nil
	}
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a length of time such as 90s, 2h or 7d", text)
}

// ParseShare reads "10%" or "0.1" as 0.1. A bare number of 1 or more is ambiguous, and refused.
func ParseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share <= 1) || !percent && share == 1 {
		return 0, fmt.Errorf("%q is not a share from 0%% to 100%%, such as 10%%", text)
	}
	return share, nil
}

// Bytes writes a size, such as "1.5 TB".
func Bytes(n float64) string { return humanize.Bytes(uint64(math.Round(max(0, n)))) }

// Rate writes bytes per second, such as "10 MB/s".
func Rate(n float64) string { return Bytes(n) + "/s" }

// Share writes a share, such as "10%".
func Share(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Duration writes a length of time to about two units, such as "1h20m".
func Duration(d time.Duration) string {
	precision := time.Second
	switch {
	case d >= day:
		precision = time.Hour
	case d >= time.Hour:
		precision = time.Minute
	}
	return prometheus.Duration(max(0, d).Round(precision)).String()
}

// Count writes a number of things, such as "1 replica" or "4,000 replicas".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
