package balancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/model"
	"evenkeel/model/units"
)

const windowTooShort = "no further move would end before the window closes"

// active is the run in progress, or nil. A dry run leaves one that it finds in the journal alone.
func (b *Balancer) active() *policy.Run {
	if b.run == nil || b.run.Run.Result != "" || b.dryRun {
		return nil
	}
	run := policyRun(b.run)
	run.Stopping = b.stopping
	return run
}

func policyRun(event *store.Event) *policy.Run {
	return &policy.Run{
		Trigger: event.Run.Trigger, Brokers: event.Run.Brokers, Started: event.At,
		Asked: event.By != "", Copies: copies(event.Run.Planned),
	}
}

// start begins a run, in place of the one in progress if there is one, and returns its id.
// The event says who has asked for it, and which plan it is.
func (b *Balancer) start(event *store.Event, purpose store.Purpose, moves []model.Move) (uint64, error) {
	if err := b.mayAct(); err != nil { // planning may have outlasted the lease
		return 0, err
	}
	event.Run = &store.Run{Purpose: purpose, Planned: model.CostOf(moves)}
	event.Summary = fmt.Sprintf("%s (%s)", purpose.Why, describeCost(event.Run.Planned))
	if err := b.record(event); err != nil {
		return 0, err
	}
	displaced := slices.Collect(b.executor.Tasks)
	if err := b.executor.Start(b.now(), b.situation.Cluster, event.ID, moves); err != nil {
		event.Run.Ended, event.Run.Result, event.Run.Detail = b.now(), store.Stopped, "refused: "+err.Error()
		return 0, errors.Join(err, b.store.SaveRun(event))
	}
	if b.active() != nil {
		b.report(b.end(displaced, fmt.Sprintf("displaced by run %d, which takes over the moves in flight", event.ID)))
	}
	b.run, b.stopping = event, false
	started := *event
	started.Moves = slices.Collect(b.executor.Tasks)
	b.report(b.store.SaveRun(&started))
	b.hurry()
	return event.ID, nil
}

// advance has the executor take its next step, and notices when the run has ended.
func (b *Balancer) advance(ctx context.Context) error {
	x, run := b.situation, b.active()
	if run != nil {
		if why := b.state.Obsolete(x, run); why != "" {
			b.report(b.executor.Stop(why))
		}
	}
	gate := b.state.Gate(x, run)
	err := b.executor.Step(ctx, x.Now, x.Cluster, gate)
	if run == nil {
		return err
	}
	progress := b.executor.Progress(x.Cluster)
	if progress.OnlyTooLate && progress.InFlight == 0 {
		b.report(b.executor.Stop(windowTooShort))
		b.state.Defer(x.Now, run.Trigger, policy.Verdict{Outcome: policy.WindowClosed, Until: gate.Deadline, Detail: windowTooShort})
	}
	if b.stopping = progress.Stopped != ""; !b.executor.Running() {
		b.report(b.end(slices.Collect(b.executor.Tasks), progress.Stopped))
		b.judge()
	}
	return err
}

// end writes down how the latest run has gone. Stopped is why it was cut short, if it was.
func (b *Balancer) end(tasks []executor.Task, stopped string) error {
	event, run := *b.run, *b.run.Run // status has handed out the old ones
	event.Run, run.Ended, run.Result = &run, b.now(), store.Complete
	failed := slices.DeleteFunc(slices.Clone(tasks), func(t executor.Task) bool { return t.Phase == executor.Done })
	var trouble string
	switch {
	case len(failed) == 0:
	case stopped != "":
		run.Result, run.Detail = store.Stopped, stopped
	default:
		trouble = fmt.Sprintf("%d of %s were not made, such as %s: %s",
			len(failed), units.Count(len(tasks), "move"), failed[0].Move.PartitionKey, failed[0].Reason)
		run.Result, run.Detail = store.Incomplete, trouble
	}
	run.Made = model.CostOf(movesIn(tasks, executor.Done))
	b.state.Ended(run.Ended, policyRun(&event), begunMoves(tasks), run.Result == store.Complete, trouble)
	b.log.Info(fmt.Sprintf("run %d is %s (%s)", event.ID, run.Result, cmp.Or(run.Detail, describeCost(run.Made))))
	b.run = &event
	withMoves := event
	withMoves.Moves = tasks
	b.unsaved = append(b.unsaved, &withMoves)
	return b.saveEnded()
}

// saveEnded writes the runs that have ended. What cannot be written waits for the next pass.
func (b *Balancer) saveEnded() error {
	for len(b.unsaved) > 0 {
		if err := b.store.SaveRun(b.unsaved[0]); err != nil {
			return err
		}
		b.unsaved = slices.Delete(b.unsaved, 0, 1)
	}
	return nil
}

func movesIn(tasks []executor.Task, phases ...executor.Phase) (moves []model.Move) {
	for _, t := range tasks {
		if slices.Contains(phases, t.Phase) {
			moves = append(moves, t.Move)
		}
	}
	return moves
}

// begunMoves gives the moves that were made, and those that the next run has taken over.
func begunMoves(tasks []executor.Task) []model.Move {
	return movesIn(tasks, executor.Done, executor.Submitted, executor.Copying, executor.Electing)
}

// recall reads from the history which run is in progress and what has moved lately.
func (b *Balancer) recall() error {
	events, err := b.store.History(store.Query{})
	if err != nil {
		return err
	}
	journalled := b.executor.Progress(&model.Cluster{}).Run
	for _, event := range slices.Backward(events) {
		if event.Run == nil {
			continue
		}
		if event.ID == journalled.ID {
			b.run, b.stopping = &event, journalled.Stopped != ""
		}
		open := event.Run.Result == ""
		if open && event.ID == journalled.ID || !open && b.now().Sub(event.Run.Ended) > max(24*time.Hour, b.settings.Policy.Rest) {
			continue
		}
		whole, err := b.store.Event(event.ID)
		if err != nil {
			return err
		}
		if open {
			whole.Run.Ended, whole.Run.Result, whole.Run.Detail = b.now(), store.Stopped, "the daemon was stopped between two runs"
			if err := b.store.SaveRun(&whole); err != nil {
				return err
			}
		}
		ended := slices.MinFunc([]time.Time{whole.Run.Ended, b.now()}, time.Time.Compare) // the clock may have been set back
		b.state.Account(ended, policyRun(&whole), begunMoves(whole.Moves))
	}
	if b.run == nil && b.executor.Running() { // it has outlasted its entry
		b.run = &store.Event{ID: journalled.ID, At: journalled.Started, Run: &store.Run{Purpose: store.Purpose{Trigger: policy.Operator}}}
	}
	return nil
}

func describeCost(cost model.Cost) string {
	leaders := units.Count(cost.LeaderChanges, "leader change")
	if cost.DroppedReplicas > 0 {
		leaders += ", " + units.Count(cost.DroppedReplicas, "replica") + " dropped"
	}
	if !copies(cost) {
		return leaders
	}
	return fmt.Sprintf("%s, %s, %s", units.Count(cost.ReplicaMoves, "replica move"), units.Bytes(cost.Bytes+cost.DiskBytes), leaders)
}
