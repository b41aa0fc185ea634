package proto

import (
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"evenkeel/model"
	evenkeelv1 "evenkeel/proto/evenkeel/v1"
)

// SidecarServer hands each report that arrives to Accept, and a refusal back to its sidecar.
type SidecarServer struct {
	evenkeelv1.UnimplementedSidecarServiceServer
	Accept func(model.Report) error
}

// Report serves one sidecar until it hangs up or is refused.
func (s SidecarServer) Report(stream evenkeelv1.SidecarService_ReportServer) error {
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.Accept(reportOf(request)); err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		if err := stream.Send(&evenkeelv1.ReportResponse{}); err != nil {
			return err
		}
	}
}

// ReportRequest is the report as it is sent.
func ReportRequest(r model.Report) *evenkeelv1.ReportRequest {
	request := &evenkeelv1.ReportRequest{
		Broker: int32(r.Broker), ClusterId: r.ClusterID, AgeSeconds: r.Age.Seconds(), Problem: r.Problem,
		Cores: r.Machine.Cores, LinkBytesPerSec: r.Machine.LinkBytesPerSec, StatedDiskBytes: r.Machine.StatedDiskBytes,
	}
	for _, v := range r.Machine.Volumes {
		request.Volumes = append(request.Volumes, &evenkeelv1.ReportRequest_Volume{Dirs: v.Dirs, TotalBytes: v.TotalBytes, UsableBytes: v.UsableBytes})
	}
	a := r.Activity
	if a == nil {
		return request
	}
	request.Activity = &evenkeelv1.ReportRequest_Activity{
		IntervalSeconds: a.Interval.Seconds(), HandlersBusy: a.HandlersBusy, ProcessCores: a.ProcessCores, Cores: a.Cores,
		BytesInPerSec: a.BytesInPerSec, BytesOutPerSec: a.BytesOutPerSec, ProduceSeconds: a.ProduceSeconds, IsrShrinksPerSec: a.ISRShrinksPerSec,
	}
	for _, t := range a.Topics {
		request.Activity.Topics = append(request.Activity.Topics, &evenkeelv1.ReportRequest_Topic{
			Name: t.Name, Interrupted: t.Interrupted, BytesInPerSec: t.BytesInPerSec, BytesOutPerSec: t.BytesOutPerSec,
			MessagesPerSec: t.MessagesPerSec, RequestsPerSec: t.RequestsPerSec, RemoteBytes: t.RemoteBytes,
		})
	}
	return request
}

func reportOf(request *evenkeelv1.ReportRequest) model.Report {
	duration := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	r := model.Report{
		Broker: model.BrokerID(request.Broker), ClusterID: request.ClusterId, Age: duration(request.AgeSeconds), Problem: request.Problem,
		Machine: model.Machine{Cores: request.Cores, LinkBytesPerSec: request.LinkBytesPerSec, StatedDiskBytes: request.StatedDiskBytes},
	}
	for _, v := range request.Volumes {
		r.Machine.Volumes = append(r.Machine.Volumes, model.Volume{Dirs: v.Dirs, TotalBytes: v.TotalBytes, UsableBytes: v.UsableBytes})
	}
	a := request.Activity
	if a == nil {
		return r
	}
	r.Activity = &model.Activity{
		Interval: duration(a.IntervalSeconds), HandlersBusy: a.HandlersBusy, ProcessCores: a.ProcessCores, Cores: a.Cores,
		BytesInPerSec: a.BytesInPerSec, BytesOutPerSec: a.BytesOutPerSec, ProduceSeconds: a.ProduceSeconds, ISRShrinksPerSec: a.IsrShrinksPerSec,
	}
	for _, t := range a.Topics {
		r.Activity.Topics = append(r.Activity.Topics, model.TopicActivity{
			Name: t.Name, Interrupted: t.Interrupted, BytesInPerSec: t.BytesInPerSec, BytesOutPerSec: t.BytesOutPerSec,
			MessagesPerSec: t.MessagesPerSec, RequestsPerSec: t.RequestsPerSec, RemoteBytes: t.RemoteBytes,
		})
	}
	return r
}
