package api

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/balancer"
	"evenkeel/balancer/store"
	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	// movesPerPage keeps a page under gRPC's 4 MB, with the longest topic names.
	movesPerPage = 5000
	// A dry run may take a core for seconds, and anyone on the machine may ask for one.
	maxPlanning, maxWaitingToPlan = 2, 8
)

// planner caps the dry runs, and keeps the plan that is being paged through at hand.
type planner struct {
	slots   chan struct{}
	waiting atomic.Int32
	latest  atomic.Pointer[store.Plan]
}

// PlanRequest checks what a dry run asks for, with or without a daemon.
func PlanRequest(r *v1.CreatePlanRequest) (request balancer.PlanRequest, err error) {
	switch {
	case r.Tolerance != nil && !(r.GetTolerance() > 0 && r.GetTolerance() <= 1):
		return request, status.Error(codes.InvalidArgument, "the tolerance must be above 0% and at most 100%")
	case !(r.GetMaxBytes() >= 0) || math.IsInf(r.GetMaxBytes(), 1):
		return request, status.Error(codes.InvalidArgument, "the most bytes to copy must be a number from 0")
	case r.GetAddBrokers() < 0 || r.GetAddBrokers() > model.MaxBrokers:
		return request, status.Errorf(codes.InvalidArgument, "the brokers to add must number from 0 to %d", model.MaxBrokers)
	}
	request.Tolerance, request.MaxBytes = r.Tolerance, r.GetMaxBytes()
	request.LeadersOnly = r.GetLeadersOnly() || r.MaxBytes != nil && r.GetMaxBytes() == 0
	request.AddBrokers, request.RemoveBrokers = int(r.GetAddBrokers()), model.IDs[model.BrokerID](r.GetRemoveBrokers())
	for _, name := range r.GetGoals() {
		goal, err := goals.Parse(name)
		if err != nil {
			return request, status.Error(codes.InvalidArgument, err.Error())
		}
		request.Only = append(request.Only, goal)
	}
	return request, nil
}

func (s *service) CreatePlan(ctx context.Context, r *v1.CreatePlanRequest) (*v1.CreatePlanResponse, error) {
	request, err := PlanRequest(r)
	if err != nil {
		return nil, err
	}
	defer s.plans.waiting.Add(-1)
	if s.plans.waiting.Add(1) > maxPlanning+maxWaitingToPlan {
		return nil, status.Error(codes.ResourceExhausted, "too many dry runs are under way; ask again in a moment")
	}
	select {
	case s.plans.slots <- struct{}{}:
		defer func() { <-s.plans.slots }()
	case <-ctx.Done():
		return nil, failure(ctx.Err())
	}
	kept, err := s.balancer.Plan(ctx, callerOf(ctx), request)
	if err != nil {
		return nil, failure(err)
	}
	s.plans.latest.Store(kept)
	plan, next := pageOf(kept, 0)
	return &v1.CreatePlanResponse{Plan: plan, NextPageToken: next}, nil
}

func (s *service) GetPlan(_ context.Context, r *v1.GetPlanRequest) (_ *v1.GetPlanResponse, err error) {
	kept := s.plans.latest.Load()
	if kept == nil || kept.ID != r.GetId() {
		if kept, err = s.balancer.GetPlan(r.GetId()); err != nil {
			return nil, failure(err)
		}
		s.plans.latest.Store(kept)
	}
	first := 0
	if token := r.GetPageToken(); token != "" {
		if first, err = strconv.Atoi(token); err != nil || first <= 0 || first >= len(kept.Plan.Moves) {
			return nil, status.Errorf(codes.InvalidArgument, "%q is not a page token of this plan", token)
		}
	}
	plan, next := pageOf(kept, first)
	return &v1.GetPlanResponse{Plan: plan, NextPageToken: next}, nil
}

func pageOf(kept *store.Plan, first int) (plan *v1.Plan, next string) {
	plan = &v1.Plan{}
	if first == 0 {
		plan = proto.Plan(&kept.Plan, kept.Duration)
		plan.Id, plan.MadeAt, plan.Why = kept.ID, timestamp(kept.At), kept.Why
	}
	end := min(first+movesPerPage, len(kept.Plan.Moves))
	if plan.Moves = proto.Each(kept.Plan.Moves[first:end], proto.Move); end < len(kept.Plan.Moves) {
		next = strconv.Itoa(end)
	}
	return plan, next
}
