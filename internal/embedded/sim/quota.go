package sim

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// quotaSamples is Kafka's replication.quota.window.num. Each sample is a second long.
const quotaSamples = 11

// quota is one of a broker's throttles. Like Kafka's, it compares a rate with the mean over a sliding window.
type quota struct {
	rate    float64 // infinite if none is set
	samples [quotaSamples]sample
}

type sample struct {
	second int64
	bytes  float64
}

// secondOf numbers the second that ends at or after a time.
func secondOf(t time.Duration) int64 { return int64((t + time.Second - 1) / time.Second) }

func (q *quota) record(now time.Duration, bytes float64) {
	second := secondOf(now)
	s := &q.samples[second%quotaSamples]
	if s.second != second {
		*s = sample{second: second}
	}
	s.bytes += bytes
}

// recordSteady records traffic that has flowed evenly up to now.
func (q *quota) recordSteady(now, elapsed time.Duration, bytesPerSec float64) {
	for from := now - min(elapsed, quotaSamples*time.Second); from < now; {
		to := min(now, from.Truncate(time.Second)+time.Second)
		q.record(to, bytesPerSec*(to-from).Seconds())
		from = to
	}
}

// headroom is the bytes that may pass before the quota is spent. The window reaches back to its oldest sample, even an empty one.
func (q *quota) headroom(now time.Duration) float64 {
	current := secondOf(now)
	oldest, used := current, 0.0
	for _, s := range q.samples {
		if s.second > max(0, current-quotaSamples) {
			oldest, used = min(oldest, s.second), used+s.bytes
		}
	}
	return q.rate*max(1, now.Seconds()-float64(oldest-1)) - used
}

// chargeSteady records the listed traffic that is in sync. A leader samples every fetch of every follower, so
// after a quiet time it lets a whole window through at once. A follower samples only what is listed.
func (b *Broker) chargeSteady(now, elapsed time.Duration) {
	const crumbs = 0.5 // what rounding leaves of a load that was taken off
	if b.steady.followers > crumbs {
		b.sending.recordSteady(now, elapsed, max(0, b.steady.listedOut))
	}
	if b.steady.listedIn > crumbs {
		b.receiving.recordSteady(now, elapsed, b.steady.listedIn)
	}
}

// chargeQuotas records bytes that a follower has fetched.
func (c *Cluster) chargeQuotas(follower *Replica, bytes float64) {
	if leader := follower.Partition.Leader; leader.listedAsLeader {
		leader.Broker.sending.record(c.clock, bytes)
	}
	if follower.listedAsFollower {
		follower.Broker.receiving.record(c.clock, bytes)
	}
}

// throttleList is the elements of a list of throttled replicas: partition:broker pairs, or a lone star.
type throttleList []string

var throttlePair = regexp.MustCompile(`^\d+:\d+$`)

func (l throttleList) valid() bool {
	return slices.Equal(l, throttleList{"*"}) || !slices.ContainsFunc(l, func(pair string) bool { return !throttlePair.MatchString(pair) })
}

func (l throttleList) names(r *Replica) bool {
	return len(l) > 0 && (l[0] == "*" || slices.Contains(l, fmt.Sprintf("%d:%d", r.Partition.ID, r.Broker.ID)))
}

func (r *Replica) readThrottleLists() {
	t := r.Partition.Topic
	r.listedAsLeader, r.listedAsFollower = t.leadersListed.names(r), t.followersListed.names(r)
}
