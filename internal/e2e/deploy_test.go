package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"evenkeel/internal/embedded"
)

const deploy = "../../deploy/"

func tool(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(need(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	contains(t, tool(t, "promtool", "check", "rules", "--lint-fatal", deploy+"prometheus/rules.yml"), "SUCCESS")
	contains(t, tool(t, "promtool", "test", "rules", deploy+"prometheus/rules_test.yml"), "SUCCESS")
}

func TestRulesAndDashboardNameOnlyRealMetrics(t *testing.T) {
	t.Parallel()
	d := serve(t, startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "orders")}), []string{"EVENKEEL_WAITS_JOIN=0s", "EVENKEEL_MOVES_THROTTLE=5MB/s"})
	d.await("a run copies", copying)
	response, err := http.Get("http://" + d.address + "/metrics")
	check(t, err)
	defer response.Body.Close()
	scrape := string(must(io.ReadAll(response.Body)))

	dashboard := must(os.ReadFile(deploy + "grafana/dashboard.json"))
	if !json.Valid(dashboard) {
		t.Error("the dashboard is not JSON")
	}
	named := string(dashboard) + string(must(os.ReadFile(deploy+"prometheus/rules.yml")))
	for _, name := range regexp.MustCompile(`evenkeel_\w+`).FindAllString(named, -1) {
		contains(t, scrape, "# TYPE "+name+" ")
	}
	for _, label := range regexp.MustCompile(`(outcome|dimension)=\\?"([\w-]+)`).FindAllStringSubmatch(named, -1) {
		if label[2] != "cpu" && label[2] != "network-out" { // this daemon has no data for those
			contains(t, scrape, label[1]+`="`+label[2]+`"`)
		}
	}
}

func TestTheChartGivesAConfigurationThatTheDaemonTakes(t *testing.T) {
	t.Parallel()
	const chart = deploy + "helm/evenkeel"
	for _, values := range [][]string{
		{"--set", "config.bootstrap-server=kafka:9092"},
		{"--values", chart + "/values-strimzi.yaml"},
		{"--set", "config.bootstrap-server=kafka:9092,service.enabled=true,service.tlsSecret=tls,tokenSecret=tokens,serviceMonitor.enabled=true"},
	} {
		values = append([]string{chart, "--set", "image.repository=evenkeel"}, values...)
		contains(t, tool(t, "helm", append([]string{"lint", "--strict"}, values...)...), "0 chart(s) failed")
		manifests := tool(t, "helm", append([]string{"template"}, values...)...)
		contains(t, manifests, "kind: StatefulSet")
		var secret struct {
			StringData map[string]string `yaml:"stringData"`
		}
		check(t, yaml.Unmarshal([]byte(strings.Split(manifests, "---\n")[1]), &secret))
		contains(t, secret.StringData["evenkeel.yaml"], "bootstrap-server")
		config := save(t, "evenkeel.yaml", secret.StringData["evenkeel.yaml"])
		snapshot := save(t, "cluster.json", string(must(json.Marshal(unevenCluster(6, zones, "orders")))))
		if r := runIn(t, t.TempDir(), "plan", "--snapshot", snapshot, "--config", config); r.code != 0 {
			t.Errorf("%v: %s", values, r.stderr)
		}
	}
	out, _ := exec.Command("helm", "template", chart, "--set", "image.repository=x,config.bootstrap-server=x,service.enabled=true").CombinedOutput()
	contains(t, string(out), "a Service needs service.tlsSecret")
}
