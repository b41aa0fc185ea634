package e2e

import (
	"slices"
	"strings"
	"testing"

	"evenkeel/broker/admin"
	"evenkeel/executor/throttle"
	"evenkeel/internal/testbed"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func outcomeIs(outcome string) func(*v1.Status) bool {
	return func(s *v1.Status) bool { return s.GetVerdict().GetOutcome() == outcome }
}

func brokerIn(s *v1.Status, id model.BrokerID) *v1.Broker {
	if i := slices.IndexFunc(s.GetBrokers(), func(b *v1.Broker) bool { return b.GetId() == int32(id) }); i >= 0 {
		return s.GetBrokers()[i]
	}
	return nil
}

func copying(s *v1.Status) bool { return s.GetRun().GetRun().GetProgress().GetCopiedBytes() > 0 }

func knowsEveryLoad(s *v1.Status) bool {
	return !slices.ContainsFunc(s.GetBrokers(), func(b *v1.Broker) bool { return b.GetSource() != string(model.SourceSidecar) }) &&
		!slices.ContainsFunc(s.GetAssessment().GetGoals(), (*v1.Standing).GetUnknown)
}

func runHasEnded(s *v1.Status) bool { return s.GetRun().GetRun().GetResult() != "" }

func checkEmpty(t *testing.T, cluster testbed.Cluster, id model.BrokerID) {
	t.Helper()
	for topic, p := range describe(t, cluster).Partitions {
		if slices.Contains(p.Holders(), id) {
			t.Errorf("broker %d holds %s", id, topic.Key(p))
		}
	}
}

func checkNoThrottleIsLeft(t *testing.T, cluster testbed.Cluster) {
	client := must(admin.Connect(admin.Config{Seeds: cluster.Bootstrap()}))
	defer client.Close()
	for setting, value := range must(client.ReadSettings(t.Context(), throttle.AllSettings(describe(t, cluster)))) {
		if value.Own {
			t.Errorf("%s is left at %+v", setting, value)
		}
	}
}
