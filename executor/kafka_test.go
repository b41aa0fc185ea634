package executor_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"evenkeel/executor/throttle"
	"evenkeel/model"
)

type ids = []model.BrokerID

// unthrottled is the speed of a copy that no throttle applies to.
const unthrottled = 500e6

// kafka is a small cluster that reassigns, throttles and elects by Kafka's rules. It has no faults of its own.
type kafka struct {
	now      time.Time
	brokers  []model.Broker
	logs     []*partition
	settings map[model.Setting]string
	shared   map[model.SettingName]string // the rates that are set for all brokers

	waitsForStayers bool // as Kafka 3.9 does before it ends a move
	cordons         bool
	remoteBroken    bool
	preferredDirs   map[model.BrokerID]map[model.PartitionKey]string
}

type partition struct {
	model.PartitionKey
	topicID                         string
	minISR                          int
	tiered                          bool
	size, traffic                   float64
	replicas, adding, removing, isr ids
	leader                          model.BrokerID
	copies, futures                 map[model.BrokerID]*model.Copy
	stuck                           ids  // replicas that cannot fetch
	unelectable                     bool // elections are accepted and come to nothing
	foreign                         bool // someone else has changed it
}

func (k *kafka) broker(id model.BrokerID) *model.Broker {
	return (&model.Cluster{Brokers: k.brokers}).Broker(id)
}

func (k *kafka) partition(key model.PartitionKey) *partition {
	if i := slices.IndexFunc(k.logs, func(p *partition) bool { return p.PartitionKey == key }); i >= 0 {
		return k.logs[i]
	}
	return nil
}

func (k *kafka) create(p partition, on ids) {
	p.replicas, p.isr, p.leader, p.adding, p.removing = slices.Clone(on), slices.Clone(on), on[0], nil, nil
	p.copies, p.futures = map[model.BrokerID]*model.Copy{}, map[model.BrokerID]*model.Copy{}
	for _, id := range on {
		p.copies[id] = &model.Copy{Broker: id, Dir: k.nextDir(id), Bytes: p.size}
	}
	k.logs = append(k.logs, &p)
}

func (k *kafka) deleteTopic(name string) {
	k.logs = slices.DeleteFunc(k.logs, func(p *partition) bool { return p.Topic == name })
	maps.DeleteFunc(k.settings, func(s model.Setting, _ string) bool { return s.Topic == name })
}

// nextDir is the usable dir with the fewest partitions, however full.
func (k *kafka) nextDir(id model.BrokerID) string {
	counts := map[string]int{}
	for _, p := range k.logs {
		if held := p.copies[id]; held != nil {
			counts[held.Dir]++
		}
	}
	usable := slices.DeleteFunc(slices.Clone(k.broker(id).Dirs), func(d model.LogDir) bool { return d.Failed })
	return slices.MinFunc(usable, func(a, b model.LogDir) int { return cmp.Compare(counts[a.Path], counts[b.Path]) }).Path
}

func (p *partition) moving() bool { return len(p.adding)+len(p.removing) > 0 }

func (k *kafka) failed(p *partition, id model.BrokerID) bool {
	return p.copies[id] != nil && k.broker(id).Dir(p.copies[id].Dir).Failed
}

func (k *kafka) serves(p *partition, id model.BrokerID) bool {
	return k.broker(id).Up() && !k.failed(p, id) && !slices.Contains(p.stuck, id)
}

// settle takes the replicas that have stopped out of the ISR, all but the last, and finds each partition a leader.
func (k *kafka) settle() {
	for _, p := range k.logs {
		if live := slices.DeleteFunc(slices.Clone(p.isr), func(id model.BrokerID) bool { return !k.serves(p, id) }); len(live) > 0 {
			p.isr = live
		} else {
			p.isr = p.isr[:1]
		}
		target := model.Without(p.replicas, p.removing)
		required := p.adding
		if k.waitsForStayers || len(p.removing) > len(p.adding) {
			required = target
		}
		if p.moving() && len(model.Without(required, p.isr)) == 0 {
			p.drop(p.removing)
		}
		if !slices.Contains(p.isr, p.leader) || !k.serves(p, p.leader) {
			p.leader = model.NoBroker
			if i := slices.IndexFunc(p.replicas, func(id model.BrokerID) bool { return slices.Contains(p.isr, id) && k.serves(p, id) }); i >= 0 {
				p.leader = p.replicas[i]
			}
		}
	}
}

