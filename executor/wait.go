package executor

import (
	"fmt"

	"evenkeel/model"
)

// Cause is why a move waits: one of those below, a model.Refusal or a throttle.Distress.
type Cause string

// The executor's own causes.
const (
	NoSlot     Cause = "has no free slot"
	OutOfSync  Cause = "has a replica of the partition that is out of sync"
	BelowFloor Cause = "cannot afford a throttle above the partition's own traffic"
	Busiest    Cause = "takes more leaders only once it has given up other load"
	TooLate    Cause = "it would not end before the window closes"

	// A move that should be cancelled is held for one of these.
	Unsafe   Cause = "cancelling it would leave too few replicas in sync"
	Unheeded Cause = "Kafka does not cancel it"
)

// Wait is what keeps a move waiting. Broker is NoBroker where the cause lies with no one broker.
type Wait struct {
	Cause  Cause
	Broker model.BrokerID
}

func (w Wait) String() string {
	switch {
	case w.Cause == NoSlot && w.Broker == model.NoBroker:
		return "no slot is free"
	case w.Broker == model.NoBroker || w.Cause == TooLate || w.Cause == "":
		return string(w.Cause)
	}
	return fmt.Sprintf("broker %d %s", w.Broker, w.Cause)
}
