package faults

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"evenkeel/balancer"
	"evenkeel/balancer/store"
	"evenkeel/model"
	"evenkeel/model/estimate"
)

var keepStore = flag.String("keep-store", "", "write a store of this build to the `file`, such as testdata/format-2.db.gz")

// TestKeepAStore is for a release that changes what is stored. The stores of earlier ones are never written again.
func TestKeepAStore(t *testing.T) {
	if *keepStore == "" {
		return
	}
	withDaemon(t, func(t *testing.T, d *daemon) {
		const by = "operator"
		for _, id := range d.cluster.Running() {
			d.sidecar(id, id)
		}
		check(t, d.Demote(t.Context(), by, []model.BrokerID{1}))
		time.Sleep(70 * time.Minute)
		check(t, d.SetThrottle(t.Context(), by, 30e6))
		check(t, d.cluster.Start(t.Context(), 4, 5, 6, 7))
		check(t, d.Remove(t.Context(), by, []model.BrokerID{3}))
		must(d.Plan(t.Context(), by, balancer.PlanRequest{}))
		d.await(time.Hour, "a run is in mid-flight", func(s *balancer.Status) bool {
			return s.Progress.Done > 0 && s.Progress.InFlight > 0 && s.Progress.Waiting > 0
		})
		d.stop()
		var zipped bytes.Buffer
		zip := gzip.NewWriter(&zipped)
		must(zip.Write(must(os.ReadFile(filepath.Join(d.dataDir, store.FileName)))))
		check(t, zip.Close())
		check(t, os.WriteFile(*keepStore, zipped.Bytes(), 0o644))
	})
}

func unzip(data []byte) []byte { return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))) }

// valuesIn reads a store's JSON by bucket, without the store's own code.
func valuesIn(t *testing.T, path string) map[string][]json.RawMessage {
	db := must(bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true}))
	defer db.Close()
	values := map[string][]json.RawMessage{}
	check(t, db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(bucket []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(_, data []byte) error {
				value := bytes.Clone(data[:len(data)-crc32.Size])
				if bytes.HasPrefix(bucket, []byte("load-")) {
					value = unzip(data)
				}
				values[string(bucket)] = append(values[string(bucket)], value)
				return nil
			})
		})
	}))
	return values
}

// missing names a part of what was stored that was not read. What is read may have more fields.
func missing(stored, read any) string {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := read.(map[string]any)
		for key, value := range stored {
			if path := missing(value, fields[key]); path != "" {
				return "." + key + path
			}
		}
	case []any:
		items, _ := read.([]any)
		if len(items) != len(stored) {
			return fmt.Sprintf(" has %d items, not %d", len(items), len(stored))
		}
		for i := range stored {
			if path := missing(stored[i], items[i]); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	default:
		if stored != read {
			return fmt.Sprintf(" is %v, not %v", read, stored)
		}
	}
	return ""
}

func asTree(value any) (tree any) {
	_ = json.Unmarshal(must(json.Marshal(value)), &tree)
	return tree
}

func TestEveryEarlierStoreOpensWhole(t *testing.T) {
	kept, _ := filepath.Glob("testdata/*.db.gz")
	if len(kept) == 0 {
		t.Fatal("no store is kept")
	}
	for _, zipped := range kept {
		t.Run(filepath.Base(zipped), func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, store.FileName)
			check(t, os.WriteFile(path, unzip(must(os.ReadFile(zipped))), 0o600))
			stored := valuesIn(t, path)
			var identity struct{ ClusterID string }
			check(t, json.Unmarshal(stored["meta"][0], &identity))
			s := must(store.Open(dir, identity.ClusterID))
			defer s.Close()

			journal := must(s.LoadJournal())
			read := map[string][]any{"journal": {journal.Head}, "memory": {must(s.Instance()), must(s.Memory())}}
			add := func(bucket string, value any) { read[bucket] = append(read[bucket], value) }
			for _, task := range journal.Tasks {
				add("journal-moves", task)
			}
			for _, event := range slices.Backward(must(s.History(store.Query{}))) {
				if add("history", event); event.Run != nil {
					add("history-moves", must(s.Event(event.ID)).Moves)
				}
			}
			for _, data := range stored["plans"] {
				var plan struct{ ID string }
				check(t, json.Unmarshal(data, &plan))
				add("plans", must(s.Plan(plan.ID)))
			}
			add("load-learnt", must(s.ReadLoad(func(hour estimate.Hour) { add("load-hours", hour) })))
			for bucket, values := range read {
				if path := missing(asTree(stored[bucket]), asTree(values)); path != "" {
					t.Error(bucket + path)
				}
			}
			if len(read) != 8 || len(stored) != len(read)+1 || len(journal.Head.Claims) == 0 {
				t.Errorf("%d of %d buckets were read, and %d borrowed settings", len(read), len(stored), len(journal.Head.Claims))
			}

			run := must(balancer.New(balancer.Options{Store: s, Settings: balancer.DefaultSettings(), DryRun: true})).Status().Run
			if run == nil || run.ID != journal.Head.Run.ID || run.Run.Result != "" {
				t.Errorf("the run in progress is taken up as %+v", run)
			}
		})
	}
}
