package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"evenkeel/balancer"
	"evenkeel/balancer/policy"
	"evenkeel/executor"
	"evenkeel/goals"
	"evenkeel/model"
)

func serveFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.String("config", "", "")
	flags.StringSlice("bootstrap-server", nil, "")
	flags.String("listen", "default", "")
	flags.String("data-dir", "default", "")
	flags.String("metrics-url", "", "")
	flags.Bool("dry-run", false, "")
	return flags
}

// load returns errors without the file's folder.
func load(t *testing.T, content string, flags *pflag.FlagSet, environ ...string) (*Config, string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "c.yaml"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(filepath.Join(dir, "c.yaml"), environ, flags)
	if err == nil {
		err = c.SetFlags(flags)
	}
	if err != nil {
		return nil, strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
	}
	return c, ""
}

func differs(want, got balancer.Settings) string {
	opens := func(ws policy.Windows) []time.Time {
		next := ws.Opens(time.Date(2030, 7, 1, 0, 0, 0, 0, time.UTC))
		return []time.Time{next.UTC(), ws.Closes(next).UTC()}
	}
	return cmp.Diff(want, got, cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() != ".Windows" }, cmpopts.EquateEmpty()),
		cmp.Transformer("pattern", (*regexp.Regexp).String), cmp.Transformer("windows", opens))
}

const everything = `# Every key.
goals:
  tolerance: 5%
  tolerances: {cpu: 0.2}
  disabled: [replicas, topic-leaders]
  excluded-topics:
    - __.*
    - 'tmp-\d{1,3}'
limits: {disk: 85%, cpu: 60%, network: 75%, replicas: 4000}
triggers:
  imbalance: propose   # for now
  racks: off

windows:
  - cron: 0 2 * * MON-FRI
    for: 3h
    zone: Europe/Berlin
remove: [4, 5]
waits: {join: 2m, grace: 1h, settle: 5m, sustained: 90s, learn: 2d, rest: 12h}
daily: {bytes: 0%, leaders: 20%}
moves: {throttle: 50MB/s, max-throttle: 1Gbit/s, slots: 2, stall-after: 10m}
capacity:
  disk: 2TB
  cpu: 7.5
  network-in: 10Gbit/s
  network-out: 1GB/s
  disk-throughput: 250MiB/s
  brokers:
    7: {disk: 4TB}
metrics-interval: 30s
`

