package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func FuzzAConfigurationLoadsOrIsRefusedByName(f *testing.F) {
	f.Add("bootstrap-server: [a.invalid:1]\nwaits: {join: 3s, grace: 1h}\nmoves:\n  throttle: 5MB/s\ntriggers: {imbalance: off}\ncapacity: {disk: 10GB}\n")
	f.Add("a: &x [1, 2]\nb: *x\n<<: {c: !!str d}\n---\n? [k]\n: |\n  v\n")
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		f.Fatal(err)
	}
	for _, block := range strings.Split(string(manual), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		f.Add(example)
	}
	path := filepath.Join(f.TempDir(), "evenkeel.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		flags := serveFlags()
		c, err := Load(path, nil, flags)
		if err == nil {
			windows, now := c.Balancer.Policy.Windows, time.Date(2030, 3, 4, 0, 0, 0, 0, time.UTC)
			if !windows.Open(now) && !windows.Opens(now).After(now) {
				t.Error("no window ever opens")
			}
			err = c.SetFlags(flags)
		}
		if err != nil && !strings.Contains(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
