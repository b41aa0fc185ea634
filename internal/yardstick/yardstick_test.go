package main

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

// inProcess plans with the search itself. It reports no time: benchmarks judge that.
func inProcess(c *model.Cluster) (*model.Reassignment, time.Duration, error) {
	plan, err := search.Plan(context.Background(), c, search.Request{Settings: goals.Default()})
	if err != nil {
		return nil, 0, err
	}
	if v := c.CheckPlan(plan.Moves, model.DefaultLimits()); v != nil {
		return nil, 0, v
	}
	reassignment := model.ReassignmentOf(plan.Moves)
	return &reassignment, 0, nil
}

func TestSearchHolds(t *testing.T) {
	cases, err := loadReferences("")
	if err != nil {
		t.Fatal(err)
	}
	for _, ref := range cases {
		if ref.Scenario == "huge" || ref.Scenario == "large" && testing.Short() {
			continue
		}
		for _, ref := range []reference{ref, {Scenario: ref.Scenario, Seed: "2"}} {
			t.Run(ref.Scenario+"/"+ref.Seed, func(t *testing.T) {
				if got, short, err := measure(ref, inProcess); err != nil || len(short) > 0 {
					t.Errorf("%+v falls short on %v: %v", got, short, err)
				}
			})
		}
	}
}

func TestPlanIsTheSameOnAnyNumberOfCores(t *testing.T) {
	c, _ := generateByName("scale-out", "1")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one, _, err := inProcess(c)
	if err != nil {
		t.Fatal(err)
	}
	runtime.GOMAXPROCS(4)
	if four, _, _ := inProcess(c); !cmp.Equal(one, four) {
		t.Error("the plans differ")
	}
}

func TestBoundIsBelowAPassingPlanAndNearIt(t *testing.T) {
	c, _ := generateByName("small", "1")
	plan, _, err := inProcess(c)
	if err != nil {
		t.Fatal(err)
	}
	if bound, bytes := lowerBound(c, 1000), judge(c, plan).BytesMoved; bound > bytes || bound < 0.95*bytes {
		t.Errorf("a bound of %g for a plan of %g bytes", bound, bytes)
	}
}

func TestJudgeFindsBrokenRules(t *testing.T) {
	c, _ := generateByName("small", "1")
	if judge(c, &model.Reassignment{}).misses() == 0 {
		t.Error("an uneven cluster passes")
	}
	for want, replicas := range map[string][]model.BrokerID{
		"replication factor": {1, 2}, "unknown": {1, 2, 99}, "listed twice": {1, 2, 2}, "too many replicas in rack": {1, 2, 4},
	} {
		v := judge(c, &model.Reassignment{Partitions: []model.Target{{PartitionKey: model.PartitionKey{Topic: c.Topics[0].Name}, Replicas: replicas}}})
		if !slices.ContainsFunc(v.Faults, func(fault string) bool { return strings.Contains(fault, want) }) {
			t.Errorf("%v: faults %q, want one about %q", replicas, v.Faults, want)
		}
	}
}

func BenchmarkScenarios(b *testing.B) {
	for _, sc := range scenarios {
		b.Run(sc.name, func(b *testing.B) {
			c := generate(sc, 1)
			b.Run("assess", func(b *testing.B) {
				for b.Loop() {
					goals.Assess(c, goals.Default())
				}
			})
			b.Run("plan", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := search.Plan(b.Context(), c, search.Request{Settings: goals.Default()}); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
