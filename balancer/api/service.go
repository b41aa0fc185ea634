package api

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/balancer"
	"evenkeel/balancer/monitor"
	"evenkeel/balancer/observe"
	"evenkeel/balancer/store"
	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	snapshotChunk                = 1 << 20
	defaultHistory, maxHistory   = 50, 1000
	maxSnapshots                 = 4 // at a time, since each is held in memory for as long as its client takes to read it
	heaviestTopics               = 20
	maxListedMoves, maxListedOdd = 20, 100 // of a history entry; of foreign moves and of stray throttles
)

// service is the BalancerService.
type service struct {
	v1.UnimplementedBalancerServiceServer
	balancer  *balancer.Balancer
	observer  *observe.Observer
	trend     *monitor.Trend
	plans     planner
	snapshots chan struct{} // those being sent
}

func (s *service) GetStatus(context.Context, *v1.GetStatusRequest) (*v1.GetStatusResponse, error) {
	return &v1.GetStatusResponse{Status: statusOf(s.balancer.Status(), s.observer.Problems())}, nil
}

func (s *service) GetSnapshot(_ *v1.GetSnapshotRequest, stream v1.BalancerService_GetSnapshotServer) error {
	return s.sendSnapshot(stream.Context(), chunkWriter{stream})
}

func (s *service) sendSnapshot(ctx context.Context, to io.Writer) error {
	select {
	case s.snapshots <- struct{}{}:
		defer func() { <-s.snapshots }()
	case <-ctx.Done():
		return failure(ctx.Err())
	}
	cluster, err := s.balancer.Snapshot(ctx)
	if err != nil {
		return failure(err)
	}
	chunks := bufio.NewWriterSize(to, snapshotChunk)
	return failure(cmp.Or(cluster.WriteSnapshot(chunks), chunks.Flush()))
}

// chunkWriter sends what is written as messages that gRPC takes.
type chunkWriter struct {
	stream v1.BalancerService_GetSnapshotServer
}

func (w chunkWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, snapshotChunk) {
		if err := w.stream.Send(&v1.GetSnapshotResponse{Json: slices.Clone(chunk)}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *service) GetLoad(context.Context, *v1.GetLoadRequest) (*v1.GetLoadResponse, error) {
	response := &v1.GetLoadResponse{Samples: proto.Each(s.trend.Samples(), func(s monitor.Sample) *v1.GetLoadResponse_Sample {
		return &v1.GetLoadResponse_Sample{At: timestamp(s.At), Least: proto.Load(s.Least), Mean: proto.Load(s.Mean), Most: proto.Load(s.Most)}
	})}
	if cluster := s.balancer.Status().Cluster; cluster != nil {
		response.Topics = proto.Each(cluster.HeaviestTopics(heaviestTopics), func(t model.TopicLoad) *v1.GetLoadResponse_Topic {
			return &v1.GetLoadResponse_Topic{Name: t.Name, Load: proto.Load(t.Load), RemoteBytes: t.RemoteBytes}
		})
	}
	return response, nil
}

func (s *service) ListHistory(_ context.Context, r *v1.ListHistoryRequest) (*v1.ListHistoryResponse, error) {
	query := store.Query{Topic: r.GetTopic(), Partition: r.Partition, Before: r.GetBeforeId(), Limit: int(r.GetLimit())}
	switch {
	case query.Limit < 0 || query.Limit > maxHistory:
		return nil, status.Errorf(codes.InvalidArgument, "the limit must be from 1 to %d", maxHistory)
	case query.Partition != nil && query.Topic == "":
		return nil, status.Error(codes.InvalidArgument, "a partition needs its topic")
	case query.Limit == 0:
		query.Limit = defaultHistory
	}
	events, err := s.balancer.History(query)
	return &v1.ListHistoryResponse{Events: proto.Each(events, eventOf)}, failure(err)
}

func (s *service) GetRun(_ context.Context, r *v1.GetRunRequest) (*v1.GetRunResponse, error) {
	if now := s.balancer.Status(); now.Run != nil && now.Run.ID == r.GetId() {
		return &v1.GetRunResponse{Run: latestRun(now)}, nil
	}
	event, err := s.balancer.Event(r.GetId())
	if err == nil && event.Run == nil {
		return nil, status.Errorf(codes.NotFound, "history entry %d is not a run", event.ID)
	}
	event.Moves = nil
	return &v1.GetRunResponse{Run: eventOf(event)}, failure(err)
}

// failure gives an error of the balancer its gRPC code. Nearly all of them are refusals that name what must change.
func failure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		return status.Error(codes.NotFound, err.Error())
	case errors.Is(err, context.Canceled):
		return status.Error(codes.Canceled, err.Error())
	}
	return status.Error(codes.FailedPrecondition, err.Error())
}
