package executor

import (
	"cmp"
	"slices"

	"evenkeel/model"
)

// tasksFor checks and orders the moves of a new run, behind those that are still in flight.
func (s *state) tasksFor(c *model.Cluster, moves []model.Move) ([]Task, error) {
	var carried, skipped []Task
	inFlight := s.inFlight()
	for _, t := range s.active {
		if inFlight[t.Move.PartitionKey] != nil {
			carried = append(carried, t.Task)
			carried[len(carried)-1].Again = false
		}
	}
	current := make([]model.Move, 0, len(moves))
	for _, m := range moves {
		refusal := model.Allowed
		if inFlight[m.PartitionKey] != nil {
			refusal = model.PartitionMoving
		} else if v := c.CheckMove(&m); v != nil {
			refusal = v.Refusal
		}
		switch refusal {
		case model.NoSuchPartition, model.PartitionChanged, model.PartitionMoving, model.PartitionOffline:
			skipped = append(skipped, Task{Move: m, Phase: Skipped, Reason: string(refusal)})
		default:
			current = append(current, m)
		}
	}
	if v := c.CheckPlan(current, s.options.Limits); v != nil {
		return nil, v
	}
	waiting := make([]Task, len(current))
	for i, at := range byUrgency(c, current) {
		waiting[i] = Task{Move: current[at], Phase: Waiting}
	}
	tasks := slices.Concat(carried, waiting, skipped)
	for i := range tasks {
		tasks[i].Index = i
	}
	return tasks, nil
}

// byUrgency orders the moves: repairs, of lost replicas first; then what copies nothing; then by relief per byte.
func byUrgency(c *model.Cluster, moves []model.Move) []int {
	order, class, worth := make([]int, len(moves)), make([]int, len(moves)), make([]float64, len(moves))
	for i := range moves {
		m := &moves[i]
		order[i], worth[i] = i, m.Relief/max(1, m.Bytes+m.DiskBytes)
		switch _, p := c.Partition(m.PartitionKey); {
		case isRepair(m) && replacesLost(p, m):
		case isRepair(m):
			class[i] = 1
		case !copies(m):
			class[i] = 2
		default:
			class[i] = 3
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(class[a], class[b]), cmp.Compare(worth[b], worth[a]), cmp.Compare(a, b))
	})
	return order
}
