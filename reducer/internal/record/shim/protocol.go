package shim

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

// An Operation is what a message asks for. The numbers are those of c/client.h.
type Operation uint64

// Each comment gives a request's values, then after the arrow those of the reply,
// which come after its status. A module, a function and a shadow (the host's
// twin of a variable) are whatever pointers the program knows them by.
const (
	done     Operation = iota
	Image              // module, address of its image
	Function           // module, function; with a name
	Variable           // module, shadow; with a name
	Track              // address, size: memory that the recorder does not hold itself
	Free               // address
	Launch             // function, grid (3), block (3), shared bytes, pointers to the arguments, or else the arguments
	Finished           // the launch's status on a real device

	// Only the stand-in sends these.
	Allocate  // size -> address
	Copy      // to, from, size
	Fill      // to, value, its width, count
	Symbol    // module and a name, or else 0 and a shadow -> address, size
	Parameter // function, index -> offset, size
	Cubin     // module, where to put it or 0, whether no other image is left -> size
	WarpSize  // -> lanes
	Status

	// The recorder sends these while the program waits for a reply.
	read
	write
	readDevice
	locate
)

// A Code is the status of a call, as CUDA and HIP both number it.
type Code uint64

// The codes that the stand-in returns.
const (
	Success              Code = 0
	InvalidValue         Code = 1
	OutOfMemory          Code = 2
	InvalidConfiguration Code = 9
	NotFound             Code = 500
	IllegalAddress       Code = 700
	AssertionFailed      Code = 710
	MisalignedAddress    Code = 716
	LaunchFailed         Code = 719
	NotSupported         Code = 801
)

// A Request is one call of the program.
type Request struct {
	Operation Operation
	Values    [10]uint64
	Name      string
}

// A Reply ends a Request.
type Reply struct {
	Code   Code
	Values [2]uint64
}

type header struct {
	Operation Operation
	Values    [10]uint64
	Length    uint64
}

// chunkBytes bounds what one message carries.
const chunkBytes = 4 << 20

// A Conn is the connection of one process. As an io.ReaderAt it is the
// process's memory, which can be reached between Next and Reply.
type Conn struct {
	conn net.Conn
	in   *bufio.Reader
}

// NewConn wraps a connection that a library made.
func NewConn(conn net.Conn) *Conn { return &Conn{conn, bufio.NewReader(conn)} }

// Next waits for the process's next call.
func (c *Conn) Next() (Request, error) {
	var h header
	if err := binary.Read(c.in, binary.NativeEndian, &h); err != nil {
		return Request{}, err
	}
	if h.Length > chunkBytes {
		return Request{}, fmt.Errorf("a name of %d bytes", h.Length)
	}
	name := make([]byte, h.Length)
	_, err := io.ReadFull(c.in, name)
	return Request{h.Operation, h.Values, string(name)}, err
}

// Reply lets the process go on.
func (c *Conn) Reply(r Reply) error {
	return c.send(done, nil, uint64(r.Code), r.Values[0], r.Values[1])
}

func (c *Conn) send(operation Operation, payload []byte, values ...uint64) error {
	h := header{Operation: operation, Length: uint64(len(payload))}
	copy(h.Values[:], values)
	head, _ := binary.Append(nil, binary.NativeEndian, &h) // its size is fixed
	_, err := (&net.Buffers{head, payload}).WriteTo(c.conn)
	return err
}

// call has the process do something, and returns the first value of its reply.
func (c *Conn) call(operation Operation, payload, into []byte, values ...uint64) (uint64, error) {
	if err := c.send(operation, payload, values...); err != nil {
		return 0, err
	}
	var h header
	if err := binary.Read(c.in, binary.NativeEndian, &h); err != nil {
		return 0, fmt.Errorf("the program ended in a call to the GPU runtime: %w", io.ErrUnexpectedEOF)
	}
	if h.Values[0] != 0 {
		return 0, fmt.Errorf("reading device memory at %#x gave error %d", values[0], h.Values[0])
	}
	_, err := io.ReadFull(c.in, into)
	return h.Values[1], err
}

func (c *Conn) fetch(operation Operation, p []byte, address int64) (n int, err error) {
	for n < len(p) {
		chunk := p[n:min(n+chunkBytes, len(p))]
		if _, err := c.call(operation, nil, chunk, uint64(address)+uint64(n), uint64(len(chunk))); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// ReadAt reads the host's memory. The process ends if the address is bad.
func (c *Conn) ReadAt(p []byte, address int64) (int, error) { return c.fetch(read, p, address) }

// WriteAt writes the host's memory.
func (c *Conn) WriteAt(p []byte, address int64) (int, error) {
	_, err := c.call(write, p, nil, uint64(address))
	return len(p), err
}

// Device returns the memory of the real device, during a watcher's Launch.
func (c *Conn) Device() io.ReaderAt { return deviceMemory{c} }

type deviceMemory struct{ c *Conn }

func (d deviceMemory) ReadAt(p []byte, address int64) (int, error) {
	return d.c.fetch(readDevice, p, address)
}

// Locate returns a variable's address on the real device, or 0, during a watcher's Launch.
func (c *Conn) Locate(module, shadow uint64, name string) (uint64, error) {
	return c.call(locate, []byte(name), nil, module, shadow)
}
