package sidecar

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/status"

	"evenkeel/model"
	"evenkeel/proto"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

// retryPause is short, since the daemon refuses a new broker's reports until it has seen the broker.
const retryPause = 2 * time.Second

func (s *sidecar) publish(report model.Report) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.latest, s.measured = report, s.Now()
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *sidecar) request() *evenkeelv1.ReportRequest {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	select {
	case <-s.news:
	default:
	}
	report := s.latest
	if report.Activity != nil {
		report.Age = max(0, s.Now().Sub(s.measured))
	}
	return proto.ReportRequest(report)
}

// report opens one stream after another, until the context ends.
func (s *sidecar) report(ctx context.Context, daemon evenkeelv1.SidecarServiceClient) {
	failures := complaints{log: s.Log, failed: "cannot report to the daemon; trying on", recovered: "reporting to the daemon"}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.stream(ctx, daemon, func() { failures.note(nil) }) },
		backoff.WithBackOff(backoff.NewConstantBackOff(retryPause)), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { failures.note(errors.New(status.Convert(err).Message())) }))
}

// stream sends the latest report, and each new one, until the stream breaks.
func (s *sidecar) stream(ctx context.Context, daemon evenkeelv1.SidecarServiceClient, accepted func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := daemon.Report(ctx)
	if err != nil {
		return err
	}
	replies := make(chan error)
	go func() {
		for err := error(nil); err == nil; {
			_, err = stream.Recv()
			replies <- err
		}
	}()
	send := func() {
		if err := stream.Send(s.request()); err != nil && !errors.Is(err, io.EOF) { // after EOF, Recv tells why
			cancel()
		}
	}
	send()
	for {
		select {
		case <-s.news:
			send()
		case err := <-replies:
			if err != nil {
				return err
			}
			accepted()
		}
	}
}
