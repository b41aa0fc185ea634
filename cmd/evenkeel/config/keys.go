package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // windows must work in an image without time zones

	"evenkeel/balancer/policy"
	"evenkeel/executor"
	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/model/units"
)

// keys lists every key, each bound to its field of c.
func (c *Config) keys() section {
	g, p, e := &c.Balancer.Goals, &c.Balancer.Policy, &c.Balancer.Executor
	g.Tolerances, p.Modes = map[model.Goal]float64{}, map[policy.Trigger]policy.Mode{}
	tolerances, triggers := section{}, section{}
	for _, goal := range goals.Balance() {
		tolerances[string(goal)] = parsed(positive(units.ParseShare), func(share float64) { g.Tolerances[goal] = share })
	}
	for _, trigger := range policy.Triggers() {
		triggers[string(trigger)] = parsed(parseMode, func(mode policy.Mode) { p.Modes[trigger] = mode })
	}
	capacity := capacityKeys(&c.Observe.Capacity)
	capacity["brokers"] = setter(c.setBrokerCapacities)

	return section{
		"goals": section{
			"tolerance":       scalar(&g.Tolerance, positive(units.ParseShare)),
			"tolerances":      tolerances,
			"disabled":        list(&g.Off, commaSeparated(oneOf(goals.Balance()...))),
			"excluded-topics": list(&g.ExcludedTopics, parsePattern),
		},
		"limits": section{
			"disk":     scalar(&g.Limits.Disk, positive(units.ParseShare)),
			"cpu":      scalar(&g.Limits.CPU, positive(units.ParseShare)),
			"network":  scalar(&g.Limits.Network, positive(units.ParseShare)),
			"replicas": scalar(&g.Limits.Replicas, positive(parseCount)),
		},
		"triggers": triggers,
		"windows":  setter(c.setWindows),
		"remove":   list(&p.Remove, commaSeparated(parseBroker)),
		"waits": section{
			"join":      scalar(&p.JoinWait, units.ParseDuration),
			"grace":     scalar(&p.DeadAfter, positive(units.ParseDuration)),
			"settle":    scalar(&p.Settle, units.ParseDuration),
			"sustained": scalar(&p.Sustained, units.ParseDuration),
			"learn":     scalar(&p.Learn, parseLearn),
			"rest":      scalar(&p.Rest, units.ParseDuration),
		},
		"daily": section{
			"bytes":   scalar(&p.DailyBytes, units.ParseShare),
			"leaders": scalar(&p.DailyLeaders, positive(units.ParseShare)),
		},
		"moves": section{
			"throttle":     scalar(&e.Rate, parseThrottle),
			"max-throttle": scalar(&e.MaxRate, parseThrottle),
			"slots":        scalar(&e.Slots, positive(parseCount)),
			"stall-after":  scalar(&e.StallAfter, positive(units.ParseDuration)),
		},
		"capacity":         capacity,
		"metrics-interval": scalar(&c.Observe.MetricsInterval, positive(units.ParseDuration)),
	}
}

func capacityKeys(capacity *model.Capacity) section {
	return section{
		"disk":            scalar(&capacity.DiskBytes, positive(units.ParseBytes)),
		"cpu":             scalar(&capacity.CPU, positive(parseNumber)),
		"network-in":      scalar(&capacity.BytesInPerSec, positive(units.ParseRate)),
		"network-out":     scalar(&capacity.BytesOutPerSec, positive(units.ParseRate)),
		"disk-throughput": scalar(&capacity.DiskBytesPerSec, positive(units.ParseRate)),
	}
}

func (c *Config) setBrokerCapacities(v value) error {
	c.Observe.BrokerCapacity = map[model.BrokerID]model.Capacity{}
	return v.each(func(name, content value) error {
		var id model.BrokerID
		if err := scalar(&id, parseBroker)(name); err != nil {
			return err
		}
		var capacity model.Capacity
		err := capacityKeys(&capacity).set(content)
		c.Observe.BrokerCapacity[id] = capacity
		return err
	})
}

func (c *Config) setWindows(v value) error {
	c.Balancer.Policy.Windows = nil
	for _, item := range v.items() {
		var expression string
		var length time.Duration
		zone := time.UTC
		keys := section{
			"cron": scalar(&expression, func(text string) (string, error) { return text, nil }),
			"for":  scalar(&length, positive(units.ParseDuration)),
			"zone": scalar(&zone, parseZone),
		}
		if err := keys.set(item); err != nil {
			return err
		}
		if expression == "" || length == 0 {
			return item.errorf(`a window needs both "cron" and "for"`)
		}
		window, err := policy.NewWindow(expression, length, zone)
		if err != nil {
			return item.errorf("%w", err)
		}
		c.Balancer.Policy.Windows = append(c.Balancer.Policy.Windows, window)
	}
	return nil
}

func positive[T int | float64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := parse(text)
		if err == nil && n <= 0 {
			err = fmt.Errorf("it must be more than zero, not %s", text)
		}
		return n, err
	}
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, T(strings.ToLower(text))) {
			return "", fmt.Errorf("%q is not one of %v", text, choices)
		}
		return T(strings.ToLower(text)), nil
	}
}

// parseMode reads false as off, since Helm and Ansible write the one for the other.
func parseMode(text string) (policy.Mode, error) {
	if strings.EqualFold(text, "false") {
		return policy.Off, nil
	}
	return oneOf(policy.Auto, policy.Propose, policy.Off)(text)
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number such as 4000", text)
	}
	return n, nil
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(n, 0) || math.IsNaN(n) {
		return 0, fmt.Errorf("%q is not a number such as 8 or 1.5", text)
	}
	return n, nil
}

func parseBroker(text string) (model.BrokerID, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a broker's id", text)
	}
	return model.BrokerID(id), nil
}

// parsePattern does not split at commas, which a pattern may hold.
func parsePattern(text string) ([]*regexp.Regexp, error) {
	pattern, err := goals.TopicPattern(text)
	return []*regexp.Regexp{pattern}, err
}

func parseZone(text string) (*time.Location, error) {
	zone, err := time.LoadLocation(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin or UTC", text)
	}
	return zone, nil
}

// parseLearn refuses a wait that would never end, since about a week of history is kept.
func parseLearn(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if d > 7*24*time.Hour {
		err = fmt.Errorf("it must be at most 7d, not %s", text)
	}
	return d, err
}

func parseThrottle(text string) (float64, error) {
	if strings.EqualFold(text, "auto") {
		return 0, nil
	}
	rate, err := positive(units.ParseRate)(text)
	if err != nil {
		return 0, err
	}
	return rate, executor.CheckRate(rate)
}
