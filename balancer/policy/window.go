package policy

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	day = 24 * time.Hour
	// lookAhead bounds the search for the end of windows that overlap without a gap.
	lookAhead = 7 * day
)

// Window is a time in which work that can wait may run.
type Window struct {
	schedule cron.Schedule // on the wall clock, written as UTC
	length   time.Duration
	zone     *time.Location
}

// NewWindow opens whenever the zone's clocks match the cron expression, and stays open for the length.
func NewWindow(expression string, length time.Duration, zone *time.Location) (Window, error) {
	if strings.Contains(expression, "TZ=") || strings.Contains(expression, "@every") {
		return Window{}, fmt.Errorf("%q is not a plain cron expression such as \"0 2 * * *\"", expression)
	}
	schedule, err := cron.ParseStandard("TZ=UTC " + strings.TrimSpace(expression))
	switch {
	case err != nil:
		return Window{}, fmt.Errorf("%q is not a cron expression such as \"0 2 * * *\": %w", expression, err)
	case schedule.Next(time.Unix(0, 0)).IsZero():
		return Window{}, fmt.Errorf("%q never comes round", expression)
	case length <= 0:
		return Window{}, fmt.Errorf("the window %q needs a length", expression)
	}
	return Window{schedule, length, zone}, nil
}

// next is the first opening after t.
func (w Window) next(t time.Time) time.Time {
	// Around a change of the clocks, an opening after t may have an earlier wall time than t.
	wall := t.UTC().Add(min(w.offset(t.Add(-day)), w.offset(t)))
	for {
		if wall = w.schedule.Next(wall); wall.IsZero() {
			return t.AddDate(100, 0, 0)
		}
		if opening := w.instant(wall); opening.After(t) {
			return opening.In(w.zone)
		}
	}
}

// instant is when the zone's clocks show a wall time: the first time if they show it twice, and as much later
// as they jump if they skip it. The cron library would open twice in the one case and not at all in the other.
func (w Window) instant(wall time.Time) time.Time {
	before, after := w.offset(wall.Add(-day)), w.offset(wall.Add(day))
	if w.offset(wall.Add(-before)) != before && w.offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func (w Window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// Windows is when work that can wait may run. With none, any time will do.
type Windows []Window

// Open reports whether a window is open.
func (ws Windows) Open(now time.Time) bool { return len(ws) == 0 || ws.reach(now).After(now) }

// Closes is when the open window, with those that overlap it, ends. It is zero if there is no end in sight.
func (ws Windows) Closes(now time.Time) time.Time {
	for end := now; len(ws) > 0 && end.Sub(now) < lookAhead; {
		further := ws.reach(end)
		if !further.After(end) {
			return end
		}
		end = further
	}
	return time.Time{}
}

// reach is the latest end of the windows that are open at t, or t.
func (ws Windows) reach(t time.Time) time.Time {
	end := t
	for _, w := range ws {
		for opening := w.next(t.Add(-w.length)); !opening.After(t); opening = w.next(opening) {
			if closing := opening.Add(w.length); closing.After(end) {
				end = closing
			}
		}
	}
	return end
}

// Opens is the next opening of any window, in that window's zone.
func (ws Windows) Opens(now time.Time) time.Time {
	var first time.Time
	for _, w := range ws {
		if opening := w.next(now); first.IsZero() || opening.Before(first) {
			first = opening
		}
	}
	return first
}

// Longest is the length of the longest window.
func (ws Windows) Longest() time.Duration {
	var longest time.Duration
	for _, w := range ws {
		longest = max(longest, w.length)
	}
	return longest
}
