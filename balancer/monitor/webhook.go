package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"evenkeel/internal/text"
)

const (
	newsPause                = 2 * time.Second
	postTimeout              = 10 * time.Second
	firstRetry, postAttempts = time.Second, 8 // doubling, so about two minutes
)

// Webhook posts what happens as Slack-compatible messages. Its URL is a secret, and reaches no log.
type Webhook struct {
	url    string
	client *http.Client
	log    *slog.Logger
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
	news := newsFrom(source)
	for ticks := time.Tick(newsPause); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if lines := news.next(); len(lines) > 0 {
				w.deliver(ctx, lines)
			}
		}
	}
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
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, w.post(ctx, body) }, backoff.WithMaxTries(postAttempts),
		backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: time.Minute}))
	if err != nil && ctx.Err() == nil {
		w.log.Warn("a message to the webhook is lost", "error", err)
	}
}

func (w *Webhook) post(ctx context.Context, body []byte) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body)) // NewWebhook has parsed the URL
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code < http.StatusMultipleChoices {
		return nil
	}
	err = fmt.Errorf("it answered with status %d", code)
	if code < http.StatusInternalServerError && code != http.StatusTooManyRequests {
		return backoff.Permanent(err)
	}
	return err
}
