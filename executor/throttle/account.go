package throttle

import (
	"slices"
	"strings"
	"time"

	"evenkeel/model"
)

// Claim is a setting that we may have changed. It is stored before the change is made.
type Claim struct {
	model.Setting
	// Before is the operator's own value, or nil if there is none. A list is not restored from it:
	// our entries are taken out, which keeps what others have added since.
	Before *string `json:"before,omitempty"`
	// Shared is the value for all brokers, as last seen before ours hid it.
	Shared string `json:"shared,omitempty"`
	// Ours holds the values, or the list's entries, that we may have written.
	Ours []string `json:"ours,omitempty"`
	// Yielded is set once someone else has replaced our value with one of their own, which then stands.
	Yielded bool `json:"yielded,omitempty"`
}

// account is a claim, with what need not survive a restart.
type account struct {
	Claim
	seen      map[string]time.Time // when each of Ours first read back
	withdrawn map[string]bool      // those of Ours that a request was sent to take away
	clean     bool                 // it is not wanted, and reads back as the operator had it

	unanswered bool      // a request may still be on its way
	doubtUntil time.Time // when it no longer is
	refusal    error
	retryAt    time.Time
}

// reconcileValue handles a broker's setting.
func (a *account) reconcileValue(now time.Time, want []string, got model.SettingValue) (changes []model.SettingChange, lost bool) {
	if !got.Own {
		a.Shared = got.Shared
	}
	ours := got.Own && slices.Contains(a.Ours, got.Value)
	asBefore := got.Own == (a.Before != nil) && (!got.Own || got.Value == *a.Before)
	restoring := len(a.withdrawn) > 0
	if !ours && (!asBefore || len(a.seen) > 0) { // someone else has been here
		lost = !got.Own && len(want) > 0 && len(a.seen) > 0
		a.Before, a.Yielded, asBefore = own(got), got.Own, true
		clear(a.seen)
	}
	if len(want) == 0 {
		// A reading may trail our last change, so the old value counts only after a request to restore it.
		if asBefore && (restoring || a.Yielded) {
			return nil, false
		}
		clear(a.seen)
		for _, value := range a.Ours {
			a.withdrawn[value] = true
		}
		if a.Before == nil {
			return a.change(model.OpDelete), false
		}
		return a.change(model.OpSet, *a.Before), false
	}
	if a.Yielded && !ours {
		return nil, false
	}
	a.Yielded = false
	clear(a.withdrawn)
	if ours && !restoring {
		a.seen[got.Value] = now
		if got.Value == want[0] {
			if !a.inDoubt(now) && a.Ours[len(a.Ours)-1] == want[0] {
				a.Ours, a.seen = slices.Clone(want), map[string]time.Time{got.Value: now}
			}
			return nil, false
		}
	}
	a.Ours = append(slices.DeleteFunc(a.Ours, func(v string) bool { return v == want[0] }), want[0])
	return a.change(model.OpSet, want[0]), lost
}

// reconcileList handles a topic's list of throttled replicas.
func (a *account) reconcileList(now time.Time, want []string, got model.SettingValue) (changes []model.SettingChange, lost bool) {
	if !got.Own {
		a.Before = nil
	}
	if !got.Listed || got.Value == Everything { // nothing of ours is there, and nothing can be added
		return nil, false
	}
	present, wanted := setOf(Entries(got.Value)), setOf(want)
	for entry, since := range a.seen { // also one whose move has just ended, unthrottled
		lost = lost || !present[entry] && now.Sub(since) >= trail
	}
	var add, remove []string
	a.Ours = slices.DeleteFunc(a.Ours, func(entry string) bool {
		switch {
		case wanted[entry]:
		case present[entry] || !a.withdrawn[entry]:
			remove, a.withdrawn[entry] = append(remove, entry), true
			delete(a.seen, entry)
		case !a.inDoubt(now):
			delete(a.withdrawn, entry)
			return true
		}
		return false
	})
	ours := setOf(a.Ours)
	for _, entry := range want {
		_, seen := a.seen[entry]
		if !present[entry] || a.withdrawn[entry] {
			add = append(add, entry)
			delete(a.withdrawn, entry)
			if !ours[entry] {
				a.Ours = append(a.Ours, entry)
			}
		} else if !seen {
			a.seen[entry] = now
		}
	}
	for _, entry := range remove {
		delete(present, entry)
	}
	if len(want) == 0 && len(present) == 0 && a.Before == nil {
		if got.Own || len(remove) > 0 { // taking the last entry out would leave an empty override
			changes = a.change(model.OpDelete)
		}
		return changes, lost
	}
	if len(remove) > 0 {
		changes = a.change(model.OpSubtract, remove...)
	}
	if len(add) > 0 {
		changes = append(changes, a.change(model.OpAppend, add...)...)
	}
	return changes, lost
}

func (a *account) change(op model.SettingOp, values ...string) []model.SettingChange {
	return []model.SettingChange{{Setting: a.Setting, Op: op, Value: strings.Join(values, ",")}}
}

func (a *account) inDoubt(now time.Time) bool { return now.Before(a.doubtUntil) }

func own(got model.SettingValue) *string {
	if !got.Own {
		return nil
	}
	return &got.Value
}

func setOf(entries []string) map[string]bool {
	set := make(map[string]bool, len(entries))
	for _, entry := range entries {
		set[entry] = true
	}
	return set
}
