package monitor

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/store"
)

type fakeSource struct {
	alerts []string
	events []store.Event // the newest first
}

func (s *fakeSource) Status() *balancer.Status { return &balancer.Status{Alerts: s.alerts} }

func (s *fakeSource) History(query store.Query) ([]store.Event, error) {
	return s.events[:min(query.Limit, len(s.events))], nil
}

func TestAnAlertIsToldAgainOnlyIfItIsAboutOtherBrokers(t *testing.T) {
	source := &fakeSource{}
	news := newsFrom(source)
	for _, step := range []struct {
		alert string
		told  bool
	}{
		{"broker 2 is full for 5m10s, by 1.5 GB", true},
		{"broker 2 is full for 6m, by 20 GB", false},
		{"broker 3 is full for 6m, by 20 GB", true},
		{"brokers 3, 4 are full", true},
		{"brokers 3, 5 are full", true},
	} {
		source.alerts = []string{step.alert}
		if lines := news.next(); len(lines) > 0 != step.told {
			t.Errorf("%q gives %q", step.alert, lines)
		}
	}
}

func TestAFloodOfNewsLosesNoAlert(t *testing.T) {
	source := &fakeSource{}
	news := newsFrom(source)
	for id := uint64(100); id > 0; id-- {
		source.events = append(source.events, store.Event{ID: id, Summary: "a broker is down"})
		source.alerts = append(source.alerts, fmt.Sprint("broker ", id))
	}
	told := slices.Concat(news.next(), news.next(), news.next(), news.next())
	all := strings.Join(told, "\n")
	if strings.Count(all, "needs an operator") != 100 || strings.Count(all, "is down") != newsPerPost || !strings.Contains(all, "60 earlier events") {
		t.Error(all)
	}
}

// answers is a webhook that gives one status to every post.
type answers struct{ status, posts int }

func (a *answers) RoundTrip(*http.Request) (*http.Response, error) {
	a.posts++
	return &http.Response{StatusCode: a.status, Body: http.NoBody}, nil
}

func TestAPostIsTriedAgainOnlyWhereThatCanHelp(t *testing.T) {
	for status, want := range map[int]struct {
		posts int
		takes time.Duration
	}{200: {1, 0}, 404: {1, 0}, 429: {8, 123 * time.Second}, 503: {8, 123 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			hook, began := &answers{status: status}, time.Now()
			w := &Webhook{url: "http://hook.invalid", client: &http.Client{Transport: hook}, log: slog.New(slog.NewTextHandler(&log, nil))}
			w.deliver(t.Context(), []string{"news"})
			if lost := strings.Contains(log.String(), "is lost"); hook.posts != want.posts || time.Since(began).Round(time.Second) != want.takes || lost != (status != 200) {
				t.Errorf("status %d: %d posts in %v, and the log has %q", status, hook.posts, time.Since(began), log.String())
			}
		})
	}
}
