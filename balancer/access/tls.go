package access

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"evenkeel/internal/text"
)

const maxPEMBytes = 10_000_000

// TLSFiles names the PEM files of one end of a connection. They are read for each connection,
// so renewed certificates need no restart.
type TLSFiles struct {
	Certificate, Key string
	Authority        string // has issued the other end's certificates
	// Pinned is the daemon's own certificate. A client on its machine trusts that one, under any name, and no other.
	Pinned string
}

// Server gives the daemon's configuration, in which a client certificate is optional.
func (f TLSFiles) Server() (*tls.Config, error) {
	if f.Certificate == "" {
		return nil, errors.New("serving TLS needs a certificate and its key")
	}
	fresh := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, authority, err := f.load()
		if err != nil {
			return nil, err
		}
		config.NextProtos = []string{"h2", "http/1.1"}
		if authority != nil {
			config.ClientCAs, config.ClientAuth = authority, tls.VerifyClientCertIfGiven
		}
		return config, nil
	}
	_, err := fresh(nil)
	return &tls.Config{GetConfigForClient: fresh}, err
}

// Client gives a client's configuration for one connection. With no Authority it trusts the system's roots.
func (f TLSFiles) Client() (*tls.Config, error) {
	config, authority, err := f.load()
	if err != nil {
		return nil, err
	}
	if config.RootCAs = authority; f.Pinned != "" {
		data, err := text.Read(f.Pinned, maxPEMBytes)
		if err != nil {
			return nil, err
		}
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
				if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
					return nil
				}
			}
			return fmt.Errorf("its certificate is not the one in %s", f.Pinned)
		}
	}
	return config, nil
}

func (f TLSFiles) load() (config *tls.Config, authority *x509.CertPool, err error) {
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if (f.Certificate == "") != (f.Key == "") {
		return nil, nil, errors.New("a TLS certificate and its key must be given together")
	}
	if f.Certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.Certificate, f.Key)
		if err != nil {
			return nil, nil, fmt.Errorf("TLS certificate %s: %w", f.Certificate, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if f.Authority != "" {
		data, err := text.Read(f.Authority, maxPEMBytes)
		if err != nil {
			return nil, nil, err
		}
		if authority = x509.NewCertPool(); !authority.AppendCertsFromPEM(data) {
			return nil, nil, fmt.Errorf("%s holds no PEM certificate", f.Authority)
		}
	}
	return config, authority, nil
}
