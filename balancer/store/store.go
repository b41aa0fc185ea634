// Package store keeps what the daemon must remember in one bbolt file, bound to one cluster.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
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

// Store is the open file.
type Store struct {
	db *bbolt.DB
}

type identity struct {
	Format    int    `json:"format"`
	ClusterID string `json:"clusterId"`
}

// Open opens or creates the store in a data dir. It refuses one that belongs to another cluster.
func Open(dataDir, clusterID string) (*Store, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("data dir: %w", err)
	}
	path := filepath.Join(dataDir, FileName)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bbolterrors.ErrTimeout) {
		return nil, fmt.Errorf("data dir %s is in use by another daemon", dataDir)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := db.Update(func(tx *bbolt.Tx) error { return bind(tx, clusterID) }); err != nil {
		return nil, errors.Join(fmt.Errorf("data dir %s: %w", dataDir, err), db.Close())
	}
	return &Store{db}, nil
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

// get reads one JSON value, and reports whether it was there.
func get[T any](tx *bbolt.Tx, bucket, key string) (value T, found bool, err error) {
	b := tx.Bucket([]byte(bucket))
	if b == nil {
		return value, false, nil
	}
	data := b.Get([]byte(key))
	if data == nil {
		return value, false, nil
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, false, fmt.Errorf("stored %s %q is damaged: %w", bucket, key, err)
	}
	return value, true, nil
}

// put writes one JSON value, creating its bucket if need be.
func put[T any](tx *bbolt.Tx, bucket, key string, value T) error {
	b, err := tx.CreateBucketIfNotExists([]byte(bucket))
	if err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put([]byte(key), data)
}
