package balancer

import (
	"context"
	"sync"
)

// turns lets one pass or command at a time use the balancer's state, and has a pass give way to a command.
type turns struct {
	taken chan struct{}

	mutex     sync.Mutex
	commands  int                // that are waiting
	interrupt context.CancelFunc // of the latest turn that gives way
}

// take waits for the turn. The context that it returns ends as soon as a command is waiting.
func (t *turns) take(ctx context.Context) (yielding context.Context, done func(), err error) {
	select {
	case t.taken <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	yielding, cancel := context.WithCancel(ctx)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.interrupt = cancel; t.commands > 0 {
		cancel()
	}
	return yielding, func() { cancel(); <-t.taken }, nil
}

// seize takes the turn for a command, and cuts short what the present one is waiting for.
func (t *turns) seize(ctx context.Context) (done func(), err error) {
	t.mutex.Lock()
	t.commands++
	if t.interrupt != nil {
		t.interrupt()
	}
	t.mutex.Unlock()
	_, done, err = t.take(ctx)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.commands--
	return done, err
}
