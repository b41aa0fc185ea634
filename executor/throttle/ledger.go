// Package throttle decides how fast each broker may copy, and keeps account of the Kafka settings borrowed for that,
// so that each is handed back as it was. It does no I/O and reads no clock.
package throttle

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"evenkeel/model"
)

const (
	// Linger is how long a request that got no answer is expected to take effect late.
	Linger = time.Minute
	// trail is how far one broker's view of a setting may be behind another's.
	trail = 3 * time.Second
	// retryRefused is the wait before a change that Kafka has turned down is tried again.
	retryRefused = 20 * time.Second
)

// Wants holds the settings that are needed now: the one value of a broker's, or the entries of a topic's list.
type Wants map[model.Setting][]string

// Readings holds what Kafka has reported of some settings.
type Readings map[model.Setting]model.SettingValue

// Ledger keeps account of the settings that are borrowed.
type Ledger struct {
	accounts map[model.Setting]*account
	readings Readings // the latest, less those that a change has overtaken
}

// NewLedger takes over the claims of an earlier process, whose last requests may still be on their way.
func NewLedger(claims []Claim) *Ledger {
	l := &Ledger{accounts: map[model.Setting]*account{}}
	for _, claim := range claims {
		l.open(claim).unanswered = true
	}
	return l
}

func (l *Ledger) open(claim Claim) *account {
	claim.Ours = slices.Clone(claim.Ours)
	a := &account{Claim: claim, seen: map[string]time.Time{}, withdrawn: map[string]bool{}}
	l.accounts[claim.Setting] = a
	return a
}

// Claims returns a sorted copy of what must be stored.
func (l *Ledger) Claims() []Claim {
	var claims []Claim
	for _, s := range l.Settings(nil) {
		claim := l.accounts[s].Claim
		claim.Ours = slices.Clone(claim.Ours)
		claims = append(claims, claim)
	}
	return claims
}

// Settings lists, in order, the settings that are borrowed or wanted.
func (l *Ledger) Settings(wants Wants) []model.Setting {
	all := slices.AppendSeq(slices.Collect(maps.Keys(l.accounts)), maps.Keys(wants))
	slices.SortFunc(all, model.Setting.Compare)
	return slices.Compact(all)
}

// Holds reports whether the setting is borrowed.
func (l *Ledger) Holds(s model.Setting) bool {
	return l.accounts[s] != nil && !l.accounts[s].clean
}

// Owns reports whether a value or entry of the setting is ours.
func (l *Ledger) Owns(s model.Setting, value string) bool {
	return l.accounts[s] != nil && slices.Contains(l.accounts[s].Ours, value)
}

// OperatorsRate is the rate that a lane would have without us, or nil if it would have none.
func (l *Ledger) OperatorsRate(lane Lane, readings Readings) *float64 {
	got := readings[lane.Setting()]
	value := cmp.Or(got.Value, got.Shared)
	if a := l.accounts[lane.Setting()]; a != nil {
		value = *cmp.Or(a.Before, &a.Shared)
	}
	rate, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return nil
	}
	return &rate
}

// Reconcile returns the changes that bring what was read to what is wanted, and all else back to what the operator
// had. It also returns the settings of ours that someone has deleted. Store the claims before making the changes.
func (l *Ledger) Reconcile(now time.Time, wants Wants, readings Readings) (changes []model.SettingChange, lost []model.Setting) {
	l.readings = maps.Clone(readings)
	for _, s := range l.Settings(wants) {
		got, read := readings[s]
		want, a := wants[s], l.accounts[s]
		if a != nil && len(want) > 0 {
			a.clean = false
		}
		if !read || a == nil && !got.Listed && (s.Topic != "" || s.Name == model.CordonedDirs) {
			continue
		}
		if a == nil {
			a = l.open(Claim{Setting: s, Before: own(got)})
		}
		if a.unanswered { // the wait starts only now that Kafka answers again
			a.unanswered, a.doubtUntil = false, now.Add(Linger)
		}
		if now.Before(a.retryAt) {
			continue
		}
		reconcile := a.reconcileValue
		if s.Topic != "" {
			reconcile = a.reconcileList
		}
		rewriting := slices.ContainsFunc(want, func(v string) bool { return a.withdrawn[v] })
		made, gone := reconcile(now, want, got)
		if changes = append(changes, made...); gone {
			lost = append(lost, s)
		}
		if rewriting {
			delete(l.readings, s)
		}
		if len(made) == 0 {
			a.refusal = nil
		}
		if a.clean = len(want) == 0 && len(made) == 0; a.clean && !a.inDoubt(now) {
			delete(l.accounts, s)
		}
	}
	return changes, lost
}

// Failed notes that a change of the setting was not confirmed.
func (l *Ledger) Failed(now time.Time, s model.Setting, err error) {
	a := l.accounts[s]
	if errors.Is(err, model.ErrRefused) {
		a.refusal, a.retryAt = err, now.Add(retryRefused)
	} else {
		a.unanswered = true
	}
}

// Refusal returns why Kafka last turned down a change of the setting, or nil.
func (l *Ledger) Refusal(s model.Setting) error {
	if a := l.accounts[s]; a != nil {
		return a.refusal
	}
	return nil
}

// InForce reports whether the latest reading shows the entries in a topic's list, or a broker's rate as set by us
// or by someone who has since overruled us.
func (l *Ledger) InForce(s model.Setting, entries []string) bool {
	got := l.readings[s]
	if s.Topic == "" {
		return got.Own && (l.Owns(s, got.Value) || l.accounts[s] != nil && l.accounts[s].Yielded)
	}
	list := "," + got.Value + ","
	return got.Value == Everything || !slices.ContainsFunc(entries, func(entry string) bool { return !strings.Contains(list, ","+entry+",") })
}

// Retake ends all yielding, so that our rates replace those that others have set since.
func (l *Ledger) Retake() {
	for _, a := range l.accounts {
		a.Yielded = false
	}
}

// Everything is the value of a list that names all replicas, or all log dirs.
const Everything = "*"

// Entries splits the value of a list.
func Entries(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
