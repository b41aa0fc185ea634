// Package demo sets the stage for `evenkeel demo`: three loaded brokers, and three that have just joined.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"evenkeel/internal/embedded"
	"evenkeel/internal/realkafka"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// Stage is an uneven cluster with tiered storage and steady traffic.
type Stage struct {
	testbed.Cluster
	// DiskCapacity and Throttle, as an operator types them, suit the cluster's scale.
	DiskCapacity, Throttle string

	producers []*testbed.Producer
}

// Close stops the traffic and the brokers, and deletes their files.
func (s *Stage) Close() error {
	for _, producer := range s.producers {
		producer.Stop()
	}
	return s.Cluster.Close()
}

// Embedded simulates terabytes, and needs nothing but this process.
func Embedded(ctx context.Context, say func(step string)) (*Stage, error) {
	const (
		hotset, history = 20 * 60, 7 * 24 * 3600 // seconds of traffic
		cpuPerByte      = 1.5e-7
	)
	say("Starting an embedded cluster")
	cluster, err := embedded.Start(embedded.Options{Spec: testbed.Spec{Brokers: 3}, Capacity: model.Capacity{DiskBytes: 20e9}})
	if err != nil {
		return nil, err
	}
	skew := rand.New(rand.NewPCG(1, 1))
	for _, t := range []struct {
		name            string
		partitions      int32
		rate, consumers float64
	}{{"clicks", 24, 200e3, 1}, {"orders", 12, 120e3, 4}, {"payments", 12, 40e3, 2}, {"logs", 18, 150e3, 1}, {"audit", 6, 10e3, 1}} {
		topic := model.Topic{Name: t.name, Tiered: true, MinISR: 2}
		for id := range t.partitions {
			in := t.rate * (0.5 + skew.Float64())
			topic.Partitions = append(topic.Partitions, model.Partition{
				ID: id, LocalBytes: in * hotset, RemoteBytes: in * history,
				Traffic: model.Traffic{BytesInPerSec: in, BytesOutPerSec: in * t.consumers, LeaderCPU: 4 * cpuPerByte * in, FollowerCPU: cpuPerByte * in},
			})
		}
		err = errors.Join(err, cluster.AddTopic(topic))
	}
	return grow(ctx, &Stage{Cluster: cluster, DiskCapacity: "20GB", Throttle: "400MB/s"}, err)
}

// Kafka runs Apache Kafka on this machine, with megabytes for terabytes. Each step takes a while, so it says them.
func Kafka(ctx context.Context, say func(step string)) (*Stage, error) {
	say("Starting three brokers of Apache Kafka " + realkafka.Version() + ", which is fetched on first use")
	cluster, err := realkafka.Start(ctx, testbed.Spec{Brokers: 3})
	if err != nil {
		return nil, fmt.Errorf("start Apache Kafka: %w", err)
	}
	stage := &Stage{Cluster: cluster, DiskCapacity: "200MB", Throttle: "2MB/s"}
	// The active segments start a quarter full and fill slowly, or retention would halve every hotset in mid-story.
	for _, topic := range []testbed.Topic{
		{Name: "clicks", Partitions: 12, Bytes: 8.4e6, LocalBytes: 1e6},
		{Name: "orders", Partitions: 6, Bytes: 15.6e6, LocalBytes: 3e6},
	} {
		say("Loading topic " + topic.Name + ", and waiting until it is tiered")
		var producer *testbed.Producer
		if err = testbed.CreateTopic(ctx, cluster, topic); err == nil {
			producer, err = testbed.StartProducer(ctx, cluster, testbed.Stream{Topic: topic.Name, BytesPerSec: 2e3 * float64(topic.Partitions)})
		}
		if err != nil {
			break
		}
		stage.producers = append(stage.producers, producer)
	}
	if err == nil {
		say("Starting three more brokers")
	}
	return grow(ctx, stage, err)
}

// grow starts the three empty brokers, unless loading the others has failed.
func grow(ctx context.Context, stage *Stage, err error) (*Stage, error) {
	if err == nil {
		err = stage.Start(ctx, 4, 5, 6)
	}
	if err != nil {
		return nil, errors.Join(err, stage.Close())
	}
	return stage, nil
}
