package store

import (
	"fmt"

	"go.etcd.io/bbolt"
)

// numbered is a key that sorts by its number.
func numbered(n uint64) string { return fmt.Sprintf("%020d", n) }

func nextNumber(tx *bbolt.Tx, bucket string) (uint64, error) {
	b, err := tx.CreateBucketIfNotExists([]byte(bucket))
	if err != nil {
		return 0, err
	}
	return b.NextSequence()
}

// prune drops a bucket's oldest values until no more than count, and size bytes, are left. The newest always stays.
func prune(tx *bbolt.Tx, bucket string, count, size int) error {
	b := tx.Bucket([]byte(bucket))
	var old [][]byte
	cursor := b.Cursor()
	_, newest := cursor.Last()
	count, size = count-1, size-len(newest)
	for key, value := cursor.Prev(); key != nil; key, value = cursor.Prev() {
		if count, size = count-1, size-len(value); count < 0 || size < 0 {
			old = append(old, key)
		}
	}
	for _, key := range old {
		if err := b.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