func (p *partition) drop(gone ids) {
	p.replicas, p.isr, p.adding, p.removing = model.Without(p.replicas, gone), model.Without(p.isr, gone), nil, nil
	for _, id := range gone {
		delete(p.copies, id)
		delete(p.futures, id)
	}
}

func (k *kafka) listed(name model.SettingName, p *partition, id model.BrokerID) bool {
	list := k.settings[model.Setting{Name: name, Topic: p.Topic}]
	return list == throttle.Everything || slices.Contains(throttle.Entries(list), fmt.Sprintf("%d:%d", p.Partition, id))
}

func (k *kafka) rate(lane throttle.Lane) float64 {
	if rate, err := strconv.ParseFloat(cmp.Or(k.settings[lane.Setting()], k.shared[lane.Name]), 64); err == nil {
		return rate
	}
	return math.Inf(1)
}

// tick lets a second pass. A lane's rate, less the traffic of listed replicas that are in sync, is shared equally.
func (k *kafka) tick() {
	k.now = k.now.Add(time.Second)
	k.settle()
	type fetch struct {
		p     *partition
		into  *model.Copy
		lanes []throttle.Lane
	}
	var fetches []fetch
	users, spent := map[throttle.Lane]float64{}, map[throttle.Lane]float64{}
	for _, p := range k.logs {
		if p.leader == model.NoBroker {
			continue
		}
		p.size += p.traffic
		for _, id := range p.replicas {
			if !k.serves(p, id) {
				continue
			}
			if p.copies[id] == nil {
				p.copies[id] = &model.Copy{Broker: id, Dir: cmp.Or(k.preferredDirs[id][p.PartitionKey], k.nextDir(id))}
			}
			if future := p.futures[id]; future != nil {
				fetches = append(fetches, fetch{p, future, []throttle.Lane{{Broker: id, Name: model.DiskRate}}})
			}
			var lanes []throttle.Lane
			if id != p.leader && k.listed(model.Senders, p, p.leader) {
				lanes = append(lanes, throttle.Lane{Broker: p.leader, Name: model.SendRate})
			}
			if id != p.leader && k.listed(model.Receivers, p, id) {
				lanes = append(lanes, throttle.Lane{Broker: id, Name: model.ReceiveRate})
			}
			if slices.Contains(p.isr, id) {
				p.copies[id].Bytes = p.size
				for _, lane := range lanes {
					spent[lane] += p.traffic
				}
			} else if !p.tiered || !k.remoteBroken {
				fetches = append(fetches, fetch{p, p.copies[id], lanes})
			}
		}
	}
	for _, f := range fetches {
		for _, lane := range f.lanes {
			users[lane]++
		}
	}
	for _, f := range fetches {
		speed := unthrottled
		for _, lane := range f.lanes {
			speed = min(speed, max(0, k.rate(lane)-spent[lane])/users[lane])
		}
		if f.into.Bytes = min(f.p.size, f.into.Bytes+speed); f.into.Bytes < f.p.size {
			continue
		}
		if id := f.into.Broker; f.into.Future {
			f.into.Future, f.p.copies[id] = false, f.into
			delete(f.p.futures, id)
		} else {
			f.p.isr = append(f.p.isr, id)
		}
	}
	k.settle()
}

func (k *kafka) view() *model.Cluster {
	c := &model.Cluster{Version: model.SnapshotVersion, Brokers: slices.Clone(k.brokers)}
	for i := range c.Brokers {
		b := &c.Brokers[i]
		b.Dirs = slices.Clone(b.Dirs)
		for j := range b.Dirs {
			cordoned := k.settings[model.Setting{Name: model.CordonedDirs, Broker: b.ID}]
			b.Dirs[j].Cordoned = cordoned == throttle.Everything || cordoned == b.Dirs[j].Path
		}
	}
	for _, p := range k.logs {
		i := slices.IndexFunc(c.Topics, func(t model.Topic) bool { return t.Name == p.Topic })
		if i < 0 {
			i, c.Topics = len(c.Topics), append(c.Topics, model.Topic{Name: p.Topic, ID: p.topicID, MinISR: p.minISR, Tiered: p.tiered})
		}
		state := &model.State{Leader: p.leader, ISR: slices.Clone(p.isr), Adding: p.adding, Removing: p.removing}
		for _, id := range p.replicas {
			if k.failed(p, id) {
				state.Failed = append(state.Failed, id)
				continue
			}
			for _, held := range []*model.Copy{p.copies[id], p.futures[id]} {
				if held != nil {
					state.Copies = append(state.Copies, *held)
				}
			}
		}
		c.Topics[i].Partitions = append(c.Topics[i].Partitions, model.Partition{
			ID: p.Partition, Replicas: model.Without(p.replicas, p.removing), LocalBytes: p.size, Traffic: model.Traffic{BytesInPerSec: p.traffic}, State: state,
		})
	}
	c.Sort()
	return c
}

