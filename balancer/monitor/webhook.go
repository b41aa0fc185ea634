package monitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"evenkeel/balancer"
	"evenkeel/balancer/store"
	"evenkeel/internal/text"
)

const (
	newsPause                = 2 * time.Second
	postTimeout              = 10 * time.Second
	firstRetry, postAttempts = time.Second, 8 // doubling, so about two minutes
	// newsPerPost bounds a message. What has happened beyond it is only in the history.
	newsPerPost = 40
)

// Source is where news comes from.
type Source interface {
	Status() *balancer.Status
	History(store.Query) ([]store.Event, error)
}

// Webhook posts what happens as Slack-compatible messages. Its URL is a secret, and reaches no log.
type Webhook struct {
	url    string
	client *http.Client
	log    *slog.Logger

	told    uint64   // the latest entry of the history that was posted
	running []uint64 // the runs whose end is still to be posted
	alerts  []string // the gist of those that were posted and still hold
}

// NewWebhook checks the URL.
func NewWebhook(address string, log *slog.Logger) (*Webhook, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the webhook's address is not an http or https URL")
	}
	return &Webhook{url: address, client: &http.Client{Timeout: postTimeout}, log: log}, nil
}

// Follow posts what happens from now on, until ctx ends.
func (w *Webhook) Follow(ctx context.Context, source Source) {
	if latest, _ := source.History(store.Query{Limit: 1}); len(latest) > 0 {
		w.told = latest[0].ID
	}
	if run := source.Status().Run; run != nil && run.Run.Result == "" {
		w.running = append(w.running, run.ID)
	}
	for sleep(ctx, newsPause) {
		status := source.Status()
		lines := slices.Concat(w.history(source), w.newAlerts(status))
		if len(lines) == 0 {
			continue
		}
		heading := "Evenkeel"
		if status.Cluster != nil {
			heading += ", cluster " + status.Cluster.ID
		}
		w.deliver(ctx, slices.Insert(lines[:min(len(lines), newsPerPost)], 0, heading))
	}
}

// history gives the new entries, and the ends of runs.
func (w *Webhook) history(source Source) (lines []string) {
	events, _ := source.History(store.Query{Limit: newsPerPost}) // status alerts of a store that fails
	for _, event := range slices.Backward(events) {
		if event.ID <= w.told {
			continue
		}
		if w.told = event.ID; event.Run != nil {
			w.running = append(w.running, event.ID)
			event.Summary = fmt.Sprintf("run %d has started: %s", event.ID, event.Summary)
		}
		if event.By != "" {
			event.Summary += " (" + event.By + ")"
		}
		lines = append(lines, event.Summary)
	}
	w.running = slices.DeleteFunc(w.running, func(id uint64) bool {
		found, _ := source.History(store.Query{Before: id + 1, Limit: 1})
		if len(found) == 0 || found[0].ID != id {
			return true
		}
		run := found[0].Run
		if run.Result != "" {
			lines = append(lines, fmt.Sprintf("run %d is %s: %s", id, run.Result, cmp.Or(run.Detail, run.Why)))
		}
		return run.Result != ""
	})
	return lines
}

// figures are left out of an alert's gist, so that one whose age or count goes up is not posted again.
var figures = regexp.MustCompile(`\d[\w.,]*`)

func (w *Webhook) newAlerts(status *balancer.Status) (lines []string) {
	var holding []string
	for _, alert := range status.Alerts {
		gist := figures.ReplaceAllString(alert, "")
		if !slices.Contains(w.alerts, gist) {
			lines = append(lines, "needs an operator: "+alert)
		}
		holding = append(holding, gist)
	}
	w.alerts = holding
	return lines
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (w *Webhook) deliver(ctx context.Context, lines []string) {
	for i := range lines {
		lines[i] = slackEscapes.Replace(text.Printable(lines[i]))
	}
	body, _ := json.Marshal(struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}{Text: strings.Join(lines, "\n")})
	for attempt := 1; ; attempt++ {
		again, err := w.post(ctx, body)
		if err == nil || ctx.Err() != nil {
			return
		}
		if !again || attempt == postAttempts {
			w.log.Warn("a message to the webhook is lost", "error", err)
			return
		}
		sleep(ctx, firstRetry<<(attempt-1))
	}
}

func (w *Webhook) post(ctx context.Context, body []byte) (again bool, err error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body)) // NewWebhook has parsed the URL
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return true, errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	if code := response.StatusCode; code >= http.StatusMultipleChoices {
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests, fmt.Errorf("it answered with status %d", code)
	}
	return false, nil
}

// sleep reports whether the whole time has passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
