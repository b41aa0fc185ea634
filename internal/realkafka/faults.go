package realkafka

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"

	"evenkeel/model"
)

// Stop shuts a broker down cleanly.
func (c *Cluster) Stop(ctx context.Context, id model.BrokerID) error {
	return c.signal(ctx, id, syscall.SIGTERM)
}

// Kill ends a broker at once.
func (c *Cluster) Kill(id model.BrokerID) error {
	return c.signal(context.Background(), id, syscall.SIGKILL)
}

// KillController ends the only controller at once, and keeps it away until restart is called.
func (c *Cluster) KillController() (restart func() error, err error) {
	return func() error { return c.startNode(controllerID) }, c.Kill(controllerID)
}

func (c *Cluster) signal(ctx context.Context, id model.BrokerID, signal os.Signal) error {
	p := c.node(id).process
	if !p.running() {
		return fmt.Errorf("broker %d is not running", id)
	}
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.wait(ctx)
}

// FailDisk puts a plain file in a log dir's place.
func (c *Cluster) FailDisk(id model.BrokerID, dir string) error {
	if !slices.Contains(c.LogDirs(id), dir) {
		return fmt.Errorf("broker %d has no log dir %s", id, dir)
	}
	_, err := obstruct(dir)
	return err
}

// BreakRemoteStore puts a plain file in the remote store's place.
func (c *Cluster) BreakRemoteStore() (mend func() error, err error) { return obstruct(c.remoteDir()) }

func obstruct(dir string) (undo func() error, err error) {
	aside := dir + ".aside"
	if err := os.Rename(dir, aside); err != nil {
		return nil, err
	}
	return func() error { return cmp.Or(os.Remove(dir), os.Rename(aside, dir)) }, os.WriteFile(dir, nil, 0o644)
}
