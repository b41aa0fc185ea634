package throttle

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"evenkeel/model"
)

// Stray is a throttle that no move needs. It slows replicas that recover, unless it is there on purpose.
type Stray struct {
	model.Setting
	Value string // the rate, or the entries of the list that no move needs
	Clear string // a command that removes it
}

// AllSettings lists every throttle setting that can be read now.
func AllSettings(c *model.Cluster) []model.Setting {
	var all []model.Setting
	for i := range c.Brokers {
		if b := &c.Brokers[i]; b.Up() && !b.Unreachable {
			for _, name := range []model.SettingName{model.SendRate, model.ReceiveRate, model.DiskRate} {
				all = append(all, model.Setting{Name: name, Broker: b.ID})
			}
		}
	}
	for i := range c.Topics {
		all = append(all, model.Setting{Name: model.Senders, Topic: c.Topics[i].Name}, model.Setting{Name: model.Receivers, Topic: c.Topics[i].Name})
	}
	return all
}

// Strays picks out the throttles that are not ours and that no running move needs.
func (l *Ledger) Strays(c *model.Cluster, readings Readings) []Stray {
	busy := busySettings(c)
	var strays []Stray
	for _, s := range slices.SortedFunc(maps.Keys(readings), model.Setting.Compare) {
		all := Entries(readings[s].Value)
		idle := slices.DeleteFunc(slices.Clone(all), func(entry string) bool {
			if partition, _, pair := strings.Cut(entry, ":"); pair && !l.Owns(s, entry) {
				id, _ := strconv.ParseInt(partition, 10, 32)
				_, p := c.Partition(model.PartitionKey{Topic: s.Topic, Partition: int32(id)})
				return p != nil && p.Moving()
			}
			return l.Owns(s, entry) || busy[s]
		})
		if len(idle) == 0 {
			continue
		}
		command := "kafka-configs.sh --bootstrap-server HOSTS --alter " + entity(s)
		if len(idle) == len(all) {
			command += " --delete-config " + string(s.Name)
		} else {
			needed := slices.DeleteFunc(all, func(entry string) bool { return slices.Contains(idle, entry) })
			command += fmt.Sprintf(" --add-config '%s=[%s]'", s.Name, strings.Join(needed, ","))
		}
		strays = append(strays, Stray{s, strings.Join(idle, ","), command})
	}
	return strays
}

// busySettings holds the settings that bear on a running move, whoever started it.
func busySettings(c *model.Cluster) map[model.Setting]bool {
	busy := map[model.Setting]bool{}
	for t, p := range c.Partitions {
		if p.State == nil {
			continue
		}
		for _, held := range p.State.Copies {
			if held.Future {
				busy[model.Setting{Name: model.DiskRate, Broker: held.Broker}] = true
			}
		}
		if !p.Moving() {
			continue
		}
		busy[model.Setting{Name: model.Senders, Topic: t.Name}], busy[model.Setting{Name: model.Receivers, Topic: t.Name}] = true, true
		for _, id := range p.Holders() {
			busy[model.Setting{Name: model.SendRate, Broker: id}], busy[model.Setting{Name: model.ReceiveRate, Broker: id}] = true, true
		}
	}
	return busy
}

func entity(s model.Setting) string {
	if s.Topic != "" {
		return "--entity-type topics --entity-name " + s.Topic
	}
	return fmt.Sprintf("--entity-type brokers --entity-name %d", s.Broker)
}
