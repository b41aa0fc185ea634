package executor_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"evenkeel/executor"
	"evenkeel/executor/throttle"
	"evenkeel/model"
)

// world joins an executor to a kafka through a faulty network, and holds every request to the promises.
type world struct {
	*kafka
	t       testing.TB
	exec    *executor.Executor
	options executor.Options
	gate    executor.Gate
	moves   []model.Move

	head        executor.Head // the journal
	stored      []executor.Task
	journalFull bool

	// operator holds the settings as they would be without us.
	operator map[model.Setting]string

	random           *rand.Rand
	faults, kills    float64 // the chance for each request
	muted            ids     // brokers that do not answer requests to change a setting
	filledByHand     ids
	late             []lateRequest
	earlier          map[model.Setting]string // the settings before the latest change, which a reading may still show
	trailing         bool                     // the executor is being shown an old view
	elections        int
	unthrottledSince map[model.PartitionKey]time.Time
	needlessSince    map[string]time.Time
	start            time.Time
}

type lateRequest struct {
	at    time.Time
	apply func()
}

// killed is what a request panics with to end the executor on the spot.
type killed struct{}

func newWorld(t testing.TB, seed uint64) *world {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{
		kafka: &kafka{now: start, settings: map[model.Setting]string{}, preferredDirs: map[model.BrokerID]map[model.PartitionKey]string{}},
		t:     t, start: start, random: rand.New(rand.NewPCG(seed, 1)), operator: map[model.Setting]string{},
	}
	w.restart()
	return w
}

func (w *world) addBroker(id model.BrokerID, dirs int, disk float64) {
	b := model.Broker{ID: id, Capacity: model.Capacity{DiskBytes: disk * float64(dirs)}}
	for i := range dirs {
		b.Dirs = append(b.Dirs, model.LogDir{Path: fmt.Sprintf("/d%d", i+1), DiskBytes: disk})
	}
	w.brokers = append(w.brokers, b)
}

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("at %v: %s", w.now.Sub(w.start), fmt.Sprintf(format, args...))
}

func (w *world) restart() {
	var err error
	if w.exec, err = executor.New(w, w, w.options); err != nil {
		w.fatalf("%v", err)
	}
}

// survive runs a call of the executor, and starts a new one if it is killed.
func (w *world) survive(call func()) {
	defer func() {
		if r := recover(); r == (killed{}) {
			w.restart()
		} else if r != nil {
			panic(r)
		}
	}()
	call()
}

func (w *world) chance(p float64) bool { return p > 0 && w.random.Float64() < p }

func (w *world) mayKill() {
	if w.chance(w.kills) {
		panic(killed{})
	}
}

// pass is one second of the cluster, and one step of the executor.
func (w *world) pass(disturb func() (visible bool)) {
	old := w.view()
	w.tick()
	w.late = slices.DeleteFunc(w.late, func(r lateRequest) bool {
		if w.now.Before(r.at) {
			return false
		}
		r.apply()
		return true
	})
	c := w.view()
	// No client can guard against a failure that it has not been shown, so only Kafka's own progress may trail.
	if w.trailing = (disturb == nil || !disturb()) && w.chance(w.faults); w.trailing {
		c = old
	} else {
		c = w.view()
	}
	w.survive(func() { _ = w.exec.Step(context.Background(), w.now, c, w.gate) })
	w.checkDisks()
	w.checkThrottles()
}

// request makes a change as a faulty network does: it may be lost, or be made without an answer, now or later.
func (w *world) request(apply func() error) error {
	if !w.chance(w.faults) {
		return apply()
	}
	switch w.random.IntN(3) {
	case 0:
		_ = apply()
	case 1:
		w.late = append(w.late, lateRequest{w.now.Add(time.Duration(1+w.random.IntN(30)) * time.Second), func() { _ = apply() }})
	}
	return errSilent
}

func (w *world) LoadJournal() (executor.Record, error) {
	return executor.Record{Head: w.head, Tasks: slices.Clone(w.stored)}, nil
}

func (w *world) SaveJournal(change executor.Change) error {
	w.mayKill()
	if w.journalFull || w.chance(w.faults/4) {
		return errors.New("no space left on device")
	}
	var saved executor.Change
	if data, err := json.Marshal(change); err != nil || json.Unmarshal(data, &saved) != nil {
		w.fatalf("%+v cannot be stored", change)
	}
	if w.head = saved.Head; saved.Replace {
		w.stored = saved.Tasks
	}
	for _, task := range saved.Tasks {
		w.stored[task.Index] = task
	}
	w.mayKill()
	return nil
}

