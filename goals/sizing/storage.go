package sizing

import (
	"errors"
	"math"
	"time"

	"evenkeel/model"
)

// DefaultHeadroom leaves disks 74% full, a little under their limit.
const DefaultHeadroom = 0.35

// Workload is a cluster that need not exist.
type Workload struct {
	IngestBytesPerSec float64 // as stored, so after compression
	Retention         time.Duration
	LocalRetention    time.Duration // zero without tiered storage
	Replicas, Racks   int
	Headroom          float64 // added to what the disks hold, as a share of it
	DiskBytes         float64 // of one broker, or zero
}

// Storage is what a workload needs.
type Storage struct {
	Untiered Disks `json:"untiered"`
	Tiered   Disks `json:"tiered,omitzero"`
	// ObjectBytes is one copy of everything: a segment is uploaded when it is closed, not when it leaves the disks.
	ObjectBytes float64 `json:"objectStorageBytes,omitempty"`
}

// Disks is what the brokers hold together.
type Disks struct {
	Bytes        float64 `json:"bytes"`
	WithHeadroom float64 `json:"bytesWithHeadroom"`
	Brokers      int     `json:"brokers,omitempty"` // a multiple of the racks, if a broker's disk is given
}

// Storage works out the disks and the object storage.
func (w Workload) Storage() (Storage, error) {
	switch {
	case w.IngestBytesPerSec <= 0 || w.Retention <= 0:
		return Storage{}, errors.New("the ingest rate and the retention must be above zero")
	case w.Replicas < 1 || w.Racks < 1 || max(w.Replicas, w.Racks) > model.MaxBrokers:
		return Storage{}, errors.New("replicas and racks must each be from 1 to 5,000")
	case w.LocalRetention > w.Retention:
		return Storage{}, errors.New("the local retention cannot be longer than the retention")
	case w.IngestBytesPerSec*w.Retention.Seconds()*float64(w.Replicas) > 4e18:
		return Storage{}, errors.New("that is more than 4 EB; check the units of the ingest rate and the retention")
	}
	storage := Storage{Untiered: w.disks(w.Retention)}
	if w.LocalRetention > 0 {
		storage.Tiered, storage.ObjectBytes = w.disks(w.LocalRetention), math.Round(w.IngestBytesPerSec*w.Retention.Seconds())
	}
	return storage, nil
}

func (w Workload) disks(kept time.Duration) Disks {
	d := Disks{Bytes: math.Round(w.IngestBytesPerSec * kept.Seconds() * float64(w.Replicas))}
	d.WithHeadroom = math.Round(d.Bytes * (1 + w.Headroom))
	if w.DiskBytes > 0 {
		brokers := max(d.WithHeadroom/w.DiskBytes, float64(w.Replicas))
		d.Brokers = int(math.Ceil(brokers/float64(w.Racks))) * w.Racks
	}
	return d
}
