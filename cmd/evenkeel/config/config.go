// Package config reads the daemon's settings from one YAML file and from EVENKEEL_* variables.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"evenkeel/balancer"
	"evenkeel/balancer/observe"
	"evenkeel/internal/text"
)

const (
	maxBytes = 256_000
	prefix   = "EVENKEEL_"
)

// Config is the daemon's settings. Every key is optional.
type Config struct {
	Balancer balancer.Settings
	// Observe has the metrics interval and the capacities. It is read only at the start.
	Observe observe.Options

	flags map[string]value
}

// Load reads the file, unless the path is empty, and then the variables, which override it. Each of the flags
// but "config" is also a top-level key and a variable; SetFlags hands their values on.
func Load(path string, environ []string, flags *pflag.FlagSet) (*Config, error) {
	c := &Config{Balancer: balancer.DefaultSettings(), flags: map[string]value{}}
	root := c.keys()
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "help" {
			root[flag.Name] = setter(func(v value) error { c.flags[flag.Name] = v; return nil })
		}
	})
	if path != "" {
		data, err := text.Read(path, maxBytes)
		if err != nil {
			return nil, fmt.Errorf("configuration: %w", err)
		}
		file, err := parseFile(path, data)
		if err != nil {
			return nil, err
		}
		if err := root.set(file); err != nil {
			return nil, err
		}
	}
	return c, setVariables(root, environ)
}

// SetFlags gives each flag that was not on the command line the value that the file or a variable has for it.
func (c *Config) SetFlags(flags *pflag.FlagSet) error {
	for _, name := range slices.Sorted(maps.Keys(c.flags)) {
		if flags.Changed(name) {
			continue
		}
		items, err := c.flags[name].texts()
		if err != nil {
			return err
		}
		if err := flags.Lookup(name).Value.Set(strings.Join(items, ",")); err != nil {
			return c.flags[name].errorf("%q is not a valid %s", strings.Join(items, ","), flags.Lookup(name).Value.Type())
		}
	}
	return nil
}

// NeedsRestart names the keys that differ from those that the daemon started with, and that it reads only then.
func (c *Config) NeedsRestart(started *Config) (names []string) {
	both := maps.Clone(c.flags)
	maps.Copy(both, started.flags)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		was, _ := started.flags[name].texts() // a mistake differs too
		if is, _ := c.flags[name].texts(); !slices.Equal(is, was) {
			names = append(names, name)
		}
	}
	if c.Observe.Capacity != started.Observe.Capacity || !maps.Equal(c.Observe.BrokerCapacity, started.Observe.BrokerCapacity) {
		names = append(names, "capacity")
	}
	if c.Observe.MetricsInterval != started.Observe.MetricsInterval {
		names = append(names, "metrics-interval")
	}
	return names
}

// setVariables passes over names that are unlike any key's: Kubernetes sets some for a service called evenkeel.
func setVariables(root section, environ []string) error {
	keys := map[string]key{}
	root.variables(prefix, keys)
	for _, entry := range environ {
		name, content, _ := strings.Cut(entry, "=")
		content = strings.TrimSpace(content) // an env file that was saved on Windows leaves a carriage return
		if !strings.HasPrefix(name, prefix) || content == "" {
			continue
		}
		k, known := keys[name]
		if !known {
			if near, distance := nearest(name, slices.Collect(maps.Keys(keys))); distance <= 2 {
				return fmt.Errorf("there is no variable %s; the nearest is %s", name, near)
			}
			continue
		}
		v, err := parseVariable(name, content)
		if err != nil {
			return err
		}
		if err := k.set(v); err != nil {
			return err
		}
	}
	return nil
}
