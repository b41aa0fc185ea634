package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// lockSession is how long Kafka keeps a silent holder. It outlasts the death of the group's coordinator.
	lockSession = 30 * time.Second
	// lockLease is how long a heartbeat entitles the holder to act. The rest of the session is for requests in flight.
	lockLease     = lockSession - 5*time.Second
	lockHeartbeat = time.Second
	lockProtocol  = "evenkeel-lock"
)

// Lock lets one daemon act on a cluster. It is a consumer group without topics, whose assignment names the holder.
type Lock struct {
	kafka kmsg.Requestor
	group string
	self  contender

	member     string // only Keep and Release use these two
	generation int32

	mutex     sync.Mutex
	holder    contender
	confirmed time.Time // when the last request that confirmed the holder was sent
	trouble   error
}

// contender is a member's metadata in the group, and as the assignment, the holder.
type contender struct {
	Instance string `json:"instance"`
	Name     string `json:"name"`
	HeldIn   int32  `json:"heldIn,omitempty"` // the last generation in which it held the lock
}

// Lock prepares a contender for the lock. A daemon that comes back with the same instance id has its place back
// at once. The name is what other daemons call this one.
func (c *Client) Lock(group, instance, name string) *Lock {
	return &Lock{kafka: c.kafka, group: group, self: contender{Instance: instance, Name: name}}
}

// Check returns nil while this daemon may act, and otherwise says why it may not.
func (l *Lock) Check() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	fresh := time.Since(l.confirmed) < lockLease
	switch {
	case fresh && l.holder.Instance == l.self.Instance:
		return nil
	case fresh:
		return fmt.Errorf("the daemon %s holds the lock", l.holder.Name)
	case l.trouble != nil:
		return fmt.Errorf("cannot get the lock, consumer group %s: %w", l.group, l.trouble)
	}
	return fmt.Errorf("waiting for the lock, consumer group %s", l.group)
}

// Taken reports whether another daemon is known to hold the lock.
func (l *Lock) Taken() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return time.Since(l.confirmed) < lockLease && l.holder.Instance != l.self.Instance || errors.Is(l.trouble, errTwin)
}

// Keep contends for the lock until ctx ends. Unless it is then released, Kafka keeps this daemon's place for a session.
func (l *Lock) Keep(ctx context.Context) {
	for next := l.join; ; {
		err := next(ctx)
		wait := lockHeartbeat
		switch {
		case err == nil:
			next = l.heartbeat
		case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.MemberIDRequired):
			next, wait, err = l.join, 0, nil
		case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration):
			l.forfeit()
			next = l.join
		case errors.Is(err, kerr.FencedInstanceID):
			l.forfeit()
			next, err = l.outwaitTwin, errTwin
		}
		l.mutex.Lock()
		l.trouble = err
		l.mutex.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

var errTwin = errors.New("another daemon runs on a copy of this data dir")

// outwaitTwin joins once the daemon with the same instance id has gone. Joining sooner would throw that one out in turn.
func (l *Lock) outwaitTwin(ctx context.Context) error {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{l.group}
	response, err := request.RequestWith(ctx, l.kafka)
	if err != nil {
		return err
	}
	for _, group := range response.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		for _, member := range group.Members {
			if text(member.InstanceID) == l.self.Instance {
				return errTwin
			}
		}
	}
	return l.join(ctx)
}

func (l *Lock) join(ctx context.Context) error {
	metadata, err := json.Marshal(l.self)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group, request.MemberID, request.InstanceID = l.group, l.member, &l.self.Instance
	request.SessionTimeoutMillis = int32(lockSession.Milliseconds())
	request.RebalanceTimeoutMillis = request.SessionTimeoutMillis // a holder that misses a rebalance has no lease left
	request.ProtocolType = lockProtocol
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: lockProtocol, Metadata: metadata}}
	joined, err := request.RequestWith(ctx, l.kafka)
	if err != nil {
		return err
	}
	if joined.MemberID != "" {
		l.member = joined.MemberID
	}
	if err := kerr.ErrorForCode(joined.ErrorCode); err != nil {
		return err
	}
	l.generation = joined.Generation
	return l.sync(ctx, joined)
}

func (l *Lock) sync(ctx context.Context, joined *kmsg.JoinGroupResponse) error {
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.InstanceID = l.group, l.member, &l.self.Instance
	request.Generation, request.ProtocolType, request.Protocol = l.generation, joined.ProtocolType, joined.Protocol
	if joined.LeaderID == l.member && !joined.SkipAssignment {
		assignment, err := json.Marshal(l.elect(joined.Members))
		if err != nil {
			return err
		}
		for _, member := range joined.Members {
			request.GroupAssignment = append(request.GroupAssignment,
				kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: assignment})
		}
	}
	sent := time.Now()
	synced, err := request.RequestWith(ctx, l.kafka)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(synced.ErrorCode); err != nil {
		return err
	}
	var holder contender
	if err := json.Unmarshal(synced.MemberAssignment, &holder); err != nil {
		return fmt.Errorf("its assignment names no holder: %w", err)
	}
	l.self.HeldIn = 0
	if holder.Instance == l.self.Instance {
		l.self.HeldIn = l.generation
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.holder, l.confirmed = holder, sent
	return nil
}

// elect keeps the latest holder. Without one, the lock goes to the group's leader, who is the caller.
func (l *Lock) elect(members []kmsg.JoinGroupResponseMember) contender {
	holder := l.self
	for _, member := range members {
		var other contender
		if json.Unmarshal(member.ProtocolMetadata, &other) == nil && other.HeldIn > holder.HeldIn {
			holder = other
		}
	}
	return holder
}

func (l *Lock) heartbeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.InstanceID = l.group, l.member, &l.self.Instance
	request.Generation = l.generation
	sent := time.Now()
	response, err := request.RequestWith(ctx, l.kafka)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.confirmed = sent
	return nil
}

// forfeit gives up the membership, and with it any claim to the lock.
func (l *Lock) forfeit() {
	l.member, l.self.HeldIn = "", 0
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.confirmed = time.Time{}
}

// Release lets a standby take over at once, and must not be called before Keep has returned.
// If Kafka does not hear it, the session runs out instead.
func (l *Lock) Release(ctx context.Context) {
	member := l.member
	l.forfeit()
	if member == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lockHeartbeat)
	defer cancel()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = l.group
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: member, InstanceID: &l.self.Instance}}
	_, _ = request.RequestWith(ctx, l.kafka)
}
