// Package api serves gRPC, the same calls as JSON, the web page and the metrics, all on one port.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"evenkeel/balancer"
	"evenkeel/balancer/access"
	"evenkeel/balancer/monitor"
	"evenkeel/balancer/observe"
	"evenkeel/balancer/policy"
	"evenkeel/balancer/web"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	// patience is how long a client may leave a connection silent or unread before it is asked for a sign of life, or dropped.
	patience    = 30 * time.Second
	longestCall = 5 * time.Minute
)

// lasts reports whether a route is a stream without end.
func lasts(route string) bool {
	return route == v1.SidecarService_Report_FullMethodName || route == healthv1.Health_Watch_FullMethodName
}

// Options is what the server serves.
type Options struct {
	Balancer *balancer.Balancer
	Observer *observe.Observer
	Guard    access.Guard
	Version  string
	Log      *slog.Logger
}

// route is one thing that can be asked for. Its name is its key in the table of roles.
type route struct {
	pattern, name string
	handler       http.Handler
}

// NewServer returns a server for a listener, with or without TLS. It follows the load until ctx ends.
func NewServer(ctx context.Context, options Options) *http.Server {
	mux := http.NewServeMux()
	for _, r := range routesOf(ctx, options) {
		mux.Handle(r.pattern, guarded(options.Guard, r.name, r.handler))
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			// An HTTP/2 client can answer pings and still not read, and so pin what it has asked for.
			if r.ProtoMajor == 1 || !lasts(r.URL.Path) {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(longestCall))
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(longestCall))
			}
			mux.ServeHTTP(w, r)
		}),
		Protocols: &protocols, ReadHeaderTimeout: patience, IdleTimeout: 4 * patience,
		HTTP2:    &http.HTTP2Config{SendPingTimeout: patience, WriteByteTimeout: patience},
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelDebug), // failed handshakes, mostly of port probes
	}
}

func routesOf(ctx context.Context, options Options) []route {
	s := &service{balancer: options.Balancer, observer: options.Observer, trend: &monitor.Trend{}}
	s.plans.slots, s.snapshots = make(chan struct{}, maxPlanning), make(chan struct{}, maxSnapshots)
	go s.trend.Follow(ctx, options.Balancer.Status)

	rpc := grpc.NewServer(grpc.MaxRecvMsgSize(model.MaxReassignmentBytes + maxRequestBytes))
	v1.RegisterBalancerServiceServer(rpc, s)
	healthv1.RegisterHealthServer(rpc, health.NewServer())
	reflection.Register(rpc)
	reports := grpc.NewServer(grpc.MaxRecvMsgSize(maxReportBytes))
	v1.RegisterSidecarServiceServer(reports, &sidecars{accept: options.Observer.Report, claims: map[model.BrokerID]*claim{}})

	routes := []route{
		{"GET /{$}", "/", web.Handler()},
		{"GET /static/", "/static/", web.Handler()},
		{"GET /metrics", "/metrics", monitor.Metrics(options.Balancer.Status, options.Version)},
		{"GET /healthz", "/healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })},
		{"GET /readyz", "/readyz", http.HandlerFunc(s.ready)},
		{"POST " + v1.SidecarService_Report_FullMethodName, v1.SidecarService_Report_FullMethodName, reports},
		{"POST /api/v1/GetSnapshot", v1.BalancerService_GetSnapshot_FullMethodName, http.HandlerFunc(s.jsonSnapshot)},
	}
	for service, info := range rpc.GetServiceInfo() {
		for _, method := range info.Methods {
			name := "/" + service + "/" + method.Name
			routes = append(routes, route{"POST " + name, name, rpc})
		}
	}
	for _, method := range v1.BalancerService_ServiceDesc.Methods {
		name := "/" + v1.BalancerService_ServiceDesc.ServiceName + "/" + method.MethodName
		routes = append(routes, route{"POST /api/v1/" + method.MethodName, name, s.jsonMethod(method)})
	}
	return routes
}

// ready fails while the daemon cannot see its cluster.
func (s *service) ready(w http.ResponseWriter, _ *http.Request) {
	verdict := s.balancer.Status().Verdict
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if verdict.Outcome == policy.Starting || verdict.Outcome == policy.Unreachable {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, verdict)
}
