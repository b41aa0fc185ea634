package search_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
	"evenkeel/model/units"
)

// TestScenarios runs the stories in testdata. Plain lines build a cluster, "plan" plans for it,
// and "?" lines state what must be true of that plan. Every plan must also keep the promises of planFor.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := story{T: t, cluster: &model.Cluster{}}
			for line := range strings.Lines(string(text)) {
				if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
					s.line = strings.TrimSpace(line)
					s.step(words[0], words[1:])
				}
			}
		})
	}
}

type story struct {
	*testing.T
	line    string
	cluster *model.Cluster
	plan    *model.Plan
}

// options are the words of a line. Each is a flag, or a key and a value.
type options map[string]string

func optionsOf(words []string) options {
	o := options{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		o[key] = cmp.Or(value, "yes")
	}
	return o
}

func (o options) has(key string) bool { return o[key] != "" }

func (o options) number(key string) float64 { return number(o[key]) }

func number(text string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if err != nil {
		if n, err = units.ParseBytes(text); err != nil {
			panic(err)
		}
	}
	return n
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func ids(text string) (all []model.BrokerID) {
	for _, id := range list(text) {
		all = append(all, model.BrokerID(number(id)))
	}
	return all
}

func (s *story) step(verb string, words []string) {
	switch verb {
	case "brokers":
		s.brokers(words)
	case "topic":
		s.topic(words[0], optionsOf(words[1:]))
	case "periods":
		s.cluster.Periods = words
	case "unknown":
		var d model.Dimension
		s.check(d.UnmarshalText([]byte(words[0])) == nil, "no such dimension")
		s.cluster.Unknown = append(s.cluster.Unknown, d)
	case "plan":
		s.plan = planFor(s, s.cluster, request(optionsOf(words)))
	case "refuse":
		_, err := search.Plan(s.Context(), s.cluster, request(optionsOf(words[:1])))
		s.check(err != nil && strings.Contains(err.Error(), strings.Join(words[1:], " ")), err)
	case "apply":
		s.cluster = s.cluster.After(s.plan.Moves)
	case "?":
		s.expect(words[0], words[1:])
	default:
		s.Fatalf("%s: unknown verb", s.line)
	}
}

// brokers adds brokers written as ID/RACK, or sets the flags of those that are there.
func (s *story) brokers(words []string) {
	o := optionsOf(words)
	for _, word := range words {
		name, rack, _ := strings.Cut(word, "/")
		id, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if s.cluster.Broker(model.BrokerID(id)) == nil {
			b := model.Broker{ID: model.BrokerID(id), Rack: rack, Base: model.BaseLoad{CPU: o.number("base-cpu")}}
			b.Capacity = model.Capacity{DiskBytes: o.number("disk"), CPU: o.number("cpu"), BytesInPerSec: o.number("net"), BytesOutPerSec: o.number("net")}
			for _, path := range list(o["dirs"]) {
				b.Dirs = append(b.Dirs, model.LogDir{Path: path, DiskBytes: b.Capacity.DiskBytes / float64(len(list(o["dirs"])))})
			}
			s.cluster.Brokers = append(s.cluster.Brokers, b)
			s.cluster.Sort()
		}
		b := s.cluster.Broker(model.BrokerID(id))
		b.Down, b.Dead, b.Removing, b.Excluded = o.has("down"), o.has("dead"), o.has("removing"), o.has("excluded")
		b.Demoted, b.StartsAtTieredOffset = o.has("demoted"), o.has("tail")
		for i := range b.Dirs {
			b.Dirs[i].Cordoned, b.Dirs[i].Failed = slices.Contains(list(o["cordoned"]), b.Dirs[i].Path), o["failed"] == b.Dirs[i].Path
		}
	}
}

// topic adds partitions. They are striped over the brokers of "on", or all placed as "at" says.
func (s *story) topic(name string, o options) {
	if s.cluster.Topic(name) == nil {
		s.cluster.Topics = append(s.cluster.Topics, model.Topic{Name: name, Tiered: o.has("tiered"), MinISR: int(o.number("min-isr"))})
		s.cluster.Sort()
	}
	t := s.cluster.Topic(name)
	for i := range max(1, int(o.number("partitions"))) {
		p := model.Partition{ID: int32(len(t.Partitions)), Replicas: ids(o["at"]), LocalBytes: o.number("size"), TailBytes: o.number("tail")}
		for on := ids(o["on"]); len(p.Replicas) < int(o.number("rf")); {
			p.Replicas = append(p.Replicas, on[(i+len(p.Replicas))%len(on)])
		}
		p.Traffic = model.Traffic{BytesInPerSec: o.number("in"), BytesOutPerSec: o.number("out"), LeaderCPU: o.number("cpu")}
		if o.has("peak-cpu") {
			p.Peaks = []model.Traffic{{LeaderCPU: o.number("peak-cpu")}}
		}
		if slices.ContainsFunc([]string{"leader", "isr", "adding", "failed", "dir", "sizes"}, o.has) {
			p.State = stateOf(&p, o)
		}
		t.Partitions = append(t.Partitions, p)
	}
}

func stateOf(p *model.Partition, o options) *model.State {
	state := &model.State{Leader: p.Replicas[0], Adding: ids(o["adding"]), Removing: ids(o["leaving"]), Failed: ids(o["failed"])}
	if state.ISR = ids(o["isr"]); state.ISR == nil {
		state.ISR = model.Without(p.Replicas, state.Failed)
	}
	if o.has("leader") {
		state.Leader = ids(o["leader"])[0]
	}
	for i, id := range p.Replicas {
		held := model.Copy{Broker: id, Dir: o["dir"], Bytes: p.LocalBytes}
		if o.has("sizes") {
			held.Bytes = number(list(o["sizes"])[i])
		}
		state.Copies = append(state.Copies, held)
	}
	return state
}

func request(o options) search.Request {
	r := search.Request{
		Settings: goals.Default(), LeadersOnly: o.has("leaders-only"), LimitsOnly: o.has("limits-only"), Margin: o.number("margin"),
		MaxBytes: o.number("max-bytes"), MaxLeaderChanges: int(o.number("max-leaders")),
		AddBrokers: int(o.number("add")), RemoveBrokers: ids(o["remove"]), DemoteBrokers: ids(o["demote"]),
	}
	for _, goal := range list(o["only"]) {
		r.Only = append(r.Only, model.Goal(goal))
	}
	for _, goal := range list(o["off"]) {
		r.Settings.Off = append(r.Settings.Off, model.Goal(goal))
	}
	if goal, tolerance, ok := strings.Cut(o["tolerance"], ":"); ok {
		r.Settings.Tolerances = map[model.Goal]float64{model.Goal(goal): number(tolerance)}
	}
	if topic, factor, ok := strings.Cut(o["factor"], ":"); ok {
		r.ReplicationFactors = map[string]int{topic: int(number(factor))}
	}
	if o.has("exclude") {
		pattern, _ := goals.TopicPattern(o["exclude"])
		r.Settings.ExcludedTopics = append(r.Settings.ExcludedTopics, pattern)
	}
	r.Resting = map[model.PartitionKey]bool{}
	for _, name := range list(o["resting"]) {
		r.Resting[keyOf(name)] = true
	}
	return r
}

func keyOf(name string) model.PartitionKey {
	topic, id, _ := strings.Cut(name, "/")
	return model.PartitionKey{Topic: topic, Partition: int32(number(id))}
}

func (s *story) check(holds bool, got any) {
	if !holds {
		s.Errorf("%s: got %v", s.line, got)
	}
}

// within checks a figure against a number, or a range written LOW..HIGH.
func (s *story) within(want string, got float64) {
	low, high, _ := strings.Cut(want, "..")
	s.check(got >= number(low)*(1-1e-9) && got <= number(cmp.Or(high, low))*(1+1e-9), got)
}

func (s *story) expect(what string, words []string) {
	plan, cost, rest := s.plan, model.CostOf(s.plan.Moves), strings.Join(words, " ")
	var d model.Dimension
	switch {
	case d.UnmarshalText([]byte(what)) == nil:
		for id, want := range optionsOf(words) {
			i := slices.IndexFunc(plan.After.Brokers, func(b model.BrokerLoad) bool { return b.ID == ids(id)[0] })
			s.within(want, plan.After.Brokers[i].Load[d])
		}
	case what == "cost":
		got := map[string]float64{
			"partitions": float64(len(plan.Moves)), "moves": float64(cost.ReplicaMoves), "leaders": float64(cost.LeaderChanges),
			"bytes": cost.Bytes, "between-dirs": cost.DiskBytes,
		}
		for key, want := range optionsOf(words) {
			s.within(want, got[key])
		}
	case what == "met":
		for _, g := range plan.After.Goals {
			s.check(g.Met() || len(words) > 0 && !slices.Contains(words, string(g.Goal)), g)
		}
	case what == "idle":
		for _, g := range plan.After.Goals {
			s.check(g.Idle == slices.Contains(words, string(g.Goal)), g)
		}
	case what == "unmet":
		g := standing(plan.After, model.Goal(words[0]))
		s.check(!g.Met() && strings.Contains(g.Obstacle+"; "+g.Remedy, strings.Join(words[1:], " ")), g)
	case what == "note":
		s.check(strings.Contains(cmp.Or(strings.Join(plan.Notes, " "), "none"), rest), plan.Notes)
	case what == "reasons":
		for _, m := range plan.Moves {
			s.check(slices.Contains(words, string(m.Reason)), m)
		}
	case what == "placed":
		_, p := s.cluster.After(plan.Moves).Partition(keyOf(words[0]))
		s.check(slices.Equal(p.Replicas, ids(words[1])), p.Replicas)
	case what == "dirs":
		space := model.NewSpace(s.cluster.After(plan.Moves), model.Limits{})
		for dir, want := range optionsOf(words[1:]) {
			s.within(want, space.Used(ids(words[0])[0], dir))
		}
	default:
		s.check(false, fmt.Errorf("an unknown expectation"))
	}
}
