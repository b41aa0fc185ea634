package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

func TestEachFailureIsOneLineWithItsCause(t *testing.T) {
	t.Parallel()
	closed := must(testbed.ReservePort())
	t.Cleanup(closed.Release)
	silent := must(net.Listen("tcp", "127.0.0.1:0")) // it takes connections, and never answers
	t.Cleanup(func() { silent.Close() })
	website := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(website.Close)
	cut := save(t, "cut.json", `{"version": 1,`+"\n"+`"brokers": [{"id": 1`)

	for _, test := range []struct {
		args string
		code int
		want string
	}{
		{"plan --bootstrap-server " + closed.Addr, 1, "cannot reach Kafka at " + closed.Addr + ": connection refused"},
		{"serve --bootstrap-server " + closed.Addr, 1, "connection refused"},
		{"snapshot --bootstrap-server " + silent.Addr().String(), 1, "no answer in time"},
		{"plan --bootstrap-server " + website.Listener.Addr().String(), 1, "cannot reach Kafka"},
		{"plan --bootstrap-server PLAINTEXT://127.0.0.1:1", 1, "not of the form host:port"},
		{"plan --snapshot " + cut, 1, "cut.json: line 2: brokers[0] is not valid JSON"},
		{"plan --snapshot " + cut + ".missing", 1, "no such file"},
		{"status --server " + closed.Addr, 3, "cannot reach the daemon at " + closed.Addr + ": connection refused"},
		{"status --server " + silent.Addr().String(), 3, "cannot reach the daemon"},
		{"status --server " + website.Listener.Addr().String(), 3, "does not answer as gRPC"},
		{"status --server nowhere", 2, "host:port"},
		{"serve", 2, "--bootstrap-server"},
		{"serve --bootstrap-server " + closed.Addr + " --listen :0", 2, "needs --tls-cert"},
		{"sidecar", 2, "broker-config"},
		{"sidecar --server " + closed.Addr + " --broker-config " + cut + ".missing", 1, "no such file"},
		{"plan --snapshot " + cut + " --goals dsik", 2, `"dsik" is not one of the goals`},
		{"plan --snapshot " + cut + " --max-bytes 1,5GB", 2, "not a size"},
		{"plan --snapshot " + cut + " --tolerance 10", 2, "such as 10%"},
		{"throttle fast --server " + closed.Addr, 2, "not a rate"},
		{"broker remove six --server " + closed.Addr, 2, "not a broker's id"},
		{"broker drain 6", 2, `unknown command "drain"`},
		{"stauts", 2, "status"},
	} {
		t.Run(strings.Fields(test.args)[0], func(t *testing.T) {
			t.Parallel()
			r := runIn(t, t.TempDir(), strings.Fields(test.args)...)
			if r.code != test.code || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, test.want) {
				t.Errorf("evenkeel %s gives %+v; want code %d and one line with %q", test.args, r, test.code, test.want)
			}
		})
	}
}

func TestPlanningChangesNothing(t *testing.T) {
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders", "clicks")})
	d := serve(t, cluster, unaskedOff)
	snapshot := save(t, "cluster.json", d.run("snapshot"))
	for _, source := range [][]string{{"--server", d.address}, {"--snapshot", snapshot}, {"--bootstrap-server", cluster.Bootstrap()[0]}} {
		contains(t, runIn(t, t.TempDir(), append([]string{"plan"}, source...)...).stdout, "in object storage", "Nothing has changed")
	}

	planned := func(args ...string) []model.Target {
		r := runIn(t, d.dataDir, append([]string{"plan", "--snapshot", snapshot, "--output", "reassignment"}, args...)...)
		return must(model.ParseReassignment([]byte(r.stdout)))
	}
	described := must(model.ParseSnapshot(must(os.ReadFile(snapshot))))
	cost := func(args ...string) model.Cost { return model.CostOf(must(described.MovesTo(planned(args...)))) }
	if whole, part := cost().Bytes, cost("--max-bytes", "1GB").Bytes; part == 0 || part > 1e9 || whole < 2e9 {
		t.Errorf("with a budget of 1 GB the plan copies %g bytes, and without one %g", part, whole)
	}
	if loose, strict := cost("--tolerance", "50%").Bytes, cost().Bytes; loose >= strict {
		t.Errorf("a wider tolerance copies %g bytes, and the usual one %g", loose, strict)
	}
	if moves := cost("--leaders-only").ReplicaMoves; moves != 0 {
		t.Errorf("--leaders-only moves %d replicas", moves)
	}
	whatIf := ask(d, &v1.Plan{}, "plan", "--add-brokers", "3", "--remove-brokers", "1")
	if after := whatIf.GetAfter().GetBrokers(); len(after) != 9 || after[0].GetLoad().GetReplicas() != 0 || after[8].GetLoad().GetReplicas() == 0 {
		t.Errorf("the what-if plan leaves %v", after)
	}
	contains(t, d.try("apply", whatIf.GetId()).stderr, "brokers that do not exist")
	if cluster.Writes() != 0 {
		t.Errorf("planning has sent %d changes to Kafka", cluster.Writes())
	}
}

