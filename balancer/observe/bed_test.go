package observe_test

import (
	"log/slog"
	"net"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"evenkeel/balancer/observe"
	"evenkeel/broker/admin"
	"evenkeel/broker/sidecar"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	"evenkeel/proto"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newObserver(t testing.TB, bed testbed.Cluster, options observe.Options) *observe.Observer {
	t.Helper()
	kafka, err := admin.Connect(admin.Config{Seeds: bed.Bootstrap(), Options: bed.ClientOptions()})
	must(t, err)
	t.Cleanup(kafka.Close)
	options.Now, options.HTTPClient, options.Log = bed.Now, bed.HTTPClient(), quiet
	o, err := observe.New(kafka, options)
	must(t, err)
	t.Cleanup(o.Close)
	return o
}

func observed(t testing.TB, o *observe.Observer) *model.Cluster {
	t.Helper()
	c, err := o.Observe(t.Context())
	must(t, err)
	return c
}

// startSidecars runs a sidecar for each of the brokers, which reports over gRPC until the test ends.
func startSidecars(t *testing.T, bed testbed.Cluster, o *observe.Observer, options sidecar.Options, ids ...model.BrokerID) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	evenkeelv1.RegisterSidecarServiceServer(server, proto.SidecarServer{Accept: o.Report})
	daemon, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	for _, id := range ids {
		own := options
		own.BrokerConfig, own.MetricsURL = bed.PropertiesFile(id), testbed.MetricsURL(bed, id)
		own.Now, own.HTTPClient, own.Log = bed.Now, bed.HTTPClient(), quiet
		running.Go(func() {
			if err := sidecar.Run(t.Context(), own, daemon); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() {
		daemon.Close()
		server.Stop()
		running.Wait()
	})
}
