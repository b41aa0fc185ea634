package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"evenkeel/model"

	"github.com/twmb/franz-go/pkg/kerr"
)

// unreachable says in an operator's terms why the cluster gave no answer.
func (c *Client) unreachable(err error) error {
	at := strings.Join(c.seeds, ",")
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot reach Kafka at %s: cannot resolve %s: %s", at, lookup.Name, lookup.Err)
	}
	if timedOut(err) {
		return fmt.Errorf("cannot reach Kafka at %s: no answer in time", at)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("cannot reach Kafka at %s: it hung up in mid-answer, as a TLS port does on a plain client; is --command-config missing?", at)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", at, err)
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

// refused turns the error code of a reply into an error that names what was asked, or nil.
func refused(what string, code int16) error {
	switch err := kerr.ErrorForCode(code); {
	case denied(code):
		return fmt.Errorf("%s: %w `evenkeel doctor` names the missing ACL", what, err)
	case err != nil:
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

var errNoAnswer = errors.New("no answer from Kafka")

// unanswered is the error of an item that a reply leaves out, given that of the whole request.
func unanswered(err error) error {
	if err == nil {
		return errNoAnswer
	}
	return classify(err, "")
}

// classify marks the errors after which Kafka is sure not to make the change.
func classify(err error, message string) error {
	code, coded := errors.AsType[*kerr.Error](err)
	if !coded || code.Retriable || code == kerr.UnknownServerError {
		return err
	}
	if message == "" {
		message = code.Description
	}
	return fmt.Errorf("%w with %s: %s", model.ErrRefused, code.Message, message)
}

func denied(code int16) bool {
	return code == kerr.ClusterAuthorizationFailed.Code || code == kerr.TopicAuthorizationFailed.Code || code == kerr.GroupAuthorizationFailed.Code
}
