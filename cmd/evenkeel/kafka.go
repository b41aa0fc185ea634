package main

import (
	"cmp"

	"github.com/spf13/pflag"

	"evenkeel/broker/admin"
	"evenkeel/broker/security"
)

// kafkaFlags says how to reach a cluster.
type kafkaFlags struct {
	bootstrap, commandConfig, metricsURL string
}

func (k *kafkaFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&k.bootstrap, "bootstrap-server", "", "Kafka `brokers`, as host:port with commas between")
	flags.StringVar(&k.commandConfig, "command-config", "", "a client.properties `file` with TLS and SASL settings")
	flags.StringVar(&k.metricsURL, "metrics-url", "", "the `URL` of each broker's metrics, such as http://{host}:9404/metrics; {id} works too")
}

// orElse fills in what was not given.
func (k kafkaFlags) orElse(other kafkaFlags) kafkaFlags {
	return kafkaFlags{cmp.Or(k.bootstrap, other.bootstrap), cmp.Or(k.commandConfig, other.commandConfig), cmp.Or(k.metricsURL, other.metricsURL)}
}

// client merges the flags with the file of TLS and SASL settings.
func (k kafkaFlags) client() (client security.Client, err error) {
	if k.commandConfig != "" {
		client, err = security.Load(k.commandConfig)
	}
	if k.bootstrap != "" {
		client.Seeds = words(k.bootstrap)
	}
	if err == nil && len(client.Seeds) == 0 {
		err = usageErrorf("name the cluster with --bootstrap-server host:port")
	}
	return client, err
}

func (k kafkaFlags) connect() (*admin.Client, error) {
	client, err := k.client()
	if err != nil {
		return nil, err
	}
	return admin.Connect(admin.Config{Seeds: client.Seeds, Options: client.Options})
}
