package policy

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

func window(t rapid.TB, expression string, length time.Duration, zone string) Window {
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	w, err := NewWindow(expression, length, location)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func utc(text string) time.Time {
	at, _ := time.Parse("2006-01-02 15:04", text)
	return at
}

func TestWindowsAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		name, expression, zone, from string
		opens                        []string // in UTC
	}{
		{"a skipped time opens an hour later", "30 2 * * *", "Europe/Berlin", "2030-03-30 00:00", []string{"2030-03-30 01:30", "2030-03-31 01:30", "2030-04-01 00:30"}},
		{"a repeated time opens once", "30 2 * * *", "Europe/Berlin", "2030-10-26 00:00", []string{"2030-10-26 00:30", "2030-10-27 00:30", "2030-10-28 01:30"}},
		{"west of Greenwich in spring", "0 2 * * *", "America/New_York", "2030-03-09 00:00", []string{"2030-03-09 07:00", "2030-03-10 07:00", "2030-03-11 06:00"}},
		{"west of Greenwich in autumn", "0 1 * * *", "America/New_York", "2030-11-02 00:00", []string{"2030-11-02 05:00", "2030-11-03 05:00", "2030-11-04 06:00"}},
		{"a skipped midnight", "@daily", "America/Santiago", "2030-09-07 00:00", []string{"2030-09-07 04:00", "2030-09-08 04:00", "2030-09-09 03:00"}},
		{"the weekday is the zone's", "0 1 * * MON", "Asia/Tokyo", "2030-03-01 00:00", []string{"2030-03-03 16:00", "2030-03-10 16:00"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			windows, now := Windows{window(t, c.expression, 20*time.Minute, c.zone)}, utc(c.from)
			for _, want := range c.opens {
				now = windows.Opens(now)
				if !now.Equal(utc(want)) {
					t.Fatalf("it opens at %s, want %s", now.UTC(), want)
				}
				end := now.Add(20 * time.Minute)
				if windows.Open(now.Add(-time.Second)) || !windows.Open(now) || !windows.Closes(now).Equal(end) || windows.Open(end) {
					t.Errorf("it is not open from %s to just before %s", now, end)
				}
			}
		})
	}
}

func TestADailyWindowOpensOnceOnEveryDayOfTheYear(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/London", "America/Los_Angeles", "Australia/Lord_Howe", "Pacific/Auckland", "Asia/Kolkata"}).Draw(t, "zone")
		expression := rapid.StringMatching(`(0|15|30) [0-4] \* \* \*`).Draw(t, "expression")
		windows := Windows{window(t, expression, time.Hour, zone)}
		opening := windows.Opens(utc("2030-01-01 00:00"))
		for range 365 {
			next := windows.Opens(opening)
			if gap := next.Sub(opening); gap < 23*time.Hour || gap > 25*time.Hour || !windows.Open(next.Add(59*time.Minute)) {
				t.Fatalf("it opens at %s and next at %s", opening, next)
			}
			opening = next
		}
	})
}

func TestOverlappingWindowsCloseTogether(t *testing.T) {
	windows := Windows{window(t, "0 22 * * *", 4*time.Hour, "UTC"), window(t, "0 2 * * SAT", 10*time.Hour, "UTC")}
	for now, want := range map[string]string{"2030-03-07 23:00": "2030-03-08 02:00", "2030-03-08 23:00": "2030-03-09 12:00"} {
		if got := windows.Closes(utc(now)); !got.Equal(utc(want)) {
			t.Errorf("from %s it closes at %s, want %s", now, got, want)
		}
	}
	for _, always := range []Windows{nil, {window(t, "0 * * * *", time.Hour, "UTC")}} {
		if now := utc("2030-03-07 23:30"); !always.Open(now) || !always.Closes(now).IsZero() {
			t.Errorf("%d windows without a gap close at %s", len(always), always.Closes(now))
		}
	}
}

func TestWindowsThatCannotWork(t *testing.T) {
	for expression, want := range map[string]string{
		"0 2 * *": "not a cron expression", "0 25 * * *": "not a cron expression", "0 0 2 * * *": "not a cron expression", "": "not a cron expression",
		"0 2 30 2 *": "never comes round", "@every 1h": "not a plain", "CRON_TZ=Asia/Tokyo 0 2 * * *": "not a plain",
	} {
		if _, err := NewWindow(expression, time.Hour, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", expression, err, want)
		}
	}
}
