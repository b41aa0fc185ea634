package metrics

import (
	"path/filepath"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"
)

// Text that is not UTF-8 would fail the whole message that carries it: a sidecar's report, or the daemon's status.
func FuzzScrapesGiveOnlyTextThatCanBeSent(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*")
	for _, path := range paths {
		if archive, err := txtar.ParseFile(path); err == nil {
			for _, file := range archive.Files {
				f.Add(string(file.Data))
			}
		}
	}
	const name = "kafka_server_brokertopicmetrics_bytes"
	const totals = name + "in_total <9>\n" + name + "out_total <9>\n"
	for _, odd := range []string{"", "in_total{topic=\"\xff\"} <9>", "in_total{topic=\"\\\xff\"} 1", "in_total \xff", "in_total{\xff=\"\"} 1", "in_total_topic_\xff <9>"} {
		f.Add(totals + name + odd + "\n")
	}
	f.Fuzz(func(t *testing.T, page string) {
		e := serve(page)
		for range 2 {
			e.uptime += 30 * time.Second
			activity, _ := e.Read(t.Context())
			if !utf8.ValidString(e.Problem()) {
				t.Fatalf("the problem is %q", e.Problem())
			}
			for i := 0; activity != nil && i < len(activity.Topics); i++ {
				if !utf8.ValidString(activity.Topics[i].Name) {
					t.Fatalf("a topic is named %q", activity.Topics[i].Name)
				}
			}
		}
	})
}
