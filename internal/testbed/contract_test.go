package testbed_test

import (
	"testing"
	"testing/synctest"

	"evenkeel/internal/embedded"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
)

// contract is the behaviour of Kafka that the product relies on. Real Kafka runs the clauses in order on one cluster,
// so each leaves the brokers running and their configs unset. Broker 1 never stops.
var contract = []struct {
	name  string
	check func(*bed)
}{
	{"bad targets are refused", badTargetsAreRefused},
	{"a reorder needs an election", reorderNeedsElection},
	{"a running move lists both sets, and a cancel keeps its order", cancelKeepsTheMovesOrder},
	{"a new target is compared with the long list", retargetingUsesTheLongList},
	{"a topic can grow or go in mid-move", topicChangesInMidMove},
	{"a leader changes at the end of a move only if it leaves", leaderAtTheEndOfAMove},
	{"throttle lists are edited as lists", throttleListsAreLists},
	{"throttle rates read back by source", ratesReadBackBySource},
	{"a follower throttle paces a move", followerThrottlePacesAMove},
	{"a leader throttle alone lets a burst through", leaderThrottleBursts},
	{"listed traffic in sync spends the throttle", inSyncTrafficSpendsTheThrottle},
	{"replicas are placed on disks and moved between them", diskMoves},
	{"a cordon refuses new and staying replicas", cordons},
	{"a tiered move copies the local log, or its tail", tieredMoves},
	{"metrics count clients and replication apart", metricsCountTraffic},
	{"a group keeps a static member's place", staticMembers},
	{"a stopped broker stays registered and holds moves up", stoppedBroker},
	{"a killed broker is fenced later, and loses no record", killedBroker},
	{"a broken remote store stalls a move silently", brokenRemoteStore},
	{"a failed disk takes its replicas offline", failedDisk},
}

var contractCluster = testbed.Spec{Brokers: 5, LogDirs: 2, Properties: map[string]string{
	"auto.leader.rebalance.enable": "false",
	"broker.session.timeout.ms":    "6000",
}}

func TestContractOnKafka(t *testing.T) {
	cluster := kafkatest.Start(t, contractCluster)
	for _, clause := range contract {
		t.Run(clause.name, func(t *testing.T) { clause.check(newBed(t, cluster)) })
	}
}

func TestContractOnEmbedded(t *testing.T) {
	for version, old := range map[string]bool{"4.4": false, "3.9": true} {
		for _, clause := range contract {
			t.Run(version+"/"+clause.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					cluster, err := embedded.Start(embedded.Options{Spec: contractCluster, InMemory: true, Kafka39: old})
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { cluster.Close() })
					clause.check(newBed(t, cluster))
				})
			})
		}
	}
}
