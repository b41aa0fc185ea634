package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"evenkeel/balancer/access"
)

// portFlags says where the daemon listens, and how that port is secured.
type portFlags struct {
	listen, tokenDir string
	tls              access.TLSFiles
	behindProxy      bool
}

func (p *portFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&p.listen, "listen", defaultAddress, "the `address` for gRPC, the web page and /metrics; beyond loopback it needs TLS")
	flags.StringVar(&p.tokenDir, "token-dir", "", "the `dir` with operator.token, viewer.token and sidecar.token (default: the data dir)")
	flags.StringVar(&p.tls.Certificate, "tls-cert", "", "the PEM `file` of the daemon's certificate")
	flags.StringVar(&p.tls.Key, "tls-key", "", "the PEM `file` of its key")
	flags.StringVar(&p.tls.Authority, "tls-client-ca", "", "the PEM `file` of an authority for client certificates, whose OU is their role")
	flags.BoolVar(&p.behindProxy, "proxy-provides-tls", false, "a proxy in front provides the TLS; every request then needs a token")
}

func (p *portFlags) servesTLS() bool { return p.tls != access.TLSFiles{} }

func (p *portFlags) check() error {
	if _, _, err := net.SplitHostPort(p.listen); err != nil {
		return usageErrorf("--listen %q is not of the form host:port", p.listen)
	}
	if !access.IsLoopback(p.listen) && !p.servesTLS() && !p.behindProxy {
		return usageErrorf("--listen %s reaches beyond this machine, so it needs --tls-cert and --tls-key, or --proxy-provides-tls", p.listen)
	}
	return nil
}

// port is the daemon's listener, with the guard that suits it.
type port struct {
	net.Listener
	guard access.Guard
}

// open also writes the tokens that are missing, and the signpost.
func (p *portFlags) open(dataDir string) (*port, error) {
	tokenDir, err := filepath.Abs(cmp.Or(p.tokenDir, dataDir))
	if err != nil {
		return nil, err
	}
	guard := access.Guard{Tokens: access.Tokens(tokenDir), OpenReading: access.IsLoopback(p.listen) && !p.behindProxy}
	if err := guard.Tokens.Create(); err != nil {
		return nil, fmt.Errorf("tokens: %w", err)
	}
	local, scheme := signpost{Tokens: guard.Tokens}, "http://"
	var config *tls.Config
	if p.servesTLS() {
		if config, err = p.tls.Server(); err != nil {
			return nil, err
		}
		if local.Certificate, err = filepath.Abs(p.tls.Certificate); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", p.listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if config != nil {
		scheme, listener = "https://", tls.NewListener(listener, config)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if local.Server = scheme + bound.String(); bound.IP.IsUnspecified() {
		local.Server = scheme + "localhost:" + strconv.Itoa(bound.Port)
	}
	if err := local.write(dataDir); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &port{listener, guard}, nil
}
