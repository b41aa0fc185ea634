package security

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"evenkeel/internal/testcert"
	"evenkeel/internal/text"
)

const secret = "hush-hush"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func settingsOf(t *testing.T, file string) text.Properties {
	return must(text.ReadProperties(save(t, []byte(file))))
}

// greeter is a TLS server that answers each client with the name in its certificate.
func greeter(t *testing.T, root, own testcert.Pair) (greet func(dialFunc) (string, error)) {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{own.TLS()}, ClientCAs: root.Pool(), ClientAuth: tls.RequireAndVerifyClientCert,
	}))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if secured := conn.(*tls.Conn); secured.Handshake() == nil {
				fmt.Fprint(conn, secured.ConnectionState().PeerCertificates[0].Subject.CommonName)
			}
			conn.Close()
		}
	}()
	return func(dial dialFunc) (string, error) {
		conn, err := dial(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			return "", err
		}
		defer conn.Close()
		name, err := io.ReadAll(conn)
		return string(name), err
	}
}

func jksOf(t *testing.T, root, own testcert.Pair) []byte {
	store, saved := keystore.New(), new(bytes.Buffer)
	entry := func(p testcert.Pair) keystore.Certificate {
		return keystore.Certificate{Type: "X509", Content: p.Certificate.Raw}
	}
	for _, err := range []error{
		store.SetTrustedCertificateEntry("root", keystore.TrustedCertificateEntry{Certificate: entry(root)}),
		store.SetPrivateKeyEntry("own", keystore.PrivateKeyEntry{PrivateKey: own.KeyDER(), CertificateChain: []keystore.Certificate{entry(own)}}, []byte(secret)),
		store.Store(saved, []byte(secret)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return saved.Bytes()
}

func TestEveryKindOfStoreGivesMutualTLS(t *testing.T) {
	root := testcert.NewAuthority(t)
	own, greet := root.Issue(t, "client"), greeter(t, root, root.Issue(t, "broker"))
	inline := func(pem []byte) string { return strings.ReplaceAll(string(pem), "\n", " \\\r\n  ") + "\r\n" }
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(own.Key, []byte(secret), nil))})
	jks := save(t, jksOf(t, root, own))
	for name, file := range map[string]string{
		"JKS": "ssl.truststore.location=" + jks + "\nssl.keystore.location=" + jks + "\nssl.keystore.password=" + secret,
		"PKCS12": fmt.Sprintf("ssl.truststore.location=%s\nssl.truststore.password=%s\nssl.keystore.location=%s\nssl.keystore.password=%[2]s",
			save(t, must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{root.Certificate}, secret))), secret,
			save(t, must(pkcs12.Modern.Encode(own.Key, own.Certificate, nil, secret)))),
		"PEM files": fmt.Sprintf("ssl.truststore.type=PEM\nssl.truststore.location=%s\nssl.keystore.location=%s\nssl.key.password=%s",
			save(t, root.CertificatePEM()), save(t, append(encrypted, own.CertificatePEM()...)), secret),
		"PEM inline": "ssl.truststore.certificates=" + inline(root.CertificatePEM()) +
			"ssl.keystore.key=" + inline(own.KeyPEM()) + "ssl.keystore.certificate.chain=" + inline(own.CertificatePEM()),
		"librdkafka": fmt.Sprintf("ssl.ca.location=%s\nssl.certificate.location=%s\nssl.key.location=%s",
			save(t, root.CertificatePEM()), save(t, own.CertificatePEM()), save(t, own.KeyPEM())),
	} {
		if got, err := greet(tlsDialer(settingsOf(t, file))); got != "client" {
			t.Errorf("%s: greeted as %q: %v", name, got, err)
		}
	}

	dial := tlsDialer(text.Properties{"ssl.truststore.location": jks, "ssl.keystore.location": jks, "ssl.keystore.password": secret})
	if got, err := greet(dial); got != "client" {
		t.Errorf("before renewal: greeted as %q: %v", got, err)
	}
	if err := os.WriteFile(jks, jksOf(t, root, root.Issue(t, "renewed")), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := greet(dial); got != "renewed" {
		t.Errorf("after renewal: greeted as %q: %v", got, err)
	}
}

func TestAKeyStoreServesAsTheTrustStore(t *testing.T) {
	root := testcert.NewAuthority(t)
	both := root.Issue(t, "both")
	greet := greeter(t, root, both)
	for name, store := range map[string][]byte{
		"JKS":    jksOf(t, testcert.NewAuthority(t), both),
		"PKCS12": must(pkcs12.Modern.Encode(both.Key, both.Certificate, nil, secret)),
		"PEM":    append(both.KeyPEM(), both.CertificatePEM()...),
	} {
		path := save(t, store)
		settings := text.Properties{"ssl.truststore.location": path, "ssl.truststore.password": secret, "ssl.keystore.location": path, "ssl.keystore.password": secret}
		if got, err := greet(tlsDialer(settings)); got != "both" {
			t.Errorf("%s: greeted as %q: %v", name, got, err)
		}
	}
}

func TestWithoutTheHostNameCheckTheChainIsStillVerified(t *testing.T) {
	root := testcert.NewAuthority(t)
	jks := save(t, jksOf(t, root, root.Issue(t, "client")))
	settings := text.Properties{"ssl.truststore.location": jks, "ssl.keystore.location": jks, "ssl.keystore.password": secret}
	misnamed, stranger := greeter(t, root, root.IssueAt(t, net.IPv4(127, 0, 0, 2), pkix.Name{CommonName: "other"})), greeter(t, root, testcert.NewAuthority(t).Issue(t, "broker"))
	if _, err := misnamed(tlsDialer(settings)); err == nil {
		t.Error("by default a certificate for another host is accepted")
	}
	settings["ssl.endpoint.identification.algorithm"] = ""
	if _, err := misnamed(tlsDialer(settings)); err != nil {
		t.Errorf("with the check off: %v", err)
	}
	if _, err := stranger(tlsDialer(settings)); err == nil {
		t.Error("with the check off, another authority's certificate is accepted")
	}
}

