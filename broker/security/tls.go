package security

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"time"

	"evenkeel/internal/text"
)

const dialTimeout = 4 * time.Second

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// tlsDialer opens the stores anew for each connection, so that renewed certificates need no restart.
func tlsDialer(settings text.Properties) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		config, err := tlsConfig(settings)
		if err != nil {
			return nil, err
		}
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: config}
		return dialer.DialContext(ctx, network, address)
	}
}

func tlsConfig(settings text.Properties) (*tls.Config, error) {
	for _, key := range []string{"ssl.engine.factory.class", "security.providers"} {
		if settings[key] != "" {
			return nil, fmt.Errorf("%s is not supported", key)
		}
	}
	roots, err := trustedRoots(settings)
	if err != nil {
		return nil, fmt.Errorf("trust store: %w", err)
	}
	identity, err := ownCertificate(settings)
	if err != nil {
		return nil, fmt.Errorf("key store: %w", err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
	if identity != nil {
		config.Certificates = []tls.Certificate{*identity}
	}
	if check, set := settings["ssl.endpoint.identification.algorithm"]; set && (check == "" || strings.EqualFold(check, "none")) {
		skipHostName(config)
	}
	return config, nil
}

// skipHostName still verifies the broker's chain. Go turns the two checks off only together.
func skipHostName(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