var errSilent = fmt.Errorf("no answer: %w", context.DeadlineExceeded)

func (k *kafka) silent(s model.Setting) bool {
	return s.Topic == "" && (!k.broker(s.Broker).Up() || k.broker(s.Broker).Unreachable)
}

func (k *kafka) hasTopic(name string) bool {
	return slices.ContainsFunc(k.logs, func(p *partition) bool { return p.Topic == name })
}

func (k *kafka) read(from map[model.Setting]string, s model.Setting) model.SettingValue {
	value, own := from[s]
	if shared := k.shared[s.Name]; !own && shared != "" {
		return model.SettingValue{Listed: true, Shared: shared}
	}
	return model.SettingValue{Listed: own || k.hasTopic(s.Topic) || s.Name == model.CordonedDirs && k.cordons, Own: own, Value: value}
}

func (k *kafka) change(change model.SettingChange) error {
	if change.Topic != "" && !k.hasTopic(change.Topic) {
		return nil
	}
	return k.apply(change)
}

func (k *kafka) apply(change model.SettingChange) error {
	list, entries := throttle.Entries(k.settings[change.Setting]), throttle.Entries(change.Value)
	switch change.Op {
	case model.OpSet:
		k.settings[change.Setting] = change.Value
	case model.OpDelete:
		delete(k.settings, change.Setting)
	case model.OpAppend:
		if slices.Contains(list, throttle.Everything) {
			return fmt.Errorf("change: %w with INVALID_CONFIG", model.ErrRefused)
		}
		k.settings[change.Setting] = strings.Join(slices.Concat(list, without(entries, list)), ",")
	case model.OpSubtract:
		k.settings[change.Setting] = strings.Join(without(list, entries), ",")
	}
	return nil
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool { return slices.Contains(others, entry) })
}

var errOvertaken = errors.New("the partition changed just before the request")

// retarget includes the last look that the admin client takes.
func (k *kafka) retarget(r model.Retarget) error {
	p := k.partition(r.PartitionKey)
	switch {
	case p == nil || p.topicID != r.TopicID:
		return errOvertaken
	case r.Cancel && !p.moving():
		return nil
	case p.moving() && (!r.Cancel || !slices.Equal(model.Without(p.replicas, p.removing), r.To)):
		return errOvertaken
	case r.Cancel && len(model.Without(p.isr, p.adding)) == 0,
		!r.Cancel && slices.ContainsFunc(r.To, func(id model.BrokerID) bool {
			return k.settings[model.Setting{Name: model.CordonedDirs, Broker: id}] == throttle.Everything
		}):
		return fmt.Errorf("%w with INVALID_REPLICA_ASSIGNMENT", model.ErrRefused)
	case r.Cancel:
		p.drop(p.adding)
	default:
		p.adding = slices.Sorted(slices.Values(model.Without(r.To, p.replicas)))
		p.removing = slices.Sorted(slices.Values(model.Without(p.replicas, r.To)))
		p.replicas = slices.Concat(r.To, p.removing)
	}
	k.settle()
	return nil
}

func (k *kafka) elect(key model.PartitionKey) error {
	p := k.partition(key)
	if p == nil || p.unelectable || !slices.Contains(p.isr, p.replicas[0]) || !k.serves(p, p.replicas[0]) {
		return errors.New("PREFERRED_LEADER_NOT_AVAILABLE")
	}
	p.leader = p.replicas[0]
	return nil
}

func (k *kafka) changeDir(change model.DirChange) error {
	p, id := k.partition(change.PartitionKey), change.Broker
	switch {
	case p == nil || !k.broker(id).Up():
		return errSilent
	case p.copies[id] == nil:
		if k.preferredDirs[id] == nil {
			k.preferredDirs[id] = map[model.PartitionKey]string{}
		}
		k.preferredDirs[id][change.PartitionKey] = change.Dir
	case p.copies[id].Dir == change.Dir:
		delete(p.futures, id)
	case p.futures[id] == nil:
		p.futures[id] = &model.Copy{Broker: id, Dir: change.Dir, Future: true}
	}
	return nil
}

func (k *kafka) stop(id model.BrokerID) {
	k.broker(id).Down = true
	delete(k.preferredDirs, id)
	k.settle()
}
