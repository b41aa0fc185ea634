package testbed_test

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"evenkeel/internal/testbed"
)

func throttleListsAreLists(b *bed) {
	b.create(testbed.Topic{Name: "lists"}, 1)
	topic := topicNamed("lists")
	for _, step := range []struct {
		change change
		want   string
	}{
		{unset(leaderList), "DEFAULT_CONFIG "},
		{subtract(leaderList, "0:1"), "DYNAMIC_TOPIC_CONFIG "},
		{set(leaderList, "0:1, 7:99"), "DYNAMIC_TOPIC_CONFIG 0:1,7:99"},
		{set(leaderList, "0:1"), "DYNAMIC_TOPIC_CONFIG 0:1"},
		{add(leaderList, "0:1,0:2"), "DYNAMIC_TOPIC_CONFIG 0:1,0:2"},
		{subtract(leaderList, "0:1,0:3"), "DYNAMIC_TOPIC_CONFIG 0:2"},
		{subtract(leaderList, "0:2"), "DYNAMIC_TOPIC_CONFIG "},
		{unset(leaderList), "DEFAULT_CONFIG "},
		{set(leaderList, "*"), "DYNAMIC_TOPIC_CONFIG *"},
		{subtract(leaderList, "0:1"), "DYNAMIC_TOPIC_CONFIG *"},
	} {
		b.must(b.alter(topic, step.change))
		b.reads(topic, leaderList, step.want)
	}
	b.refused("appending to a star", b.alter(topic, add(leaderList, "0:1")), kerr.InvalidConfig)
	b.refused("a list of something else", b.alter(topic, set(leaderList, "all")), kerr.InvalidConfig)
	b.refused("two changes of one key", b.alter(topic, add(followerList, "0:1"), subtract(followerList, "0:2")), kerr.InvalidRequest)
	b.refused("an unknown topic", b.alter(topicNamed("missing"), unset(leaderList)), kerr.UnknownTopicOrPartition)
}

func ratesReadBackBySource(b *bed) {
	b.reads(broker(2), leaderRate, "absent")
	b.reads(broker(2), "num.io.threads", b.config(broker(1), "num.io.threads"))
	b.must(b.alter(clusterDefault, set(leaderRate, "7000000")))
	b.reads(broker(2), leaderRate, "DYNAMIC_DEFAULT_BROKER_CONFIG 7000000")
	b.must(b.alter(broker(2), set(leaderRate, "5000000")))
	b.reads(broker(2), leaderRate, "DYNAMIC_BROKER_CONFIG 5000000")
	b.must(b.alter(clusterDefault, unset(leaderRate)))
	b.must(b.alter(broker(2), unset(leaderRate), unset(followerRate)))
	b.reads(broker(2), leaderRate, "absent")

	misdirected := broker(2)
	misdirected.via = 3
	b.refused("a change through another broker", b.alter(misdirected, set(leaderRate, "1")), kerr.InvalidRequest)
	b.refused("a rate that is not a whole number", b.alter(broker(2), set(leaderRate, "1e6")), kerr.InvalidRequest)
}

// growth measures the growth of broker 3's replica in bytes per second.
func (b *bed) growth(topic string, d time.Duration) float64 {
	size, start := b.size(3, topic), b.cluster.Now()
	b.sleep(d)
	return (b.size(3, topic) - size) / b.cluster.Now().Sub(start).Seconds()
}

func followerThrottlePacesAMove(b *bed) {
	b.create(testbed.Topic{Name: "paced", Bytes: 30e6, Configs: map[string]string{followerList: "0:3"}}, 1)
	b.setBroker(3, followerRate, "2000000")
	b.must(b.reassign("paced", ids{1, 3}))
	b.until("the copy has begun", func() bool { return b.size(3, "paced") > 0 })
	b.within("the first bytes", b.size(3, "paced"), 0, 6e6)
	b.within("bytes per second", b.growth("paced", 4*time.Second), 0.7e6, 2.7e6)
	b.within("the offset lag of a follower that is far behind", float64(b.copyOn(3, "paced", false).OffsetLag), 0, 0)

	raised := b.cluster.Now()
	b.setBroker(3, followerRate, "100000000")
	b.becomes("paced", "[1 3] leader 1 isr [1 3]")
	b.within("seconds to the end after a raise", b.cluster.Now().Sub(raised).Seconds(), 0, 6)
}

func leaderThrottleBursts(b *bed) {
	b.create(testbed.Topic{Name: "burst", Bytes: 20e6}, 2, 1)
	b.must(b.alter(topicNamed("burst"), set(leaderList, "0:2")))
	b.setBroker(2, leaderRate, "1000000")
	b.sleep(5 * time.Second) // its follower's empty fetches open the window
	b.must(b.reassign("burst", ids{2, 1, 3}))
	b.until("the copy has begun", func() bool { return b.size(3, "burst") > 0 })
	b.sleep(time.Second)
	b.within("the burst, in seconds of the rate", b.size(3, "burst")/1e6, 5, 14)
}

func inSyncTrafficSpendsTheThrottle(b *bed) {
	b.create(testbed.Topic{Name: "busy", Configs: map[string]string{followerList: "*"}}, 1, 2)
	b.create(testbed.Topic{Name: "starved", Bytes: 3e6, Configs: map[string]string{followerList: "0:2"}}, 1)
	b.setBroker(2, followerRate, "100000")
	producer := b.produce("busy", 1e6)
	b.until("the throttle is spent", func() bool { return producer.Acknowledged() > 100 })
	b.must(b.reassign("starved", ids{1, 2}))
	b.stays("starved", "[1 2] leader 1 isr [1] adding [2] removing []")
	b.within("the bytes copied", b.size(2, "starved"), 0, 1.1e6)
	b.becomes("busy", "[1 2] leader 1 isr [1 2]")
}
