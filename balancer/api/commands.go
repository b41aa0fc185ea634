package api

import (
	"context"
	"math"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// orders pairs each order with the command that gives it and the work that carries it out.
var orders = map[v1.Order]struct {
	give func(*balancer.Balancer, context.Context, string, []model.BrokerID) error
	work policy.Trigger
}{
	v1.Order_ORDER_REMOVE:  {(*balancer.Balancer).Remove, policy.Removal},
	v1.Order_ORDER_DEMOTE:  {(*balancer.Balancer).Demote, policy.Demotion},
	v1.Order_ORDER_RESTORE: {(*balancer.Balancer).Restore, policy.Join},
}

var errNoOrder = status.Error(codes.InvalidArgument, "the order must be ORDER_REMOVE, ORDER_DEMOTE or ORDER_RESTORE")

func (s *service) OrderBrokers(ctx context.Context, r *v1.OrderBrokersRequest) (*v1.OrderBrokersResponse, error) {
	order, known := orders[r.GetOrder()]
	if !known {
		return nil, errNoOrder
	}
	return &v1.OrderBrokersResponse{}, failure(order.give(s.balancer, ctx, callerOf(ctx), model.IDs[model.BrokerID](r.GetBrokers())))
}

func (s *service) CheckBrokers(_ context.Context, r *v1.CheckBrokersRequest) (*v1.CheckBrokersResponse, error) {
	order, known := orders[r.GetOrder()]
	if !known {
		return nil, errNoOrder
	}
	now := s.balancer.Status()
	done, err := now.Fulfilled(order.work, model.IDs[model.BrokerID](r.GetBrokers()))
	response := &v1.CheckBrokersResponse{Done: done, Verdict: verdictOf(now.Verdict)}
	if now.Run != nil && now.Run.Run.Result == "" {
		response.Run = latestRun(now)
	}
	return response, failure(err)
}

func (s *service) ApplyPlan(ctx context.Context, r *v1.ApplyPlanRequest) (*v1.ApplyPlanResponse, error) {
	id, err := s.balancer.Apply(ctx, callerOf(ctx), r.GetId())
	return &v1.ApplyPlanResponse{RunId: id}, failure(err)
}

func (s *service) ApplyReassignment(ctx context.Context, r *v1.ApplyReassignmentRequest) (*v1.ApplyReassignmentResponse, error) {
	targets, err := model.ParseReassignment([]byte(strings.TrimPrefix(r.GetJson(), "\ufeff")))
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	id, err := s.balancer.ApplyTargets(ctx, callerOf(ctx), targets)
	return &v1.ApplyReassignmentResponse{RunId: id}, failure(err)
}

func (s *service) SetTopicReplicas(ctx context.Context, r *v1.SetTopicReplicasRequest) (*v1.SetTopicReplicasResponse, error) {
	id, err := s.balancer.SetReplicas(ctx, callerOf(ctx), r.GetTopic(), int(r.GetReplicas()))
	return &v1.SetTopicReplicasResponse{RunId: id}, failure(err)
}

func (s *service) Pause(ctx context.Context, r *v1.PauseRequest) (*v1.PauseResponse, error) {
	if r.Length != nil && r.GetLength().AsDuration() <= 0 {
		return nil, status.Error(codes.InvalidArgument, "the length of a pause must be above zero")
	}
	return &v1.PauseResponse{}, failure(s.balancer.Pause(ctx, callerOf(ctx), r.GetLength().AsDuration()))
}

func (s *service) Resume(ctx context.Context, _ *v1.ResumeRequest) (*v1.ResumeResponse, error) {
	return &v1.ResumeResponse{}, failure(s.balancer.Resume(ctx, callerOf(ctx)))
}

func (s *service) Cancel(ctx context.Context, _ *v1.CancelRequest) (*v1.CancelResponse, error) {
	id, err := s.balancer.Cancel(ctx, callerOf(ctx))
	return &v1.CancelResponse{RunId: id}, failure(err)
}

func (s *service) SetThrottle(ctx context.Context, r *v1.SetThrottleRequest) (*v1.SetThrottleResponse, error) {
	if rate := r.GetBytesPerSec(); !(rate >= 0 && rate < math.MaxInt64) {
		return nil, status.Errorf(codes.InvalidArgument, "%g bytes per second is not a rate that Kafka takes", rate)
	}
	return &v1.SetThrottleResponse{}, failure(s.balancer.SetThrottle(ctx, callerOf(ctx), r.GetBytesPerSec()))
}
