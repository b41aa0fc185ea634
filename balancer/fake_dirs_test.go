package balancer_test

import (
	"context"
	"slices"

	"evenkeel/model"
)

type replica struct {
	model.PartitionKey
	broker model.BrokerID
}

// dirOf is the log dir that a replica was given, or else its broker's first.
func (f *fake) dirOf(r replica) string {
	if dir, given := f.dirs[r]; given {
		return dir
	}
	if dirs := f.c.Broker(r.broker).Dirs; len(dirs) > 0 {
		return dirs[0].Path
	}
	return ""
}

// ChangeDirs takes no time.
func (f *fake) ChangeDirs(_ context.Context, changes []model.DirChange) map[model.PartitionKey]error {
	f.writes++
	for _, change := range changes {
		f.dirs[replica{change.PartitionKey, change.Broker}] = change.Dir
	}
	return nil
}

// showDirs adds each replica's log dir to an observation, if some broker has several.
func (f *fake) showDirs(c *model.Cluster) {
	if !slices.ContainsFunc(c.Brokers, func(b model.Broker) bool { return len(b.Dirs) > 1 }) {
		return
	}
	for t, p := range c.Partitions {
		state := *p.State
		state.Copies = nil
		for _, id := range model.Without(p.Holders(), state.Failed) {
			held, growing := p.CopyOn(id)
			if !growing {
				held = model.Copy{Broker: id, Bytes: p.LocalBytes}
			}
			held.Dir = f.dirOf(replica{t.Key(p), id})
			state.Copies = append(state.Copies, held)
		}
		p.State = &state
	}
}

// failDir takes the replicas in one log dir offline.
func (f *fake) failDir(id model.BrokerID, path string) {
	b := f.c.Broker(id)
	b.Dirs = slices.Clone(b.Dirs)
	b.Dir(path).Failed = true
	for t, p := range f.c.Partitions {
		if slices.Contains(p.Holders(), id) && f.dirOf(replica{t.Key(p), id}) == path {
			state := *p.State
			state.Failed, state.ISR = []model.BrokerID{id}, model.Without(state.ISR, []model.BrokerID{id})
			p.State = led(&state)
		}
	}
}

func (f *fake) bytesIn(id model.BrokerID, path string) (bytes float64) {
	for t, p := range f.c.Partitions {
		if slices.Contains(p.Holders(), id) && f.dirOf(replica{t.Key(p), id}) == path {
			bytes += p.LocalBytes
		}
	}
	return bytes
}
