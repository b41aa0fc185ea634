package model

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const smallSnapshot = `{"version": 1,
"brokers": [{"id": 2, "capacity": {"diskBytes": 2e12}}, {"id": 1, "rack": "a"}],
"topics": [{"name": "orders", "tiered": true, "partitions": [
  {"id": 0, "replicas": [1, 2], "localBytes": 4e9, "leaderCpu": 0.02}]}]}`

func TestSnapshotSurvivesWritingAndReading(t *testing.T) {
	c, err := ParseSnapshot([]byte(smallSnapshot))
	if err != nil {
		t.Fatal(err)
	}
	if _, p := c.Partition(PartitionKey{"orders", 0}); p.LocalBytes != 4e9 || p.LeaderCPU != 0.02 || c.Broker(2).Capacity.DiskBytes != 2e12 {
		t.Errorf("misread: %+v", c)
	}
	c.Unknown = []Dimension{CPU}
	var written bytes.Buffer
	if err := c.WriteSnapshot(&written); err != nil {
		t.Fatal(err)
	}
	if released, _ := json.Marshal(c); written.String() != string(released)+"\n" {
		t.Errorf("wrote %s, not %s", &written, released)
	}
	again, err := ParseSnapshot(written.Bytes())
	if diff := cmp.Diff(c, again); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestBrokenSnapshotsNameThePlaceAndTheCause(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{smallSnapshot, " \n", "the file is empty"},
		{smallSnapshot, "[]", "line 1: the file must be an object"},
		{smallSnapshot, `{"version": 1, "partitions": []}`, `no "brokers"`},
		{"]}]}", "]", "line 4: topics[0] is not valid JSON: unexpected EOF"},
		{`"version": 1`, `"version": 2`, "version 2 is newer"},
		{`"version": 1,`, ``, `"version": 1 is missing`},
		{`"id": 2`, `"id": 1`, "broker 1 is listed twice"},
		{"2e12", "-1", "broker 2: capacity.diskBytes is -1"},
		{"[1, 2]", "[1, 7]", `topic "orders", partition 0: broker 7 is not in the list`},
		{"[1, 2]", "[1, 1]", "broker 1 holds two replicas"},
		{"[1, 2]", "[]", `no "replicas"`},
		{"4e9", "-4", "localBytes is -4"},
		{"4e9", "1e300", "localBytes is 1e+300"},
		{"4e9", `"4GB"`, "line 4: topics[0].partitions[0].localBytes must be a number, without quotes"},
		{"4e9", "1e999", "line 4: topics[0].partitions[0].localBytes is out of range"},
		{`"id": 2`, `"id": 2.5`, "line 2: brokers[0].id must be a whole number, not 2.5"},
		{`"id": 2`, `"id": 3000000000`, "line 2: brokers[0].id is out of range"},
		{`"version": 1`, `"version": 1, "unknown": ["ram"]`, `unknown[0] is wrong: "ram" is not one of the dimensions`},
		{`"version": 1`, `"version": 1, "unknown": [3]`, `unknown[0] `},
		{`"version": 1`, `"version": 1, "x": ` + strings.Repeat("[", 20_000), "max depth"},
		{"]}]}", "]}]} {}", "line 4: the file is not valid JSON"},
		{"0.02", "NaN", "line 4: topics[0].partitions[0].leaderCpu is not valid JSON"},
		{"0.02", `0, "state": {"leader": 3}`, "broker 3 holds no replica"},
		{"0.02", `0, "peaks": [{}]`, "1 peaks for 0 periods"},
		{"0.02}", `0}, {"id": 0, "replicas": [1]}`, "partition 0 is listed twice"},
		{`"name": "orders",`, ``, `no "name"`},
	} {
		_, err := ParseSnapshot([]byte(strings.Replace(smallSnapshot, test.old, test.new, 1)))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("with %s: got %v, want one line with %q", test.new, err, test.want)
		}
	}
}

func TestReassignmentFiles(t *testing.T) {
	c := fourBrokers()
	moves := []Move{moveOf(c, 1, 4, 2, 3), moveOf(c, 0, 1, 2, 3)}
	moves[0].Dirs, moves[0].Reason = []DirChoice{{4, "/b"}}, GoalRequested
	data, _ := json.Marshal(ReassignmentOf(moves))
	if want := `{"version":1,"partitions":[{"topic":"t","partition":1,"replicas":[4,2,3],"log_dirs":["/b","any","any"]}]}`; string(data) != want {
		t.Errorf("wrote %s", data)
	}
	targets, err := ParseReassignment(data)
	if err != nil {
		t.Fatal(err)
	}
	read, err := c.MovesTo(append(targets, Target{PartitionKey{"t", 0}, ids{1, 2, 3}, nil}))
	if diff := cmp.Diff(moves[:1], read); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}

	for file, want := range map[string]string{
		`{"topics": [{"topic": "t"}], "version": 1}`:                              "--generate",
		`{"partitions": [{"topic": "t", "partition": 3, "replicas": [1, null]}]}`: `t/3: one of its "replicas" is null`,
		`{"version": 1}`:                                    `no "partitions"`,
		`{"version": 2, "partitions": []}`:                  "version 2",
		`{"partitions": [{"topic": "t", "replicas": [1]}]}`: `needs both a "topic" and a "partition"`,
		`{"partitions": [{"topic": "t", "partition": 3}]}`:  `t/3: it has no "replicas"`,
		`{"partitions": [{"topic": "t", "partition": 0, "replicas": [1], "log_dirs": ["",""]}]}`: `1 "replicas" but 2 "log_dirs"`,
	} {
		if _, err := ParseReassignment([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func FuzzParsersNeverPanic(f *testing.F) {
	f.Add([]byte(smallSnapshot))
	f.Add([]byte(`{"partitions": [{"topic": "t", "partition": 0, "replicas": [4, 2, 3], "log_dirs": ["any", "any", "/b"]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := ParseSnapshot(data); err == nil {
			written, _ := json.Marshal(c)
			if _, err := ParseSnapshot(written); err != nil {
				t.Errorf("what was read cannot be read again: %v", err)
			}
		}
		if targets, err := ParseReassignment(data); err == nil {
			c := fourBrokers()
			moves, _ := c.MovesTo(targets)
			if c.CheckPlan(moves, DefaultLimits()) == nil {
				if err := c.After(moves).validate(); err != nil {
					t.Errorf("allowed moves leave an impossible cluster: %v", err)
				}
			}
		}
	})
}
