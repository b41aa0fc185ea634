package sidecar

import (
	"cmp"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// DefaultMetricsURL is where the JMX exporter listens under Strimzi, and by convention elsewhere.
const DefaultMetricsURL = "http://127.0.0.1:9404/metrics"

// host is the machine as its /proc and /sys show it. What it cannot tell is zero.
type host struct{ root string }

// process is the broker's JVM. It has no arguments where the sidecar cannot see it.
type process struct {
	procfs.Proc
	arguments []string
}

// findBroker picks the Kafka that was started with the config file. One in another container knows the file by
// another path, and is taken if it is the only Kafka in sight.
func (h host) findBroker(config string) process {
	proc, err := procfs.NewFS(filepath.Join(h.root, "proc"))
	if err != nil {
		return process{}
	}
	all, _ := proc.AllProcs()
	wanted, _ := os.Stat(config)
	var elsewhere []process
	for _, p := range all {
		arguments, _ := p.CmdLine()
		main := slices.Index(arguments, "kafka.Kafka")
		if main < 0 || main+1 == len(arguments) {
			continue
		}
		path := arguments[main+1]
		if !filepath.IsAbs(path) {
			cwd, _ := p.Cwd()
			path = filepath.Join(cwd, path)
		}
		if its, err := os.Stat(path); err != nil {
			elsewhere = append(elsewhere, process{p, arguments})
		} else if os.SameFile(its, wanted) {
			return process{p, arguments}
		}
	}
	if len(elsewhere) == 1 {
		return elsewhere[0]
	}
	return process{}
}

var exporterAgent = regexp.MustCompile(`^-javaagent:.*(?:jmx|prometheus).*\.jar=(?:([\w.-]+):|\[([\da-fA-F:]+)\]:)?(\d+):`)

// metricsURL is the address of the JMX exporter on the process's command line, or empty.
func (p process) metricsURL() string {
	for _, argument := range p.arguments {
		if found := exporterAgent.FindStringSubmatch(argument); found != nil {
			name := cmp.Or(found[1], found[2])
			if name == "" || net.ParseIP(name).IsUnspecified() {
				name = "127.0.0.1"
			}
			return "http://" + net.JoinHostPort(name, found[3]) + "/metrics"
		}
	}
	return ""
}

// cores is the least of the process's CPU affinity and the quotas of its cgroups, v1 or v2. The sidecar's own
// cgroup is no guide: in a container of its own it has a limit of its own.
func (h host) cores(p process) float64 {
	if p.arguments == nil {
		return 0
	}
	groups, _ := p.Cgroups()
	groups = slices.DeleteFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID != 0 && !slices.Contains(g.Controllers, "cpu") })
	status, _ := p.NewStatus()
	least := float64(len(status.CpusAllowedList))
	limit := func(dir string) {
		if quota := quotaOf(dir); quota > 0 && (least == 0 || quota < least) {
			least = quota
		}
	}
	for _, g := range groups {
		mount := filepath.Join("sys/fs/cgroup", strings.Join(g.Controllers, ","))
		// In a container, the process's own group is mounted at the top.
		its := filepath.Join(h.root, "proc", strconv.Itoa(p.PID), "root", mount)
		limit(its)
		if _, err := os.Stat(its); err != nil && strings.Contains(g.Path, "/..") {
			return 0 // its quota is out of sight, and the affinity alone would overstate it
		}
		for path := g.Path; len(path) > 1 && !strings.Contains(path, "/.."); path = filepath.Dir(path) {
			limit(filepath.Join(h.root, mount, path))
		}
	}
	return least
}

// quotaOf gives a cgroup's CPU quota in cores, or zero.
func quotaOf(dir string) float64 {
	fields := fieldsOf(filepath.Join(dir, "cpu.max"))
	if len(fields) == 0 {
		fields = slices.Concat(fieldsOf(filepath.Join(dir, "cpu.cfs_quota_us")), fieldsOf(filepath.Join(dir, "cpu.cfs_period_us")))
	}
	if len(fields) != 2 || fields[1] == 0 {
		return 0
	}
	return fields[0] / fields[1]
}

// linkBytesPerSec is the speed of the interface with the default route. A container's end of a veth pair, which
// claims 10 Gbit/s whatever lies behind it, does not count.
func (h host) linkBytesPerSec() float64 {
	proc, err := procfs.NewFS(filepath.Join(h.root, "proc"))
	if err != nil {
		return 0
	}
	routes, _ := proc.NetRoute()
	for _, route := range routes {
		dir := filepath.Join(h.root, "sys/class/net", route.Iface)
		physical := slices.ContainsFunc([]string{"device", "bonding"}, func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		})
		if megabits := fieldsOf(filepath.Join(dir, "speed")); route.Destination == 0 && route.Mask == 0 && physical && len(megabits) == 1 {
			return megabits[0] * 1e6 / 8
		}
	}
	return 0
}

// fieldsOf reads the numbers in a kernel file. "max" and -1, which stand for no figure, read as zero.
func fieldsOf(path string) []float64 {
	content, _ := os.ReadFile(path)
	var numbers []float64
	for field := range strings.FieldsSeq(string(content)) {
		number, _ := strconv.ParseFloat(field, 64)
		numbers = append(numbers, max(0, number))
	}
	return numbers
}
