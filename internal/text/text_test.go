package text

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for name, saved := range map[string]string{"plain": "é\n", "UTF-8 mark": "\xef\xbb\xbfé\n", "UTF-16": "\xff\xfe\xe9\x00\n\x00"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path, 10); err != nil || string(got) != "é\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for _, large := range []string{path, "/dev/zero"} {
		if _, err := Read(large, 2); err == nil || !strings.Contains(err.Error(), "limit of 2 B") {
			t.Errorf("%s: got %v", large, err)
		}
	}
}
