package testbed_test

import (
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/testbed"
)

func badTargetsAreRefused(b *bed) {
	b.create(testbed.Topic{Name: "targets", Configs: map[string]string{"min.insync.replicas": "3"}}, 1, 2, 3)
	b.refused("an empty list", b.reassign("targets", ids{}), kerr.InvalidReplicaAssignment)
	b.refused("a repeated broker", b.reassign("targets", ids{1, 2, 2}), kerr.InvalidReplicaAssignment)
	b.refused("an unknown broker", b.reassign("targets", ids{1, 2, 77}), kerr.InvalidReplicaAssignment)
	b.refused("an unknown topic", b.reassign("missing", ids{1, 2, 3}), kerr.UnknownTopicOrPartition)
	b.refused("a cancel of nothing", b.reassign("targets", nil), kerr.NoReassignmentInProgress)

	err := b.reassignIn(kadm.ForbidAlterRf(b.ctx), "targets", ids{1, 2})
	if b.speaks(kmsg.AlterPartitionAssignments, 1) {
		b.refused("a forbidden change of the replication factor", err, kerr.InvalidReplicationFactor)
		err = b.reassign("targets", ids{1, 2})
	}
	b.must(err) // min.insync.replicas is no obstacle
	b.becomes("targets", "[1 2] leader 1 isr [1 2]")
}

func reorderNeedsElection(b *bed) {
	b.create(testbed.Topic{Name: "reorder"}, 1, 2, 3)
	b.refused("electing the leader", b.elect("reorder"), kerr.ElectionNotNeeded)
	b.must(b.reassign("reorder", ids{2, 1, 3}))
	b.becomes("reorder", "[2 1 3] leader 1 isr [1 2 3]")
	b.must(b.elect("reorder"))
	b.becomes("reorder", "[2 1 3] leader 2 isr [1 2 3]")
	b.refused("electing in an unknown topic", b.elect("missing"), kerr.UnknownTopicOrPartition)
}

// startHeldMove starts moving [3 1 2] to [4 1 2], too slowly to end.
func startHeldMove(b *bed, topic string) {
	b.Helper()
	b.slow(4)
	b.create(held(topic), 3, 1, 2)
	b.must(b.reassign(topic, ids{4, 1, 2}))
	b.becomes(topic, "[4 1 2 3] leader 3 isr [1 2 3] adding [4] removing [3]")
}

func cancelKeepsTheMovesOrder(b *bed) {
	startHeldMove(b, "cancel")
	b.must(b.reassign("cancel", ids{4, 1, 2}))
	b.becomes("cancel", "[4 1 2 3] leader 3 isr [1 2 3] adding [4] removing [3]")
	b.refused("electing a replica that is still copying", b.elect("cancel"), kerr.PreferredLeaderNotAvailable)
	b.must(b.reassign("cancel", nil))
	b.becomes("cancel", "[1 2 3] leader 3 isr [1 2 3]")
	b.until("the new replica is deleted", func() bool { return b.copyOn(4, "cancel", false).Dir == "" })
}

func retargetingUsesTheLongList(b *bed) {
	b.slow(5)
	startHeldMove(b, "retarget")
	b.must(b.reassign("retarget", ids{5, 1, 2}))
	b.becomes("retarget", "[5 1 2 3 4] leader 3 isr [1 2 3] adding [5] removing [3 4]")
	b.must(b.reassign("retarget", nil))
	b.becomes("retarget", "[1 2 3 4] leader 3 isr [1 2 3]")

	startHeldMove(b, "undo")
	b.must(b.reassign("undo", ids{3, 1, 2}))
	b.becomes("undo", b.byVersion("[3 1 2] leader 3 isr [1 2 3]", "[3 1 2 4] leader 3 isr [1 2 3] adding [4] removing [4]"))
}

func topicChangesInMidMove(b *bed) {
	startHeldMove(b, "changing")
	first := b.metadata("changing").Topics[0].TopicID
	_, err := b.admin.UpdatePartitions(b.ctx, 2, "changing")
	b.must(err)
	b.until("the new partition has four replicas too", func() bool {
		partitions := b.metadata("changing").Topics[0].Partitions
		return len(partitions) == 2 && len(partitions[0].Replicas) == 4 && len(partitions[1].Replicas) == 4
	})

	_, err = b.admin.DeleteTopic(b.ctx, "changing")
	b.must(err)
	b.becomes("changing", "[] leader 0 isr []")
	b.refused("a cancel in a deleted topic", b.reassign("changing", nil), kerr.UnknownTopicOrPartition)
	b.create(testbed.Topic{Name: "changing"}, 1)
	b.reads(topicNamed("changing"), followerList, "DEFAULT_CONFIG ")
	if b.metadata("changing").Topics[0].TopicID == first {
		b.Error("a topic that was made again has its old id")
	}
}

func leaderAtTheEndOfAMove(b *bed) {
	b.create(testbed.Topic{Name: "leader", Bytes: 1e6}, 1, 2, 3)
	size := b.size(1, "leader")
	b.within("the share of the log that is copied", b.copiedBy("leader", ids{4, 1, 2}, "[4 1 2] leader 1 isr [1 2 4]")/size, 1, 1)
	b.until("the old replica is deleted", func() bool { return b.size(3, "leader") == 0 })
	b.must(b.reassign("leader", ids{5, 2, 4}))
	b.becomes("leader", "[5 2 4] leader 5 isr [2 4 5]")
}
