package show

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

func written(write func(*Page)) string {
	var out strings.Builder
	write(NewPage(&out))
	return out.String()
}

func planWith(goals ...*v1.Standing) *v1.Plan {
	return &v1.Plan{Id: "1-abcd", Before: &v1.Assessment{Goals: goals}, After: &v1.Assessment{Goals: goals}}
}

func TestAPlanWithoutMovesSaysWhy(t *testing.T) {
	var (
		met      = &v1.Standing{Goal: "leaders", Met: true}
		unknown  = &v1.Standing{Goal: "cpu", Unknown: true}
		uneven   = &v1.Standing{Goal: "disk", Misses: 2, Obstacle: "a wall", Remedy: "a door"}
		alike    = &v1.Standing{Goal: "replicas", Misses: 2, Obstacle: "a wall", Remedy: "a door"}
		full     = &v1.Standing{Goal: "disk", Misses: 1, OverLimit: 1}
		idle     = &v1.Standing{Goal: "cpu", Met: true, Idle: true}
		stranded = &v1.Standing{Goal: "repair", Misses: 9}
	)
	for _, test := range []struct {
		plan               *v1.Plan
		asked, want, never string
	}{
		{planWith(met, unknown), "", "is met", "No plan"},
		{planWith(met, unknown), "", "No data: cpu. CPU and outbound traffic come from --metrics-url", "GOAL"},
		{planWith(met, unknown), "cpu", "no data for the goals that were asked for", "Nothing to do"},
		{planWith(met, idle), "cpu", "too little load to even out", "is met"},
		{planWith(met, idle), "", "Too little used for differences to count: cpu.", "even out"},
		{planWith(met, uneven), "leaders", "is met", "a wall"},
		{planWith(met, uneven), "", "worth its cost", "is met"},
		{planWith(uneven, alike), "", "\ndisk, replicas: a wall; remedy: a door\n", "\nreplicas: "},
		{planWith(met, full), "", "No move that was allowed can help", "Nothing to do"},
		{planWith(met, stranded), "", "No move that was allowed can help", "Nothing to do"},
	} {
		got := written(func(p *Page) { p.Plan(test.plan, &v1.CreatePlanRequest{Goals: strings.Fields(test.asked)}) })
		if !strings.Contains(got, test.want) || strings.Contains(got, test.never) || strings.Contains(got, "\n\n\n") || strings.Contains(got, "→") {
			t.Errorf("want %q and not %q in:\n%s", test.want, test.never, got)
		}
	}
}

func TestAPlanEndsWithTheNextStep(t *testing.T) {
	plan := planWith()
	plan.MoveCount = 1
	for want, request := range map[string]*v1.CreatePlanRequest{
		"evenkeel apply 1-abcd\n":      nil,
		"evenkeel broker remove 4,5\n": {RemoveBrokers: []int32{4, 5}},
	} {
		if got := written(func(p *Page) { p.Plan(plan, request) }); !strings.HasSuffix(got, want) {
			t.Errorf("want %q at the end of:\n%s", want, got)
		}
	}
}

func TestOnlyAWaitThatTimeEndsIsCountedDown(t *testing.T) {
	now := time.Now()
	for outcome, want := range map[string]string{
		"paused": "(for 1h more)", "settling": "(for 1h more)",
		"dry-run": "(planned again in 1h)", "proposed": "(planned again in 1h)", "stuck": "(planned again in 1h)",
	} {
		if got := verdict(&v1.Verdict{Outcome: outcome, Until: timestamppb.New(now.Add(time.Hour))}, now); !strings.HasSuffix(got, want) {
			t.Errorf("want %q at the end of %q", want, got)
		}
	}
}

func TestMetricsAreNotBlamedForABrokerThatIsDown(t *testing.T) {
	for health, want := range map[string]string{"up": "refused", "catching-up": "refused", "sick": "refused", "down": "", "dead": "", "fenced": ""} {
		if got := SourceProblem(&v1.Broker{Health: health, SourceProblem: "refused"}); got != want {
			t.Errorf("a broker that is %s has the problem %q, want %q", health, got, want)
		}
	}
}

func TestProgressIsWholeOnlyAtTheEnd(t *testing.T) {
	for want, p := range map[string]*v1.Progress{
		" 50%  2 of 4 moves":                  {Done: 2, Moves: 4},
		" 99%  12 MB of 12 MB  9 of 11 moves": {Done: 9, Moves: 11, Bytes: 12e6, CopiedBytes: 12e6},
		"100%  12 MB of 12 MB  1 of 1 moves":  {Done: 1, Moves: 1, Bytes: 12e6, CopiedBytes: 12e6},
	} {
		if got := progress(p); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestStatusAsksForMetricsOnlyWhereThereAreNone(t *testing.T) {
	for source, want := range map[string]string{"admin": needsMetrics, "metrics": "Readings are awaited", "sidecar": "Readings are awaited"} {
		status := &v1.Status{Brokers: []*v1.Broker{{Source: source}}, Assessment: &v1.Assessment{Goals: []*v1.Standing{{Goal: "cpu", Unknown: true}}}}
		if got := written(func(p *Page) { p.goals(status) }); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestOnlyAGoalThatIsTrulyEvenIsCalledMet(t *testing.T) {
	status := &v1.Status{IgnoredGoals: []string{"network-in", "network-out"}, Assessment: &v1.Assessment{Goals: []*v1.Standing{
		{Goal: "disk", Misses: 1}, {Goal: "cpu", Met: true, Idle: true}, {Goal: "network-in", Misses: 2}, {Goal: "network-out", Met: true},
	}}}
	const want = "Goals met: network-out\nNot met: disk (1 off)\nToo little used to be evened out unasked: cpu, network-in (2 off)\n"
	if got := written(func(p *Page) { p.goals(status) }); got != want {
		t.Errorf("got %q", got)
	}
}

func TestALowerReplicationFactorIsCountedAsWork(t *testing.T) {
	made := model.CostOf([]model.Move{{From: []model.BrokerID{1, 2, 3}, To: []model.BrokerID{1}}, {From: []model.BrokerID{1}, To: []model.BrokerID{1, 2}}})
	if got := written(func(p *Page) { p.Ended(&v1.Event{Run: &v1.Run{Made: proto.Cost(made)}}) }); !strings.Contains(got, "1 replica move and 0 leader changes, dropped 2 replicas") {
		t.Errorf("got %q", got)
	}
}
