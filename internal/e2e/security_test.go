package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded"
	"evenkeel/internal/realkafka"
	"evenkeel/internal/realkafka/kafkatest"
	"evenkeel/internal/testbed"
	"evenkeel/internal/testcert"
	v1 "evenkeel/proto/evenkeel/v1"
)

const password = "a-password-that-must-not-show"

// leastACLs are those that the manual lists, each with the words that doctor uses for it.
var leastACLs = []struct {
	grant      func(*kadm.ACLBuilder) *kadm.ACLBuilder
	operation  kmsg.ACLOperation
	words, fix string
}{
	{onCluster, kadm.OpAlter, "Alter on cluster", "--operation Alter --cluster"},
	{onCluster, kadm.OpAlterConfigs, "AlterConfigs on cluster", "--operation AlterConfigs --cluster"},
	{onTopics, kadm.OpDescribe, "Describe on topic *", "--operation Describe --topic '*'"},
	{onTopics, kadm.OpAlterConfigs, "AlterConfigs on topic *", "--operation AlterConfigs --topic '*'"},
	{func(b *kadm.ACLBuilder) *kadm.ACLBuilder { return b.Groups("evenkeel") }, kadm.OpRead, "Read on group evenkeel", "--operation Read --group evenkeel"},
}

func onCluster(b *kadm.ACLBuilder) *kadm.ACLBuilder { return b.Clusters() }
func onTopics(b *kadm.ACLBuilder) *kadm.ACLBuilder  { return b.Topics("*") }

