package embedded

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
	"evenkeel/internal/testbed"
)

// api is one kind of request that the cluster serves.
type api struct {
	oldest, newest int16
	newestIn39     int16
	writes         bool
	handle         handler
}

type handler func(*Cluster, call, kmsg.Request, kmsg.Response)

// handle adapts a handler that fills in its own type of response. It runs under the cluster's lock.
func handle[Request kmsg.Request, Response kmsg.Response](f func(*Cluster, call, Request, Response)) handler {
	return func(c *Cluster, from call, request kmsg.Request, response kmsg.Response) {
		f(c, from, request.(Request), response.(Response))
	}
}

var apis = map[kmsg.Key]api{
	kmsg.ApiVersions:                {0, 4, 4, false, nil},
	kmsg.Metadata:                   {1, 13, 12, false, handle((*Cluster).metadata)},
	kmsg.DescribeCluster:            {0, 2, 1, false, handle((*Cluster).describeCluster)},
	kmsg.UnregisterBroker:           {0, 0, 0, true, handle((*Cluster).unregisterBroker)},
	kmsg.CreateTopics:               {2, 7, 7, true, handle((*Cluster).createTopics)},
	kmsg.DeleteTopics:               {1, 6, 6, true, handle((*Cluster).deleteTopics)},
	kmsg.CreatePartitions:           {0, 3, 3, true, handle((*Cluster).createPartitions)},
	kmsg.AlterPartitionAssignments:  {0, 1, 0, true, handle((*Cluster).reassign)},
	kmsg.ListPartitionReassignments: {0, 0, 0, false, handle((*Cluster).listReassignments)},
	kmsg.ElectLeaders:               {0, 2, 2, true, handle((*Cluster).electLeaders)},
	kmsg.DescribeConfigs:            {1, 4, 4, false, handle((*Cluster).describeConfigs)},
	kmsg.IncrementalAlterConfigs:    {0, 1, 1, true, handle((*Cluster).alterConfigs)},
	kmsg.DescribeLogDirs:            {1, 5, 4, false, handle((*Cluster).describeLogDirs)},
	kmsg.AlterReplicaLogDirs:        {1, 2, 2, true, handle((*Cluster).alterLogDirs)},
	kmsg.ListOffsets:                {1, 11, 9, false, handle((*Cluster).listOffsets)},
	kmsg.InitProducerID:             {0, 5, 5, false, handle((*Cluster).initProducerID)},
	kmsg.Produce:                    {3, 11, 11, false, handle((*Cluster).produce)},
	kmsg.Fetch:                      {4, 12, 12, false, handle((*Cluster).fetch)},
	kmsg.FindCoordinator:            {0, 6, 6, false, handle((*Cluster).findCoordinator)},
	kmsg.JoinGroup:                  {4, 9, 9, false, handle((*Cluster).joinGroup)},
	kmsg.SyncGroup:                  {0, 5, 5, false, handle((*Cluster).syncGroup)},
	kmsg.Heartbeat:                  {0, 4, 4, false, handle((*Cluster).heartbeat)},
	kmsg.LeaveGroup:                 {3, 5, 5, false, handle((*Cluster).leaveGroup)},
	kmsg.DescribeGroups:             {0, 6, 5, false, handle((*Cluster).describeGroups)},
}

func (c *Cluster) newest(a api) int16 {
	if c.options.Kafka39 {
		return a.newestIn39
	}
	return a.newest
}

// answer handles a request. The response is nil where the protocol has none.
func (c *Cluster) answer(from call, request kmsg.Request) (kmsg.Response, error) {
	key := kmsg.Key(request.Key())
	a, known := apis[key]
	supported := known && a.oldest <= request.GetVersion() && request.GetVersion() <= c.newest(a)
	if key == kmsg.ApiVersions {
		return c.apiVersions(request.GetVersion(), supported), nil
	}
	if !supported {
		return nil, fmt.Errorf("%s v%d is not served", key.Name(), request.GetVersion())
	}
	defer c.lock()()
	if err := from.open.Err(); err != nil {
		return nil, err
	}
	if a.writes {
		c.writes++
	}
	response := request.ResponseKind()
	a.handle(c, from, request, response)
	if produce, ok := request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		response = nil
	}
	return response, from.open.Err()
}

func (c *Cluster) apiVersions(version int16, supported bool) kmsg.Response {
	response := kmsg.NewPtrApiVersionsResponse()
	keys := slices.Sorted(maps.Keys(apis))
	if response.Version = version; !supported {
		response.Version, response.ErrorCode, keys = 0, kerr.UnsupportedVersion.Code, []kmsg.Key{kmsg.ApiVersions}
	}
	for _, key := range keys {
		response.ApiKeys = append(response.ApiKeys,
			kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MinVersion: apis[key].oldest, MaxVersion: c.newest(apis[key])})
	}
	return response
}

// pause lets go of the lock for a moment of the wall clock, for a handler that waits on other clients.
// It reports whether the broker is still running.
func (c *Cluster) pause(from call, d time.Duration) bool {
	c.mu.Unlock()
	err := testbed.Sleep(from.open, d)
	c.lock()
	return err == nil
}

// code gives an error's number in the protocol.
func code(err error) int16 {
	if err == nil {
		return 0
	}
	if known, ok := errors.AsType[*kerr.Error](err); ok {
		return known.Code
	}
	return kerr.UnknownServerError.Code
}

// outcome gives an error's number and message.
func outcome(err error) (int16, *string) {
	if refusal, ok := errors.AsType[*sim.Refusal](err); ok {
		return refusal.Code.Code, &refusal.Reason
	}
	return code(err), nil
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}

func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
