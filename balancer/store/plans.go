package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"evenkeel/balancer/policy"
	"evenkeel/model"
)

const (
	// Proposals are kept apart, so that no number of dry runs pushes out one that is waiting.
	plansBucket     = "plans"
	proposalsBucket = "proposals"
	proposalPrefix  = "p"

	keptPlans    = 100
	keptPlanSize = 128 << 20
)

// ErrNotFound is wrapped by the error for a plan or a history entry that is not kept.
var ErrNotFound = errors.New("not found")

// Plan is a plan that is kept, so that exactly it can be applied.
type Plan struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	By string    `json:"by,omitempty"` // empty where the daemon has proposed it
	Purpose
	Duration time.Duration `json:"duration"` // as estimated
	Plan     model.Plan    `json:"plan"`
}

// Purpose is what a plan or a run is for.
type Purpose struct {
	Trigger policy.Trigger   `json:"trigger"`
	Why     string           `json:"why,omitempty"`
	Brokers []model.BrokerID `json:"brokers,omitempty"`
}

// AddPlan gives the plan an id and keeps it, in place of the oldest if there are many.
func (s *Store) AddPlan(plan *Plan) error {
	bucket, prefix := plansBucket, ""
	if plan.By == "" {
		bucket, prefix = proposalsBucket, proposalPrefix
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		number, err := nextNumber(tx, bucket)
		if err != nil {
			return err
		}
		// The random part keeps an id that was meant for another daemon from naming a plan here.
		plan.ID = fmt.Sprintf("%s%d-%s", prefix, number, strings.ToLower(rand.Text()[:4]))
		if err := put(tx, bucket, numbered(number), plan); err != nil {
			return err
		}
		return prune(tx, bucket, keptPlans, keptPlanSize)
	})
}

// Plan returns the plan with that id.
func (s *Store) Plan(id string) (*Plan, error) {
	digits, _, _ := strings.Cut(id, "-")
	bucket := plansBucket
	if rest, proposed := strings.CutPrefix(digits, proposalPrefix); proposed {
		bucket, digits = proposalsBucket, rest
	}
	number, _ := strconv.ParseUint(digits, 10, 64) // no plan has the number zero
	var plan Plan
	err := s.db.View(func(tx *bbolt.Tx) (err error) {
		plan, _, err = get[Plan](tx, bucket, numbered(number))
		return err
	})
	if err == nil && (plan.ID != id || id == "") {
		err = fmt.Errorf("plan %q %w; the latest %d are kept", id, ErrNotFound, keptPlans)
	}
	if err != nil {
		return nil, err
	}
	return &plan, nil
}
