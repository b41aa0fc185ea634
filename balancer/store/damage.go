package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// bbolt has checksums for its two header pages only. It trusts every other page, and panics or faults on a bad one.

// sealed appends a checksum, which also covers the place where the value belongs.
func sealed(bucket, key string, data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, checksum(bucket, key, data))
}

func unsealed(bucket, key string, stored []byte) ([]byte, error) {
	end := len(stored) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(bucket, key, stored[:end]) {
		return nil, fmt.Errorf("the value of %.40q in %.40q fails its checksum", key, bucket)
	}
	return stored[:end], nil
}

func checksum(bucket, key string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(bucket+"/"+key)), crc32.IEEETable, data)
}

// decode reads a value that put has written.
func decode[T any](bucket, key string, stored []byte) (value T, err error) {
	data, err := unsealed(bucket, key, stored)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("the store is damaged: %w", err)
	}
	return value, nil
}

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

// checkPages leaves bbolt's own check for last: that runs in a goroutine where a fault would end the process.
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
	err := tx.ForEach(checkBucket)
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

var errUnreadable = errors.New("a page cannot be read")

// survive turns a panic, or a fault in the mapped file, into an error.
func survive(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %.200v", errUnreadable, cause)
		}
	}()
	return do()
}

// file is the database, guarded against damage that is done while it is open.
// After a panic bbolt may still hold its locks, so it is not used again.
type file struct {
	*bbolt.DB
	broken atomic.Pointer[error]
}

// View runs a transaction that reads.
func (f *file) View(do func(*bbolt.Tx) error) error {
	return f.guard(func() error { return f.DB.View(do) })
}

// Update runs a transaction that writes.
func (f *file) Update(do func(*bbolt.Tx) error) error {
	return f.guard(func() error { return f.DB.Update(do) })
}

// Close releases the file.
func (f *file) Close() error { return f.guard(f.DB.Close) }

func (f *file) guard(do func() error) error {
	if broken := f.broken.Load(); broken != nil {
		return *broken
	}
	err := survive(do)
	if errors.Is(err, errUnreadable) {
		err = fmt.Errorf("%s was damaged while in use (%w); restart the daemon, which checks it", f.Path(), err)
		f.broken.Store(&err)
	}
	return err
}