func TestAStockClientPlansByReflectionAndChangesNothing(t *testing.T) {
	t.Parallel()
	grpcurl := need(t, "grpcurl")
	cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders")})
	d := serve(t, cluster, unaskedOff)
	call := func(method, request string) string {
		out, _ := exec.Command(grpcurl, "-plaintext", "-d", request, d.address, "evenkeel.v1.BalancerService/"+method).CombinedOutput()
		return string(out)
	}
	var answer struct {
		Plan struct {
			ID    string
			Moves []struct{ Topic string }
		}
	}
	if out := call("CreatePlan", "{}"); json.Unmarshal([]byte(out), &answer) != nil || len(answer.Plan.Moves) == 0 {
		t.Fatalf("the dry run gives %s", out)
	}
	contains(t, call("ApplyPlan", fmt.Sprintf(`{"id": %q}`, answer.Plan.ID)), "Unauthenticated", "operator role")
	if cluster.Writes() != 0 {
		t.Errorf("%d changes were sent to Kafka", cluster.Writes())
	}
}

func TestAnOperatorsCommands(t *testing.T) {
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders")})
	d := serve(t, cluster, []string{"EVENKEEL_WAITS_JOIN=1h", "EVENKEEL_WAITS_SETTLE=0s"})
	replicas := func(id int32) []model.BrokerID { return cluster.Snapshot().Topic("orders").Partition(id).Replicas }

	stranger := runIn(t, t.TempDir(), "pause", "--server", d.address)
	contains(t, stranger.stderr, "operator role", "--token-file")
	contains(t, d.try("pause", "--token-file", filepath.Join(d.dataDir, "sidecar.token")).stderr, "which the sidecar token")

	d.run("pause", "--for", "7d")
	contains(t, runIn(t, d.dataDir, "status").stdout, "paused") // found through the data dir alone
	plan := ask(d, &v1.Plan{}, "plan").GetId()
	contains(t, d.try("apply", plan).stderr, "paused")
	d.run("resume")

	contains(t, d.run("throttle", "5MB/s"), "5.0 MB/s")
	d.run("apply", plan)
	d.await("moves are in flight", copying)
	contains(t, d.run("cancel", "--wait"), "stopped")
	for key := range cluster.Overrides() {
		if strings.Contains(key, "throttled") {
			t.Errorf("%s is left after a cancel", key)
		}
	}

	d.run("throttle", "1GB/s")
	file := `{"version": 1, "partitions": [{"topic": "orders", "partition": 0, "replicas": [%s]}]}`
	contains(t, d.try("apply", "--file", save(t, "bad.json", fmt.Sprintf(file, "4, 4, 3"))).stderr, "orders/0: broker 4 would hold two replicas")
	d.run("apply", "--wait", "--file", save(t, "good.json", "\ufeff"+fmt.Sprintf(file, "4,\r\n5, 3")))
	if got := replicas(0); !slices.Equal(got, []model.BrokerID{4, 5, 3}) {
		t.Errorf("the file leaves %v", got)
	}
	contains(t, d.run("history", "orders/0"), "operator token", "1,2,3 → 4,5,3", "requested")

	contains(t, d.run("apply", ask(d, &v1.Plan{}, "plan").GetId(), "--wait"), "complete")
	contains(t, d.run("plan"), "Nothing to do")
	d.run("topic", "replicas", "orders", "2", "--wait")
	d.run("broker", "demote", "1", "--wait")
	for _, p := range cluster.Snapshot().Partitions {
		if p.Leader() == 1 && len(p.Replicas) == 2 {
			t.Errorf("the demoted broker leads partition %d", p.ID)
		}
	}
	if len(replicas(5)) != 2 {
		t.Errorf("the replication factor is %d", len(replicas(5)))
	}
	d.run("broker", "remove", "6", "--wait")
	checkEmpty(t, cluster, 6)
	d.stop(syscall.SIGKILL)
	d.env = append(d.env, "EVENKEEL_WAITS_JOIN=0s")
	d.restart()
	d.run("broker", "restore", "1,6", "--wait")
	if brokers := ask(d, &v1.Status{}, "status").GetAssessment().GetBrokers(); brokers[0].GetLoad().GetLeaders() == 0 || brokers[5].GetLoad().GetReplicas() == 0 {
		t.Errorf("restored brokers are left with %v and %v", brokers[0].GetLoad(), brokers[5].GetLoad())
	}

	if d.stop(syscall.SIGTERM); d.cmd.ProcessState.ExitCode() != 0 {
		t.Errorf("the daemon ends with %v", d.cmd.ProcessState)
	}
}

