// Package kafkatest gives a test a real Kafka cluster, or skips the test where there can be none.
package kafkatest

import (
	"errors"
	"os"
	"testing"

	"evenkeel/internal/realkafka"
	"evenkeel/internal/testbed"
)

// Start starts a cluster that is closed when the test ends; subtests can share it.
// The test is skipped under -short. It is also skipped where Kafka cannot be had,
// unless EVENKEEL_REQUIRE_KAFKA=1 makes that a failure.
func Start(t testing.TB, spec testbed.Spec) *realkafka.Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("real Kafka does not run under -short")
	}
	cluster, err := realkafka.Start(t.Context(), spec)
	if errors.Is(err, realkafka.ErrUnavailable) && os.Getenv("EVENKEEL_REQUIRE_KAFKA") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}
