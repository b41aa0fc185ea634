package api

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

func statusOf(s *balancer.Status, sourceProblems map[model.BrokerID]string) *v1.Status {
	converted := &v1.Status{
		ObservedAt: timestamp(s.ObservedAt), Verdict: verdictOf(s.Verdict), Waiting: proto.Each(s.Waiting, verdictOf),
		Alerts: s.Alerts, DryRun: s.DryRun, Acting: s.Acting, Paused: s.Paused != nil, Assessment: proto.Assessment(s.Assessment),
		IgnoredGoals: proto.GoalNames(s.Ignored),
		Run:          latestRun(s), PinnedThrottle: s.Progress.Pinned, Limits: proto.Limits(s.Limits()),
		ForeignCount: int32(len(s.Foreign)), StrayCount: int32(len(s.Strays)),
		Foreign: proto.Each(first(s.Foreign, maxListedOdd), func(f executor.Foreign) *v1.ForeignMove {
			return &v1.ForeignMove{Topic: f.Topic, Partition: f.Partition, FirstSeen: timestamp(f.Since)}
		}),
		Strays: proto.Each(first(s.Strays, maxListedOdd), func(stray throttle.Stray) *v1.StrayThrottle {
			return &v1.StrayThrottle{Setting: stray.String(), Clear: stray.Clear}
		}),
	}
	if s.Cluster != nil {
		converted.ClusterId = s.Cluster.ID
	}
	for i, b := range s.Brokers {
		converted.Brokers = append(converted.Brokers, &v1.Broker{
			Id: int32(b.ID), Health: string(b.Health), Role: string(b.Role), Note: b.Note, Replicas: int32(b.Replicas),
			Source: string(s.Cluster.Brokers[i].Source), SourceProblem: sourceProblems[b.ID],
		})
	}
	return converted
}

func verdictOf(v policy.Verdict) *v1.Verdict {
	return &v1.Verdict{Outcome: string(v.Outcome), Trigger: string(v.Trigger), Detail: v.Detail, Until: timestamp(v.Until), PlanId: v.PlanID}
}

// latestRun is nil if there has been none.
func latestRun(s *balancer.Status) *v1.Event {
	if s.Run == nil {
		return nil
	}
	event, p := eventOf(*s.Run), &s.Progress
	event.Run.Progress = &v1.Progress{
		Moves: int32(p.Moves), Waiting: int32(p.Waiting), InFlight: int32(p.InFlight), Done: int32(p.Done),
		Skipped: int32(p.Skipped), Cancelled: int32(p.Cancelled), Held: int32(p.Held),
		Bytes: p.Bytes, CopiedBytes: p.CopiedBytes, TimeLeft: durationpb.New(p.TimeLeft),
		Problems: proto.Each(p.Problems, func(p executor.Problem) string { return fmt.Sprintf("%s (%s): %s", p.PartitionKey, p.Phase, p.Reason) }),
		Throttles: proto.Each(p.Rates, func(r executor.Rate) *v1.Progress_Throttle {
			return &v1.Progress_Throttle{Broker: int32(r.Broker), Setting: string(r.Name), BytesPerSec: r.BytesPerSec}
		}),
	}
	if p.Wait != (executor.Wait{}) {
		event.Run.Progress.WaitingFor = p.Wait.String()
	}
	return event
}

func eventOf(e store.Event) *v1.Event {
	event := &v1.Event{
		Id: e.ID, At: timestamp(e.At), By: e.By, Summary: e.Summary, PlanId: e.PlanID,
		Moves: proto.Each(first(e.Moves, maxListedMoves), func(t executor.Task) *v1.MoveResult {
			return &v1.MoveResult{Move: proto.Move(t.Move), Phase: string(t.Phase), Detail: t.Reason}
		}),
	}
	if r := e.Run; r != nil {
		event.Run = &v1.Run{
			Trigger: string(r.Trigger), Planned: proto.Cost(r.Planned), Made: proto.Cost(r.Made),
			Result: string(r.Result), Detail: r.Detail, EndedAt: timestamp(r.Ended),
		}
	}
	return event
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }
