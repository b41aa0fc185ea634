package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
	"time"
)

// Port is a loopback TCP port that stays a broker's own while the broker is not listening on it.
type Port struct {
	Addr string
	// claim holds the UDP port of the same number, which keeps other test beds off this one.
	claim net.PacketConn
}

// ReservePort picks a free port below the range that the system hands to connections and anonymous listeners.
func ReservePort() (Port, error) {
	const first, count = 20000, 12000
	var err error
	for range 100 {
		port := Port{Addr: fmt.Sprintf("127.0.0.1:%d", first+rand.N(count))}
		if port.claim, err = net.ListenPacket("udp", port.Addr); err != nil {
			continue
		}
		var trial net.Listener
		if trial, err = net.Listen("tcp", port.Addr); err == nil {
			return port, trial.Close()
		}
		port.Release()
	}
	return Port{}, fmt.Errorf("no free port: %w", err)
}

// Listen listens on the port. An earlier listener can linger after it is closed, in a child process
// that is between fork and exec, so it waits a little for that.
func (p Port) Listen() (net.Listener, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		listener, err := net.Listen("tcp", p.Addr)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}

// Release gives the port up.
func (p Port) Release() {
	if p.claim != nil {
		p.claim.Close()
	}
}
