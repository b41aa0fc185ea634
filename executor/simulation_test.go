package executor_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"evenkeel/executor"
	"evenkeel/model"
)

var seeds = flag.Uint64("seeds", 40, "how many seeds the simulation runs")

// TestPromisesHoldUnderFaults runs random plans while everything around them fails. With even seeds the executor is
// killed at random instants, inside journal writes and between the items of a request. With odd seeds it is, besides,
// killed at every step.
func TestPromisesHoldUnderFaults(t *testing.T) {
	outcomes := map[executor.Phase]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			for _, task := range simulate(t, seed) {
				outcomes[task.Phase]++
			}
		})
	}
	t.Log(outcomes)
	if all := outcomes[executor.Done] + outcomes[executor.Skipped] + outcomes[executor.Cancelled]; all > 200 && outcomes[executor.Done] < all/2 {
		t.Errorf("the promises were kept by doing little: %v", outcomes)
	}
}

func simulate(t *testing.T, seed uint64) []executor.Task {
	w := randomWorld(t, seed)
	w.startRandomPlan(1)
	w.faults, w.kills = 0.08, 0.01
	for range 200 {
		w.pass(w.disturb)
		if seed%2 == 1 {
			w.restart()
		}
	}
	w.faults, w.kills = 0, 0
	for i := range w.brokers {
		w.brokers[i].Down = false
	}
	for w.exec.Running() {
		if w.pass(nil); w.now.Sub(w.start) > time.Hour {
			w.fatalf("the run does not end: %+v", w.exec.Progress(w.view()))
		}
	}
	for range 100 { // for late requests and held moves
		w.pass(nil)
	}
	if record, _ := w.LoadJournal(); !maps.Equal(w.settings, w.operator) || len(record.Head.Claims) > 0 {
		w.fatalf("the settings are\n%v, not\n%v, with claims %+v", w.settings, w.operator, record.Head.Claims)
	}
	tasks := slices.Collect(w.exec.Tasks)
	for _, task := range tasks {
		w.checkOutcome(task)
	}
	return tasks
}

func (w *world) checkOutcome(task executor.Task) {
	m, p := task.Move, w.partition(task.Move.PartitionKey)
	switch {
	case !task.Phase.Ended():
		w.fatalf("%+v has not ended", task)
	case task.Phase != executor.Done && task.Reason == "":
		w.fatalf("%+v gives no reason", task)
	case p == nil || p.topicID != m.TopicID || p.foreign || task.Reason == string(model.PartitionMoving) || task.Reason == string(model.PartitionChanged):
	case p.moving() || len(p.futures) > 0:
		w.fatalf("%+v has left its partition moving", task)
	case task.Phase == executor.Done && len(model.Without(m.To, p.replicas))+len(model.Without(p.replicas, m.To)) > 0,
		task.Phase != executor.Done && len(model.Without(m.From, p.replicas))+len(model.Without(p.replicas, m.From)) > 0:
		w.fatalf("%+v has left the replicas %v", task, p.replicas)
	case task.Phase == executor.Done && task.Reason == "" && !slices.Equal(p.replicas, m.To),
		task.Phase == executor.Cancelled && !slices.Equal(p.replicas, m.From):
		w.fatalf("%+v has left the order %v", task, p.replicas)
	}
}

func randomWorld(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed)
	w.waitsForStayers = w.chance(0.5)
	w.options = executor.Options{Rate: []float64{0, 4e6, 10e6}[w.random.IntN(3)], Slots: 1 + w.random.IntN(4), StallAfter: time.Minute}
	w.restart()
	dirs := 1 + w.random.IntN(2)
	for id := range 5 + w.random.IntN(3) {
		w.addBroker(model.BrokerID(id), dirs, 0)
	}
	for _, name := range []string{"a", "b", "c"} {
		w.createRandomTopic(name)
	}
	var fullest float64
	for _, b := range w.brokers {
		for _, dir := range b.Dirs {
			used, _ := w.used(b.ID, dir.Path)
			fullest = max(fullest, used)
		}
	}
	for i := range w.brokers { // disks are tight enough for the order of moves to matter
		b := &w.brokers[i]
		for j := range b.Dirs {
			b.Dirs[j].DiskBytes = 1.5 * fullest
			b.Capacity.DiskBytes += b.Dirs[j].DiskBytes
		}
		if w.chance(0.3) {
			w.set(model.Setting{Name: []model.SettingName{model.SendRate, model.ReceiveRate}[w.random.IntN(2)], Broker: b.ID}, "77000000")
		}
	}
	w.set(model.Setting{Name: model.Senders, Topic: "a"}, []string{"", "*", "0:1,1:2,2:3"}[w.random.IntN(3)])
	w.set(model.Setting{Name: model.Receivers, Topic: "b"}, []string{"", "*", "0:1,1:2,2:3"}[w.random.IntN(3)])
	return w
}

