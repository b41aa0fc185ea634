package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	protobuf "google.golang.org/protobuf/proto"

	"evenkeel/broker/admin"
	"evenkeel/internal/embedded"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

// patience bounds each wait. It is far above what anything takes: these tests check what happens, not how fast.
const patience = 3 * time.Minute

// binary is the path of evenkeel, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "evenkeel-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "evenkeel")
	build := exec.Command("go", "build", "-o", binary, "evenkeel/cmd/evenkeel")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startEmbedded(t *testing.T, options embedded.Options) *embedded.Cluster {
	t.Helper()
	cluster, err := embedded.Start(options)
	check(t, err)
	t.Cleanup(func() { check(t, cluster.Close()) })
	return cluster
}

// onBothBeds runs a test on the embedded cluster and on real Kafka, side by side.
func onBothBeds(t *testing.T, spec testbed.Spec, test func(*testing.T, testbed.Cluster)) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, startEmbedded(t, embedded.Options{Spec: spec}))
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		test(t, kafkatest.Start(t, spec))
	})
}

// describe reads the cluster itself, not the daemon's idea of it.
func describe(t *testing.T, cluster testbed.Cluster) *model.Cluster {
	t.Helper()
	client := must(admin.Connect(admin.Config{Seeds: cluster.Bootstrap()}))
	defer client.Close()
	var described *model.Cluster
	check(t, testbed.Await(t.Context(), cluster, patience, func() (err error) {
		described, err = client.Describe(t.Context())
		return err
	}))
	return described
}

// result is how a command has ended.
type result struct {
	stdout, stderr string
	code           int
}

// command prepares evenkeel with a home of its own and none of the caller's settings.
func command(ctx context.Context, home string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "EVENKEEL_") })
	cmd.Env = slices.Concat(cmd.Env, []string{"EVENKEEL_DATA_DIR=" + home}, env)
	return cmd
}

func runIn(t *testing.T, dataDir string, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, dataDir, nil, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// process is a daemon or a sidecar. It ends with its test, which then shows its log if it has failed.
type process struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mutex sync.Mutex
	log   bytes.Buffer
}

func start(t *testing.T, dataDir string, env []string, args ...string) *process {
	t.Helper()
	p := &process{cmd: command(context.Background(), dataDir, env, args...), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	check(t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("log of %v:\n%s", args, p.logged())
		}
	})
	return p
}

func (p *process) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.log.Write(data)
}

func (p *process) logged() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.log.String()
}

// stop sends a signal, and waits for the process to end.
func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended
	<-p.ended
}

// daemon is `evenkeel serve`, and the commands that talk to it.
type daemon struct {
	*process
	t                *testing.T
	cluster          testbed.Cluster
	dataDir, address string
	env, args        []string
}

// serve starts a daemon on a new data dir. env holds settings such as EVENKEEL_WAITS_JOIN=3s.
func serve(t *testing.T, cluster testbed.Cluster, env []string, args ...string) *daemon {
	t.Helper()
	port := must(testbed.ReservePort())
	t.Cleanup(port.Release)
	d := &daemon{t: t, cluster: cluster, dataDir: t.TempDir(), address: port.Addr, env: env, args: args}
	d.restart()
	return d
}

// restart starts the daemon again after stop, on the same data dir and port, and returns once it answers.
func (d *daemon) restart() {
	d.t.Helper()
	args := []string{"serve", "--bootstrap-server", strings.Join(d.cluster.Bootstrap(), ","), "--listen", d.address}
	d.process = start(d.t, d.dataDir, d.env, append(args, d.args...)...)
	d.await("it has seen the cluster", func(s *v1.Status) bool { return s.GetObservedAt() != nil })
}

// sidecars starts one for each broker. Each states a disk of its own, since the brokers share this machine's.
func (d *daemon) sidecars(ids ...model.BrokerID) {
	for _, id := range ids {
		start(d.t, d.dataDir, nil, "sidecar", "--broker-config", d.cluster.PropertiesFile(id),
			"--metrics-url", testbed.MetricsURL(d.cluster, id), "--disk-capacity", "10GB")
	}
}

// try runs a command as the daemon's operator.
func (d *daemon) try(args ...string) result {
	d.t.Helper()
	return runIn(d.t, d.dataDir, append(args, "--server", d.address)...)
}

// run is try for a command that must succeed. It returns standard output.
func (d *daemon) run(args ...string) string {
	d.t.Helper()
	r := d.try(args...)
	if r.code != 0 {
		d.t.Fatalf("evenkeel %v ended with %d:\n%s%s", args, r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// ask runs a command with --output json.
func ask[M protobuf.Message](d *daemon, answer M, args ...string) M {
	d.t.Helper()
	check(d.t, protojson.Unmarshal([]byte(d.run(append(args, "--output", "json")...)), answer))
	return answer
}

// await asks for the status until it is as wanted.
func (d *daemon) await(what string, wanted func(*v1.Status) bool) *v1.Status {
	d.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		status, r := &v1.Status{}, d.try("status", "--output", "json")
		if r.code == 0 && protojson.Unmarshal([]byte(r.stdout), status) == nil && wanted(status) {
			return status
		}
		select {
		case <-d.ended:
			d.t.Fatalf("the daemon has ended before %s", what)
		default:
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("waited in vain until %s:\n%s%s", what, d.try("status").stdout, r.stderr)
		}
	}
}

// runs lists the runs in the history, the newest first.
func (d *daemon) runs() []*v1.Event {
	d.t.Helper()
	events := ask(d, &v1.ListHistoryResponse{}, "history", "--limit", "1000").GetEvents()
	return slices.DeleteFunc(events, func(e *v1.Event) bool { return e.GetRun() == nil })
}

// reload writes the configuration file, and waits until the daemon has logged what it makes of it.
func (d *daemon) reload(path, content, logs string) {
	d.t.Helper()
	check(d.t, os.WriteFile(path, []byte(content), 0o600))
	check(d.t, d.cmd.Process.Signal(syscall.SIGHUP))
	d.await("it logs "+logs, func(*v1.Status) bool { return strings.Contains(d.logged(), logs) })
}

// unaskedOff keeps a daemon from doing a test's work for it.
var unaskedOff = []string{"EVENKEEL_TRIGGERS_JOIN=off", "EVENKEEL_TRIGGERS_IMBALANCE=off", "EVENKEEL_TRIGGERS_RACKS=off"}

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// need finds a program, or skips the test.
func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}
