package security

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evenkeel/internal/text"
)

func TestATicketCacheThatIsCutShortIsAnError(t *testing.T) {
	const start = "\x05\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04REAL"
	t.Setenv("KRB5_CONFIG", save(t, []byte("[libdefaults]\ndefault_realm = REAL\n")))
	for size := range len(start) {
		if _, err := kerberosClient(nil, text.Properties{"ticketcache": save(t, []byte(start[:size]))}); err == nil {
			t.Errorf("%d bytes pass for a ticket cache", size)
		}
	}
}

// Loading contacts nothing.
func FuzzClientProperties(f *testing.F) {
	f.Add("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config=x required \\\n username=\"a\\\"b\" password='c';")
	f.Add("security.protocol=SSL\r\nssl.truststore.certificates=-----BEGIN CERTIFICATE----- MIIB -----END CERTIFICATE-----\r\nbootstrap.servers=a.invalid:1, b.invalid:2")
	f.Add("sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://idp.invalid/t\nsasl.jaas.config=x required clientId=a clientSecret=\\u0062 extension_k=v;")
	f.Add("security.protocol=SSL\nssl.keystore.key=-----BEGIN ENCRYPTED PRIVATE KEY----- MAA= -----END ENCRYPTED PRIVATE KEY-----")
	f.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	f.Setenv("AWS_ACCESS_KEY_ID", "test")
	f.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	path := filepath.Join(f.TempDir(), "client.properties")
	f.Fuzz(func(t *testing.T, content string) {
		for _, names := range []string{"location", "file", "keytab", "cache"} {
			if strings.Contains(strings.ToLower(content), names) {
				t.Skip("it may name a file of this machine")
			}
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err != nil && !strings.Contains(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
