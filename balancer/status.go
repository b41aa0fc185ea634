package balancer

import (
	"fmt"
	"slices"
	"time"

	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/goals"
	"evenkeel/model"
)

// hopeless is the number of attempts, about a minute's worth, after which waiting for stuck work is given up.
const hopeless = 5

// Status is how things stood after the latest pass or command. Neither it nor what it points to may be changed.
type Status struct {
	// Verdict says what is happening, or why nothing is. Waiting gives the reason for each piece of work that waits.
	Verdict policy.Verdict
	Waiting []policy.Verdict
	// Alerts are for what needs an operator.
	Alerts []string
	DryRun bool
	Acting bool // this daemon holds the lock
	Paused *policy.Order

	// ObservedAt is when the cluster was last seen. Before the first time it is zero, and Cluster is nil.
	ObservedAt time.Time
	LookTime   time.Duration // what it takes to observe and judge it
	Cluster    *model.Cluster
	Assessment model.Assessment
	Brokers    []policy.BrokerStatus // in the order of Cluster.Brokers
	Ignored    []model.Goal          // too little used to be evened out unasked
	Foreign    []executor.Foreign
	Strays     []throttle.Stray

	// Run is the latest run, or nil. It is in progress while its Result is empty.
	Run      *store.Event
	Progress executor.Progress

	goals           goals.Settings
	executorOptions executor.Options
}

// Status returns at once, whatever the balancer is doing.
func (b *Balancer) Status() *Status { return b.status.Load() }

func (b *Balancer) publish() *Status {
	barred := b.mayAct()
	s := &Status{
		DryRun: b.dryRun, Acting: barred == nil, Paused: b.state.Paused, Strays: b.strays, Run: b.run,
		goals: b.settings.Goals, executorOptions: b.settings.executorOptions(),
		Verdict: policy.Verdict{Outcome: policy.Starting, Detail: "the cluster has not been seen yet"},
	}
	if x := b.situation; x != nil {
		s.ObservedAt, s.Cluster, s.Assessment, s.Brokers, s.Ignored, s.Foreign = x.Now, x.Cluster, x.Assessment, x.Brokers, x.Ignored, x.Foreign
		s.LookTime = slices.Min(b.lookTimes)
		s.Progress = b.executor.Progress(x.Cluster)
		s.executorOptions.Rate = s.Progress.Pinned
		decision := b.state.Decide(x, b.active())
		s.Verdict, s.Waiting = b.verdict(decision, s.Progress), decision.Waiting
	}
	if b.blind != nil {
		s.Verdict = policy.Verdict{Outcome: policy.Unreachable, Detail: b.blind.Error()}
		s.Alerts = append(s.Alerts, s.Verdict.Detail)
	} else if barred != nil && !b.dryRun && b.situation != nil {
		s.Verdict, s.Waiting = policy.Verdict{Outcome: policy.Standby, Detail: barred.Error()}, nil
		if !b.lock.Taken() { // so no daemon at all may be looking after the cluster
			s.Alerts = append(s.Alerts, s.Verdict.Detail)
		}
	}
	for _, v := range s.Waiting {
		if v.Alert() {
			s.Alerts = append(s.Alerts, v.String())
		}
	}
	if s.Alerts = append(s.Alerts, s.Progress.Alerts...); b.trouble != nil {
		s.Alerts = append(s.Alerts, b.trouble.Error())
	}
	b.status.Store(s)
	return s
}

func (b *Balancer) verdict(decision policy.Decision, progress executor.Progress) policy.Verdict {
	run := b.active()
	switch {
	case run == nil && decision.Work != nil:
		return policy.Verdict{Outcome: policy.Planning, Trigger: decision.Work.Trigger, Detail: decision.Work.Why}
	case run == nil || b.state.Paused != nil && progress.InFlight == 0:
		return b.state.Idle(b.situation, decision.Waiting)
	}
	detail := fmt.Sprintf("%s: %d of %d moves made", b.run.Run.Why, progress.Done, progress.Moves)
	switch {
	case progress.Stopped != "":
		detail += "; no more start: " + progress.Stopped
	case b.state.Paused != nil:
		detail += "; no more start: paused by " + b.state.Paused.By
	case progress.Wait != executor.Wait{}:
		detail += "; others wait: " + progress.Wait.String()
	}
	return policy.Verdict{Outcome: policy.Running, Trigger: run.Trigger, Detail: detail}
}

// Fulfilled tells one who waits whether Remove (policy.Removal), Demote (policy.Demotion) or Restore (policy.Join)
// has had its effect on the brokers. The error says why it will not, unless someone steps in.
func (s *Status) Fulfilled(trigger policy.Trigger, ids []model.BrokerID) (bool, error) {
	if s.Cluster == nil {
		return false, nil
	}
	done := s.Run == nil || s.Run.Run.Result != "" || s.Run.Run.Trigger != trigger || s.DryRun
	for i, status := range s.Brokers {
		if !slices.Contains(ids, status.ID) {
			continue
		}
		switch b := &s.Cluster.Brokers[i]; {
		case trigger == policy.Join:
			done = done && status.Role != policy.Filling
		case trigger == policy.Removal && (b.Removing || status.Replicas == 0):
			done = done && status.Replicas == 0
		case trigger == policy.Demotion && b.Demoted:
			done = done && slices.ContainsFunc(s.Assessment.Goals, func(g model.Standing) bool { return g.Goal == model.GoalDemotion && g.Met() })
		default:
			return false, fmt.Errorf("broker %d has been restored", b.ID)
		}
	}
	blocking := []policy.Outcome{policy.Paused, policy.Cancelled, policy.SwitchedOff, policy.Proposed, policy.DryRun}
	for _, v := range s.Waiting {
		if !done && v.Trigger == trigger && (slices.Contains(blocking, v.Outcome) || v.Outcome == policy.Stuck && (v.Attempts == 0 || v.Attempts >= hopeless)) {
			return false, fmt.Errorf("%s", v)
		}
	}
	return done, nil
}

// Limits are those in force.
func (s *Status) Limits() model.Limits { return s.goals.Limits }
