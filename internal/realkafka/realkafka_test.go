package realkafka

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"evenkeel/internal/testbed"
)

func TestProcessesAndFilesEndWithTheirParent(t *testing.T) {
	const variable = "EVENKEEL_TEST_PARENT_IN"
	if dir := os.Getenv(variable); dir != "" {
		_, sweepErr := shell("/", sweeper, nil, dir)
		_, err := spawn(dir, "sh", "-c", "exec sleep 600 > pipe")
		fmt.Println(errors.Join(sweepErr, err))
		time.Sleep(time.Minute)
	}
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			parent := exec.Command(os.Args[0], "-test.run=^TestProcessesAndFilesEndWithTheirParent$")
			parent.Env = append(os.Environ(), variable+"="+dir)
			output, err := parent.StdoutPipe()
			if err := errors.Join(err, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), parent.Start()); err != nil {
				t.Fatal(err)
			}
			if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
				t.Fatal(line)
			}
			// The child holds this pipe open for as long as it lives.
			pipe, err := os.Open(filepath.Join(dir, "pipe"))
			if err := errors.Join(err, parent.Process.Signal(signal)); err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			_, _ = parent.Wait(), pipe.SetDeadline(time.Now().Add(30*time.Second))
			if _, err := pipe.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the child outlives its parent")
			}
			err = testbed.Await(t.Context(), &Cluster{}, 30*time.Second, func() error {
				if _, err := os.Stat(dir); err == nil {
					return errors.New("the files are still there")
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTheCacheIsBuiltOnceAndWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache", "kafka")
	write := func(scratch, name string) error { return os.WriteFile(filepath.Join(scratch, name), nil, 0o644) }
	failure := errors.New("interrupted")
	if err := buildOnce(t.Context(), dir, func(scratch string) error { return errors.Join(write(scratch, "half"), failure) }); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	if err := errors.Join(os.Mkdir(dir+".partial", 0o755), write(dir+".partial", "left by a crash")); err != nil {
		t.Fatal(err)
	}
	var builds atomic.Int32
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			return buildOnce(t.Context(), dir, func(scratch string) error {
				builds.Add(1)
				time.Sleep(50 * time.Millisecond)
				return write(scratch, "whole")
			})
		})
	}
	err := group.Wait()
	if files, _ := os.ReadDir(dir); err != nil || builds.Load() != 1 || len(files) != 1 || files[0].Name() != "whole" {
		t.Errorf("%d builds left %v: %v", builds.Load(), files, err)
	}
}

func TestAMachineWithoutKafkaSaysWhatItLacks(t *testing.T) {
	const java17, offline = `echo 'openjdk version "17.0.1"'`, "echo '[ERROR] Could not transfer artifact'; echo '[ERROR] Re-run Maven'; exit 1"
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	for want, programs := range map[string]map[string]string{
		"it needs Java 17":                    {},
		`java is version "1.8.0_392"`:         {"java": `echo 'openjdk version "1.8.0_392"'`},
		"it needs Maven":                      {"java": java17},
		"[ERROR] Could not transfer artifact": {"java": java17, "mvn": offline},
	} {
		dir := t.TempDir()
		for _, variable := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
			t.Setenv(variable, dir)
		}
		err := os.Symlink(sh, filepath.Join(dir, "sh"))
		for name, script := range programs {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte("#!"+sh+"\n"+script), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = Start(context.Background(), testbed.Spec{Brokers: 1})
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
}

func TestAMistypedVersionIsNoReasonToSkip(t *testing.T) {
	t.Setenv("KAFKA_VERSION", "../4")
	if _, err := Start(t.Context(), testbed.Spec{Brokers: 1}); err == nil || errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
