package security

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"evenkeel/internal/text"
)

func mechanismOf(settings text.Properties) (sasl.Mechanism, error) {
	login := parseJAAS(settings["sasl.jaas.config"])
	switch name := strings.ToUpper(cmp.Or(settings.First("sasl.mechanism", "sasl.mechanisms"), "GSSAPI")); name {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return passwordMechanism(name, settings, login)
	case "OAUTHBEARER":
		return oauthMechanism(settings, login)
	case "AWS_MSK_IAM":
		return iamMechanism(login)
	case "GSSAPI":
		return kerberosMechanism(settings, login)
	default:
		return nil, fmt.Errorf("sasl.mechanism %s is not supported; PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM and GSSAPI are", name)
	}
}

func passwordMechanism(name string, settings text.Properties, login jaas) (sasl.Mechanism, error) {
	user, password := userOf(settings, login), cmp.Or(login.options["password"], settings["sasl.password"])
	if user == "" || password == "" {
		return nil, errors.New(name + " needs a username and a password, in sasl.jaas.config or as sasl.username and sasl.password")
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(login.options["tokenauth"], "true")}
	switch name {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

func userOf(settings text.Properties, login jaas) string {
	return cmp.Or(login.options["username"], settings["sasl.username"])
}

// jaas is the options of a login module.
type jaas struct {
	options    text.Properties
	extensions map[string]string // the extension_NAME options, whose names keep their case
}

var (
	jaasOption = regexp.MustCompile(`([\w.\-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

func parseJAAS(config string) jaas {
	login := jaas{text.Properties{}, map[string]string{}}
	for _, match := range jaasOption.FindAllStringSubmatch(config, -1) {
		value := jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
		if name, ok := strings.CutPrefix(match[1], "extension_"); ok {
			login.extensions[name] = value
		} else {
			login.options[strings.ToLower(match[1])] = value
		}
	}
	return login
}
