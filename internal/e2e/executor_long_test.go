//go:build long

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// dynamicConfigs reads every config that is set on a broker or a topic.
func dynamicConfigs(t *testing.T, client *kadm.Client, brokers []int32, topics ...string) map[string]string {
	configs := map[string]string{}
	for _, resource := range slices.Concat(must(client.DescribeBrokerConfigs(t.Context(), brokers...)), must(client.DescribeTopicConfigs(t.Context(), topics...))) {
		check(t, resource.Err)
		for _, config := range resource.Configs {
			if config.Source == kmsg.ConfigSourceDynamicBrokerConfig || config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				configs[resource.Name+" "+config.Key] = config.MaybeValue()
			}
		}
	}
	return configs
}

func TestADrainSurvivesKills(t *testing.T) {
	cluster := kafkatest.Start(t, testbed.Spec{Brokers: 5, Racks: 1})
	var assignment [][]model.BrokerID
	for i := range model.BrokerID(12) { // broker 4 is empty, and so is the main destination
		assignment = append(assignment, [][]model.BrokerID{{5, 1 + i%3, 1 + (i+1)%3}, {1 + i%3, 5, 1 + (i+1)%3}}[i%2])
	}
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "orders", Assignment: assignment, Bytes: 15e6, Configs: map[string]string{
		"min.insync.replicas": "2", string(model.Senders): "0:5,40:1", string(model.Receivers): "41:2",
	}}))
	connection := must(testbed.Connect(cluster))
	defer connection.Close()
	client := kadm.NewClient(connection)
	must(client.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: string(model.SendRate), Value: new("88000000")}, {Name: string(model.ReceiveRate), Value: new("99000000")}}, 1, 4))
	producer := must(testbed.StartProducer(t.Context(), cluster, testbed.Stream{Topic: "orders", BytesPerSec: 120e3}))
	d := serve(t, cluster, append(unaskedOff, "EVENKEEL_MOVES_THROTTLE=1.5MB/s"))
	d.await("it may act", (*v1.Status).GetActing)
	configs := func() map[string]string {
		return dynamicConfigs(t, client, []int32{1, 2, 3, 4, 5}, "orders", "__consumer_offsets")
	}
	before := configs()
	receiving := func(id model.BrokerID) bool {
		return slices.ContainsFunc(describe(t, cluster).Topic("orders").Partitions, func(p model.Partition) bool { return slices.Contains(p.State.Adding, id) })
	}

	d.run("broker", "remove", "5")
	for kill := range 5 {
		time.Sleep(time.Duration(kill*kill) * 700 * time.Millisecond) // the first lands while the run is being set up
		status := d.await("the drain is running", func(s *v1.Status) bool { return s.GetRun().GetRun().GetProgress() != nil })
		d.stop(syscall.SIGKILL)
		t.Logf("killed at %v", status.GetRun().GetRun().GetProgress())
		d.restart()
		if kill == 2 {
			d.await("broker 4 is receiving", func(*v1.Status) bool { return receiving(4) })
			check(t, cluster.Kill(4))
			time.Sleep(15 * time.Second)
			check(t, cluster.Start(t.Context(), 4))
		}
	}
	d.run("broker", "remove", "5", "--wait")
	for topic, p := range describe(t, cluster).Partitions {
		if slices.Contains(p.Holders(), 5) || len(p.Holders()) != 3 {
			t.Errorf("%s is on %v", topic.Key(p), p.Holders())
		}
	}
	during := configs()
	delete(during, "5 "+string(model.CordonedDirs))
	d.run("broker", "restore", "5")
	d.await("the cordon is lifted", func(*v1.Status) bool { return !describe(t, cluster).Broker(5).Cordoned() })
	if after := configs(); !maps.Equal(before, during) || !maps.Equal(before, after) {
		t.Errorf("the configs were\n%v, after the drain\n%v, and at last\n%v", before, during, after)
	}
	check(t, producer.Verify(t.Context()))
	t.Logf("%d acknowledged records read back\n%s", producer.Acknowledged(), d.run("history"))
}

func TestASmallScaleOutEndsSoonAfterItsLimit(t *testing.T) {
	cluster := kafkatest.Start(t, testbed.Spec{Brokers: 3, Racks: 1})
	for i := range 2 {
		check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: fmt.Sprint("topic", i), Partitions: 24, Replicas: 2, Bytes: 4e6}))
	}
	d := serve(t, cluster, unaskedOff)
	d.await("it may act", (*v1.Status).GetActing)
	check(t, cluster.Start(t.Context(), 4))
	d.await("it sees the new broker", func(s *v1.Status) bool { return len(s.GetBrokers()) == 4 && s.GetBrokers()[3].GetHealth() == "up" })
	rate := ask(d, &v1.Plan{}, "plan").GetCost().GetBytes() / 18 // all of it goes to the new broker
	d.run("throttle", fmt.Sprintf("%.0f", rate))
	asked := time.Now()
	d.run("apply", ask(d, &v1.Plan{}, "plan").GetId(), "--wait")
	took, made := time.Since(asked), d.runs()[0].GetRun().GetMade()
	t.Logf("%d replicas moved in %v from the request, with a limit of %.1f s", made.GetReplicaMoves(), took, made.GetBytes()/rate)
	if took > 40*time.Second {
		t.Error("that is more than 40 s")
	}
}
