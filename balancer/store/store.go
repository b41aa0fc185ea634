// Package store keeps what the daemon must remember in one bbolt file, bound to one cluster.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the store's name in the data dir.
const FileName = "evenkeel.db"

// format is the version of what is stored. Raising it needs a migration.
const format = 1

// lockPatience is how long to wait for another process to let go of the file.
const lockPatience = time.Second

// Store is the open file.
type Store struct {
	db *file
}

type identity struct {
	Format    int    `json:"format"`
	ClusterID string `json:"clusterId"`
}

// Open opens or creates the store in a data dir. It refuses one that is damaged or belongs to another cluster,
// and leaves that as it is.
func Open(dataDir, clusterID string) (*Store, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("data dir: %w", err)
	}
	path := filepath.Join(dataDir, FileName)
	db, err := openFile(path)
	if errors.Is(err, bbolterrors.ErrTimeout) {
		return nil, fmt.Errorf("data dir %s is in use by another daemon", dataDir)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Store{&file{DB: db}}
	if err := s.db.Update(func(tx *bbolt.Tx) error { return bind(tx, clusterID) }); err != nil {
		return nil, errors.Join(fmt.Errorf("data dir %s: %w", dataDir, err), s.Close())
	}
	return s, nil
}

func openFile(path string) (*bbolt.DB, error) {
	err := verify(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return nil, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockPatience})
	if err != nil && isNew && !errors.Is(err, bbolterrors.ErrTimeout) {
		_ = os.Remove(path) // what a full disk has left of it would pass for damage
	}
	return db, err
}

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }

func bind(tx *bbolt.Tx, clusterID string) error {
	stored, found, err := get[identity](tx, "meta", "identity")
	switch {
	case err != nil:
		return err
	case !found:
		return put(tx, "meta", "identity", identity{format, clusterID})
	case stored.Format > format:
		return fmt.Errorf("it was written by a newer Evenkeel (format %d; this one reads %d)", stored.Format, format)
	case stored.ClusterID != clusterID:
		return fmt.Errorf("it belongs to cluster %s, and this is cluster %s; give each cluster its own --data-dir", stored.ClusterID, clusterID)
	}
	return nil
}
