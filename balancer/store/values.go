package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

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
	value, err = decode[T](bucket, key, data)
	return value, err == nil, err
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
	return b.Put([]byte(key), sealed(bucket, key, data))
}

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
