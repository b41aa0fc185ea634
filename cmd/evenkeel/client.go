package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"evenkeel/balancer/access"
	v1 "evenkeel/proto/evenkeel/v1"
)

const (
	connectTimeout = 5 * time.Second
	// direct has gRPC dial the address as it is, and so name a host that is not found.
	direct = "passthrough:///"
)

// daemonFlags says how to reach the daemon, and who is asking.
type daemonFlags struct {
	server, tokenFile, dataDir string
	tls                        access.TLSFiles
}

func addDaemonFlags(cmd *cobra.Command) *daemonFlags {
	d := &daemonFlags{}
	for _, flag := range []struct {
		target      *string
		name, usage string
	}{
		{&d.server, "server", "the daemon's `address`; TLS unless it is on loopback or starts with http:// (default: as in the data dir, or " + defaultAddress + ")"},
		{&d.tokenFile, "token-file", "the `file` with your token (default: the one in the data dir)"},
		{&d.dataDir, "data-dir", "the data `dir` of a daemon on this machine"},
		{&d.tls.Authority, "ca-file", "the PEM `file` of the authority behind the daemon's certificate"},
		{&d.tls.Certificate, "cert-file", "the PEM `file` of your client certificate"},
		{&d.tls.Key, "key-file", "the PEM `file` of its key"},
	} {
		cmd.Flags().StringVar(flag.target, flag.name, os.Getenv("EVENKEEL_"+strings.ToUpper(strings.ReplaceAll(flag.name, "-", "_"))), flag.usage)
	}
	return d
}

// daemonCommand gives a command the flags that reach the daemon, and runs it with a client.
func daemonCommand(cmd *cobra.Command, run func(daemon v1.BalancerServiceClient, args []string) error) *cobra.Command {
	flags := addDaemonFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return flags.call(func(daemon v1.BalancerServiceClient) error { return run(daemon, args) })
	}
	return cmd
}

// call runs use with a client of the daemon.
func (d *daemonFlags) call(use func(v1.BalancerServiceClient) error) error {
	conn, err := d.connect(access.Operator)
	if err != nil {
		return err
	}
	defer conn.Close()
	address := strings.TrimPrefix(conn.Target(), direct)
	switch err = use(v1.NewBalancerServiceClient(conn)); status.Code(err) {
	case codes.Unavailable:
		return exitError{exitNoDaemon, fmt.Errorf("cannot reach the daemon at %s: %s", address, causeOf(err))}
	case codes.Unimplemented:
		return exitError{exitNoDaemon, fmt.Errorf("what answers at %s is not an Evenkeel daemon that knows this command", address)}
	case codes.Unauthenticated:
		return fmt.Errorf("%s; give --token-file, or the daemon's --data-dir", messageOf(err))
	}
	return err
}

// wrapping is what gRPC puts around the cause of a failed connection.
var wrapping = regexp.MustCompile(`^connection error: desc = "(?:transport: )?(?:Error while dialing: )?(?:dial tcp[^ ]* ?[^ ]*: (?:connect: )?)?(.*)"$`)

func causeOf(err error) string {
	cause := wrapping.ReplaceAllString(messageOf(err), "$1")
	switch {
	case cause == "connection refused":
		return cause + "; is `evenkeel serve` running?"
	case strings.Contains(cause, "server preface"):
		return "what listens there does not answer as gRPC without TLS (" + cause + ")"
	}
	return cause
}

func (d *daemonFlags) connect(role access.Role) (*grpc.ClientConn, error) {
	dataDir := cmp.Or(d.dataDir, defaultDataDir())
	local, files := readSignpost(dataDir), d.tls
	server, err := parseServer(cmp.Or(d.server, local.Server, defaultAddress))
	if err != nil {
		return nil, err
	}
	if files.Authority == "" && local.pointsTo(server) {
		files.Pinned = local.Certificate
	}
	transport := insecure.NewCredentials()
	if server.Scheme == "https" || server.Scheme == "" && (!access.IsLoopback(server.Host) || files != access.TLSFiles{}) {
		config, err := files.Client()
		if err != nil {
			return nil, err
		}
		transport = renewedTLS{credentials.NewTLS(config), files}
	}
	token := bearer(func() (string, error) { return localToken(dataDir, server, role), nil })
	if d.tokenFile != "" {
		token = func() (string, error) { return access.ReadToken(d.tokenFile) }
		if _, err := token(); err != nil {
			return nil, err
		}
	}
	retry := backoff.DefaultConfig
	retry.MaxDelay = connectTimeout
	return grpc.NewClient(direct+server.Host, grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(token),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: connectTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}))
}

func parseServer(address string) (*url.URL, error) {
	typed := address
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	server, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || server.Port() == "" || server.Path != "" || server.Scheme != "" && server.Scheme != "http" && server.Scheme != "https" {
		return nil, usageErrorf("the daemon's address %q is not of the form host:port", typed)
	}
	return server, nil
}

// localToken is the token in the data dir, if the server is that data dir's daemon.
func localToken(dataDir string, server *url.URL, role access.Role) (token string) {
	if local := readSignpost(dataDir); local.pointsTo(server) {
		token, _ = access.ReadToken(local.Tokens.File(role)) // without it, the daemon says what it needs
	}
	return token
}

// bearer reads the token for each call, so that a replaced one needs no restart.
type bearer func() (string, error)

func (bearer) RequireTransportSecurity() bool { return false }

func (read bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := read()
	if token == "" {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

// renewedTLS reads the certificates for each connection.
type renewedTLS struct {
	credentials.TransportCredentials
	files access.TLSFiles
}

func (r renewedTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	config, err := r.files.Client()
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ClientHandshake(ctx, authority, conn)
}
