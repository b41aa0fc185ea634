// Package security turns a Kafka client.properties file into the TLS and SASL options of a client.
// No error that it returns holds a secret.
package security

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"evenkeel/internal/text"
)

// Client is what a client.properties file says about reaching a cluster.
type Client struct {
	Seeds   []string // its bootstrap.servers, if any
	Options []kgo.Opt
	User    string // the name that it logs in under, where that is plain to see
}

// Load reads the file, and checks that the key and trust stores that it names can be opened.
func Load(path string) (Client, error) {
	settings, err := text.ReadProperties(path)
	if err != nil {
		return Client{}, err
	}
	options, err := optionsOf(settings)
	if err != nil {
		return Client{}, fmt.Errorf("%s: %w", path, err)
	}
	seeds := strings.FieldsFunc(settings["bootstrap.servers"], func(r rune) bool { return r == ',' || r == ' ' })
	return Client{Seeds: seeds, Options: options, User: userOf(settings, parseJAAS(settings["sasl.jaas.config"]))}, nil
}

func optionsOf(settings text.Properties) ([]kgo.Opt, error) {
	if settings["config.providers"] != "" {
		return nil, errors.New("config.providers is not supported: write the values into the file")
	}
	protocol := "PLAINTEXT"
	if settings.First("sasl.mechanism", "sasl.mechanisms", "sasl.jaas.config") != "" {
		protocol = "SASL_SSL" // credentials go out in the clear only where the file says so
	}
	protocol = strings.ToUpper(cmp.Or(settings["security.protocol"], protocol))
	switch protocol {
	case "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL":
	default:
		return nil, fmt.Errorf("security.protocol %q is not one of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL", protocol)
	}

	var options []kgo.Opt
	if strings.HasPrefix(protocol, "SASL") {
		mechanism, err := mechanismOf(settings)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	if strings.HasSuffix(protocol, "SSL") {
		if _, err := tlsConfig(settings); err != nil {
			return nil, err
		}
		options = append(options, kgo.Dialer(tlsDialer(settings)))
	}
	return options, nil
}
