package balancer_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/cmd/evenkeel/config"
	"evenkeel/goals"
	"evenkeel/model"
	"evenkeel/model/units"
)

// TestScenarios runs the stories in testdata. Plain lines build the cluster, "@ HH:MM" lines let time pass
// and cause events, and "?" lines state what must then be true.
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			s := &story{daemon: newDaemon(t, newFake(monday()))}
			for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
				if err := s.tell(line); err != nil {
					t.Fatalf("%s:%d: %s\n%v\n%s", path, i+1, line, err, s.transcript())
				}
			}
			if s.refusal != nil {
				t.Errorf("the last command was refused: %v", s.refusal)
			}
		})
	}
}

// must is for the story's own text, where an error is a slip of its writer.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type story struct {
	*daemon
	begun    bool
	environ  []string
	capacity model.Capacity
	refusal  error // of the latest command, until a line expects it
}

func (s *story) tell(line string) error {
	words := strings.Fields(line)
	switch {
	case len(words) == 0 || words[0] == "#":
		return nil
	case words[0] == "?":
		return s.expect(words[1], words[2:])
	case s.refusal != nil:
		return fmt.Errorf("the command before was refused: %w", s.refusal)
	case words[0] != "@":
		s.happen(words[0], words[1:])
		return nil
	}
	if !s.begun {
		s.begun = true
		s.boot()
		s.Pass(s.t.Context())
	}
	hours, minutes, _ := strings.Cut(words[1], ":")
	for until := s.kafka.start.Add(must(time.ParseDuration(hours + "h" + minutes + "m"))); s.kafka.now.Before(until); {
		s.step(10*time.Second, time.Minute, until)
	}
	if len(words) > 2 {
		s.happen(words[2], words[3:])
	}
	if s.Balancer != nil {
		s.Pass(s.t.Context())
	}
	return nil
}

func brokerIDs(list string) (ids []model.BrokerID) {
	for id := range strings.SplitSeq(list, ",") {
		ids = append(ids, model.BrokerID(must(strconv.Atoi(id))))
	}
	return ids
}

func partitionKey(name string) model.PartitionKey {
	topic, partition, _ := strings.Cut(name, "/")
	return model.PartitionKey{Topic: topic, Partition: int32(must(strconv.Atoi(partition)))}
}

// option finds name=value among the words.
func option(words []string, name, otherwise string) string {
	for _, word := range words {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
	}
	return otherwise
}

func amount(words []string, name, otherwise string) float64 {
	return must(units.ParseBytes(option(words, name, otherwise)))
}

// happen does what a line says to the daemon, or else to the cluster.
func (s *story) happen(verb string, words []string) {
	const by = "operator"
	ctx := s.t.Context()
	switch verb {
	case "set": // a key of the configuration
		key, content, _ := strings.Cut(strings.Join(words, " "), "=")
		s.environ = append(s.environ, "EVENKEEL_"+strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))+"="+content)
		if s.options.Settings = must(config.Load("", s.environ, &pflag.FlagSet{})).Balancer; s.begun {
			s.refusal = s.Reload(ctx, s.options.Settings)
		}
	case "daemon":
		s.controlDaemon(words[0])
	case "remove":
		s.refusal = s.Remove(ctx, by, brokerIDs(words[0]))
	case "demote":
		s.refusal = s.Demote(ctx, by, brokerIDs(words[0]))
	case "restore":
		s.refusal = s.Restore(ctx, by, brokerIDs(words[0]))
	case "pause":
		s.refusal = s.Pause(ctx, by, must(time.ParseDuration(option(words, "for", "0"))))
	case "resume":
		s.refusal = s.Resume(ctx, by)
	case "cancel":
		_, s.refusal = s.Cancel(ctx, by)
	case "replicas":
		_, s.refusal = s.SetReplicas(ctx, by, words[0], must(strconv.Atoi(words[1])))
	case "apply": // the proposal, a fresh plan, or one partition's target
		switch words[0] {
		case "proposal":
			_, s.refusal = s.Apply(ctx, by, s.Status().Verdict.PlanID)
		case "plan":
			var request balancer.PlanRequest
			if ids := option(words, "remove", ""); ids != "" {
				request.RemoveBrokers = brokerIDs(ids)
			}
			_, s.refusal = s.Apply(ctx, by, must(s.Plan(ctx, by, request)).ID)
		default:
			_, s.refusal = s.ApplyTargets(ctx, by, []model.Target{{PartitionKey: partitionKey(words[0]), Replicas: brokerIDs(words[1])}})
		}
	default:
		s.befall(verb, words)
	}
}

func (s *story) controlDaemon(verb string) {
	switch verb {
	case "dry-run":
		s.options.DryRun = true
	case "restart":
		s.boot()
	case "kill":
		s.kill()
	case "standby":
		s.lock = fakeLock{refusal: errors.New("the daemon elsewhere holds the lock"), taken: true}
	case "lapses":
		s.lock = fakeLock{refusal: errors.New("cannot get the lock")}
	case "locks":
		s.lock = fakeLock{}
	default:
		panic("the daemon cannot " + verb)
	}
}

