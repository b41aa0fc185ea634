package balancer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"evenkeel/balancer/policy"
	"evenkeel/model"
)

// TestRandomStories throws events at the daemon in any order. Once every broker is back and restored,
// it must come to rest by itself with every replica in place, the racks kept and no throttle left.
func TestRandomStories(t *testing.T) {
	for seed := range uint64(storySeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &story{daemon: newDaemon(t, newFake(monday()))}
			var told []string
			tell := func(format string, args ...any) {
				told = append(told, fmt.Sprintf(format, args...))
				if err := s.tell(told[len(told)-1]); err != nil {
					t.Fatalf("%s\n%v\n%s", strings.Join(told, "\n"), err, s.transcript())
				}
				s.refusal = nil // many of the commands make no sense at the time
			}
			random := rand.New(rand.NewPCG(seed, 0))
			tell("brokers 1/a 2/b 3/c 4/a 5/b 6/c disk=500G network=100M")
			tell("topic orders partitions=24 size=%dG in=500k out=1M on=1,2,3,4,5,6", 1+random.IntN(5))
			tell("topic logs partitions=12 rf=2 size=1G in=200k on=1,2,3")
			tell("noise 5%%")
			tell("set waits.rest=10m")
			tell("set waits.learn=0s")
			tell("set daily.bytes=100%%")
			tell("set daily.leaders=100%%")
			minute := 0
			at := func(later int) string { minute += later; return fmt.Sprintf("@ %02d:%02d", minute/60, minute%60) }
			for range 16 {
				tell("%s %s", at([]int{0, 1, 2, 10, 35}[random.IntN(5)]), s.randomEvent(random))
			}
			tell("%s resume", at(1))
			for _, b := range slices.Clone(s.kafka.c.Brokers) {
				if b.Down {
					tell("%s start %d", at(0), b.ID)
				}
			}
			tell("%s", at(5))
			for _, b := range s.kafka.c.Brokers {
				tell("%s restore %d", at(0), b.ID)
			}
			tell("%s", at(180))
			writes := s.kafka.writes
			tell("%s", at(60))
			tell("? writes=%d moving=0 throttles=0 crowded=0", writes)
			tell("? alert none")
			for _, b := range s.Status().Brokers {
				if b.Health != policy.Up || b.Role != policy.Member || b.Replicas == 0 {
					t.Errorf("%+v\n%s\n%s", b, strings.Join(told, "\n"), s.transcript())
				}
			}
			for topic, p := range s.kafka.c.Partitions {
				if want := map[string]int{"orders": 3, "logs": 2}[topic.Name]; len(p.Replicas) != want || len(p.State.ISR) != want {
					t.Errorf("%s is on %v, with %v in sync", topic.Key(p), p.Replicas, p.State.ISR)
				}
			}
		})
	}
}

func (s *story) randomEvent(random *rand.Rand) string {
	brokers := s.kafka.c.Brokers
	b := brokers[random.IntN(len(brokers))]
	toggle := "stop"
	if b.Down {
		toggle = "start"
	} else if down := slices.IndexFunc(brokers, func(b model.Broker) bool { return b.Down }); down >= 0 && random.IntN(2) == 0 {
		toggle, b = "start", brokers[down]
	}
	events := []string{
		fmt.Sprint(toggle, " ", b.ID), fmt.Sprint(toggle, " ", b.ID), fmt.Sprint(toggle, " ", b.ID),
		fmt.Sprint("remove ", b.ID), fmt.Sprint("demote ", b.ID), fmt.Sprint("restore ", b.ID),
		fmt.Sprintf("join %d/%c", len(brokers)+1, 'a'+len(brokers)%3),
		"daemon restart", "pause for=20m", "resume", "cancel", "apply plan",
	}
	return events[random.IntN(len(events))]
}
