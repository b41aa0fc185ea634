package model

import (
	"time"
)

// Offsets is where the log of a partition's leader starts and ends.
type Offsets struct {
	At         time.Time // zero where the leader gave no answer
	Start, End int64
	LocalStart int64   // the first offset on disk
	Bytes      float64 // on disk, read together with End; zero if unknown
	Uploaded   int64   // the first offset that is not in object storage, or -1 if nothing is known to be there
}