func (s *story) befall(verb string, words []string) {
	f := s.kafka
	each := func(do func(model.BrokerID)) {
		for _, id := range brokerIDs(words[0]) {
			do(id)
		}
	}
	switch verb {
	case "brokers", "join":
		s.join(words)
	case "topic":
		f.addTopic(topicOf(words))
	case "delete":
		f.c.Topics = slices.DeleteFunc(f.c.Topics, func(t model.Topic) bool { return t.Name == words[0] })
	case "scale": // a topic's traffic or size
		traffic, size := must(strconv.ParseFloat(option(words, "traffic", "1"), 64)), must(strconv.ParseFloat(option(words, "size", "1"), 64))
		for i, t := 0, f.c.Topic(words[0]); i < len(t.Partitions); i++ {
			p := &t.Partitions[i]
			p.Traffic, p.LocalBytes = scaled(p.Traffic, traffic), size*p.LocalBytes
		}
		f.risen[words[0]] = traffic * cmp.Or(f.risen[words[0]], 1)
	case "growing":
		f.growth = map[model.BrokerID]float64{brokerIDs(words[0])[0]: must(units.ParseRate(words[1]))}
	case "stop":
		each(f.stop)
	case "start":
		each(f.restart)
	case "unregister":
		f.c.Brokers = slices.DeleteFunc(f.c.Brokers, func(b model.Broker) bool { return b.ID == brokerIDs(words[0])[0] })
	case "latency":
		each(func(id model.BrokerID) {
			f.c.Broker(id).Vitals.ProduceSeconds = must(time.ParseDuration(words[1])).Seconds()
		})
	case "dirs": // such as /a=1T, of brokers that were given no disk
		each(func(id model.BrokerID) {
			for _, word := range words[1:] {
				path, size, _ := strings.Cut(word, "=")
				b, dir := f.c.Broker(id), model.LogDir{Path: path, DiskBytes: must(units.ParseBytes(size))}
				b.Dirs, b.Capacity.DiskBytes = append(b.Dirs, dir), b.Capacity.DiskBytes+dir.DiskBytes
			}
		})
	case "place": // a topic's replicas in a log dir
		for i, t := 0, f.c.Topic(words[0]); i < len(t.Partitions); i++ {
			for _, id := range t.Partitions[i].Replicas {
				f.dirs[replica{t.Key(&t.Partitions[i]), id}] = words[1]
			}
		}
	case "fail-dir":
		each(func(id model.BrokerID) { f.failDir(id, words[1]) })
	case "lag": // one replica, for good
		_, p := f.c.Partition(partitionKey(words[0]))
		p.State = led(&model.State{Leader: p.Leader(), ISR: model.Without(p.State.ISR, brokerIDs(words[1]))})
	case "reassign": // by someone else
		f.Reassign(s.t.Context(), []model.Retarget{{PartitionKey: partitionKey(words[0]), To: brokerIDs(words[1])}})
		f.copying[partitionKey(words[0])].hangs = slices.Contains(words, "hangs")
	case "noise":
		spread, random := must(units.ParseShare(words[0])), rand.New(rand.NewPCG(1, 2))
		f.distort = func(c *model.Cluster) {
			for _, p := range c.Partitions {
				p.Traffic = scaled(p.Traffic, max(0, 1+spread*random.NormFloat64()))
			}
		}
	case "kafka":
		f.before4, f.unreachable = words[0] == "3.9", words[0] == "unreachable"
	case "unmeasured":
		f.c.Unknown = []model.Dimension{model.CPU, model.NetworkIn, model.NetworkOut}
	default:
		panic("nothing can " + verb)
	}
}

// join adds brokers such as 1/a. They are as large as the line says, or as those before them.
func (s *story) join(words []string) {
	link := amount(words, "network", "0")
	s.capacity = cmp.Or(model.Capacity{DiskBytes: amount(words, "disk", "0"), CPU: amount(words, "cpu", "0"), BytesInPerSec: link, BytesOutPerSec: link}, s.capacity)
	for _, word := range words {
		if id, rack, ok := strings.Cut(word, "/"); ok {
			s.kafka.join(model.Broker{ID: brokerIDs(id)[0], Rack: rack, Capacity: s.capacity})
		}
	}
}

// topicOf deals replicas round the brokers of on=, or with fixed gives every partition the first of them.
func topicOf(words []string) model.Topic {
	t, on := model.Topic{Name: words[0]}, brokerIDs(option(words, "on", ""))
	for i := range int(amount(words, "partitions", "1")) {
		p := model.Partition{ID: int32(i), LocalBytes: amount(words, "size", "1G")}
		p.BytesInPerSec, p.BytesOutPerSec = amount(words, "in", "0"), amount(words, "out", "0")
		first := i
		if slices.Contains(words, "fixed") {
			first = 0
		}
		for j := range int(amount(words, "rf", "3")) {
			p.Replicas = append(p.Replicas, on[(first+j)%len(on)])
		}
		t.Partitions = append(t.Partitions, p)
	}
	return t
}

