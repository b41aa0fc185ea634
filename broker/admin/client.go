// Package admin reads and changes a Kafka cluster through its admin API.
package admin

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// clusterTimeout bounds a question to the cluster, so that a dead one is named within seconds.
	clusterTimeout = 10 * time.Second
	// brokerTimeout bounds a question to one broker, so that one that hangs does not hold up the rest.
	brokerTimeout = 4 * time.Second
)

// Config says how to reach a cluster.
type Config struct {
	Seeds   []string  // each host:port, or a host that listens on 9092
	Options []kgo.Opt // TLS, SASL or a dialer
}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	kafka *kgo.Client
	kadm  *kadm.Client
	seeds []string

	describing sync.Mutex // guards what Describe remembers
	settings   settings
	moves      recentMoves
	disks      lastDisks
	epochs     epochs
}

// Connect prepares a client. Nothing is sent until it is used.
func Connect(config Config) (*Client, error) {
	if len(config.Seeds) == 0 {
		return nil, errors.New("no bootstrap server is given")
	}
	for _, seed := range config.Seeds {
		if err := checkSeed(seed); err != nil {
			return nil, err
		}
	}
	kafka, err := kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(config.Seeds...),
		kgo.ClientID("evenkeel"),
		kgo.DialTimeout(brokerTimeout),
		kgo.RetryTimeout(brokerTimeout),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.BrokerMaxReadBytes(1 << 30), // the metadata of a million replicas
	}, config.Options)...)
	if err != nil {
		return nil, fmt.Errorf("bootstrap server: %w", err)
	}
	return &Client{kafka: kafka, kadm: kadm.NewClient(kafka), seeds: config.Seeds, disks: lastDisks{}}, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.kafka.Close() }

func checkSeed(seed string) error {
	wrong := seed == "" || strings.ContainsAny(seed, "/ ")
	if _, port, err := net.SplitHostPort(seed); err == nil {
		_, err := strconv.ParseUint(port, 10, 16)
		wrong = wrong || err != nil
	}
	if wrong {
		return fmt.Errorf("bootstrap server %q is not of the form host:port", seed)
	}
	return nil
}
