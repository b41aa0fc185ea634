package observe

import (
	"context"
	"time"

	"evenkeel/model"
)

// oncePause lies between the two readings of each broker's offsets.
const oncePause = 4 * time.Second

// Once observes a cluster without a daemon, from two readings a few seconds apart. It logs the metrics that it cannot read.
func Once(ctx context.Context, kafka Kafka, options Options) (*model.Cluster, error) {
	o, err := New(kafka, options)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	c, err := o.describe(ctx)
	if err != nil {
		return nil, err
	}
	o.scrapers.scrape(ctx, c, fullPatience)
	again := time.After(oncePause)
	o.estimate(c.Clone(), o.readOffsets(ctx, c))
	select {
	case <-ctx.Done():
	case <-again:
	}
	offsets := o.readOffsets(ctx, c)
	o.scrapers.scrape(ctx, c, fullPatience)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	o.estimate(c, offsets)
	options.stateCapacities(c)
	return c, nil
}