func TestAnOrderThatTakesEffectLaterSaysSo(t *testing.T) {
	t.Parallel()
	for _, hold := range []string{"dry run", "paused"} {
		t.Run(hold, func(t *testing.T) {
			t.Parallel()
			cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders")})
			d := serve(t, cluster, append([]string{fmt.Sprint("EVENKEEL_DRY_RUN=", hold == "dry run")}, unaskedOff...))
			if hold == "paused" {
				d.await("it acts", (*v1.Status).GetActing)
				d.run("pause")
				d.await("it is paused", outcomeIs("paused"))
			}
			for _, verb := range []string{"remove", "demote"} {
				wanted := []string{hold, "keeps the order", "`evenkeel broker restore 1,2` takes it back"}
				contains(t, d.run("broker", verb, "1,2"), wanted...)
				waited := d.try("broker", verb, "1,2", "--wait")
				if contains(t, waited.stderr, wanted...); waited.code != 4 {
					t.Errorf("%s --wait ends with %d", verb, waited.code)
				}
				d.run("broker", "restore", "1,2")
			}
			if hold == "dry run" { // taking the lock puts replicas of __consumer_offsets on the empty brokers
				contains(t, d.run("broker", "remove", "6", "--wait"), "no replica is left")
			}
		})
	}
}

func TestAnInterruptedWaitSaysThatTheWorkGoesOn(t *testing.T) {
	t.Parallel()
	d := serve(t, startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders")}), unaskedOff)
	d.await("it acts", (*v1.Status).GetActing)
	d.run("throttle", "1MB/s")
	waiting := start(t, d.dataDir, nil, "broker", "remove", "1", "--wait")
	d.await("the wait shows progress", func(*v1.Status) bool { return strings.Contains(waiting.logged(), "moves") })
	waiting.stop(syscall.SIGINT)
	if contains(t, waiting.logged(), "the work goes on"); waiting.cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("the wait ends with %v", waiting.cmd.ProcessState)
	}
	contains(t, d.run("status"), "running: drain broker 1")
}

func TestTheDoctorSaysWhatItHasNotChecked(t *testing.T) {
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}})
	d := serve(t, cluster, nil, "--dry-run")
	doctor := []string{"doctor", "--bootstrap-server", cluster.Bootstrap()[0]}
	contains(t, d.run(doctor...), "the daemon is a dry run")
	d.stop(syscall.SIGTERM)
	contains(t, runIn(t, d.dataDir, doctor...).stdout, "sidecars were not checked", "no metrics were checked")

	another := unevenCluster(6, zones, "orders")
	another.ID = "another"
	contains(t, serve(t, startEmbedded(t, embedded.Options{Model: another}), unaskedOff).run(doctor...), "looks after another cluster")
}

func TestAnEndedDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		temp := t.TempDir()
		demo := start(t, t.TempDir(), []string{"TMPDIR=" + temp}, "demo")
		for deadline := time.Now().Add(patience); !strings.Contains(demo.logged(), "measuring") && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		demo.stop(signal)
		if left := must(os.ReadDir(temp)); len(left) > 0 {
			t.Errorf("%v leaves %v", signal, left)
		}
	}
}

func TestTheDemoTellsItsStory(t *testing.T) {
	t.Parallel()
	r := runIn(t, t.TempDir(), "demo")
	_, after, _ := strings.Cut(r.stdout, "afterwards.\n$ evenkeel status")
	contains(t, r.stdout, "▲", "TB in object storage", "complete after")
	contains(t, r.stderr, "left")
	if r.code != 0 || !strings.HasPrefix(after, "\nbalanced") || strings.Contains(r.stdout, "\x1b") {
		t.Errorf("the demo ends with %d:\n%s%s", r.code, after, r.stderr)
	}
}
