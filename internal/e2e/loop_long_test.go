//go:build long

package e2e

import (
	"testing"

	"evenkeel/internal/realkafka/kafkatest"
)

func TestRollingRestartOfKafkaMovesNothing(t *testing.T) {
	checkRollingRestartMovesNothing(t, kafkatest.Start(t, twoRacks()))
}
