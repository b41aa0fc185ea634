package api

import (
	"fmt"
	"maps"
	"sync"

	"evenkeel/model"
	"evenkeel/proto"
	v1 "evenkeel/proto/evenkeel/v1"
)

// maxReportBytes is enough for 25,000 busy topics on one broker, with the longest names.
const maxReportBytes = 8 << 20

// sidecars is the SidecarService. It lets one stream at a time speak for a broker.
type sidecars struct {
	v1.UnimplementedSidecarServiceServer
	accept func(model.Report) error

	mutex  sync.Mutex
	claims map[model.BrokerID]*claim
}

// claim is a stream's hold on a broker's id.
type claim struct {
	stream v1.SidecarService_ReportServer
	rival  string // who else has reported under the id since the stream last did
}

func (s *sidecars) Report(stream v1.SidecarService_ReportServer) error {
	defer s.release(stream)
	return proto.SidecarServer{Accept: func(r model.Report) error { return s.take(stream, r) }}.Report(stream)
}

// take believes neither of two sidecars that are both alive: there is no telling which of them is the broker's own.
// A refused sidecar tries again within seconds, so it shows between any two reports of the other.
func (s *sidecars) take(stream v1.SidecarService_ReportServer, r model.Report) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	caller, held := callerOf(stream.Context()), s.claims[r.Broker]
	switch {
	case held == nil:
	case held.stream != stream:
		held.rival = caller
		return fmt.Errorf("another sidecar, with the %s, reports as broker %d", callerOf(held.stream.Context()), r.Broker)
	case held.rival != "":
		r = model.Report{Broker: r.Broker, ClusterID: r.ClusterID,
			Problem: fmt.Sprintf("two sidecars report as this broker, and neither is believed: %s, and %s", caller, held.rival)}
	}
	err := s.accept(r)
	if err == nil {
		s.claims[r.Broker] = &claim{stream: stream}
	}
	return err
}

func (s *sidecars) release(stream v1.SidecarService_ReportServer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.claims, func(_ model.BrokerID, held *claim) bool { return held.stream == stream })
}
