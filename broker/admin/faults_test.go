package admin_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/broker/admin"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
	"evenkeel/model"
)

// withOrders runs a test on three brokers that hold a topic, with time that passes at once.
func withOrders(t *testing.T, test func(*testing.T, *embedded.Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c, err := embedded.Start(embedded.Options{Spec: testbed.Spec{Brokers: 3}, InMemory: true})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		if err := c.AddTopic(model.Topic{Name: "orders", Partitions: []model.Partition{{Replicas: []model.BrokerID{1, 2, 3}}}}); err != nil {
			t.Fatal(err)
		}
		test(t, c)
	})
}

func clientOf(t *testing.T, c *embedded.Cluster, options ...kgo.Opt) *admin.Client {
	client, err := admin.Connect(admin.Config{Seeds: c.Bootstrap(), Options: append(c.ClientOptions(), options...)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestOneSilentBrokerDoesNotHideTheCluster(t *testing.T) {
	for name, silence := range map[string]func(*embedded.Cluster) []kgo.Opt{
		"it hangs": func(c *embedded.Cluster) []kgo.Opt {
			c.Intercept(func(id model.BrokerID, _ kmsg.Request) embedded.Fault {
				if id == 1 {
					return embedded.HoldResponse
				}
				return embedded.NoFault
			})
			return nil
		},
		"its packets are dropped": func(c *embedded.Cluster) []kgo.Opt {
			silent := c.Bootstrap()[0]
			return []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				if address != silent {
					return c.Dial(ctx, network, address)
				}
				_ = testbed.Sleep(ctx, 4*time.Second)
				return nil, &net.OpError{Op: "dial", Net: network, Err: context.DeadlineExceeded}
			})}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withOrders(t, func(t *testing.T, c *embedded.Cluster) {
				client := clientOf(t, c, silence(c)...)
				for look := range 40 {
					seen, err := client.Describe(t.Context())
					if err != nil || !seen.Broker(1).Unreachable || seen.Broker(2).Unreachable {
						t.Fatalf("look %d: %v, %+v", look, err, seen)
					}
					time.Sleep(3 * time.Second)
				}
			})
		})
	}
}

func TestABrokerThatHangsUpInMidLookIsPassedOver(t *testing.T) {
	withOrders(t, func(t *testing.T, c *embedded.Cluster) {
		var hungUp atomic.Bool
		c.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
			if asked, ok := request.(*kmsg.MetadataRequest); ok && asked.Topics == nil && !hungUp.Swap(true) {
				return embedded.DropResponse
			}
			return embedded.NoFault
		})
		if seen, err := clientOf(t, c).Describe(t.Context()); err != nil || len(seen.Topics) != 1 || !hungUp.Load() {
			t.Errorf("%v, %+v", err, seen)
		}
	})
}

func TestABrokerWithOldMetadataIsPassedOver(t *testing.T) {
	withOrders(t, func(t *testing.T, c *embedded.Cluster) {
		client := clientOf(t, c)
		if err := c.FreezeMetadata(2); err != nil {
			t.Fatal(err)
		}
		if err := c.Stop(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		var leaders []model.BrokerID
		for range 30 {
			seen, err := client.Describe(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			leaders = append(leaders, seen.Topics[0].Partitions[0].Leader())
		}
		if changes := slices.Compact(leaders); len(changes) > 2 || changes[len(changes)-1] != 2 {
			t.Errorf("the leader seems to go %v", changes)
		}
	})
}

func TestASilentControllerIsNamed(t *testing.T) {
	withOrders(t, func(t *testing.T, c *embedded.Cluster) {
		c.Intercept(func(_ model.BrokerID, request kmsg.Request) embedded.Fault {
			if request.Key() == kmsg.ListPartitionReassignments.Int16() {
				return embedded.HoldResponse
			}
			return embedded.NoFault
		})
		if _, err := clientOf(t, c).Describe(t.Context()); err == nil || !strings.Contains(err.Error(), "the controller does not") {
			t.Error(err)
		}
	})
}
