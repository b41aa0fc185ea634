package balancer_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"evenkeel/model"
	"evenkeel/model/estimate"
)

const (
	catchUp         = 90 * time.Second // after a broker's start
	unthrottledRate = 500e6
)

// fake is a cluster at the level of the model. It is the balancer's Observer and its executor's Kafka.
// States and replica lists are replaced, never edited, since observations share them.
type fake struct {
	start, now time.Time
	c          *model.Cluster
	settings   map[model.Setting]string
	copying    map[model.PartitionKey]*copying
	inSyncAt   map[model.BrokerID]time.Time // of brokers that are catching up
	dirs       map[replica]string           // of those that were given a log dir

	// distort turns the truth into what is measured.
	distort     func(*model.Cluster)
	risen       map[string]float64 // by what factor a topic's traffic has
	growth      map[model.BrokerID]float64
	before4     bool // a broker that is down is known only from replica lists
	autoElect   bool
	unreachable bool

	writes   int
	copied   float64
	arrivals []arrival
}

type copying struct {
	progress float64 // of each new replica, from 0 to 1
	hangs    bool
}

// arrival is a reassignment that has ended with data on another broker.
type arrival struct {
	at       time.Time
	key      model.PartitionKey
	to, from []model.BrokerID
}

func newFake(start time.Time) *fake {
	return &fake{
		start: start, now: start, c: &model.Cluster{Version: model.SnapshotVersion, ID: "fake"}, distort: func(*model.Cluster) {},
		settings: map[model.Setting]string{}, copying: map[model.PartitionKey]*copying{}, inSyncAt: map[model.BrokerID]time.Time{},
		risen: map[string]float64{}, dirs: map[replica]string{},
	}
}

func (f *fake) Observe(context.Context) (*model.Cluster, error) {
	if f.unreachable {
		return nil, errors.New("cannot reach Kafka")
	}
	c := f.c.Clone()
	for i := range c.Brokers {
		if b := &c.Brokers[i]; f.before4 && b.Down {
			b.Rack = ""
		}
	}
	c.Brokers = slices.DeleteFunc(c.Brokers, func(b model.Broker) bool { return f.before4 && b.Down && f.replicasOn(b.ID) == 0 })
	f.showDirs(c)
	f.distort(c)
	return c, nil
}

func (f *fake) Watched() time.Duration                               { return f.now.Sub(f.start) }
func (f *fake) DiskGrowth(*model.Cluster) map[model.BrokerID]float64 { return f.growth }

