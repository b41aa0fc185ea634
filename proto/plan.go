// Package proto converts between the model and the messages of the gRPC API.
package proto

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"evenkeel/model"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

// Plan converts everything of a plan but its moves, which are sent in pages.
func Plan(p *model.Plan, takes time.Duration) *evenkeelv1.Plan {
	plan := &evenkeelv1.Plan{
		Hypothetical: p.Hypothetical, Cost: Cost(model.CostOf(p.Moves)), ExpectedTime: durationpb.New(takes),
		Before: Assessment(p.Before), After: Assessment(p.After), Notes: p.Notes, MoveCount: int32(len(p.Moves)),
	}
	byReason := map[model.Goal][]model.Move{}
	for _, m := range p.Moves {
		byReason[m.Reason] = append(byReason[m.Reason], m)
	}
	for _, standing := range p.After.Goals {
		if moves := byReason[standing.Goal]; len(moves) > 0 {
			plan.Reasons = append(plan.Reasons, &evenkeelv1.Reason{Goal: string(standing.Goal), Cost: Cost(model.CostOf(moves))})
		}
	}
	return plan
}

// Move converts a move.
func Move(m model.Move) *evenkeelv1.Move {
	return &evenkeelv1.Move{
		Topic: m.Topic, Partition: m.Partition, From: model.IDs[int32](m.From), To: model.IDs[int32](m.To),
		Reason: string(m.Reason), Bytes: m.Bytes + m.DiskBytes,
		Dirs: Each(m.Dirs, func(d model.DirChoice) *evenkeelv1.Move_Dir {
			return &evenkeelv1.Move_Dir{Broker: int32(d.Broker), Path: d.Dir}
		}),
	}
}

// MoveOf gives where a move starts and ends.
func MoveOf(m *evenkeelv1.Move) model.Move {
	return model.Move{
		PartitionKey: model.PartitionKey{Topic: m.GetTopic(), Partition: m.GetPartition()},
		From:         model.IDs[model.BrokerID](m.GetFrom()), To: model.IDs[model.BrokerID](m.GetTo()),
		Dirs: Each(m.GetDirs(), func(d *evenkeelv1.Move_Dir) model.DirChoice {
			return model.DirChoice{Broker: model.BrokerID(d.GetBroker()), Dir: d.GetPath()}
		}),
	}
}

// Cost converts a cost.
func Cost(c model.Cost) *evenkeelv1.Cost {
	return &evenkeelv1.Cost{
		Bytes: c.Bytes, CrossRackBytes: c.CrossRackBytes, DiskBytes: c.DiskBytes, RemoteBytes: c.RemoteBytes,
		ReplicaMoves: int32(c.ReplicaMoves), LeaderChanges: int32(c.LeaderChanges), DroppedReplicas: int32(c.DroppedReplicas),
	}
}

// Assessment converts an assessment.
func Assessment(a model.Assessment) *evenkeelv1.Assessment {
	return &evenkeelv1.Assessment{
		Brokers: Each(a.Brokers, func(b model.BrokerLoad) *evenkeelv1.BrokerLoad {
			return &evenkeelv1.BrokerLoad{
				Id: int32(b.ID), Rack: b.Rack, Load: Load(b.Load), Fair: Load(b.Fair), Low: Load(b.Low), High: Load(b.High), Limit: Load(b.Limit),
			}
		}),
		Goals: Each(a.Goals, func(s model.Standing) *evenkeelv1.Standing {
			return &evenkeelv1.Standing{
				Goal: string(s.Goal), Met: s.Met() && !s.Unknown, Unknown: s.Unknown, Idle: s.Idle, Obstacle: s.Obstacle, Remedy: s.Remedy,
				Misses: int32(s.Misses), OverLimit: int32(s.OverLimit), Unavoidable: int32(s.Unavoidable),
			}
		}),
	}
}

// Load converts a load.
func Load(l model.Load) *evenkeelv1.Load {
	return &evenkeelv1.Load{
		DiskBytes: l[model.Disk], Cpu: l[model.CPU], BytesInPerSec: l[model.NetworkIn], BytesOutPerSec: l[model.NetworkOut],
		Replicas: l[model.Replicas], Leaders: l[model.Leaders],
	}
}

// LoadOf is the reverse of Load.
func LoadOf(l *evenkeelv1.Load) model.Load {
	return model.Load{
		model.Disk: l.GetDiskBytes(), model.CPU: l.GetCpu(), model.NetworkIn: l.GetBytesInPerSec(), model.NetworkOut: l.GetBytesOutPerSec(),
		model.Replicas: l.GetReplicas(), model.Leaders: l.GetLeaders(),
	}
}

// GoalNames converts goals.
func GoalNames(goals []model.Goal) []string {
	return Each(goals, func(goal model.Goal) string { return string(goal) })
}

// Limits converts limits.
func Limits(l model.Limits) *evenkeelv1.Limits {
	return &evenkeelv1.Limits{Disk: l.Disk, Cpu: l.CPU, Network: l.Network, Replicas: int64(l.Replicas)}
}

// LimitsOf is the reverse of Limits.
func LimitsOf(l *evenkeelv1.Limits) model.Limits {
	return model.Limits{Disk: l.GetDisk(), CPU: l.GetCpu(), Network: l.GetNetwork(), Replicas: int(l.GetReplicas())}
}

// Each converts every item of a list.
func Each[From, To any](items []From, convert func(From) To) []To {
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
