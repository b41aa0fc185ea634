package main

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"

	"evenkeel/balancer/access"
)

const (
	defaultAddress = "127.0.0.1:9290"
	// packagedDataDir is where the packages' service keeps its data.
	packagedDataDir = "/var/lib/evenkeel"
	signpostFile    = "daemon.json"
)

func defaultDataDir() string {
	home, err := os.UserHomeDir()
	if _, missing := os.Stat(packagedDataDir); missing == nil || err != nil {
		return packagedDataDir
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "evenkeel")
}

// signpost tells the commands on the daemon's machine where it listens, and keeps its tokens and its certificate.
type signpost struct {
	Server      string        `json:"server"`
	Tokens      access.Tokens `json:"tokens"`
	Certificate string        `json:"certificate,omitempty"`
}

func (s signpost) write(dataDir string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dataDir, signpostFile), data, 0o600)
}

// readSignpost is empty where no daemon has used the data dir, or where it is another user's.
func readSignpost(dataDir string) (s signpost) {
	if data, err := os.ReadFile(filepath.Join(dataDir, signpostFile)); err == nil {
		_ = json.Unmarshal(data, &s)
	}
	return s
}

// pointsTo reports whether the server is this daemon. Its tokens go to no other.
func (s signpost) pointsTo(server *url.URL) bool {
	own, err := parseServer(s.Server)
	return err == nil && own.Port() == server.Port() && (own.Host == server.Host || access.IsLoopback(own.Host) && access.IsLoopback(server.Host))
}
