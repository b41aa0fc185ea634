package realkafka

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
)

// tether runs its arguments in place of the shell, beside a watcher that kills the process group
// when standard input closes. The system closes it when we end in any way, kill -9 included.
const tether = `exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`

// sweeper deletes a folder once we have ended, and the tethered processes have had a moment to.
const sweeper = `read -r _; sleep 1; rm -rf "$1"`

const logName = "output.log"

// process is a program that cannot outlive this one.
type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// shell starts a script in a process group of its own, with a pipe from us as its standard input.
func shell(dir, script string, output io.Writer, args ...string) (*process, error) {
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // Wait closes it
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // cmd.ProcessState keeps the outcome
		close(p.exited)
	}()
	return p, nil
}

// spawn starts a tethered program in a folder, where its output replaces the log file.
func spawn(dir string, command ...string) (*process, error) {
	log, err := os.Create(filepath.Join(dir, logName))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p, err := shell(dir, tether, log, command...)
	if err != nil {
		return nil, err
	}
	p.log = log.Name()
	return p, nil
}

// run runs a tethered program to its end.
func run(ctx context.Context, dir string, command ...string) error {
	p, err := spawn(dir, command...)
	if err != nil {
		return err
	}
	if err := p.wait(ctx); err != nil || p.cmd.ProcessState.Success() {
		return err
	}
	return fmt.Errorf("%s: %w", command[0], p.failure())
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// wait waits for the process to end, and kills it if the context ends first.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		p.kill()
		return ctx.Err()
	}
}

func (p *process) kill() {
	if p.running() {
		_ = p.cmd.Process.Kill() // fails only if it has just ended
		<-p.exited
	}
}

// failure describes a process that has ended, with the line of its output that says why.
func (p *process) failure() error {
	output, _ := os.ReadFile(p.log)
	line := regexp.MustCompile(`(?m)(\[ERROR\]|ERROR .*\n|Exception in|Error).*$`).Find(output)
	if line == nil {
		output = bytes.TrimSpace(output)
		line = output[bytes.LastIndexByte(output, '\n')+1:]
	}
	return fmt.Errorf("%v: %s", p.cmd.ProcessState, bytes.ReplaceAll(line, []byte("\n"), []byte(": ")))
}
