package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/model"
)

// metadataLag is how far a broker's metadata may be taken to trail the controller.
const metadataLag = 15 * time.Second

type listedMove struct {
	holders, adding, removing []model.BrokerID
	listedAt                  time.Time
}

// recentMoves holds the running reassignments, and those that have just ended. A broker that trails the controller
// still shows an ended move's long replica list, which would otherwise pass for a higher replication factor.
type recentMoves struct {
	moves     map[model.PartitionKey]listedMove
	updatedAt time.Time
}

func (r *recentMoves) update(running map[model.PartitionKey]listedMove, now time.Time) {
	for key, move := range running {
		move.listedAt = now
		running[key] = move
	}
	// Age counts up to the previous listing: a move in that one may have ended only a moment ago.
	maps.DeleteFunc(r.moves, func(key model.PartitionKey, move listedMove) bool {
		_, still := running[key]
		return still || len(move.removing) == 0 || r.updatedAt.Sub(move.listedAt) > metadataLag
	})
	maps.Copy(running, r.moves)
	r.moves, r.updatedAt = running, now
}

// of returns the move that explains a partition whose metadata lists these brokers.
func (r *recentMoves) of(key model.PartitionKey, holders []model.BrokerID) (listedMove, bool) {
	move, ok := r.moves[key]
	return move, ok && (move.listedAt.Equal(r.updatedAt) || slices.Equal(move.holders, holders))
}

func (c *Client) runningMoves(ctx context.Context) (map[model.PartitionKey]listedMove, error) {
	response, err := firstAnswer(ctx, func(ctx context.Context, again bool) (*kmsg.ListPartitionReassignmentsResponse, error) {
		if again { // each answer names a broker at random, which the client then reaches the controller through
			if _, err := c.metadataOf(ctx); err != nil {
				return nil, err
			}
		}
		request := kmsg.NewPtrListPartitionReassignmentsRequest()
		request.TimeoutMillis = int32(clusterTimeout.Milliseconds())
		return request.RequestWith(ctx, c.kafka)
	})
	if timedOut(err) {
		return nil, errors.New("the brokers answer, but the controller does not; is a majority of the controllers running?")
	} else if err != nil {
		return nil, fmt.Errorf("the controller does not list the running reassignments: %w", err)
	}
	if err := refused("list the running reassignments", response.ErrorCode); err != nil {
		return nil, err
	}
	running := map[model.PartitionKey]listedMove{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			running[model.PartitionKey{Topic: t.Topic, Partition: p.Partition}] = listedMove{
				holders: model.IDs[model.BrokerID](p.Replicas), adding: model.IDs[model.BrokerID](p.AddingReplicas), removing: model.IDs[model.BrokerID](p.RemovingReplicas),
			}
		}
	}
	return running, nil
}
