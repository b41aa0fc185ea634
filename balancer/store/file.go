package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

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
