package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"evenkeel/model"
)

//go:embed reference.json
var referenceFile []byte

// reference is what is known of one generated cluster.
type reference struct {
	Scenario string  `json:"scenario"`
	Seed     string  `json:"seed"`
	Best     *result `json:"best"` // a passing plan of a plain, slow form of the search: the mark to stay near
	Peer     *result `json:"peer"` // Cruise Control's plan, if it gave one
}

type result struct {
	Bytes   float64 `json:"bytes"`
	Moves   int     `json:"moves"`
	Leaders int     `json:"leaders"`
	Misses  int     `json:"misses"`
	Seconds float64 `json:"seconds"`
}

func compare(args []string) error {
	flags := flag.NewFlagSet("compare", flag.ContinueOnError)
	only := flags.String("only", "", "scenarios to run, separated by commas")
	path := flags.String("reference", "", "another reference file")
	seed := flags.String("seed", "", "another seed, for which bytes, moves and leaders have no reference")
	if err := flags.Parse(args); err != nil {
		return err
	}
	cases, err := loadReferences(*path)
	if err != nil {
		return err
	}
	if *only != "" {
		cases = slices.DeleteFunc(cases, func(r reference) bool { return !slices.Contains(strings.Split(*only, ","), r.Scenario) })
	}
	for i, ref := range cases {
		if *seed != "" && *seed != ref.Seed {
			cases[i] = reference{Scenario: ref.Scenario, Seed: *seed}
		}
	}
	if len(cases) == 0 || flags.NArg() == 0 {
		return errors.New(usage)
	}
	dir, err := os.MkdirTemp("", "yardstick")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tGB\tbest\tpeer\tmoves\tleaders\tmisses\tpeer\tseconds\tpeer\tfalls short on")
	var failed []string
	for _, ref := range cases {
		got, short, err := measure(ref, command{flags.Args(), filepath.Join(dir, "snapshot.json")}.plan)
		if err != nil {
			short = []string{err.Error()}
		}
		if len(short) > 0 {
			failed = append(failed, ref.Scenario)
		}
		bestGB, peerGB, peerMisses, peerSeconds := "-", "-", "-", "-"
		if ref.Best != nil {
			bestGB = fmt.Sprintf("%.0f", ref.Best.Bytes/1e9)
		}
		if p := ref.Peer; p != nil {
			peerGB, peerMisses, peerSeconds = fmt.Sprintf("%.0f", p.Bytes/1e9), fmt.Sprint(p.Misses), fmt.Sprintf("%.2f", p.Seconds)
		}
		fmt.Fprintf(table, "%s\t%.0f\t%s\t%s\t%d\t%d\t%d\t%s\t%.2f\t%s\t%s\n", ref.Scenario, got.Bytes/1e9, bestGB,
			peerGB, got.Moves, got.Leaders, got.Misses, peerMisses, got.Seconds, peerSeconds, strings.Join(short, ", "))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d fall short: %s", len(failed), len(cases), strings.Join(failed, " "))
	}
	fmt.Printf("all %d hold\n", len(cases))
	return nil
}

func loadReferences(path string) ([]reference, error) {
	data := referenceFile
	if path != "" {
		var err error
		if data, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	var cases []reference
	err := json.Unmarshal(data, &cases)
	return cases, err
}

// measure plans one case, then plans again on the outcome, and names the targets that were missed.
func measure(ref reference, planFor planner) (result, []string, error) {
	s, err := generateByName(ref.Scenario, ref.Seed)
	if err != nil {
		return result{}, nil, err
	}
	plan, took, err := planFor(s)
	if err != nil {
		return result{}, nil, err
	}
	v, total := judge(s, plan), totalLoad(s)
	got := result{v.BytesMoved, v.ReplicaMoves, v.LeaderChanges, v.misses(), took.Seconds()}
	if len(v.Faults) > 0 {
		return got, v.Faults[:1], nil
	}
	for _, target := range plan.Partitions {
		_, p := s.Partition(model.PartitionKey{Topic: target.Topic, Partition: target.Partition})
		p.Replicas = target.Replicas
	}
	second, _, err := planFor(s)
	if err != nil {
		return got, nil, err
	}
	again := judge(s, second)

	var short []string
	check := func(name string, holds bool) {
		if !holds {
			short = append(short, name)
		}
	}
	check("balance", got.Misses == 0)
	if ref.Best != nil {
		check("bytes", got.Bytes <= 1.02*ref.Best.Bytes+1e-4*total[disk])
		check("moves", got.Moves <= ref.Best.Moves*5/4+50)
		check("leaders", got.Leaders <= 2*ref.Best.Leaders+50)
	}
	check("second plan", again.ReplicaMoves+again.LeaderChanges == 0)
	check("time", got.Seconds <= 0.1+8e-6*total[replicas])
	return got, short, nil
}

// planner gives a plan for the cluster, and the time that it took.
type planner func(*model.Cluster) (*model.Reassignment, time.Duration, error)

// command is a program that reads a snapshot file and prints a reassignment.
type command struct {
	args         []string
	snapshotPath string
}

func (p command) plan(s *model.Cluster) (*model.Reassignment, time.Duration, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, 0, err
	}
	if err := os.WriteFile(p.snapshotPath, data, 0o600); err != nil {
		return nil, 0, err
	}
	cmd := exec.Command(p.args[0])
	for _, arg := range p.args[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{}", p.snapshotPath))
	}
	start := time.Now()
	out, err := cmd.Output()
	took := time.Since(start)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, 0, fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	} else if err != nil {
		return nil, 0, err
	}
	var plan model.Reassignment
	return &plan, took, json.Unmarshal(out, &plan)
}
