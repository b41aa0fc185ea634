package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

// daemon is the binary serving an embedded cluster. After a failure, which err keeps, its methods do nothing.
type daemon struct {
	ctx  context.Context
	fail context.CancelFunc
	err  error

	binary, snapshot, dataDir string
	model                     *model.Cluster
	cluster                   *embedded.Cluster
	port                      testbed.Port
	process                   *exec.Cmd
	conn                      *grpc.ClientConn
	client                    v1.BalancerServiceClient
}

func start(ctx context.Context, binary, snapshot string) (*daemon, error) {
	d := &daemon{binary: binary, snapshot: snapshot}
	data, err := os.ReadFile(snapshot)
	if err != nil {
		return nil, err
	}
	if d.model, err = model.ParseSnapshot(data); err != nil {
		return nil, err
	}
	if d.cluster, err = embedded.Start(embedded.Options{Model: d.model}); err != nil {
		return nil, err
	}
	d.ctx, d.fail = context.WithCancel(ctx)
	d.port, err = testbed.ReservePort()
	d.check(err)
	d.dataDir, err = os.MkdirTemp("", "stopwatch-")
	d.check(err)
	d.process = d.prepare("serve", "--bootstrap-server", d.cluster.Bootstrap()[0], "--listen", d.port.Addr,
		"--metrics-url", d.cluster.MetricsTemplate(), "--log-level", "error")
	d.process.Stderr = os.Stderr
	d.check(d.process.Start())
	d.conn, err = grpc.NewClient(d.port.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{MaxDelay: 10 * time.Millisecond}, MinConnectTimeout: time.Minute}))
	d.client = v1.NewBalancerServiceClient(d.conn)
	return d, err
}

func (d *daemon) check(err error) {
	if err != nil {
		d.err = cmp.Or(d.err, err)
		d.fail()
	}
}

// prepare leaves out the caller's settings, and has the daemon act only when asked.
func (d *daemon) prepare(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.ctx, d.binary, args...)
	cmd.Env = []string{"EVENKEEL_DATA_DIR=" + d.dataDir}
	for _, trigger := range []string{"DISK", "OVERLOAD", "JOIN", "RACKS", "IMBALANCE"} {
		cmd.Env = append(cmd.Env, "EVENKEEL_TRIGGERS_"+trigger+"=off")
	}
	return cmd
}

func (d *daemon) command(args ...string) []byte {
	cmd, stderr := d.prepare(args...), new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if alerts := args[0] == "doctor" && len(out) > 0; err != nil && !alerts { // an uneven cluster raises some
		d.check(fmt.Errorf("%v: %w: %s", args, err, stderr))
	}
	return out
}

func (d *daemon) plan() *v1.Plan {
	response, err := d.client.CreatePlan(d.ctx, &v1.CreatePlanRequest{})
	d.check(err)
	return response.GetPlan()
}

func (d *daemon) fetch(method, path string) {
	request, _ := http.NewRequestWithContext(d.ctx, method, "http://"+d.port.Addr+path, nil)
	response, err := http.DefaultClient.Do(request)
	if d.check(err); err != nil {
		return
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		d.check(errors.Join(fmt.Errorf("%s: %s", path, response.Status), err))
	}
}

func (d *daemon) await(wanted func(*v1.Status) bool) {
	d.check(testbed.Await(d.ctx, d.cluster, 10*time.Minute, func() error {
		response, err := d.client.GetStatus(d.ctx, &v1.GetStatusRequest{})
		if err == nil && !wanted(response.GetStatus()) {
			return fmt.Errorf("the daemon is still %v", response.GetStatus().GetVerdict())
		}
		return err
	}))
}

func (d *daemon) stop() {
	if d.err == nil {
		d.check(d.process.Process.Signal(syscall.SIGTERM))
		d.check(d.process.Wait())
	}
}

// peakMemory is the most that the daemon has had resident, where /proc tells.
func (d *daemon) peakMemory() string {
	if d.err == nil {
		if process, err := procfs.NewProc(d.process.Process.Pid); err == nil {
			status, err := process.NewStatus()
			d.check(err)
			return units.Bytes(float64(status.VmHWM))
		}
	}
	return "unknown"
}

func (d *daemon) close() {
	d.check(errors.Join(d.conn.Close(), d.cluster.Close(), os.RemoveAll(d.dataDir)))
	d.port.Release()
	d.fail()
}