// tokenServer issues tokens for the subject "robot", and publishes the key that they are signed with.
func tokenServer(t *testing.T) *httptest.Server {
	key := testcert.NewAuthority(t).Key
	point, encode := must(key.PublicKey.Bytes()), base64.RawURLEncoding.EncodeToString
	mux := http.NewServeMux()
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "EC", "crv": "P-256", "kid": "one", "x": %q, "y": %q}]}`, encode(point[1:33]), encode(point[33:]))
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		token := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.RegisteredClaims{
			Issuer: "test", Subject: "robot", Audience: []string{"kafka"}, IssuedAt: jwt.NewNumericDate(time.Now()), ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
		})
		token.Header["kid"] = "one"
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, must(token.SignedString(key)))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func startSecuredKafka(t *testing.T, root testcert.Pair, rootFile, keysURL string) *realkafka.Cluster {
	brokerFile := filepath.Join(t.TempDir(), "broker.pem")
	root.Issue(t, "broker").Save(t, brokerFile, true)
	t.Setenv("JAVA_TOOL_OPTIONS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+keysURL)
	const module = "org.apache.kafka.common.security."
	authorizer, superUsers := "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "User:ANONYMOUS;User:CN=client;User:robot"
	return kafkatest.Start(t, testbed.Spec{
		Brokers: 4, Listeners: map[string]string{"SECURE": "SASL_SSL", "MUTUAL": "SSL"},
		ControllerProperties: map[string]string{"authorizer.class.name": authorizer, "super.users": superUsers},
		Properties: map[string]string{
			"authorizer.class.name": authorizer, "super.users": superUsers,
			"ssl.keystore.type": "PEM", "ssl.keystore.location": brokerFile, "ssl.truststore.type": "PEM", "ssl.truststore.location": rootFile,
			"listener.name.mutual.ssl.client.auth":                                "required",
			"listener.name.secure.sasl.enabled.mechanisms":                        "SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,PLAIN",
			"listener.name.secure.plain.sasl.jaas.config":                         module + `plain.PlainLoginModule required user_robot="` + password + `";`,
			"listener.name.secure.scram-sha-256.sasl.jaas.config":                 module + "scram.ScramLoginModule required;",
			"listener.name.secure.scram-sha-512.sasl.jaas.config":                 module + "scram.ScramLoginModule required;",
			"listener.name.secure.oauthbearer.sasl.jaas.config":                   module + "oauthbearer.OAuthBearerLoginModule required;",
			"listener.name.secure.oauthbearer.sasl.server.callback.handler.class": module + "oauthbearer.OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url":                                  keysURL,
			"sasl.oauthbearer.expected.audience":                                  "kafka",
			"sasl.oauthbearer.expected.issuer":                                    "test",
		},
	})
}

func TestASecuredCluster(t *testing.T) {
	root, dir, tokens := testcert.NewAuthority(t), t.TempDir(), tokenServer(t)
	rootFile, clientFile := filepath.Join(dir, "root.pem"), filepath.Join(dir, "client.pem")
	root.Save(t, rootFile, false)
	root.Issue(t, "client").Save(t, clientFile, true)
	cluster := startSecuredKafka(t, root, rootFile, tokens.URL+"/keys")
	check(t, testbed.CreateTopic(t.Context(), cluster, testbed.Topic{Name: "orders", Partitions: 8, Bytes: 1e6}))

	client := must(testbed.Connect(cluster))
	defer client.Close()
	kafka := kadm.NewClient(client)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} { // a request may name a user only once
		check(t, must(kafka.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "evenkeel", Mechanism: mechanism, Iterations: 4096, Password: password}})).Error())
	}
	acl := func(i int) *kadm.ACLBuilder {
		return leastACLs[i].grant(kadm.NewACLs()).Allow("User:evenkeel").AllowHosts("*").Operations(leastACLs[i].operation).ResourcePatternType(kadm.ACLPatternLiteral)
	}
	for i := range leastACLs {
		must(kafka.CreateACLs(t.Context(), acl(i)))
	}

	var shown []string // all that the commands have printed
	reach := func(listener, settings string) []string {
		file := save(t, "client.properties", "ssl.truststore.location="+rootFile+"\n"+settings)
		return []string{"--bootstrap-server", strings.Join(cluster.BootstrapOf(listener), ","), "--command-config", file}
	}
	run := func(command string, flags []string) result {
		r := runIn(t, dir, slices.Concat([]string{command}, flags)...)
		shown = append(shown, r.stdout, r.stderr)
		return r
	}
	// awaitDoctor waits, since a change of ACLs takes a moment to reach every broker.
	awaitDoctor := func(flags []string, faults int, words ...string) {
		t.Helper()
		check(t, testbed.Await(t.Context(), cluster, time.Minute, func() error {
			r := run("doctor", flags)
			if strings.Count(r.stdout, "fault ") != faults || r.code != faults || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(r.stdout, w) }) {
				return fmt.Errorf("doctor should find %d faults and say %q:\n%s%s", faults, words, r.stdout, r.stderr)
			}
			return nil
		}))
	}
	const sasl, login = "security.protocol=SASL_SSL\nsasl.mechanism=", "\nsasl.jaas.config=Module required "
	scram := reach("SECURE", sasl+"SCRAM-SHA-512"+login+`username="evenkeel" password="`+password+`";`)

	awaitDoctor(scram, 0, "has 4 brokers")
	for i, missing := range leastACLs {
		must(kafka.DeleteACLs(t.Context(), acl(i)))
		awaitDoctor(scram, 1, "the ACL "+missing.words+" is missing", "--allow-principal User:evenkeel "+missing.fix)
		if missing.operation == kadm.OpDescribe { // Kafka hides the topics without a word, and the brokers would look empty
			contains(t, run("snapshot", scram).stderr, "TOPIC_AUTHORIZATION_FAILED")
		}
		must(kafka.CreateACLs(t.Context(), acl(i)))
	}
	awaitDoctor(scram, 0)

	for name, flags := range map[string][]string{
		"mutual TLS":    reach("MUTUAL", "security.protocol=SSL\nssl.keystore.location="+clientFile),
		"JKS":           reach("MUTUAL", "security.protocol=SSL\n"+keytoolStores(t, "JKS", root)),
		"PKCS12":        reach("MUTUAL", "security.protocol=SSL\n"+keytoolStores(t, "PKCS12", root)),
		"SCRAM-SHA-256": reach("SECURE", sasl+"SCRAM-SHA-256"+login+"username=evenkeel password="+password+";"),
		"PLAIN":         reach("SECURE", sasl+"PLAIN"+login+"username=robot password="+password+";"),
		"OAuth":         reach("SECURE", sasl+"OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url="+tokens.URL+"/token"+login+"clientId=robot clientSecret="+password+";"),
	} {
		if r := run("snapshot", flags); r.code != 0 || !json.Valid([]byte(r.stdout)) || !strings.Contains(r.stdout, `"orders"`) {
			t.Errorf("%s gives %+v", name, r)
		}
	}
	for want, flags := range map[string][]string{
		"SASL_AUTHENTICATION_FAILED": reach("SECURE", sasl+"SCRAM-SHA-512"+login+"username=evenkeel password=not-"+password+";"),
		"SASL":                       reach("SECURE", "security.protocol=SSL"),
		"TLS":                        reach("SECURE", ""),
		"certificate":                reach("MUTUAL", "security.protocol=SSL"),
	} {
		r := run("plan", flags)
		t.Log(r.stderr)
		contains(t, r.stderr, want)
	}

	d := serve(t, cluster, []string{"EVENKEEL_CAPACITY_DISK=10GB"}, scram...)
	d.run("broker", "remove", "4", "--wait")
	checkEmpty(t, cluster, 4)
	if status := ask(d, &v1.Status{}, "status"); len(status.GetAlerts()) > 0 || status.GetRun().GetRun().GetResult() != "complete" {
		t.Errorf("the drain leaves %v and %v", status.GetAlerts(), status.GetRun())
	}
	checkNoThrottleIsLeft(t, cluster)
	if all := strings.Join(append(shown, d.logged(), d.run("snapshot"), d.run("history"), d.run("status")), "\n"); strings.Contains(all, password) {
		t.Error("the password shows")
	}
}

func TestADaemonThatServesTLS(t *testing.T) {
	t.Parallel()
	root, dir := testcert.NewAuthority(t), t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name+".pem") }
	root.Save(t, file("root"), false)
	root.Issue(t, "daemon").Save(t, file("daemon"), true)
	root.Issue(t, "broker-1", "sidecar").Save(t, file("sidecar"), true)
	cluster := startEmbedded(t, embedded.Options{Spec: testbed.Spec{Brokers: 3}})
	d := serve(t, cluster, nil, "--tls-cert", file("daemon"), "--tls-key", file("daemon"), "--tls-client-ca", file("root"))
	d.run("pause") // on its own machine, the data dir tells the commands whom to trust

	elsewhere, server := t.TempDir(), "https://"+d.address
	contains(t, runIn(t, elsewhere, "status", "--server", server).stderr, "unknown authority")
	contains(t, runIn(t, elsewhere, "status", "--server", server, "--ca-file", file("root")).stdout, "paused")
	contains(t, d.run("doctor"), "brokers 1, 2, 3: no sidecar", "evenkeel sidecar --broker-config")
	start(t, elsewhere, nil, "sidecar", "--server", server, "--ca-file", file("root"), "--cert-file", file("sidecar"), "--key-file", file("sidecar"),
		"--broker-config", cluster.PropertiesFile(1), "--metrics-url", testbed.MetricsURL(cluster, 1))
	d.await("the sidecar reports", func(s *v1.Status) bool { return s.GetBrokers()[0].GetSource() == "sidecar" })
	contains(t, d.run("doctor"), "broker 1: a sidecar reports", "brokers 2, 3: no sidecar")

	partial := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "jvm_threads 12") }))
	defer partial.Close()
	r := d.try("doctor", "--bootstrap-server", cluster.Bootstrap()[0], "--metrics-url", partial.URL+"/{id}")
	if t.Log(r.stdout); r.code != 1 || !strings.Contains(r.stdout, "BytesInPerSec") {
		t.Errorf("doctor does not name the missing metric: %+v", r)
	}
}
