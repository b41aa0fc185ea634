package embedded

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"evenkeel/internal/embedded/sim"
	"evenkeel/internal/testbed"
)

// maxRequestBytes is Kafka's socket.request.max.bytes.
const maxRequestBytes = 100 << 20

// endpoint is a broker's place on the network.
type endpoint struct {
	broker *sim.Broker
	addr   testbed.Port
	host   string
	port   int32
	frozen []kmsg.MetadataResponseTopic // what it lists in place of the truth, if anything

	// open lasts from a start of the broker to its end, which closes its listener and connections.
	open     context.Context
	close    context.CancelFunc
	listener net.Listener
}

func (c *Cluster) addEndpoint(b *sim.Broker) (err error) {
	e := &endpoint{broker: b, addr: testbed.Port{Addr: fmt.Sprintf("broker-%d.embedded.invalid:9092", b.ID)}}
	c.endpoints[b.ID] = e
	if !c.options.InMemory {
		if e.addr, err = testbed.ReservePort(); err != nil {
			return err
		}
	}
	host, port, _ := net.SplitHostPort(e.addr.Addr)
	number, _ := strconv.Atoi(port)
	e.host, e.port = host, int32(number)
	return nil
}

func (c *Cluster) listen(e *endpoint) error {
	var listener net.Listener
	if !c.options.InMemory {
		var err error
		if listener, err = e.addr.Listen(); err != nil {
			return err
		}
	}
	open, cancel := context.WithCancel(context.Background())
	if e.open, e.close, e.listener = open, cancel, listener; listener == nil {
		return nil
	}
	c.connections.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c.connections.Go(func() { c.serve(open, e.broker, conn) })
		}
	})
	return nil
}

func (e *endpoint) hangUp() {
	if e.open == nil {
		return
	}
	if e.listener != nil {
		e.listener.Close()
	}
	e.close()
	e.open = nil
}

func (c *Cluster) hangUpEnded() {
	for _, b := range c.sim.Brokers {
		if !b.Running {
			c.endpoints[b.ID].hangUp()
		}
	}
}

// Bootstrap lists the addresses of the running brokers.
func (c *Cluster) Bootstrap() (addrs []string) {
	defer c.lock()()
	for _, b := range c.sim.Brokers {
		if b.Running {
			addrs = append(addrs, c.endpoints[b.ID].addr.Addr)
		}
	}
	return addrs
}

// ClientOptions connects a client to the cluster.
func (c *Cluster) ClientOptions() []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(c.Bootstrap()...)}
	if c.options.InMemory {
		options = append(options, kgo.Dialer(c.Dial))
	}
	return options
}

// Dial connects to a broker's address in memory. It suits kgo.Dialer.
func (c *Cluster) Dial(_ context.Context, network, addr string) (net.Conn, error) {
	defer c.lock()()
	for _, e := range c.endpoints {
		if open := e.open; e.addr.Addr == addr && open != nil {
			client, server := net.Pipe()
			c.connections.Go(func() { c.serve(open, e.broker, server) })
			return pipe{client}, nil
		}
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
}

// pipe fails as a socket does once its other end has closed, so that a client retries in the same way.
type pipe struct{ net.Conn }

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.Conn.Write(data)
	if errors.Is(err, io.ErrClosedPipe) {
		err = &net.OpError{Op: "write", Net: "pipe", Err: os.NewSyscallError("write", syscall.EPIPE)}
	}
	return n, err
}

// call is one request's circumstances.
type call struct {
	open     context.Context
	broker   *sim.Broker
	clientID string
}

// serve answers a connection's requests in order. Like Kafka, it hangs up on one that it cannot read.
func (c *Cluster) serve(open context.Context, b *sim.Broker, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(open, func() { conn.Close() })()
	for {
		correlationID, clientID, request, err := readRequest(conn)
		if err != nil {
			return
		}
		fault := c.faultOf(b, request)
		if fault == DropRequest {
			return
		}
		response, err := c.answer(call{open, b, clientID}, request)
		if err != nil || fault == DropResponse {
			return
		}
		if fault == HoldResponse {
			_, _ = io.Copy(io.Discard, conn) // until either side hangs up
			return
		}
		if response != nil && writeResponse(conn, correlationID, response) != nil {
			return
		}
	}
}

func (c *Cluster) faultOf(b *sim.Broker, request kmsg.Request) Fault {
	c.mu.Lock()
	interceptor := c.interceptor
	c.mu.Unlock()
	if interceptor == nil {
		return NoFault
	}
	return interceptor(b.ID, request)
}

func readRequest(conn io.Reader) (correlationID int32, clientID string, request kmsg.Request, err error) {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return 0, "", nil, err
	}
	if size > maxRequestBytes {
		return 0, "", nil, errors.New("the request is too long")
	}
	frame := kbin.Reader{Src: make([]byte, size)}
	if _, err := io.ReadFull(conn, frame.Src); err != nil {
		return 0, "", nil, err
	}
	if request = kmsg.RequestForKey(frame.Int16()); request == nil {
		return 0, "", nil, errors.New("the request's key is unknown")
	}
	request.SetVersion(frame.Int16())
	correlationID, clientID = frame.Int32(), text(frame.NullableString())
	if request.IsFlexible() {
		kmsg.SkipTags(&frame)
	}
	return correlationID, clientID, request, cmp.Or(frame.Complete(), request.ReadFrom(frame.Src))
}

func writeResponse(conn io.Writer, correlationID int32, response kmsg.Response) error {
	frame := kbin.AppendInt32(make([]byte, 4, 1024), correlationID)
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0) // no tagged fields
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := conn.Write(frame)
	return err
}
