package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"evenkeel/model"
	"evenkeel/proto"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

// surroundings is a broker that takes 1 kB/s and a daemon, both in memory.
type surroundings struct {
	started time.Time

	mutex    sync.Mutex
	listener *bufconn.Listener
	refusal  error
	reports  []model.Report
	scrapes  int
}

func (s *surroundings) locked(f func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f()
}

func (s *surroundings) RoundTrip(*http.Request) (*http.Response, error) {
	s.locked(func() { s.scrapes++ })
	page := fmt.Sprintf("kafka_server_brokertopicmetrics_bytesout_total 0\nkafka_server_brokertopicmetrics_bytesin_total{topic=\"a\"} %d\n", 1+time.Since(s.started).Milliseconds())
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(page))}, nil
}

func (s *surroundings) startDaemon() *grpc.Server {
	server, listener := grpc.NewServer(), bufconn.Listen(1<<16)
	evenkeelv1.RegisterSidecarServiceServer(server, proto.SidecarServer{Accept: func(r model.Report) (err error) {
		s.locked(func() {
			if err = s.refusal; err == nil {
				s.reports = append(s.reports, r)
			}
		})
		return err
	}})
	s.locked(func() { s.listener = listener })
	go server.Serve(listener) //nolint:errcheck // it ends when it is stopped
	return server
}

func (s *surroundings) startSidecar(t *testing.T, config string) (wait func()) {
	daemon, err := grpc.NewClient("passthrough:///daemon", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			var listener *bufconn.Listener
			s.locked(func() { listener = s.listener })
			return listener.DialContext(ctx)
		}))
	if err != nil {
		t.Fatal(err)
	}
	options := Options{
		BrokerConfig: filepath.Join(machine(t, files{"config": config}).root, "config"), DiskBytes: 5e9,
		HTTPClient: &http.Client{Transport: s}, Log: slog.New(slog.DiscardHandler),
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Run(ctx, options, daemon) }()
	return func() {
		stop()
		if err := errors.Join(<-ended, daemon.Close()); err != nil {
			t.Error(err)
		}
	}
}

// after lets time pass, and gives the reports that were accepted in it.
func (s *surroundings) after(d time.Duration) (reports []model.Report) {
	time.Sleep(d)
	s.locked(func() { reports, s.reports = s.reports, nil })
	return reports
}

func TestTheSidecarOutlastsRefusalsAndRestartsOfTheDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &surroundings{started: time.Now(), refusal: errors.New("broker 4 is not in the cluster")}
		daemon := s.startDaemon()
		defer s.startSidecar(t, "node.id=4\nlog.dirs=ROOT")()
		hasRates := func(when string, reports []model.Report) {
			if len(reports) == 0 || reports[0].Broker != 4 || reports[0].Machine.StatedDiskBytes != 5e9 || reports[0].Activity.Topics[0].BytesInPerSec != 1000 {
				t.Fatalf("%s: %+v", when, reports)
			}
		}
		s.after(time.Minute)
		s.locked(func() { s.refusal = nil })
		hasRates("once accepted", s.after(3*time.Second))

		daemon.Stop()
		s.after(time.Hour)
		defer s.startDaemon().Stop()
		hasRates("after a restart", s.after(3*time.Minute+time.Second)) // gRPC backs off for up to two minutes; the second avoids a scrape
		if reports := s.after(10 * time.Minute); len(reports) != 40 {
			t.Errorf("%d reports in ten minutes", len(reports))
		}
		s.locked(func() {
			if most := 3 + int(time.Since(s.started)/(15*time.Second)); s.scrapes > most {
				t.Errorf("%d scrapes, of at most %d", s.scrapes, most)
			}
		})
	})
}

func TestASidecarOnAControllerReportsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &surroundings{}
		defer s.startDaemon().Stop()
		defer s.startSidecar(t, "node.id=100\nprocess.roles=controller\nlog.dirs=ROOT")()
		if reports := s.after(time.Minute); len(reports)+s.scrapes > 0 {
			t.Errorf("%d reports, %d scrapes", len(reports), s.scrapes)
		}
	})
}
