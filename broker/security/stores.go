package security

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"evenkeel/internal/text"
)

var (
	errNoKey            = errors.New("it holds no private key")
	errWrongKeyPassword = errors.New("the private key's password is wrong")
)

// contents is what a store holds, in DER.
type contents struct {
	certificates [][]byte
	key          []byte
}

// trustedRoots is nil, which means the system's roots, where the settings name none.
func trustedRoots(settings text.Properties) (*x509.CertPool, error) {
	data, err := gather(settings, "ssl.truststore.type", []string{"ssl.truststore.location", "ssl.ca.location"}, "ssl.truststore.certificates", "ssl.ca.pem")
	if err != nil || data == nil {
		return nil, err
	}
	store, err := openStore(data, settings["ssl.truststore.password"], "", false)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	for _, der := range store.certificates {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		roots.AddCert(certificate)
	}
	return roots, nil
}

// ownCertificate is nil where the settings name none.
func ownCertificate(settings text.Properties) (*tls.Certificate, error) {
	data, err := gather(settings, "ssl.keystore.type", []string{"ssl.keystore.location", "ssl.certificate.location", "ssl.key.location"},
		"ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.certificate.pem", "ssl.key.pem")
	if err != nil || data == nil {
		return nil, err
	}
	password := settings["ssl.keystore.password"]
	store, err := openStore(data, password, cmp.Or(settings["ssl.key.password"], password), true)
	if err != nil {
		return nil, err
	}
	if store.key == nil {
		return nil, errNoKey
	}
	var chain []byte
	for _, der := range store.certificates {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	pair, err := tls.X509KeyPair(chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: store.key}))
	return &pair, err
}

// gather joins the files and the inline values that make up a store, under Java's keys or librdkafka's.
func gather(settings text.Properties, typeKey string, fileKeys []string, inlineKeys ...string) ([]byte, error) {
	if kind := strings.ToUpper(settings[typeKey]); !slices.Contains([]string{"", "JKS", "PKCS12", "PEM"}, kind) {
		return nil, fmt.Errorf("%s %s is not supported; JKS, PKCS12 and PEM are", typeKey, kind)
	}
	var data []byte
	for _, key := range fileKeys {
		if path := settings[key]; path != "" {
			file, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if len(file) == 0 {
				return nil, fmt.Errorf("%s is empty", path)
			}
			data = append(data, file...)
		}
	}
	for _, key := range inlineKeys {
		data = append(data, settings[key]...)
	}
	return data, nil
}

// openStore goes by the content, since Java too opens a PKCS12 store under the default type, JKS.
func openStore(data []byte, password, keyPassword string, withKey bool) (store contents, err error) {
	switch {
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		store, err = openJKS(data, password, keyPassword, withKey)
	case pemBlock.Match(data):
		store, err = openPEM(data, keyPassword, withKey)
	default:
		store, err = openPKCS12(data, password, withKey)
	}
	if err == nil && len(store.certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	return store, err
}

func openJKS(data []byte, password, keyPassword string, withKey bool) (store contents, err error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	// The password only guards a store's integrity, and Java reads a trust store without one.
	if err := jks.Load(bytes.NewReader(data), []byte(password)); err != nil && (password != "" || withKey) {
		return store, errors.New("the password is wrong, or the JKS file is damaged")
	}
	if withKey {
		return keyInJKS(jks, keyPassword)
	}
	for _, alias := range jks.Aliases() {
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			store.certificates = append(store.certificates, trusted.Certificate.Content)
		} else if chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 { // Java trusts a key's own certificate too
			store.certificates = append(store.certificates, chain[0].Content)
		}
	}
	return store, nil
}

// keyInJKS gives the first key by alias, with its chain.
func keyInJKS(jks keystore.KeyStore, password string) (store contents, err error) {
	aliases := jks.Aliases()
	first := slices.IndexFunc(aliases, jks.IsPrivateKeyEntry)
	if first < 0 {
		return store, errNoKey
	}
	entry, err := jks.GetPrivateKeyEntry(aliases[first], []byte(password))
	if err != nil {
		return store, errWrongKeyPassword
	}
	store.key = entry.PrivateKey
	for _, certificate := range entry.CertificateChain {
		store.certificates = append(store.certificates, certificate.Content)
	}
	return store, nil
}

func openPKCS12(data []byte, password string, withKey bool) (store contents, err error) {
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if withKey || err != nil { // a key store may serve as the trust store too
		key, leaf, issuers, err := pkcs12.DecodeChain(data, password)
		if err != nil {
			return store, fmt.Errorf("it is not JKS or PEM, and cannot be opened as PKCS12: %w", err)
		}
		if store.key, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
			return store, err
		}
		certificates = append([]*x509.Certificate{leaf}, issuers...)
	}
	for _, certificate := range certificates {
		store.certificates = append(store.certificates, certificate.Raw)
	}
	return store, nil
}

// pemBlock also matches PEM on one line, which is how a properties file holds it and encoding/pem refuses it.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z ]+)-----(.*?)-----END `)

func openPEM(data []byte, keyPassword string, withKey bool) (store contents, err error) {
	for _, block := range pemBlock.FindAllSubmatch(data, -1) {
		kind := string(block[1])
		der, err := base64.StdEncoding.DecodeString(string(bytes.Join(bytes.Fields(block[2]), nil)))
		switch {
		case err != nil:
			return store, fmt.Errorf("its %s block is not plain base64; an encrypted key must be in PKCS8 form", kind)
		case kind == "CERTIFICATE":
			store.certificates = append(store.certificates, der)
		case kind == "ENCRYPTED PRIVATE KEY" && withKey:
			key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(keyPassword))
			if err != nil {
				return store, fmt.Errorf("%w, or its cipher is not one of PBES2", errWrongKeyPassword)
			}
			if store.key, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
				return store, err
			}
		case strings.HasSuffix(kind, "PRIVATE KEY"):
			store.key = der
		}
	}
	return store, nil
}
