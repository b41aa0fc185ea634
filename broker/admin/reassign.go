package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

var errOvertaken = errors.New("the partition changed just before the request")

// Reassign starts and cancels reassignments, and returns an error for each that is not known to have been accepted.
// Kafka has no compare-and-swap, so it looks once more just before: it neither retargets a running move,
// nor cancels another's, nor touches a topic that was created anew.
func (c *Client) Reassign(ctx context.Context, changes []model.Retarget) map[model.PartitionKey]error {
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	failed := map[model.PartitionKey]error{}
	topicIDs, idErr := c.topicIDs(ctx, changes)
	running, listErr := c.runningMoves(ctx)
	var request kadm.AlterPartitionAssignmentsReq
	var sent []model.PartitionKey
	for _, change := range changes {
		move, moving := running[change.PartitionKey]
		switch {
		case idErr != nil || listErr != nil:
			failed[change.PartitionKey] = errors.Join(idErr, listErr)
		case change.Cancel && !moving:
		case topicIDs[change.Topic] != change.TopicID,
			moving && (!change.Cancel || !slices.Equal(model.Without(move.holders, move.removing), change.To)):
			failed[change.PartitionKey] = errOvertaken
		case change.Cancel:
			request.CancelAssign(change.Topic, change.Partition)
			sent = append(sent, change.PartitionKey)
		default:
			request.Assign(change.Topic, change.Partition, model.IDs[int32](change.To))
			sent = append(sent, change.PartitionKey)
		}
	}
	results, err := c.kadm.AlterPartitionAssignments(ctx, request)
	for _, key := range sent {
		result, answered := results[key.Topic][key.Partition]
		if !answered {
			failed[key] = unanswered(err)
		} else if result.Err != nil && !errors.Is(result.Err, kerr.NoReassignmentInProgress) {
			failed[key] = classify(result.Err, result.ErrMessage)
		}
	}
	return failed
}

func (c *Client) topicIDs(ctx context.Context, changes []model.Retarget) (map[string]string, error) {
	ids := map[string]string{}
	for _, change := range changes {
		ids[change.Topic] = ""
	}
	metadata, err := c.metadataOf(ctx, slices.Collect(maps.Keys(ids))...)
	if err != nil {
		return nil, err
	}
	for _, t := range metadata.Topics {
		ids[text(t.Topic)] = topicID(t)
	}
	return ids, nil
}

// Elect hands each partition to its preferred leader, and returns an error for each where that is not known
// to have worked. It never asks for an unclean election.
func (c *Client) Elect(ctx context.Context, partitions []model.PartitionKey) map[model.PartitionKey]error {
	if len(partitions) == 0 {
		return nil // an empty set would elect the whole cluster
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	var set kadm.TopicsSet
	for _, key := range partitions {
		set.Add(key.Topic, key.Partition)
	}
	results, err := c.kadm.ElectLeaders(ctx, kadm.ElectPreferredReplica, set)
	failed := map[model.PartitionKey]error{}
	for _, key := range partitions {
		result, answered := results[key.Topic][key.Partition]
		if !answered {
			failed[key] = unanswered(err)
		} else if result.Err != nil && !errors.Is(result.Err, kerr.ElectionNotNeeded) {
			failed[key] = classify(result.Err, result.ErrMessage)
		}
	}
	return failed
}

// ChangeDirs moves replicas between a broker's log dirs. For a replica that has yet to arrive, it chooses where
// that is created. It returns an error for each partition where this is not known to have been accepted.
func (c *Client) ChangeDirs(ctx context.Context, changes []model.DirChange) map[model.PartitionKey]error {
	byBroker := map[model.BrokerID][]model.DirChange{}
	for _, change := range changes {
		byBroker[change.Broker] = append(byBroker[change.Broker], change)
	}
	replies, err := askBrokers[*kmsg.AlterReplicaLogDirsResponse](ctx, c, slices.Collect(maps.Keys(byBroker)), func(id model.BrokerID) kmsg.Request {
		return dirsRequest(byBroker[id])
	})
	failed := map[model.PartitionKey]error{}
	for id, asked := range byBroker {
		if replies[id] == nil {
			for _, change := range asked {
				failed[change.PartitionKey] = unanswered(err)
			}
			continue
		}
		for _, t := range replies[id].Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil && !errors.Is(err, kerr.ReplicaNotAvailable) {
					failed[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}] = fmt.Errorf("log dir on broker %d: %w", id, classify(err, ""))
				}
			}
		}
	}
	return failed
}

func dirsRequest(changes []model.DirChange) *kmsg.AlterReplicaLogDirsRequest {
	var dirs kadm.AlterReplicaLogDirsReq
	for _, change := range changes {
		dirs.Add(change.Dir, kadm.TopicsSet{change.Topic: {change.Partition: {}}})
	}
	request := kmsg.NewPtrAlterReplicaLogDirsRequest()
	for path, topics := range dirs {
		dir := kmsg.AlterReplicaLogDirsRequestDir{Dir: path}
		for _, t := range topics.Sorted() {
			dir.Topics = append(dir.Topics, kmsg.AlterReplicaLogDirsRequestDirTopic{Topic: t.Topic, Partitions: t.Partitions})
		}
		request.Dirs = append(request.Dirs, dir)
	}
	return request
}