func (w *world) ReadSettings(_ context.Context, wanted []model.Setting) (map[model.Setting]model.SettingValue, error) {
	w.mayKill()
	from := w.settings
	if w.earlier != nil && w.chance(w.faults) {
		from = w.earlier
	}
	w.earlier = nil
	values := map[model.Setting]model.SettingValue{}
	var err error
	for _, s := range wanted {
		if w.silent(s) && !w.trailing {
			w.fatalf("%s was asked for, although the broker is down", s)
		}
		if w.silent(s) || w.chance(w.faults/4) {
			err = errSilent
		} else {
			values[s] = w.read(from, s)
		}
	}
	return values, err
}

func (w *world) ChangeSettings(_ context.Context, changes []model.SettingChange) map[model.Setting]error {
	w.earlier = maps.Clone(w.settings)
	failed := map[model.Setting]error{}
	for _, change := range changes {
		w.mayKill()
		if !slices.ContainsFunc(w.head.Claims, func(c throttle.Claim) bool { return c.Setting == change.Setting }) {
			w.fatalf("%s is changed before it is in the journal", change.Setting)
		}
		if failed[change.Setting] != nil {
			continue
		}
		if w.silent(change.Setting) || change.Topic == "" && slices.Contains(w.muted, change.Broker) {
			failed[change.Setting] = errSilent
		} else if err := w.request(func() error { return w.change(change) }); err != nil {
			failed[change.Setting] = err
		}
	}
	w.mayKill()
	return failed
}

// journalled returns the stored task of a partition that is about to be changed.
func (w *world) journalled(key model.PartitionKey) executor.Task {
	for _, task := range w.stored {
		if task.Move.PartitionKey == key && !task.Phase.Ended() && task.Phase != executor.Waiting && task.Phase != executor.Throttling {
			return task
		}
	}
	w.fatalf("%s is changed before that is in the journal", key)
	return executor.Task{}
}

func (w *world) each(keys []model.PartitionKey, apply func(i int) error) map[model.PartitionKey]error {
	failed := map[model.PartitionKey]error{}
	for i, key := range keys {
		w.mayKill()
		w.journalled(key)
		if err := apply(i); err != nil {
			failed[key] = err
		}
	}
	w.mayKill()
	return failed
}

func (w *world) ChangeDirs(_ context.Context, changes []model.DirChange) map[model.PartitionKey]error {
	var keys []model.PartitionKey
	for _, change := range changes {
		keys = append(keys, change.PartitionKey)
	}
	return w.each(keys, func(i int) error { return w.request(func() error { return w.changeDir(changes[i]) }) })
}

func (w *world) Elect(_ context.Context, keys []model.PartitionKey) map[model.PartitionKey]error {
	return w.each(keys, func(i int) error {
		w.elections++
		if p := w.partition(keys[i]); p != nil && !w.trailing && !slices.Contains(p.isr, w.journalled(keys[i]).Move.To[0]) {
			w.fatalf("%s: an election is asked for a replica that is out of sync", keys[i])
		}
		return w.request(func() error { return w.elect(keys[i]) })
	})
}

func (w *world) Reassign(_ context.Context, changes []model.Retarget) map[model.PartitionKey]error {
	var keys []model.PartitionKey
	for _, change := range changes {
		keys = append(keys, change.PartitionKey)
	}
	return w.each(keys, func(i int) error {
		r, p := changes[i], w.partition(keys[i])
		if p == nil || p.topicID != r.TopicID {
			return errOvertaken
		}
		w.checkRetarget(r, p)
		inSync := len(p.isr)
		err := w.request(func() error { return w.retarget(r) })
		if len(p.isr) < min(inSync, max(1, p.minISR)) {
			w.fatalf("%s: %+v left %v in sync, of %d, with a minimum of %d", p.PartitionKey, r, p.isr, inSync, p.minISR)
		}
		return err
	})
}

func (w *world) checkRetarget(r model.Retarget, p *partition) {
	m := w.journalled(r.PartitionKey).Move
	switch sorted := func(list ids) ids { return slices.Sorted(slices.Values(list)) }; {
	case r.Cancel:
		if p.moving() && len(model.Without(p.isr, p.adding)) == 0 {
			w.fatalf("%s: a cancel with no old replica in sync is an unclean election", p.PartitionKey)
		}
	case w.trailing:
	case p.moving():
		w.fatalf("%s: a running move is given a new target", p.PartitionKey)
	case slices.Equal(sorted(r.To), sorted(p.replicas)): // a reorder
	case !slices.Equal(p.replicas, m.From) || !slices.Equal(sorted(r.To), sorted(m.To)):
		w.fatalf("%s: %v to %v is not the planned %v to %v", p.PartitionKey, p.replicas, r.To, m.From, m.To)
	case !slices.Contains(m.From, r.To[0]) && len(model.Without(p.isr, m.Removing())) > 0:
		w.fatalf("%s: %v is submitted without a staying replica first", p.PartitionKey, r.To)
	case w.faults == 0 && !w.throttled(p, m.Adding()):
		w.fatalf("%s: it is submitted without a throttle", p.PartitionKey)
	}
}

