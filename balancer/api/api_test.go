package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"evenkeel/balancer"
	"evenkeel/balancer/access"
	"evenkeel/balancer/observe"
	"evenkeel/balancer/store"
	"evenkeel/broker/admin"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/internal/testcert"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type heldLock struct{}

func (heldLock) Keep(context.Context)    {}
func (heldLock) Release(context.Context) {}
func (heldLock) Check() error            { return nil }
func (heldLock) Taken() bool             { return false }

// daemonOn gives the options of a daemon that has seen three empty brokers join three with so many partitions.
func daemonOn(t *testing.T, partitions int32) (Options, *embedded.Cluster) {
	cluster := must(embedded.Start(embedded.Options{Spec: testbed.Spec{Brokers: 3}, InMemory: true}))
	t.Cleanup(func() { _ = cluster.Close() })
	topic := model.Topic{Name: strings.Repeat("t", 249)}
	for id := range partitions {
		topic.Partitions = append(topic.Partitions, model.Partition{ID: id, LocalBytes: 1e7})
	}
	tokens := access.Tokens(t.TempDir())
	for _, err := range []error{cluster.AddTopic(topic), cluster.Start(t.Context(), 4, 5, 6), tokens.Create()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	kafka := must(admin.Connect(admin.Config{Seeds: cluster.Bootstrap(), Options: cluster.ClientOptions()}))
	t.Cleanup(kafka.Close)
	stored := must(store.Open(t.TempDir(), "test"))
	t.Cleanup(func() { _ = stored.Close() })
	observer := must(observe.New(kafka, observe.Options{}))
	loop := must(balancer.New(balancer.Options{Observer: observer, Kafka: kafka, Store: stored, Lock: heldLock{}, Settings: balancer.DefaultSettings()}))
	loop.Pass(t.Context())
	return Options{Balancer: loop, Observer: observer, Guard: access.Guard{Tokens: tokens, OpenReading: true}, Log: slog.New(slog.DiscardHandler)}, cluster
}

func listen(t *testing.T, options Options, config *tls.Config) *httptest.Server {
	server := httptest.NewUnstartedServer(nil)
	if server.Config = NewServer(t.Context(), options); config != nil {
		server.Listener = tls.NewListener(server.Listener, config)
	}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func dial(t *testing.T, server *httptest.Server) v1.BalancerServiceClient {
	conn := must(grpc.NewClient(server.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return v1.NewBalancerServiceClient(conn)
}

// ask sends an empty request down a route, and gives the gRPC code of a refusal, or else OK and the body.
func ask(t *testing.T, server *httptest.Server, pattern string, edit func(*http.Request)) (codes.Code, string) {
	method, path, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
	request := must(http.NewRequestWithContext(t.Context(), method, server.URL+path, nil))
	if method == http.MethodPost && !strings.HasPrefix(path, "/api/") {
		request.Header.Set("Content-Type", "application/grpc")
	}
	edit(request)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	for _, code := range []codes.Code{codes.Unauthenticated, codes.PermissionDenied} {
		if response.StatusCode == httpStatuses[code] || response.Header.Get("Grpc-Status") == fmt.Sprint(int(code)) {
			return code, body
		}
	}
	return codes.OK, body
}

// neededFor states the roles a second time, by rule, so that a slip in the table shows.
func neededFor(pattern string) access.Role {
	name := pattern[strings.LastIndex(pattern, "/")+1:]
	switch {
	case strings.Contains(pattern, "SidecarService"):
		return access.Sidecar
	case strings.HasPrefix(pattern, "GET "), strings.HasPrefix(pattern, "POST /grpc."), name == "CreatePlan",
		strings.HasPrefix(name, "Get"), strings.HasPrefix(name, "List"), strings.HasPrefix(name, "Check"):
		return access.Viewer
	}
	return access.Operator
}

func TestEveryRouteAdmitsOnlyItsRoles(t *testing.T) {
	options, _ := daemonOn(t, 6)
	tokens := map[access.Role]string{"none": "", "wrong": "not-a-token-of-this-daemon"}
	for _, role := range access.Roles() {
		tokens[role] = must(access.ReadToken(options.Guard.Tokens.File(role)))
		if mode := must(os.Stat(options.Guard.Tokens.File(role))).Mode(); mode != 0o600 {
			t.Errorf("the %s token has mode %v", role, mode)
		}
	}
	for _, options.Guard.OpenReading = range []bool{true, false} {
		server := listen(t, options, nil)
		for _, r := range routesOf(t.Context(), options) {
			for caller, token := range tokens {
				needs, want := neededFor(r.pattern), codes.PermissionDenied
				switch {
				case caller == needs, needs == access.Viewer && (caller == access.Operator || caller == "none" && options.Guard.OpenReading):
					want = codes.OK
				case caller == "none", caller == "wrong":
					want = codes.Unauthenticated
				}
				got, body := ask(t, server, r.pattern, func(request *http.Request) { request.Header.Set("Authorization", "Bearer "+token) })
				if got != want {
					t.Errorf("%s, open reading %v, token %s: got %v, want %v", r.pattern, options.Guard.OpenReading, caller, got, want)
				}
				for _, secret := range tokens {
					if secret != "" && strings.Contains(body, secret) {
						t.Errorf("%s shows a token", r.pattern)
					}
				}
			}
		}
	}
}

func TestOtherSitesCannotUseTheOpenPort(t *testing.T) {
	options, _ := daemonOn(t, 6)
	server := listen(t, options, nil)
	for name, test := range map[string]struct {
		edit func(*http.Request)
		want codes.Code
	}{
		"the page itself": {func(r *http.Request) { r.Header.Set("Origin", server.URL) }, codes.OK},
		"by localhost":    {func(r *http.Request) { r.Host = "localhost:9290" }, codes.OK},
		"another site":    {func(r *http.Request) { r.Header.Set("Origin", "https://other.example") }, codes.PermissionDenied},
		"a sandboxed one": {func(r *http.Request) { r.Header.Set("Origin", "null") }, codes.PermissionDenied},
		"a rebound name":  {func(r *http.Request) { r.Host = "localhost.other.example:9290" }, codes.Unauthenticated},
	} {
		if got, _ := ask(t, server, "POST /api/v1/CreatePlan", test.edit); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestClientCertificatesCarryRolesAndTheServersIsRenewed(t *testing.T) {
	options, _ := daemonOn(t, 6)
	options.Guard.OpenReading = false
	root, dir := testcert.NewAuthority(t), t.TempDir()
	files := access.TLSFiles{Certificate: dir + "/own.pem", Key: dir + "/own.pem", Authority: dir + "/root.pem"}
	root.Save(t, files.Authority, false)
	root.Issue(t, "first").Save(t, files.Key, true)
	server := listen(t, options, must(files.Server()))
	root.Issue(t, "renewed").Save(t, files.Key, true)

	for _, test := range []struct {
		own  testcert.Pair
		want int
	}{
		{root.Issue(t, "release-job", "operator"), http.StatusOK},
		{root.Issue(t, "dashboard", "viewer"), http.StatusForbidden},
		{root.Issue(t, "operator"), http.StatusForbidden},
		{testcert.NewAuthority(t).Issue(t, "stranger", "operator"), 0},
	} {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: root.Pool(), Certificates: []tls.Certificate{test.own.TLS()}}}}
		got := 0
		if response, err := client.Post("https://"+server.Listener.Addr().String()+"/api/v1/Resume", "", nil); err == nil {
			response.Body.Close()
			if got = response.StatusCode; response.TLS.PeerCertificates[0].Subject.CommonName != "renewed" {
				t.Error("the old certificate is still served")
			}
		}
		if client.CloseIdleConnections(); got != test.want {
			t.Errorf("%v: got status %d, want %d", test.own.Certificate.Subject, got, test.want)
		}
	}
	if events := must(options.Balancer.History(store.Query{Limit: 1})); !strings.Contains(events[0].By, "release-job") {
		t.Errorf("the history has %+v", events)
	}
}

func TestPlansAndSnapshotsOutgrowOneMessage(t *testing.T) {
	options, cluster := daemonOn(t, 18_000)
	daemon := dial(t, listen(t, options, nil))
	created := must(daemon.CreatePlan(t.Context(), &v1.CreatePlanRequest{}))
	plan, pages := created.GetPlan(), 1
	for token := created.GetNextPageToken(); token != ""; pages++ {
		page := must(daemon.GetPlan(t.Context(), &v1.GetPlanRequest{Id: plan.GetId(), PageToken: token}))
		plan.Moves, token = append(plan.Moves, page.GetPlan().GetMoves()...), page.GetNextPageToken()
	}
	kept := must(options.Balancer.GetPlan(plan.GetId())).Plan.Moves
	if pages < 2 || !slices.EqualFunc(plan.GetMoves(), kept, func(a *v1.Move, b model.Move) bool { return a.GetPartition() == b.Partition }) {
		t.Errorf("%d pages hold %d of %d moves", pages, len(plan.GetMoves()), len(kept))
	}

	var data bytes.Buffer
	stream := must(daemon.GetSnapshot(t.Context(), &v1.GetSnapshotRequest{}))
	for part, err := stream.Recv(); err == nil; part, err = stream.Recv() {
		data.Write(part.GetJson())
	}
	if snapshot := must(model.ParseSnapshot(data.Bytes())); data.Len() < 4<<20 || len(snapshot.Topics[0].Partitions) != 18_000 {
		t.Errorf("%d bytes hold %d partitions", data.Len(), len(snapshot.Topics[0].Partitions))
	}
	if cluster.Writes() != 0 {
		t.Error("a dry run has asked Kafka for a change")
	}

	var callers sync.WaitGroup
	answers := make([]codes.Code, 3*(maxPlanning+maxWaitingToPlan))
	for i := range answers {
		callers.Go(func() {
			_, err := daemon.CreatePlan(t.Context(), &v1.CreatePlanRequest{})
			answers[i] = status.Code(err)
		})
	}
	if callers.Wait(); !slices.Contains(answers, codes.OK) || !slices.Contains(answers, codes.ResourceExhausted) {
		t.Errorf("a flood of dry runs is not capped: %v", answers)
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	options, _ := daemonOn(t, 6)
	server, token := listen(t, options, nil), must(access.ReadToken(options.Guard.Tokens.File(access.Operator)))
	for _, test := range [][3]string{
		{"CreatePlan", `{"goals": ["dsik"]}`, `"dsik" is not one of the goals`},
		{"CreatePlan", `{"tolerance": "NaN"}`, "tolerance"},
		{"CreatePlan", `{"addBrokers": 2000000000}`, "brokers to add"},
		{"CreatePlan", `{"removeBrokers": [77]}`, "77"},
		{"CreatePlan", `{"leaderOnly": true}`, `unknown field "leaderOnly"`},
		{"CreatePlan", strings.Repeat(" ", 2*maxRequestBytes), "too large"},
		{"GetPlan", `{"id": "9-none"}`, "not found"},
		{"OrderBrokers", `{"brokers": [1]}`, "ORDER_REMOVE"},
		{"OrderBrokers", `{"order": "ORDER_REMOVE", "brokers": [1, 2, 3, 4]}`, "replication factor of 3"},
		{"SetThrottle", `{"bytesPerSec": -1}`, "not a rate"},
		{"SetTopicReplicas", `{"topic": "nothing", "replicas": 2}`, "nothing"},
		{"Pause", `{"length": "-1s"}`, "above zero"},
		{"ApplyReassignment", `{"json": "{"}`, "line 1"},
	} {
		_, body := ask(t, server, "POST /api/v1/"+test[0], func(r *http.Request) {
			r.Body = io.NopCloser(strings.NewReader(test[1]))
			r.Header.Set("Authorization", "Bearer "+token)
		})
		var answer struct{ Message string }
		if err := json.Unmarshal([]byte(body), &answer); err != nil || !strings.Contains(answer.Message, test[2]) {
			t.Errorf("%s %.50s: got %.200s, want %q", test[0], test[1], body, test[2])
		}
	}
}
