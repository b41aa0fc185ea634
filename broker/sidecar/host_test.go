package sidecar

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type files map[string]string

// machine writes the files under a new root, for which ROOT stands in their contents.
func machine(t *testing.T, sets ...files) host {
	t.Helper()
	h, all := host{root: t.TempDir()}, files{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	for name, content := range all {
		path := filepath.Join(h.root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "ROOT", h.root)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func kafka(pid, config string, flags ...string) files {
	arguments := append(append([]string{"java"}, flags...), "kafka.Kafka", config)
	return files{"proc/" + pid + "/cmdline": strings.Join(arguments, "\x00") + "\x00", "proc/" + pid + "/status": "Cpus_allowed_list:\t0-7\n"}
}

func TestCoresAreTheBrokersOwnAllowance(t *testing.T) {
	const own, hosts = "proc/7/root/sys/fs/cgroup/", "sys/fs/cgroup/"
	for name, test := range map[string]struct {
		files files
		cores float64
	}{
		"no cgroup":                 {nil, 8},
		"v2, in a container":        {files{"proc/7/cgroup": "0::/../broker\n", own + "cpu.max": "200000 100000\n", hosts + "cpu.max": "10000 100000\n"}, 2},
		"v2, without a limit":       {files{"proc/7/cgroup": "0::/\n", own + "cpu.max": "max 100000\n"}, 8},
		"v2, on a parent":           {files{"proc/7/cgroup": "0::/a/b\n", hosts + "a/b/cpu.max": "max 100000\n", hosts + "a/cpu.max": "150000 100000\n"}, 1.5},
		"v2, above the affinity":    {files{"proc/7/cgroup": "0::/\n", own + "cpu.max": "1600000 100000\n"}, 8},
		"v2, out of sight":          {files{"proc/7/cgroup": "0::/../broker\n", hosts + "cpu.max": "10000 100000\n"}, 0},
		"v2, unreadable":            {files{"proc/7/cgroup": "0::/\n", own + "cpu.max": "what"}, 8},
		"v1, in a container":        {files{"proc/7/cgroup": "5:memory:/x\n4:cpu,cpuacct:/x\n", own + "cpu,cpuacct/cpu.cfs_quota_us": "50000\n", own + "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}, 0.5},
		"v1, without a limit":       {files{"proc/7/cgroup": "4:cpu:/x\n", hosts + "cpu/x/cpu.cfs_quota_us": "-1\n", hosts + "cpu/x/cpu.cfs_period_us": "100000\n"}, 8},
		"the broker is not in view": {files{"proc/7/cmdline": "sleep\x00", hosts + "cpu.max": "10000 100000\n"}, 0},
	} {
		h := machine(t, kafka("7", "/in/its/container"), test.files)
		if got := h.cores(h.findBroker("server.properties")); got != test.cores {
			t.Errorf("%s: %g cores, want %g", name, got, test.cores)
		}
	}
}

func TestTheBrokerIsFoundAmongOthersWithItsExporter(t *testing.T) {
	for agent, want := range map[string]string{
		"jmx_prometheus_javaagent-1.0.1.jar=7071:/etc/rules.yml": "http://127.0.0.1:7071/metrics",
		"jmx_exporter.jar=0.0.0.0:7071:rules.yml":                "http://127.0.0.1:7071/metrics",
		"jmx_exporter.jar=[::1]:7071:rules.yml":                  "http://[::1]:7071/metrics",
		"jolokia.jar=port=8778":                                  "",
	} {
		h := machine(t, files{"a": "", "b": ""}, kafka("7", "ROOT/a", "-javaagent:jmx.jar=1:r"), kafka("8", "ROOT/b", "-javaagent:/opt/"+agent))
		if p := h.findBroker(filepath.Join(h.root, "b")); p.PID != 8 || p.metricsURL() != want {
			t.Errorf("%s: process %d, %q", agent, p.PID, p.metricsURL())
		}
	}
}

func TestLinkSpeedIsThatOfTheDefaultRoutesDevice(t *testing.T) {
	routes := files{
		"proc/net/route": "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n" +
			"eth1\t0000000A\t00000000\t0001\t0\t0\t0\t000000FF\t0\t0\t0\neth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
		"sys/class/net/eth1/speed": "1000\n", "sys/class/net/eth1/device": "",
	}
	const eth0 = "sys/class/net/eth0/"
	for name, test := range map[string]struct {
		files files
		want  float64
	}{
		"a card":         {files{eth0 + "speed": "25000\n", eth0 + "device": ""}, 25e9 / 8},
		"a virtual card": {files{eth0 + "speed": "-1\n", eth0 + "device": ""}, 0},
		"a veth pair":    {files{eth0 + "speed": "10000\n"}, 0},
	} {
		if got := machine(t, routes, test.files).linkBytesPerSec(); got != test.want {
			t.Errorf("%s: %g", name, got)
		}
	}
}

func TestBrokerConfig(t *testing.T) {
	formatted := files{"b/meta.properties": "node.id=9\ncluster.id=abc\n", "a/.keep": ""}
	for content, want := range map[string]int{
		"node.id=4\nlog.dirs=ROOT/a,ROOT/b":                           4,
		"\ufeffbroker.id = 0 \r\n\r\nlog.dirs=ROOT/a/, \\\r\n ROOT/b": 0,
		"node.id=${env:ID}\nlog.dirs=ROOT/a,ROOT/b":                   9,
		"broker.id=-1\nlog.dir=ROOT/a,ROOT/b":                         9,
		"log.dirs=ROOT/a":                                             -1,
	} {
		h := machine(t, formatted, files{"server.properties": content})
		config, err := readBrokerConfig(filepath.Join(h.root, "server.properties"))
		if want < 0 {
			if err == nil || !strings.Contains(err.Error(), "node.id") {
				t.Errorf("%q: %v", content, err)
			}
			continue
		}
		volumes := volumesOf(config.logDirs)
		if err != nil || int(config.id) != want || config.stored("cluster.id") != "abc" || len(volumes) != 1 || len(volumes[0].Dirs) != 2 || volumes[0].TotalBytes == 0 {
			t.Errorf("%q: %+v on %+v, %v", content, config, volumes, err)
		}
	}
}
