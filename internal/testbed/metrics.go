package testbed

import (
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/common/expfmt"
	prom "github.com/prometheus/common/model"

	"evenkeel/model"
)

// Metrics is one scrape. Series are keyed as Prometheus prints them: name{label="a", other="b"}.
type Metrics map[string]float64

// Scrape reads a broker's metrics.
func Scrape(ctx context.Context, c Cluster, id model.BrokerID) (Metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, MetricsURL(c, id), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.HTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("metrics of broker %d: %s", id, response.Status)
	}
	parser := expfmt.NewTextParser(prom.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, fmt.Errorf("metrics of broker %d: %w", id, err)
	}
	metrics := Metrics{}
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, fmt.Errorf("metrics of broker %d: %w", id, err)
		}
		for _, sample := range samples {
			metrics[sample.Metric.String()] = float64(sample.Value)
		}
	}
	return metrics, nil
}

// CopiedBytes is Kafka's own count of the bytes that the running brokers have fetched for reassignments,
// each since it started. Records that are produced while a partition moves count too.
func CopiedBytes(ctx context.Context, c Cluster) (float64, error) {
	var total float64
	for _, id := range c.Running() {
		metrics, err := Scrape(ctx, c, id)
		if err != nil {
			return 0, err
		}
		total += metrics["kafka_server_brokertopicmetrics_reassignmentbytesin_total"]
	}
	return total, nil
}
