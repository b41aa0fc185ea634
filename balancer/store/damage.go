package store

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// bbolt has checksums for its two header pages only. It trusts every other page, and panics or faults on a bad one.

// verify reads all of a file without writing to it.
func verify(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 { // bbolt would take it for new
		return damaged(errors.New("it is empty"))
	}
	err = inspect(path, false, func(tx *bbolt.Tx) error {
		if info.Size() < tx.Size() {
			return fmt.Errorf("it is cut short at %d of %d bytes", info.Size(), tx.Size())
		}
		return nil
	})
	if err == nil {
		err = inspect(path, true, checkPages)
	}
	if _, system := errors.AsType[syscall.Errno](err); err == nil || system || errors.Is(err, bbolterrors.ErrTimeout) {
		return err
	}
	return damaged(err)
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged (%w); restore it from a backup, or move it aside and give any pause or broker removal again", cause)
}

func inspect(path string, withFreelist bool, check func(*bbolt.Tx) error) error {
	return survive(func() error {
		db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockPatience, ReadOnly: true, PreLoadFreelist: withFreelist})
		if err != nil {
			return err
		}
		return errors.Join(db.View(check), db.Close())
	})
}

// checkPages leaves bbolt's own check for last. That runs in a goroutine where a fault would end the process,
// and never returns from a page that is endless or points back up its tree.
func checkPages(tx *bbolt.Tx) error {
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			continue
		}
		if id += page.OverflowCount; id >= pages || !slices.Contains([]string{"leaf", "branch", "freelist"}, page.Type) {
			return fmt.Errorf("page %d has a bad header", page.ID)
		}
	}
	err := checkTree(tx)
	if err == nil {
		err = tx.ForEach(checkBucket)
	}
	if err == nil {
		for fault := range tx.Check() {
			if err == nil {
				err = fault
			}
		}
	}
	return err
}

func checkBucket(name []byte, b *bbolt.Bucket) error {
	// The load history has gzip's checksums, and the daemon can do without an hour of it.
	expendable := slices.Equal(name, loadHoursBucket) || slices.Equal(name, loadLearntBucket)
	return b.ForEach(func(key, _ []byte) (err error) {
		if stored := b.Get(key); !expendable { // a look-up also reads the branch pages' keys
			_, err = unsealed(string(name), string(key), stored)
		}
		return err
	})
}
