// Package testcert issues short-lived certificates for tests.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"
)

// Pair is a certificate and its key.
type Pair struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
}

// NewAuthority makes a root.
func NewAuthority(t testing.TB) Pair {
	return sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: "root"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, Pair{})
}

// Issue makes a certificate for a client, or for a server on 127.0.0.1.
func (p Pair) Issue(t testing.TB, name string, units ...string) Pair {
	return p.IssueAt(t, net.IPv4(127, 0, 0, 1), pkix.Name{CommonName: name, OrganizationalUnit: units})
}

// IssueAt makes one for a server at that address.
func (p Pair) IssueAt(t testing.TB, address net.IP, subject pkix.Name) Pair {
	return sign(t, &x509.Certificate{Subject: subject, IPAddresses: []net.IP{address}, KeyUsage: x509.KeyUsageDigitalSignature}, p)
}

func sign(t testing.TB, template *x509.Certificate, issuer Pair) Pair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	if issuer.Key == nil {
		issuer = Pair{template, key}
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, &key.PublicKey, issuer.Key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return Pair{certificate, key}
}

// CertificatePEM encodes the certificate.
func (p Pair) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate.Raw})
}

// KeyDER encodes the key as PKCS8.
func (p Pair) KeyDER() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(p.Key) // fails only for other kinds of key
	return der
}

// KeyPEM encodes the key.
func (p Pair) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: p.KeyDER()})
}

// TLS gives the pair as crypto/tls wants it.
func (p Pair) TLS() tls.Certificate {
	return tls.Certificate{Certificate: [][]byte{p.Certificate.Raw}, PrivateKey: p.Key}
}

// Pool trusts the certificate.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.Certificate)
	return pool
}

// Save writes the certificate as PEM, after its key if that is wanted.
func (p Pair) Save(t testing.TB, path string, withKey bool) {
	t.Helper()
	data := p.CertificatePEM()
	if withKey {
		data = append(p.KeyPEM(), data...)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}