// firstMessage is what the mechanism that a file describes sends first.
func firstMessage(t *testing.T, file string) (string, error) {
	mechanism, err := mechanismOf(settingsOf(t, file))
	if err != nil {
		return "", err
	}
	_, message, err := mechanism.Authenticate(t.Context(), "b-1.test.kafka.eu-west-1.amazonaws.com:9098") // only signed, never dialled
	return string(message), err
}

func TestMechanisms(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "KEYID", "AWS_SECRET_ACCESS_KEY": secret, "AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	for file, want := range map[string]string{
		"sasl.mechanism=PLAIN\nsasl.jaas.config=x.Plain required \\ \r\n  username=\"a b\" \\\r\n  password='p;w=\\\\'d';": "\x00a b\x00p;w='d",
		"SASL.Mechanisms = plain\nsasl.username=u  \nsasl.password=${p}":                                                   "\x00u\x00${p}",
		"sasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config=x.Scram required username=u password=p;":                           "n,,n=u,r=",
		"sasl.mechanism=AWS_MSK_IAM": `"KEYID/`,
		"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=x.IAMOAuthBearerLoginCallbackHandler":  "auth=Bearer aHR0cHM6Ly9rYWZrYS5ldS13ZXN0LTEu",
		"sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file://" + save(t, []byte("kept\n")): "auth=Bearer kept\x01",
	} {
		if got, err := firstMessage(t, file); !strings.Contains(got, want) {
			t.Errorf("%s\nsends %q, %v; want %q in it", file, got, err, want)
		}
	}
}

func TestOAuthTokens(t *testing.T) {
	signer, issued := testcert.NewAuthority(t), 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, password, _ := r.BasicAuth()
		_, unsigned := jwt.Parse(r.FormValue("client_assertion"), func(*jwt.Token) (any, error) { return &signer.Key.PublicKey, nil }, jwt.WithIssuer("me"))
		if password != secret && unsigned != nil {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "%s%s is wrong"}`, password, r.FormValue("client_secret"))
			return
		}
		issued++
		fmt.Fprintf(w, `{"access_token": "token%d", "expires_in": %s}`, issued, r.URL.Path[1:])
	}))
	defer server.Close()
	const oauth = "sasl.mechanism=OAUTHBEARER\n"
	for _, test := range []struct{ file, want string }{
		{"sasl.oauthbearer.token.endpoint.url=" + server.URL + "/3600\nsasl.jaas.config=x required clientId=me clientSecret=" + secret + " extension_logicalCluster=c;", "token1\x01logicalCluster=c"},
		{fmt.Sprintf("sasl.jaas.config=x required oauth.client.id=me oauth.client.secret=%s oauth.token.endpoint.uri=%q;", secret, server.URL+"/5"), "token2"},
		{"sasl.oauthbearer.token.endpoint.url=" + server.URL + "/3600\nsasl.oauthbearer.assertion.claim.iss=me\nsasl.oauthbearer.assertion.private.key.file=" + save(t, signer.KeyPEM()), "token1"},
	} {
		issued = 0
		mechanism := must(mechanismOf(settingsOf(t, oauth+test.file)))
		_, _, _ = mechanism.Authenticate(t.Context(), "")
		if _, second, err := mechanism.Authenticate(t.Context(), ""); !bytes.Contains(second, []byte(test.want)) {
			t.Errorf("%s\nthe second login sends %q, %v; want %q", test.file, second, err, test.want)
		}
	}
	_, err := firstMessage(t, oauth+"sasl.oauthbearer.token.endpoint.url="+server.URL+"\nsasl.jaas.config=x required clientId=me clientSecret=not-"+secret+";")
	if err == nil || !strings.Contains(err.Error(), "401 Unauthorized invalid_client") || strings.Contains(err.Error(), secret) {
		t.Errorf("with a wrong secret: %v", err)
	}
}

func TestWhatCannotWorkIsRefusedByNameAndWithoutSecrets(t *testing.T) {
	t.Setenv("KRB5_CONFIG", save(t, []byte("[libdefaults]\ndefault_realm = TEST\n")))
	root := testcert.NewAuthority(t)
	const ssl = "security.protocol=SSL\n"
	for file, want := range map[string]string{
		"security.protocol=TLS":  `"TLS" is not one of`,
		"config.providers=vault": "config.providers is not supported",
		"sasl.mechanism=NTLM":    "NTLM is not supported",
		"sasl.mechanism=PLAIN\nsasl.jaas.config=x required password=" + secret:           "needs a username",
		"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=com.example.Mine": "com.example.Mine is not supported",
		"sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=<url>":          "http, https or file URL",
		"security.protocol=SASL_SSL": "sasl.kerberos.service.name",
		"sasl.jaas.config=x required serviceName=kafka keyTab=" + save(t, []byte("\x05\x02"+secret)): "keytab",
		ssl + "ssl.keystore.type=PKCS11":                                                                      "PKCS11 is not supported",
		ssl + "ssl.truststore.location=/no/such/store":                                                        "/no/such/store",
		ssl + "ssl.keystore.location=" + save(t, root.CertificatePEM()):                                       "no private key",
		ssl + "ssl.keystore.password=x" + secret + "\nssl.keystore.location=" + save(t, jksOf(t, root, root)): "password is wrong",
	} {
		if _, err := Load(save(t, []byte(file))); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\ngives %v; want %q and no secret", file, err, want)
		}
	}
}
