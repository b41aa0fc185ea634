package admin

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"evenkeel/model"
)

// askAgainAfter is how long a question that any broker can answer is left with one alone.
const askAgainAfter = 3 * time.Second

// firstAnswer asks a question that changes nothing, and asks it again while no answer comes. The client picks another
// broker each time, but by itself would spend all its patience on one that is silent.
func firstAnswer[R any](ctx context.Context, ask func(ctx context.Context, again bool) (R, error)) (none R, err error) {
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	type answer struct {
		response R
		err      error
	}
	const maxAsked = 3
	answers, asked, failed := make(chan answer, maxAsked), 0, 0
	for due := time.After(0); ; {
		select {
		case <-due:
			again := asked > 0
			go func() {
				response, err := ask(ctx, again)
				answers <- answer{response, err}
			}()
			if asked++; asked < maxAsked {
				due = time.After(askAgainAfter)
			}
		case a := <-answers:
			if failed++; a.err == nil || failed == asked {
				return a.response, a.err
			}
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// askBrokers sends a request to each broker, all at once and without retries. It returns the replies that came,
// and the first failure.
func askBrokers[R kmsg.Response](ctx context.Context, c *Client, ids []model.BrokerID, request func(model.BrokerID) kmsg.Request) (map[model.BrokerID]R, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	var (
		group   errgroup.Group
		mutex   sync.Mutex
		replies = map[model.BrokerID]R{}
	)
	for _, id := range ids {
		group.Go(func() error {
			reply, err := c.kafka.Broker(int(id)).Request(ctx, request(id))
			if err != nil {
				return fmt.Errorf("broker %d: %w", id, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			replies[id] = reply.(R)
			return nil
		})
	}
	err := group.Wait()
	return replies, err
}
