//go:build unix

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/store"
	"evenkeel/model"
)

const noRoom = "file too large"

// inOwnProcess reports whether the test has a process to itself. If not, it runs the test in one.
func inOwnProcess(t *testing.T) bool {
	const marker = "EVENKEEL_TEST_OWN_PROCESS"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
	return false
}

// fillDisk makes every write to a file fail, in the whole process.
func fillDisk(t *testing.T) (free func()) {
	var before syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: before.Max}))
	free = sync.OnceFunc(func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) })
	t.Cleanup(free)
	return free
}

func TestNothingIsChangedThatAFullDiskCannotRecord(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	withDaemon(t, func(t *testing.T, d *daemon) {
		d.beginFill()
		free := fillDisk(t)
		d.await(5*time.Minute, "the disk is named", alerted(noRoom))
		writes := d.cluster.Writes()
		time.Sleep(10 * time.Minute)
		if more := d.cluster.Writes() - writes; more > 0 || !alerted(noRoom)(d.Status()) {
			t.Errorf("%d changes were sent, with alerts %q", more, d.Status().Alerts)
		}
		free()
		d.finishFill()
	})
}

func TestAPauseHoldsOnAFullDiskAndIsStoredLater(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	withDaemon(t, func(t *testing.T, d *daemon) {
		free := fillDisk(t)
		err := d.Pause(t.Context(), "operator", 0)
		if err == nil || !strings.Contains(err.Error(), noRoom) || !strings.Contains(err.Error(), "restart") || d.Status().Paused == nil {
			t.Errorf("paused is %v, with the answer: %v", d.Status().Paused, err)
		}
		free()
		time.Sleep(time.Minute)
		d.restart()
		d.await(time.Minute, "it is still paused", outcome(policy.Paused))
	})
}

func TestTheEndOfARunIsRecordedOnceThereIsRoom(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	withDaemon(t, func(t *testing.T, d *daemon) {
		check(t, d.Demote(t.Context(), "operator", []model.BrokerID{1}))
		d.await(time.Minute, "the run has begun", func(s *balancer.Status) bool { return s.Run != nil })
		free := fillDisk(t)
		time.Sleep(10 * time.Minute)
		free()
		time.Sleep(3 * time.Minute)
		for _, run := range d.runs() {
			if run.Run.Result == "" {
				t.Errorf("run %d has no end:\n%s", run.ID, d.history())
			}
		}
	})
}

func TestAFirstStartOnAFullDiskLeavesNoDamagedStore(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	dir := t.TempDir()
	free := fillDisk(t)
	_, err := store.Open(dir, "cluster")
	free()
	if _, left := os.Stat(filepath.Join(dir, store.FileName)); err == nil || !strings.Contains(err.Error(), noRoom) || left == nil {
		t.Errorf("%v; a file is left: %v", err, left == nil)
	}
}
