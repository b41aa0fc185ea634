package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evenkeel/goals/sizing"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

func TestSizeGivesOneAnswerFromEverySource(t *testing.T) {
	t.Parallel()
	// 30 partitions of 30 GB, three times over, are 2.7 TB: more than three disks of 1 TB may hold.
	hot := model.Partition{LocalBytes: 30e9, Traffic: model.Traffic{BytesInPerSec: 30e6}}
	cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 9}, Model: evenTopics(3, 10, hot)})
	d := serve(t, cluster, nil, "--dry-run")
	snapshot := filepath.Join(t.TempDir(), "cluster.json")
	check(t, testbed.Await(t.Context(), cluster, patience, func() error {
		data := []byte(d.run("snapshot"))
		if must(model.ParseSnapshot(data)).Topics[0].Partitions[0].BytesInPerSec == 0 {
			return errors.New("no rates yet")
		}
		return os.WriteFile(snapshot, data, 0o600)
	}))
	for _, source := range [][]string{{"--server", d.address}, {"--snapshot", snapshot}, {"--bootstrap-server", cluster.Bootstrap()[0]}} {
		var report sizing.Report
		r := runIn(t, d.dataDir, append([]string{"size", "--output", "json"}, source...)...)
		if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || report.Brokers.Needed != 6 || len(report.Splits) != 3 {
			t.Errorf("%v: %v, %+v", source, err, r)
		}
	}
	if table := d.run("size"); !strings.Contains(table, "Needs 6 brokers in 3 racks (has 9).") || !strings.Contains(table, "Not counted: cpu") {
		t.Error(table)
	}
	strict := serve(t, cluster, []string{"EVENKEEL_LIMITS_DISK=40%"}, "--dry-run")
	contains(t, strict.run("size"), "Needs 9 brokers") // by the daemon's limits, which the command does not have
}

func TestSizeNeedsNoCluster(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]struct {
		code  int
		words string
	}{
		"--ingest 9TB/day --retention 30d --replicas 3":                     {0, "all on disks 810 TB 1.1 PB"},
		"--ingest 9TB/day --retention 30d --disk 16TB --local-retention 4h": {0, "810 TB 1.1 PB 69 tiered, 4h on disks 4.5 TB 6.1 TB 3 270 TB"},
		"--ingest 9TB/day": {2, "retention"},
		"--ingest 9TB/day --retention 30d --replicas 0": {2, "replicas"},
		"--ingest 9TB/day --retention 30d --snapshot x": {2, "does not go with --ingest"},
		"--disk 16TB": {2, "goes with --ingest"},
	} {
		r := runIn(t, t.TempDir(), append([]string{"size"}, strings.Fields(args)...)...)
		if r.code != want.code || !strings.Contains(strings.Join(strings.Fields(r.stdout+r.stderr), " "), want.words) {
			t.Errorf("%s: %+v", args, r)
		}
	}
}