func (w *world) throttled(p *partition, receivers ids) bool {
	return !slices.ContainsFunc(receivers, func(id model.BrokerID) bool {
		rate := model.Setting{Name: model.ReceiveRate, Broker: id}
		return !w.silent(rate) && (!w.listed(model.Receivers, p, id) || w.settings[rate] == "")
	})
}

// checkThrottles allows a few steps for a throttle to be put back, or to be taken away.
func (w *world) checkThrottles() {
	const grace = 20 * time.Second
	since := func(earlier time.Time) time.Time { return cmp.Or(earlier, w.now) }
	inFlight := map[model.PartitionKey]bool{}
	for task := range w.exec.Tasks {
		inFlight[task.Move.PartitionKey] = inFlight[task.Move.PartitionKey] || task.Phase != executor.Waiting && !task.Phase.Ended()
	}
	unthrottled, needless := map[model.PartitionKey]time.Time{}, map[string]time.Time{}
	for _, p := range w.logs {
		if !p.foreign && !w.throttled(p, p.adding) {
			if unthrottled[p.PartitionKey] = since(w.unthrottledSince[p.PartitionKey]); w.now.Sub(unthrottled[p.PartitionKey]) > grace {
				w.fatalf("%s has long been moving without a throttle", p.PartitionKey)
			}
		}
	}
	for s, list := range w.settings {
		for _, entry := range without(throttle.Entries(list), throttle.Entries(w.operator[s])) {
			key := model.PartitionKey{Topic: s.Topic}
			if _, _ = fmt.Sscanf(entry, "%d:", &key.Partition); s.Topic == "" || inFlight[key] {
				continue
			}
			name := s.String() + " " + entry
			if needless[name] = since(w.needlessSince[name]); w.now.Sub(needless[name]) > 2*grace {
				w.fatalf("%s is throttled long after its move", name)
			}
		}
	}
	w.unthrottledSince, w.needlessSince = unthrottled, needless
}

func (w *world) used(id model.BrokerID, dir string) (bytes float64, filling bool) {
	for _, p := range w.logs {
		for _, held := range []*model.Copy{p.copies[id], p.futures[id]} {
			if held != nil && held.Dir == dir {
				bytes += held.Bytes
				filling = filling || !p.foreign && (held.Future || slices.Contains(p.adding, id))
			}
		}
	}
	return bytes, filling
}

// checkDisks leaves out the brokers that someone else has moved replicas to, which nothing can keep within a limit.
func (w *world) checkDisks() {
	for _, b := range w.brokers {
		if slices.Contains(w.filledByHand, b.ID) {
			continue
		}
		for _, dir := range b.Dirs {
			if used, filling := w.used(b.ID, dir.Path); filling && dir.DiskBytes > 0 && used > model.DefaultLimits().OfDir(&dir) {
				w.fatalf("a move has filled %s of broker %d to %.0f%%", dir.Path, b.ID, 100*used/dir.DiskBytes)
			}
		}
	}
}

// set is a change that the operator makes. An empty value deletes.
func (w *world) set(s model.Setting, value string) {
	w.earlier = nil
	for _, settings := range []map[model.Setting]string{w.settings, w.operator} {
		if settings[s] = value; value == "" {
			delete(settings, s)
		}
	}
}

func (w *world) deleteTopic(name string) {
	w.kafka.deleteTopic(name)
	w.earlier = nil
	maps.DeleteFunc(w.operator, func(s model.Setting, _ string) bool { return s.Topic == name })
}

// wipeLists does what Strimzi's Topic Operator does.
func (w *world) wipeLists() {
	for s := range w.settings {
		if s.Topic != "" {
			w.set(s, "")
		}
	}
}

func (w *world) reassignByHand(p *partition, to ids) {
	p.foreign, w.filledByHand = true, append(w.filledByHand, model.Without(to, p.replicas)...)
	if err := w.retarget(model.Retarget{PartitionKey: p.PartitionKey, TopicID: p.topicID, To: to}); err != nil {
		w.fatalf("%v", err)
	}
}
