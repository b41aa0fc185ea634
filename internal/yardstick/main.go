// Yardstick generates benchmark clusters and judges reassignment plans for them.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"evenkeel/internal/text"
	"evenkeel/model"
)

const usage = `usage:
  yardstick list
  yardstick generate SCENARIO SEED       print a snapshot
  yardstick judge SNAPSHOT [PLAN]        judge a reassignment file, or the cluster as it is
  yardstick bound SNAPSHOT ROUNDS        the fewest bytes that a passing plan could move
  yardstick compare [flags] COMMAND...   run a planner on the reference cases; {} is the snapshot`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	switch verb, args := args[0], args[1:]; {
	case verb == "list":
		for _, sc := range scenarios {
			fmt.Printf("%-16s %s\n", sc.name, sc.about)
		}
		return nil
	case verb == "generate" && len(args) == 2:
		s, err := generateByName(args[0], args[1])
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(s)
	case verb == "judge" && (len(args) == 1 || len(args) == 2):
		return runJudge(args[0], args[1:])
	case verb == "bound" && len(args) == 2:
		return runBound(args[0], args[1])
	case verb == "compare":
		return compare(args)
	}
	return errors.New(usage)
}

func generateByName(name, seed string) (*model.Cluster, error) {
	i := slices.IndexFunc(scenarios, func(sc scenario) bool { return sc.name == name })
	if i < 0 {
		return nil, fmt.Errorf("no scenario %q", name)
	}
	n, err := strconv.ParseUint(seed, 10, 64)
	if err != nil {
		return nil, err
	}
	return generate(scenarios[i], n), nil
}

func runJudge(snapshotPath string, planPath []string) error {
	s, err := read(snapshotPath, model.ParseSnapshot)
	if err != nil {
		return err
	}
	plan := &model.Reassignment{}
	if len(planPath) > 0 {
		if plan.Partitions, err = read(planPath[0], model.ParseReassignment); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(judge(s, plan))
}

func runBound(snapshotPath, rounds string) error {
	s, err := read(snapshotPath, model.ParseSnapshot)
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(rounds)
	if err != nil {
		return err
	}
	fmt.Printf("%.0f\n", lowerBound(s, n))
	return nil
}

func read[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	data, err := text.Read(path, model.MaxSnapshotBytes)
	if err != nil {
		return value, err
	}
	if value, err = parse(data); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