func (s *story) expect(what string, words []string) error {
	text := strings.Join(words, " ")
	switch what {
	case "refused":
		refusal := s.refusal
		s.refusal = nil
		return mentions(text, fmt.Sprint(refusal))
	case "status":
		outcome, detail, _ := strings.Cut(text, ": ")
		if v := s.Status().Verdict; v.Outcome != policy.Outcome(outcome) || !strings.Contains(v.Detail, detail) {
			return fmt.Errorf("it is %s", v)
		}
		return nil
	case "alert":
		return mentions(text, cmp.Or(strings.Join(s.Status().Alerts, "\n"), "none"))
	case "broker":
		at := slices.IndexFunc(s.Status().Brokers, func(b policy.BrokerStatus) bool { return b.ID == brokerIDs(words[0])[0] })
		b := s.Status().Brokers[at]
		return mentions(strings.Join(words[1:], " "), fmt.Sprintf("%s %s: %s", b.Health, cmp.Or(b.Role, "member"), b.Note))
	case "ignored": // exactly these goals
		return mentions("["+text+"]", fmt.Sprint(s.Status().Ignored))
	case "history":
		return mentions(text, s.history(store.Query{}))
	case "why": // a partition has moved
		key := partitionKey(words[0])
		return mentions(strings.Join(words[1:], " "), s.history(store.Query{Topic: key.Topic, Partition: &key.Partition}))
	case "wait": // as --wait does
		done, err := s.Status().Fulfilled(policy.Trigger(words[0]), brokerIDs(words[1]))
		return mentions(strings.Join(words[2:], " "), fmt.Sprintf("done=%v %v", done, err))
	case "dirs": // the bytes in each of a broker's
		return within(words[1:], func(path string) float64 { return s.kafka.bytesIn(brokerIDs(words[0])[0], path) })
	case "replicas", "leaders", "disk", "network-out":
		var d model.Dimension
		_ = d.UnmarshalText([]byte(what))
		return within(words, func(id string) float64 { return loads(s.kafka.c)[brokerIDs(id)[0]][d] })
	}
	return within(append(words, what), s.figure)
}

func (s *story) figure(name string) (n float64) {
	switch name {
	case "moved":
		return float64(len(s.kafka.arrivals))
	case "moving":
		return float64(len(s.kafka.copying))
	case "copied":
		return s.kafka.copied
	case "writes":
		return float64(s.kafka.writes)
	case "throttles":
		return float64(len(s.kafka.settings))
	case "runs":
		return float64(len(slices.DeleteFunc(must(s.History(store.Query{})), func(e store.Event) bool { return e.Run == nil })))
	case "crowded": // partitions whose racks are broken
		standings := goals.Assess(s.kafka.c, goals.Default()).Goals
		return float64(standings[slices.IndexFunc(standings, func(g model.Standing) bool { return g.Goal == model.GoalRacks })].Misses)
	}
	panic("there is no figure " + name)
}

// within checks words such as name=3 and name=10G..12G.
func within(words []string, measure func(name string) float64) error {
	var wrong []error
	for _, word := range words {
		name, want, _ := strings.Cut(word, "=")
		low, high, _ := strings.Cut(want, "..")
		if got := measure(name); got < must(units.ParseBytes(low))-0.5 || got > must(units.ParseBytes(cmp.Or(high, low)))+0.5 {
			wrong = append(wrong, fmt.Errorf("%s is %.4g, not %s", name, got, want))
		}
	}
	return errors.Join(wrong...)
}

// mentions looks for the parts of want, which "..." separates, in order on one line.
func mentions(want, got string) error {
	for line := range strings.Lines(got) {
		found := true
		for part := range strings.SplitSeq(want, " ... ") {
			var here bool
			_, line, here = strings.Cut(line, part)
			found = found && here
		}
		if found {
			return nil
		}
	}
	return fmt.Errorf("it says: %s", got)
}

func (d *daemon) history(query store.Query) string {
	var lines strings.Builder
	for _, e := range slices.Backward(must(d.History(query))) {
		fmt.Fprintf(&lines, "%s %s: %s", e.At.Format("Jan 2 15:04"), cmp.Or(e.By, "daemon"), e.Summary)
		if e.Run != nil {
			fmt.Fprintf(&lines, " [%s %s %s]", e.Run.Result, e.Run.Ended.Format("15:04"), e.Run.Detail)
		}
		lines.WriteString("\n")
	}
	return lines.String()
}

func (s *story) transcript() string {
	if s.Balancer == nil {
		return ""
	}
	return fmt.Sprintf("status: %s\nhistory:\n%s", s.Status().Verdict, s.history(store.Query{}))
}
