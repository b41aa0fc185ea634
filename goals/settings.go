// Package goals states what is wanted of a cluster and judges how far it is from that. It does no I/O and reads no clock.
package goals

import (
	"fmt"
	"regexp"
	"slices"

	"evenkeel/model"
)

// Settings is what an operator may choose about the goals.
type Settings struct {
	Limits model.Limits
	// Tolerance is how far from its fair share a broker may be. Tolerances overrides it for single goals.
	Tolerance  float64
	Tolerances map[model.Goal]float64
	// Off lists the balance goals that are not pursued. Capacity limits hold all the same.
	Off []model.Goal
	// ExcludedTopics match topics that move only for a repair, a demotion or a new replication factor.
	ExcludedTopics []*regexp.Regexp
}

// Default returns the settings that hold until an operator chooses others.
func Default() Settings { return Settings{Limits: model.DefaultLimits(), Tolerance: 0.1} }

// Balance lists the goals that can be turned off, in order of priority.
func Balance() []model.Goal {
	return []model.Goal{
		model.GoalDisk, model.GoalCPU, model.GoalNetworkIn, model.GoalNetworkOut, model.GoalReplicas, model.GoalLeaders,
		model.GoalTopicReplicas, model.GoalTopicLeaders, model.GoalLogDirs,
	}
}

// All lists every goal, in order of priority.
func All() []model.Goal {
	return append([]model.Goal{model.GoalRepair, model.GoalReplication, model.GoalRacks, model.GoalDemotion}, Balance()...)
}

// Parse returns the goal with that name.
func Parse(name string) (model.Goal, error) {
	if !slices.Contains(All(), model.Goal(name)) {
		return "", fmt.Errorf("%q is not one of the goals %v", name, All())
	}
	return model.Goal(name), nil
}

// TopicPattern compiles a regular expression that must match a topic's whole name.
func TopicPattern(pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("topic pattern %q: %w", pattern, err)
	}
	return regexp.Compile("^(?:" + pattern + ")$")
}

// On reports whether the goal is pursued.
func (s Settings) On(goal model.Goal) bool { return !slices.Contains(s.Off, goal) }

// ToleranceOf is the tolerance that holds for the goal.
func (s Settings) ToleranceOf(goal model.Goal) float64 {
	if tolerance, ok := s.Tolerances[goal]; ok {
		return tolerance
	}
	return s.Tolerance
}

// Excludes reports whether the topic is excluded from optional moves.
func (s Settings) Excludes(topic string) bool {
	return slices.ContainsFunc(s.ExcludedTopics, func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) })
}
