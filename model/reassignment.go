package model

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxReassignmentBytes limits a reassignment file, well above one that moves every partition of any real cluster.
const MaxReassignmentBytes = 200_000_000

// AnyDir in Target.LogDirs leaves the choice of a log dir open.
const AnyDir = "any"

// Reassignment is the file format of kafka-reassign-partitions.
type Reassignment struct {
	Version    int      `json:"version"`
	Partitions []Target `json:"partitions"`
}

// Target is where one partition should be.
type Target struct {
	PartitionKey
	Replicas []BrokerID `json:"replicas"`
	LogDirs  []string   `json:"log_dirs,omitempty"` // one for each replica
}

// ReassignmentOf writes out the moves that change a placement. The format has no way to ask for an election alone.
func ReassignmentOf(moves []Move) Reassignment {
	r := Reassignment{Version: 1, Partitions: make([]Target, 0, len(moves))}
	for i := range moves {
		m := &moves[i]
		target := Target{PartitionKey: m.PartitionKey, Replicas: m.To}
		if len(m.Dirs) > 0 {
			target.LogDirs = slices.Repeat([]string{AnyDir}, len(m.To))
			for _, choice := range m.Dirs {
				target.LogDirs[slices.Index(m.To, choice.Broker)] = choice.Dir
			}
		} else if slices.Equal(m.From, m.To) {
			continue
		}
		r.Partitions = append(r.Partitions, target)
	}
	slices.SortFunc(r.Partitions, func(a, b Target) int { return a.Compare(b.PartitionKey) })
	return r
}

// Write writes the file.
func (r Reassignment) Write(w io.Writer) error { return encode(w, r) }

// ParseReassignment reads the targets of a kafka-reassign-partitions file.
func ParseReassignment(data []byte) ([]Target, error) {
	file, err := decode[struct {
		Version    int         `json:"version"`
		Topics     *[]struct{} `json:"topics"`
		Partitions *[]struct {
			Target
			// Left out or null, these must not be taken for partition 0 or broker 0.
			Partition *int32      `json:"partition"`
			Replicas  []*BrokerID `json:"replicas"`
		} `json:"partitions"`
	}](data)
	switch {
	case err != nil:
		return nil, err
	case file.Version > 1:
		return nil, fmt.Errorf("reassignment version %d is not supported; only version 1 is", file.Version)
	case file.Partitions == nil && file.Topics != nil:
		return nil, errors.New(`it lists "topics", like a snapshot or the input of kafka-reassign-partitions --generate; a reassignment lists "partitions"`)
	case file.Partitions == nil:
		return nil, errors.New(`not a reassignment: it has no "partitions"`)
	}
	targets := make([]Target, len(*file.Partitions))
	for i, entry := range *file.Partitions {
		if entry.Topic = strings.TrimSpace(entry.Topic); entry.Topic == "" || entry.Partition == nil {
			return nil, fmt.Errorf(`entry %d of "partitions" needs both a "topic" and a "partition"`, i+1)
		}
		for j, dir := range entry.LogDirs {
			entry.LogDirs[j] = tidyDir(dir)
		}
		targets[i] = entry.Target
		targets[i].Partition = *entry.Partition
		for _, id := range entry.Replicas {
			if id == nil {
				return nil, fmt.Errorf(`%s: one of its "replicas" is null`, targets[i].PartitionKey)
			}
			targets[i].Replicas = append(targets[i].Replicas, *id)
		}
		if err := targets[i].validate(); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// tidyDir spells a log dir as Kafka lists it, which knows it by no other name.
func tidyDir(dir string) string {
	if dir = strings.TrimSpace(dir); strings.EqualFold(dir, AnyDir) {
		return AnyDir
	}
	return cmp.Or(strings.TrimRight(dir, "/"), dir)
}

func (t *Target) validate() error {
	switch {
	case len(t.Replicas) == 0:
		return fmt.Errorf(`%s: it has no "replicas"`, t.PartitionKey)
	case len(t.LogDirs) != 0 && len(t.LogDirs) != len(t.Replicas):
		return fmt.Errorf(`%s: it has %d "replicas" but %d "log_dirs"`, t.PartitionKey, len(t.Replicas), len(t.LogDirs))
	}
	return nil
}

// MovesTo turns targets into moves, leaving out those that the cluster has already reached.
// The moves have yet to be held against the hard rules.
func (c *Cluster) MovesTo(targets []Target) ([]Move, error) {
	var moves []Move
	listed := make(map[PartitionKey]bool, len(targets))
	for _, target := range targets {
		if err := target.validate(); err != nil {
			return nil, err
		}
		t, p := c.Partition(target.PartitionKey)
		switch {
		case p == nil:
			return nil, &Violation{target.PartitionKey, NoBroker, NoSuchPartition}
		case listed[target.PartitionKey]:
			return nil, &Violation{target.PartitionKey, NoBroker, ListedTwice}
		}
		listed[target.PartitionKey] = true
		var dirs []DirChoice
		for i, dir := range target.LogDirs {
			if held, _ := p.CopyOn(target.Replicas[i]); dir != AnyDir && dir != held.Dir {
				dirs = append(dirs, DirChoice{target.Replicas[i], dir})
			}
		}
		if len(dirs) > 0 || !slices.Equal(p.Replicas, target.Replicas) {
			moves = append(moves, c.NewMove(t, p, target.Replicas, dirs, GoalRequested))
		}
	}
	return moves, nil
}