func TestEveryKeyAsPeopleSaveIt(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	night, _ := policy.NewWindow("0 2 * * 1-5", 3*time.Hour, berlin)
	want := balancer.Settings{
		Goals: goals.Settings{
			Limits: model.Limits{Disk: 0.85, CPU: 0.6, Network: 0.75, Replicas: 4000}, Tolerance: 0.05,
			Tolerances: map[model.Goal]float64{model.GoalCPU: 0.2}, Off: []model.Goal{model.GoalReplicas, model.GoalTopicLeaders},
			ExcludedTopics: []*regexp.Regexp{regexp.MustCompile(`^(?:__.*)$`), regexp.MustCompile(`^(?:tmp-\d{1,3})$`)},
		},
		Policy: policy.Settings{
			Modes: map[policy.Trigger]policy.Mode{policy.Imbalance: policy.Propose, policy.Racks: policy.Off}, Windows: policy.Windows{night},
			Remove: []model.BrokerID{4, 5}, JoinWait: 2 * time.Minute, DeadAfter: time.Hour, Settle: 5 * time.Minute,
			Sustained: 90 * time.Second, Learn: 48 * time.Hour, Rest: 12 * time.Hour, DailyLeaders: 0.2,
		},
		Executor: executor.Options{Rate: 50e6, MaxRate: 125e6, Slots: 2, StallAfter: 10 * time.Minute},
	}
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, content := range map[string]string{
		"clean": everything, "CRLF": windows, "BOM": "\ufeff" + everything, "UTF-16": wide, "document marks": "---\n" + everything + "...\n",
		"trailing spaces": strings.ReplaceAll(everything, "\n", "  \n"), "blank lines": strings.ReplaceAll(everything, "\n", "\n\n"),
		"through Helm": strings.ReplaceAll(everything, "racks: off", "racks: false"), "capitals": strings.ReplaceAll(everything, "propose", "Propose"),
		"capitals in keys": strings.NewReplacer("goals:", "Goals:", "cpu:", "CPU:", "zone:", "ZONE:").Replace(everything),
		"no last newline":  strings.TrimSpace(everything),
	} {
		c, problem := load(t, content, serveFlags())
		if problem != "" {
			t.Errorf("%s: %s", name, problem)
		} else if diff := differs(want, c.Balancer); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		} else if o := c.Observe; o.BrokerCapacity[7] != (model.Capacity{DiskBytes: 4e12}) || o.MetricsInterval != 30*time.Second ||
			o.Capacity != (model.Capacity{DiskBytes: 2e12, CPU: 7.5, BytesInPerSec: 1.25e9, BytesOutPerSec: 1e9, DiskBytesPerSec: 250 << 20}) {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

func TestEveryKeyIsOptional(t *testing.T) {
	for _, content := range []string{"", "\n", "# nothing\n", "---\n", "{}", "goals:\n  # tolerance: 5%\nwindows:\nremove: []\n"} {
		if c, problem := load(t, content, serveFlags()); problem != "" {
			t.Errorf("%q: %s", content, problem)
		} else if diff := differs(balancer.DefaultSettings(), c.Balancer); diff != "" {
			t.Errorf("%q:\n%s", content, diff)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"goals:\n\n  tolerane: 5%\n":                   `c.yaml, line 3: goals: there is no key "tolerane"; the nearest is "tolerance"`,
		"# a\r\n\r\nbootstrap_servers: a:1\r\n":        `c.yaml, line 3: there is no key "bootstrap_servers"; the nearest is "bootstrap-server"`,
		"grace: 1h\n":                                  `c.yaml, line 1: there is no key "grace"; the nearest is "waits.grace"`,
		"windows:\n- cron: 0 2 * * *\n  fro: 1h\n":     `c.yaml, line 3: windows: there is no key "fro"; the nearest is "for"`,
		"capacity:\n  brokers:\n    1: {dsk: 1TB}\n":   `c.yaml, line 3: capacity.brokers.1: there is no key "dsk"; the nearest is "disk"`,
		"waits:\n  grace: 30\n":                        `c.yaml, line 2: waits.grace: "30" is not a length of time such as 90s, 2h or 7d`,
		"waits:\n  grace: 0s\n":                        `c.yaml, line 2: waits.grace: it must be more than zero, not 0s`,
		"limits:\n  disk: 80\n":                        `c.yaml, line 2: limits.disk: "80" is not a share from 0% to 100%, such as 10%`,
		"triggers:\n  join: manual\n":                  `c.yaml, line 2: triggers.join: "manual" is not one of [auto propose off]`,
		"remove:\n- 1\n- -2\n":                         `c.yaml, line 3: remove: "-2" is not a broker's id`,
		"moves:\n  throttle: 50\n":                     `c.yaml, line 2: moves.throttle: a throttle of 50 bytes per second is out of range`,
		"windows:\n- cron: 0 2 * * *\n":                `c.yaml, line 2: windows: a window needs both "cron" and "for"`,
		"windows:\n- {cron: 0 2 * *, for: 1h}\n":       `c.yaml, line 2: windows: "0 2 * *" is not a cron expression`,
		"windows:\n- {cron: '@daily', zone: Berlin}\n": `c.yaml, line 2: windows.zone: "Berlin" is not a time zone`,
		"windows:\n- cron: */5 * * * *\n  for: 1m\n":   `c.yaml, line 2: `,
		"goals:\n  excluded-topics: ['(']\n":           `c.yaml, line 2: goals.excluded-topics: topic pattern "("`,
		"goals:\n  tolerance:5%\n":                     `c.yaml, line 2: goals: keys are expected here`,
		"goals:\n  tolerance: [5%]\n":                  `c.yaml, line 2: goals.tolerance: one value is expected here`,
		"dry-run: maybe\n":                             `c.yaml, line 1: dry-run: "maybe" is not a valid bool`,
		"remove: 1\nremove: 2\n":                       `c.yaml, line 2: mapping key "remove" already defined`,
		"remove: 1\nRemove: 2\n":                       `c.yaml, line 2: the key "remove" is given twice`,
		"goals:\n\ttolerance: 5%\n":                    `c.yaml, line 2: `,
		"remove: 1\n---\nremove: 2\n":                  `c.yaml, line 3: a second YAML document`,
		"bootstrap.servers=a:9092\n":                   `c.yaml, line 1: keys are expected here`,
		"remove: [1\n":                                 `c.yaml, line 1: `,
		"goals:\n  excluded-topics:\n  - a\n  -\n":     `c.yaml, line 4: goals.excluded-topics: the value is missing`,
		strings.Repeat("#", maxBytes+1):                `configuration: c.yaml is larger than the limit`,
		"remove: " + strings.Repeat("[", maxBytes/2):   `c.yaml, line 1: it is nested more deeply`,
		strings.Repeat("- ", maxBytes/4):               `c.yaml, line 1: it is nested more deeply`,
	} {
		if _, got := load(t, content, serveFlags()); !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%.60q:\n got %s\nwant %s", content, got, want)
		}
	}
}

func TestFlagsGoBeforeVariablesAndThoseBeforeTheFile(t *testing.T) {
	flags := serveFlags()
	if err := flags.Parse([]string{"--listen=flag"}); err != nil {
		t.Fatal(err)
	}
	c, problem := load(t, "listen: file\ndata-dir: file\nbootstrap-server: [a:1, b:2]\ndry-run: true\nremove: [1]\nwaits: {grace: 1h, join: 1h}\n", flags,
		"EVENKEEL_LISTEN=variable", "EVENKEEL_DATA_DIR=variable", "EVENKEEL_METRICS_URL=http://{host}:9404/metrics", "EVENKEEL_WAITS_GRACE=5m",
		"EVENKEEL_REMOVE=2, 3", `EVENKEEL_WINDOWS=[{cron: "0 2 * * *", for: 1h}]`, "EVENKEEL_WAITS_JOIN=", "EVENKEEL_SERVICE_HOST=10.0.0.1", "EVENKEEL_PORT=tcp://10.0.0.1:80")
	if problem != "" {
		t.Fatal(problem)
	}
	for name, want := range map[string]string{
		"listen": "flag", "data-dir": "variable", "bootstrap-server": "[a:1,b:2]", "dry-run": "true", "metrics-url": "http://{host}:9404/metrics",
	} {
		if got := flags.Lookup(name).Value.String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if p := c.Balancer.Policy; p.DeadAfter != 5*time.Minute || p.JoinWait != time.Hour || !slices.Equal(p.Remove, []model.BrokerID{2, 3}) || len(p.Windows) != 1 {
		t.Errorf("the policy is %+v", p)
	}
}

func TestVariablesAsPeopleSaveThem(t *testing.T) {
	for _, end := range []string{"", " ", "\r"} {
		flags := serveFlags()
		c, problem := load(t, "moves: {throttle: 5MB/s}", flags, "EVENKEEL_MOVES_THROTTLE=Auto"+end, "EVENKEEL_MOVES_SLOTS=2"+end,
			"EVENKEEL_REMOVE=[4, 5]"+end, "EVENKEEL_DATA_DIR=/data"+end, "EVENKEEL_WAITS_JOIN="+end)
		if problem != "" {
			t.Fatalf("with %q: %s", end, problem)
		}
		if b := c.Balancer; b.Executor != (executor.Options{Slots: 2}) || len(b.Policy.Remove) != 2 || flags.Lookup("data-dir").Value.String() != "/data" {
			t.Errorf("with %q: %+v in %q", end, b, flags.Lookup("data-dir").Value)
		}
	}
}

func TestMistakesInVariablesAreNamed(t *testing.T) {
	for variable, want := range map[string]string{
		"EVENKEEL_WAIT_GRACE=1h":    "there is no variable EVENKEEL_WAIT_GRACE; the nearest is EVENKEEL_WAITS_GRACE",
		"EVENKEEL_WAITS_GRACE=soon": `EVENKEEL_WAITS_GRACE: "soon" is not a length of time such as 90s, 2h or 7d`,
	} {
		if _, got := load(t, "", serveFlags(), variable); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAReloadNamesWhatItCannotChange(t *testing.T) {
	started, _ := load(t, "listen: a\ndata-dir: d\nremove: 1\n", serveFlags())
	reloaded, _ := load(t, "\ndata-dir: d\ndry-run: true\nremove: 2\ncapacity: {cpu: 4}\n", serveFlags())
	if got, want := reloaded.NeedsRestart(started), []string{"dry-run", "listen", "capacity"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheManualNamesEveryKeyAndItsExampleLoads(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if _, problem := load(t, example, serveFlags()); problem != "" || example == "" {
		t.Errorf("the example: %s", problem)
	}
	for outer, k := range (&Config{}).keys() {
		names := []string{outer}
		if inner, ok := k.(section); ok {
			names = nil
			for name := range inner {
				names = append(names, outer+"."+name)
			}
		}
		for _, name := range names {
			if !strings.Contains(string(manual), "`"+name+"`") {
				t.Errorf("%s is not in the manual", name)
			}
		}
	}
}
