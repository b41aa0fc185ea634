package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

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
