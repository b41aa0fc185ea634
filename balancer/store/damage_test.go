package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"evenkeel/balancer/policy"
)

// soundFile is a store with branch pages, values that span pages, and free pages.
func soundFile(t *testing.T) (data []byte, pageSize int) {
	dir := t.TempDir()
	s, err := Open(dir, "cluster")
	if err != nil {
		t.Fatal(err)
	}
	s.db.NoSync = true
	for i := range 40 {
		err = errors.Join(err, s.AddEvent(&Event{Summary: strings.Repeat("event ", 1+i*i%13*i*2)}))
	}
	pageSize = s.db.Info().PageSize
	var used int64
	err = errors.Join(err, s.SaveMemory(policy.Memory{Paused: &policy.Order{By: "operator"}}), s.SaveMemory(policy.Memory{Paused: &policy.Order{By: "another"}}),
		s.db.View(func(tx *bbolt.Tx) error { used = tx.Size(); return nil }), s.Close())
	data, readErr := os.ReadFile(filepath.Join(dir, FileName))
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return data[:used], pageSize
}

// openCopy opens a store with that content. It must be whole, or else be refused in one line and left as it is.
func openCopy(t *testing.T, what string, data []byte) (refusal error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, FileName)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := verify(path); err != nil {
		_, err := Open(dir, "cluster")
		message := fmt.Sprint(err)
		if !strings.Contains(message, path+": it is damaged") || !strings.Contains(message, "move it aside") || strings.Contains(message, "\n") {
			t.Errorf("%s: %s", what, message)
		}
		if left, _ := os.ReadFile(path); !bytes.Equal(left, data) {
			t.Errorf("%s: the file was changed", what)
		}
		return err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	s := &Store{&file{DB: db}}
	defer s.Close()
	events, err := s.History(Query{})
	memory, memoryErr := s.Memory()
	if len(events) != 40 || memory.Paused == nil || err != nil || memoryErr != nil {
		t.Errorf("%s: it opens with %d events and %+v: %v, %v", what, len(events), memory, err, memoryErr)
	}
	return nil
}

func TestASoundStoreOfAnyShapePasses(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), FileName), rand.New(rand.NewPCG(1, 2))
	change := func(tx *bbolt.Tx) (err error) {
		bucket, from, size, drop := fmt.Sprint(random.IntN(3)), random.IntN(300), 1<<random.IntN(14), random.IntN(2) == 0
		b, _ := tx.CreateBucketIfNotExists([]byte(bucket))
		to := min(300, from+1<<random.IntN(9))
		if drop && random.IntN(3) == 0 {
			from, to = 0, 300
		}
		for n := from; n < to; n++ {
			if key := numbered(uint64(n)); drop {
				err = errors.Join(err, b.Delete([]byte(key)))
			} else {
				err = errors.Join(err, put(tx, bucket, key, strings.Repeat("x", size)))
			}
		}
		return err
	}
	for round := range 200 {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
		if err == nil && round > 0 { // at first it has no bucket
			err = db.Update(change)
		}
		if err := errors.Join(err, db.Close(), verify(path)); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}

func TestAStoreThatIsCutShortIsRefused(t *testing.T) {
	sound, pageSize := soundFile(t)
	if err := openCopy(t, "sound", sound); err != nil {
		t.Fatal(err)
	}
	for size := 0; size < len(sound); size += pageSize / 2 {
		err := openCopy(t, fmt.Sprint("cut at ", size), sound[:size])
		if err == nil || size >= 2*pageSize && !strings.Contains(err.Error(), "cut short") {
			t.Errorf("cut at %d: %v", size, err)
		}
	}
}

func TestAStoreWithABadPageIsRefusedOrWhole(t *testing.T) {
	sound, pageSize := soundFile(t)
	random := rand.NewChaCha8([32]byte{})
	for name, spoil := range map[string]func(page []byte){
		"zeroed":          func(page []byte) { clear(page) },
		"noise":           func(page []byte) { _, _ = random.Read(page) },
		"noise past head": func(page []byte) { _, _ = random.Read(page[16:]) },
		"endless":         func(page []byte) { page[15] = 0x7f },
		"a key short":     func(page []byte) { page[10] = max(1, page[10]) - 1 },
		"without keys":    func(page []byte) { page[10] = 0 },
		"its own child": func(page []byte) {
			if page[8] == branchPage {
				copy(page[24:32], page[:8])
			}
		},
		"overfull": func(page []byte) { page[11] = 0x7f },
	} {
		refused := 0
		for start := 0; start < len(sound); start += pageSize {
			data := bytes.Clone(sound)
			if spoil(data[start:][:pageSize]); openCopy(t, fmt.Sprintf("page %d %s", start/pageSize, name), data) != nil {
				refused++
			}
		}
		if refused == 0 {
			t.Errorf("no page that is %s was noticed", name)
		}
	}
}

// A small bucket is kept inside its parent's page, and has a count of its own.
func TestALoweredCountInASmallBucketIsNoticed(t *testing.T) {
	sound, _ := soundFile(t)
	header := append([]byte(memoryBucket), make([]byte, bucketHeaderSize+8)...)
	const leaf = 2
	if openCopy(t, "no keys", bytes.ReplaceAll(sound, slices.Concat(header, []byte{leaf, 0, 1}), slices.Concat(header, []byte{leaf, 0, 0}))) == nil {
		t.Error("the loss of a pause passes")
	}
}

func TestAChangedLetterIsNoticedWhereTheJSONStaysValid(t *testing.T) {
	sound, _ := soundFile(t)
	for _, word := range []string{`"paused"`, "policy", "memory", "identity", "history"} {
		if openCopy(t, word, bytes.ReplaceAll(sound, []byte(word), []byte(word[:2]+"x"+word[3:]))) == nil {
			t.Errorf("a change in %s passes", word)
		}
	}
}

func TestAStoreThatIsCutShortWhileOpenFailsWithoutACrash(t *testing.T) {
	sound, pageSize := soundFile(t)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, FileName), sound, 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(dir, "cluster")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(s.db.Path(), int64(2*pageSize)); err != nil {
		t.Skip("this system does not cut a mapped file: ", err)
	}
	_, reading := s.Memory()
	for _, err := range []error{reading, s.AddEvent(&Event{}), s.Close()} {
		if err == nil || !strings.Contains(err.Error(), "was damaged while in use") {
			t.Error(err)
		}
	}
}