func (w *world) someBrokers(n int) (some ids) {
	for _, i := range w.random.Perm(len(w.brokers))[:n] {
		some = append(some, w.brokers[i].ID)
	}
	return some
}

func (w *world) createRandomTopic(name string) {
	factor, id, first := 1+w.random.IntN(3), fmt.Sprint(w.random.Uint32()), w.now.Equal(w.start)
	for i := range int32(8) {
		p := partition{PartitionKey: model.PartitionKey{Topic: name, Partition: i}, topicID: id, minISR: max(1, factor-1)}
		if first {
			p.size = 150e6 * w.random.Float64() * w.random.Float64()
		}
		w.create(p, w.someBrokers(factor))
	}
}

func (w *world) startRandomPlan(id uint64) {
	c := w.view()
	var moves []model.Move
	for t, p := range c.Partitions {
		to, dirs := w.someBrokers(len(p.Replicas)), []model.DirChoice(nil)
		reason := []model.Goal{model.GoalRepair, model.GoalDisk, model.GoalDisk}[w.random.IntN(3)]
		switch w.random.IntN(8) {
		case 0:
			to, reason = w.someBrokers(1+w.random.IntN(4)), model.GoalReplication
		case 1:
			to = slices.Concat(p.Replicas[1:], p.Replicas[:1])
		case 2:
			to, dirs = p.Replicas, []model.DirChoice{{Broker: p.Replicas[0], Dir: "/d2"}}
		}
		for _, id := range model.Without(to, p.Replicas) {
			all := c.Broker(id).Dirs
			dirs = append(dirs, model.DirChoice{Broker: id, Dir: all[w.random.IntN(len(all))].Path})
		}
		if with := append(slices.Clip(moves), c.NewMove(t, p, to, dirs, reason)); c.CheckPlan(with, model.DefaultLimits()) == nil {
			moves = with
		}
	}
	w.survive(func() {
		if err := w.exec.Start(w.now, c, id, moves); err != nil && w.faults == 0 {
			w.fatalf("%v", err)
		}
	})
}

// disturb lets something go wrong now and then.
func (w *world) disturb() bool {
	b, p := &w.brokers[w.random.IntN(len(w.brokers))], w.logs[w.random.IntN(len(w.logs))]
	switch n := w.random.IntN(400); {
	case b.Down && n < 80:
		b.Down = false
	case n < 6:
		w.stop(b.ID)
	case n < 8:
		w.deleteTopic(p.Topic)
		w.createRandomTopic(p.Topic)
		w.settle()
	case n < 14 && !p.moving() && len(p.futures) == 0:
		w.reassignByHand(p, slices.Concat(p.replicas[1:], model.Without(w.someBrokers(5), p.replicas)[:1]))
	case n < 18 && p.moving():
		p.foreign = true
		_ = w.retarget(model.Retarget{PartitionKey: p.PartitionKey, TopicID: p.topicID, To: model.Without(p.replicas, p.removing), Cancel: true})
	case n < 24 && w.waitsForStayers:
		w.wipeLists()
	case n == 24:
		w.survive(func() { _ = w.exec.SetRate(float64(w.random.IntN(3)) * 6e6) })
	case n == 25 && w.chance(0.5):
		w.survive(func() { _ = w.exec.Cancel("cancelled by the test") })
	case n == 26:
		w.startRandomPlan(2)
	default:
		return false
	}
	return true
}
