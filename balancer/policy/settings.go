// Package policy decides when the daemon acts unasked, and says why when it does not.
// It does no I/O and reads no clock: equal input gives an equal decision.
package policy

import (
	"cmp"
	"time"

	"evenkeel/model"
)

// Trigger is what sets work off.
type Trigger string

// The triggers. Each but Operator has a mode.
const (
	Failure   Trigger = "failure"   // a broker or a disk is dead
	DiskFull  Trigger = "disk"      // a disk is past its limit, or soon will be
	Removal   Trigger = "removal"   // a broker is to be drained
	Demotion  Trigger = "demotion"  // a broker is to lead nothing
	Overload  Trigger = "overload"  // CPU or network has been past its limit for a while
	Join      Trigger = "join"      // a broker has joined, or was restored
	Racks     Trigger = "racks"     // replicas are not spread over the racks
	Imbalance Trigger = "imbalance" // load has been uneven for a while
	Operator  Trigger = "operator"  // an operator has applied a plan
)

// Mode is what the daemon does about a trigger.
type Mode string

// The modes.
const (
	Auto    Mode = "auto"
	Propose Mode = "propose" // the plan waits for an operator to apply it
	Off     Mode = "off"
)

// Settings is what an operator may choose of the policy.
type Settings struct {
	Modes   map[Trigger]Mode // Auto where missing
	Windows Windows
	Remove  []model.BrokerID // drained, and kept empty for as long as they are listed

	JoinWait  time.Duration // with no further join, before new brokers are filled
	DeadAfter time.Duration // down for this long, a broker is dead
	Settle    time.Duration // after the last broker has caught up, before load is moved again
	Sustained time.Duration // an overload or an imbalance lasts this long before it is answered
	Learn     time.Duration // of history, before data is copied to even out traffic
	Rest      time.Duration // a partition that has moved is not moved for balance for this long

	// What evening out load may take in a day, as shares of the cluster's local bytes and of its leaders.
	DailyBytes, DailyLeaders float64
}

// Default is meant to be left on.
func Default() Settings {
	return Settings{
		JoinWait:     time.Minute,
		DeadAfter:    30 * time.Minute,
		Settle:       10 * time.Minute,
		Sustained:    15 * time.Minute,
		Learn:        day,
		Rest:         day,
		DailyBytes:   0.1,
		DailyLeaders: 0.1,
	}
}

// Mode is the mode of a trigger.
func (s *Settings) Mode(trigger Trigger) Mode { return cmp.Or(s.Modes[trigger], Auto) }
