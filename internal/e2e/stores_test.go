package e2e

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"evenkeel/internal/testcert"
)

// keytoolStores makes a key store for "CN=client" and a trust store with Java's own tool, and returns the settings
// that name them. As in many a real one, the key store also holds authorities, one of them unrelated.
func keytoolStores(t *testing.T, kind string, root testcert.Pair) string {
	dir := t.TempDir()
	keytool := func(store string, args ...string) []byte {
		common := []string{"-J-XX:TieredStopAtLevel=1", "-noprompt", "-storetype", kind, "-keystore", store, "-storepass", password}
		cmd := exec.CommandContext(t.Context(), "keytool", slices.Concat(common, args)...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("keytool %v: %v\n%s", args, err, output)
		}
		return output
	}
	root.Save(t, filepath.Join(dir, "root.pem"), false)
	testcert.NewAuthority(t).Issue(t, "unrelated").Save(t, filepath.Join(dir, "unrelated.pem"), false)
	keytool("trust", "-importcert", "-alias", "root", "-file", "root.pem")
	check(t, os.WriteFile(filepath.Join(dir, "keys"), must(os.ReadFile(filepath.Join(dir, "trust"))), 0o600))
	keytool("keys", "-importcert", "-alias", "another", "-file", "unrelated.pem")
	keytool("keys", "-genkeypair", "-alias", "own", "-keyalg", "RSA", "-dname", "CN=client", "-keypass", password)

	block, _ := pem.Decode(keytool("keys", "-certreq", "-alias", "own"))
	request := must(x509.ParseCertificateRequest(block.Bytes))
	template := &x509.Certificate{Subject: request.Subject, NotBefore: root.Certificate.NotBefore, NotAfter: root.Certificate.NotAfter}
	signed := must(x509.CreateCertificate(rand.Reader, template, root.Certificate, request.PublicKey, root.Key))
	check(t, os.WriteFile(filepath.Join(dir, "signed.der"), signed, 0o600))
	keytool("keys", "-importcert", "-alias", "own", "-file", "signed.der")

	return fmt.Sprintf("ssl.truststore.type=%[1]s\nssl.truststore.location=%[2]s/trust\nssl.truststore.password=%[3]s\n"+
		"ssl.keystore.type=%[1]s\nssl.keystore.location=%[2]s/keys\nssl.keystore.password=%[3]s\n", kind, dir, password)
}