func (f *fake) Rising(c *model.Cluster, id model.BrokerID, d model.Dimension) (rises []estimate.Rise) {
	for i, t := range c.Topics {
		if f.risen[t.Name] > 1 {
			load := loads(&model.Cluster{Brokers: c.Brokers, Topics: c.Topics[i : i+1]})[id][d]
			rises = append(rises, estimate.Rise{Topic: t.Name, From: load / f.risen[t.Name], To: load})
		}
	}
	slices.SortFunc(rises, func(a, b estimate.Rise) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	return rises
}

func (f *fake) ReadSettings(_ context.Context, settings []model.Setting) (map[model.Setting]model.SettingValue, error) {
	values := map[model.Setting]model.SettingValue{}
	for _, s := range settings {
		if s.Topic != "" || f.up(s.Broker) {
			value, own := f.settings[s]
			values[s] = model.SettingValue{Listed: own || f.c.Topic(s.Topic) != nil, Own: own, Value: value}
		}
	}
	return values, nil
}

func (f *fake) ChangeSettings(_ context.Context, changes []model.SettingChange) map[model.Setting]error {
	f.writes++
	failed := map[model.Setting]error{}
	for _, change := range changes {
		entries, given := strings.FieldsFunc(f.settings[change.Setting], func(r rune) bool { return r == ',' }), strings.Split(change.Value, ",")
		entries = slices.DeleteFunc(entries, func(entry string) bool { return slices.Contains(given, entry) })
		switch {
		case change.Topic == "" && !f.up(change.Broker):
			failed[change.Setting] = errors.New("unknown broker")
		case change.Op == model.OpDelete:
			delete(f.settings, change.Setting)
		case change.Op == model.OpSet:
			f.settings[change.Setting] = change.Value
		case change.Op == model.OpAppend:
			f.settings[change.Setting] = strings.Join(append(entries, given...), ",")
		default:
			f.settings[change.Setting] = strings.Join(entries, ",")
		}
	}
	return failed
}

func (f *fake) Reassign(_ context.Context, targets []model.Retarget) map[model.PartitionKey]error {
	f.writes++
	failed := map[model.PartitionKey]error{}
	for _, target := range targets {
		switch _, p := f.c.Partition(target.PartitionKey); {
		case p == nil || target.Cancel && !p.Moving():
			failed[target.PartitionKey] = model.ErrRefused
		case target.Cancel:
			f.settle(target.PartitionKey, p, model.Without(p.Holders(), p.State.Adding))
		case p.Moving() && !slices.Equal(p.Replicas, target.To):
			panic(fmt.Sprintf("%s was given a new target while it was moving", target.PartitionKey))
		case p.Moving():
		case len(model.Without(target.To, p.Replicas)) == 0:
			f.settle(target.PartitionKey, p, target.To)
		default:
			state := *p.State
			state.Adding, state.Removing = model.Without(target.To, p.Replicas), model.Without(p.Replicas, target.To)
			p.Replicas, p.State = target.To, &state
			f.copying[target.PartitionKey] = &copying{}
		}
	}
	return failed
}

func (f *fake) Elect(_ context.Context, keys []model.PartitionKey) map[model.PartitionKey]error {
	f.writes++
	for _, key := range keys {
		if _, p := f.c.Partition(key); p != nil {
			elect(p)
		}
	}
	return nil
}

func elect(p *model.Partition) {
	if p.Leader() != p.Replicas[0] && p.InSync(p.Replicas[0]) {
		state := *p.State
		state.Leader, p.State = p.Replicas[0], &state
	}
}

// settle ends any reassignment, with the partition on those replicas.
func (f *fake) settle(key model.PartitionKey, p *model.Partition, replicas []model.BrokerID) {
	delete(f.copying, key)
	for _, id := range model.Without(p.Holders(), replicas) {
		delete(f.dirs, replica{key, id})
	}
	state := &model.State{Leader: p.Leader()}
	for _, id := range replicas {
		if p.InSync(id) || slices.Contains(p.State.Adding, id) {
			state.ISR = append(state.ISR, id)
		} else if slices.Contains(p.State.Failed, id) {
			state.Failed = append(state.Failed, id)
		}
	}
	p.Replicas, p.State = replicas, led(state)
}

func led(state *model.State) *model.State {
	if len(state.ISR) == 0 {
		state.Leader = model.NoBroker
	} else if !slices.Contains(state.ISR, state.Leader) {
		state.Leader = state.ISR[0]
	}
	return state
}

// advance lets time pass: copies go on at their receivers' throttles, and restarted brokers catch up.
func (f *fake) advance(d time.Duration) {
	f.now = f.now.Add(d)
	keys := slices.SortedFunc(maps.Keys(f.copying), model.PartitionKey.Compare)
	incoming := map[model.BrokerID]float64{}
	for _, key := range keys {
		_, p := f.c.Partition(key)
		for _, id := range p.State.Adding {
			incoming[id]++
		}
	}
	for _, key := range keys {
		f.copy(key, d, incoming)
	}
	for _, id := range slices.Sorted(maps.Keys(f.inSyncAt)) {
		if !f.now.Before(f.inSyncAt[id]) {
			delete(f.inSyncAt, id)
			f.editReplicasOn(id, func(state *model.State) {
				if !slices.Contains(state.Adding, id) && !slices.Contains(state.Failed, id) && !slices.Contains(state.ISR, id) {
					state.ISR = append(slices.Clone(state.ISR), id)
				}
			})
		}
	}
	if f.autoElect && f.now.Sub(f.start)%(5*time.Minute) < d {
		for _, p := range f.c.Partitions {
			elect(p)
		}
	}
}

func (f *fake) copy(key model.PartitionKey, d time.Duration, incoming map[model.BrokerID]float64) {
	_, p := f.c.Partition(key)
	move, rate := f.copying[key], unthrottledRate
	for _, id := range p.State.Adding {
		if throttled, err := strconv.ParseFloat(f.settings[model.Setting{Name: model.ReceiveRate, Broker: id}], 64); err == nil {
			rate = min(rate, throttled/incoming[id])
		}
		if !f.up(id) || move.hangs || p.Leader() == model.NoBroker {
			rate = 0
		}
	}
	gained := min(1-move.progress, rate*d.Seconds()/max(1, p.LocalBytes))
	move.progress += gained
	f.copied += gained * p.LocalBytes * float64(len(p.State.Adding))
	if move.progress >= 1-1e-9 {
		f.arrivals = append(f.arrivals, arrival{f.now, key, p.State.Adding, p.State.Removing})
		f.settle(key, p, p.Replicas)
		return
	}
	state := *p.State
	state.Copies, p.State = nil, &state
	for _, id := range p.Holders() {
		held := model.Copy{Broker: id, Bytes: p.LocalBytes}
		if slices.Contains(state.Adding, id) {
			held.Bytes *= move.progress
		}
		state.Copies = append(state.Copies, held)
	}
}

func (f *fake) editReplicasOn(id model.BrokerID, edit func(*model.State)) {
	for _, p := range f.c.Partitions {
		if slices.Contains(p.Holders(), id) {
			state := *p.State
			edit(&state)
			p.State = led(&state)
		}
	}
}

func (f *fake) up(id model.BrokerID) bool { b := f.c.Broker(id); return b != nil && !b.Down }

func (f *fake) join(b model.Broker) {
	f.c.Brokers = append(f.c.Brokers, b)
	f.c.Sort()
}

func (f *fake) stop(id model.BrokerID) {
	f.c.Broker(id).Down = true
	delete(f.inSyncAt, id)
	f.editReplicasOn(id, func(state *model.State) { state.ISR = model.Without(state.ISR, []model.BrokerID{id}) })
}

func (f *fake) restart(id model.BrokerID) {
	f.c.Broker(id).Down, f.inSyncAt[id] = false, f.now.Add(catchUp)
}

func (f *fake) addTopic(t model.Topic) {
	t.ID = t.Name + f.now.String()
	for i := range t.Partitions {
		p := &t.Partitions[i]
		p.State = led(&model.State{Leader: p.Replicas[0], ISR: slices.DeleteFunc(slices.Clone(p.Replicas), func(id model.BrokerID) bool { return !f.up(id) })})
	}
	f.c.Topics = append(f.c.Topics, t)
	f.c.Sort()
}

func (f *fake) replicasOn(id model.BrokerID) (n int) {
	for _, p := range f.c.Partitions {
		if slices.Contains(p.Holders(), id) {
			n++
		}
	}
	return n
}

// loads is what each broker truly carries, with a leader's load on the broker that leads.
func loads(c *model.Cluster) map[model.BrokerID]*model.Load {
	sums := map[model.BrokerID]*model.Load{}
	for _, b := range c.Brokers {
		sums[b.ID] = &model.Load{}
	}
	for _, p := range c.Partitions {
		for _, id := range p.Replicas {
			if id == p.Leader() {
				sums[id].Add(p.AsLeader(p.LocalBytes, len(p.Replicas)))
			} else {
				sums[id].Add(p.AsFollower(p.LocalBytes))
			}
		}
	}
	return sums
}

func scaled(t model.Traffic, factor float64) model.Traffic {
	return model.Traffic{
		BytesInPerSec: factor * t.BytesInPerSec, BytesOutPerSec: factor * t.BytesOutPerSec,
		LeaderCPU: factor * t.LeaderCPU, FollowerCPU: factor * t.FollowerCPU,
	}
}
