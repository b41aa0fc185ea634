package store

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"go.etcd.io/bbolt"
)

// bbolt's layout of a page: a header, the elements, and then their keys and values with no gap.
const (
	headerSize, elementSize, bucketHeaderSize = 16, 16, 16

	branchPage    = 0x01 // in a header's flags
	bucketElement = 0x01 // in a leaf element's flags
)

// tree finds what bbolt's check cannot: a page that is reached twice, and one whose count of keys is wrong.
// It panics where a page points outside itself, so it is for use under survive.
type tree struct {
	file     io.ReaderAt
	pageSize int64
	pages    uint64
	seen     map[uint64]bool
}

func checkTree(tx *bbolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	pageSize := int64(tx.DB().Info().PageSize)
	return tree{file, pageSize, uint64(tx.Size() / pageSize), map[uint64]bool{}}.walk(uint64(tx.Cursor().Bucket().RootPage()))
}

func (t tree) walk(id uint64) error {
	if id >= t.pages || t.seen[id] {
		return fmt.Errorf("page %d is reached twice, or does not exist", id)
	}
	t.seen[id] = true
	header := make([]byte, headerSize)
	if _, err := t.file.ReadAt(header, int64(id)*t.pageSize); err != nil {
		return err
	}
	spans := min(1+uint64(binary.NativeEndian.Uint32(header[12:])), t.pages-id)
	page := make([]byte, int64(spans)*t.pageSize)
	if _, err := t.file.ReadAt(page, int64(id)*t.pageSize); err != nil {
		return err
	}
	return t.elements(id, page)
}

// elements checks a page, or a small bucket that is kept inside one, and all that is below it.
func (t tree) elements(id uint64, page []byte) (err error) {
	order := binary.NativeEndian
	word := func(at int) int { return int(order.Uint32(page[at:])) }
	branch, count := order.Uint16(page[8:]) == branchPage, int(order.Uint16(page[10:]))
	miscounted := fmt.Errorf("page %d does not hold the %d keys that it counts", id, count)
	if count == 0 && len(page) >= headerSize+elementSize && order.Uint64(page[headerSize:]) != 0 {
		return miscounted
	}
	end := headerSize + count*elementSize
	for at, next := headerSize, end; at < end && err == nil; at += elementSize {
		if branch { // its key's offset and size, and its child
			if at+word(at) != next {
				return miscounted
			}
			next, err = next+word(at+4), t.walk(order.Uint64(page[at+8:]))
			continue
		}
		if at+word(at+4) != next { // its flags, its key's offset and size, and its value's size
			return miscounted
		}
		value := page[next+word(at+8):][:word(at+12)]
		if next += word(at+8) + len(value); word(at)&bucketElement == 0 {
			continue
		}
		if root := order.Uint64(value); root != 0 {
			err = t.walk(root)
		} else {
			err = t.elements(id, value[bucketHeaderSize:])
		}
	}
	return err
}
