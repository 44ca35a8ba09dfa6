package shim

import (
	"bufio"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"io"
	"net"
)

// An operation is what a message asks for.
type operation uint64

const (
	// The program sends these, and waits for a return.
	opHello  operation = iota // words: its process, and the one it was forked from; payload: the hostSymbols
	opLoaded                  // address: where an object is loaded; payload: its path
	opCalled                  // caller, words; payload: the function's name, or else address: its hook

	// The recorder sends these meanwhile.
	opRead  // address, length; the bytes come back bare
	opWrite // address; payload: the bytes
	opFlip  // address; payload: the bits to flip
	opCall  // address: a function; words; a return comes back

	opReturn // address: the result
)

// operationNames are those of the C side.
var operationNames = [...]string{
	opHello: "HELLO", opLoaded: "LOADED", opCalled: "CALLED", opRead: "READ", opWrite: "WRITE", opFlip: "FLIP",
	opCall: "CALL", opReturn: "RETURN",
}

// Words are the arguments of a call as the machine passes them: registers, then the stack.
type Words [16]uint64

type message struct {
	Operation operation
	Address   Address
	Length    uint64
	Caller    Address
	Words     Words
}

// maxPayloadBytes is far above any name or path.
const maxPayloadBytes = 1 << 20

// ErrGone is the error of all that a Thread is asked once its process has ended.
var ErrGone = errors.New("the program ended in a call to the GPU runtime")

// A Thread is a thread of the program. While it waits for the result of a call,
// it reads and writes the host's memory and calls functions for us.
type Thread struct {
	Process *Process

	in      *bufio.Reader
	out     *bufio.Writer
	gone    bool
	locking bool // it holds Process.mu
	answer  func(*Request) uint64
}

func newThread(conn net.Conn) *Thread {
	return &Thread{in: bufio.NewReader(conn), out: bufio.NewWriter(conn)}
}

// send only fills the buffer, so that a call's results and its return go out together.
func (t *Thread) send(m message, payload []byte) {
	_, _ = t.out.Write(bytesOf(&m)) // Flush has the error
	_, _ = t.out.Write(payload)
}

func (t *Thread) receive(into []byte) error {
	if t.gone || t.out.Flush() != nil {
		t.gone = true
		return ErrGone
	}
	if _, err := io.ReadFull(t.in, into); err != nil {
		t.gone = true
		return ErrGone
	}
	return nil
}

func (t *Thread) next() (m message, payload []byte, err error) {
	if err := t.receive(bytesOf(&m)); err != nil {
		return m, nil, err
	}
	if m.Length > maxPayloadBytes {
		t.gone = true
		return m, nil, ErrGone
	}
	payload = make([]byte, m.Length)
	return m, payload, t.receive(payload)
}

// serve answers the thread's calls, until it returns from one of ours.
func (t *Thread) serve() (uint64, error) {
	for {
		m, payload, err := t.next()
		if err != nil {
			return 0, err
		}
		if m.Operation == opReturn {
			return uint64(m.Address), nil
		}
		t.send(message{Operation: opReturn, Address: Address(t.handle(m, string(payload)))}, nil)
	}
}

func (t *Thread) handle(m message, text string) uint64 {
	if !t.locking {
		t.lock()
		defer t.unlock()
	}
	if m.Operation == opLoaded {
		t.loaded(text, m.Address)
		return 0
	}
	request := &Request{Symbol: text, Words: m.Words, Caller: m.Caller, thread: t}
	if h, patched := t.Process.hooks[m.Address]; patched {
		request.Symbol, request.hook = h.name, h
	}
	request.Name = plainName(request.Symbol)
	return t.answer(request)
}

func (t *Thread) lock() {
	t.Process.mu.Lock()
	t.Process.current, t.locking = t, true
}

func (t *Thread) unlock() {
	t.Process.current, t.locking = nil, false
	t.Process.mu.Unlock()
}

// ReadAt reads the host's memory. The process ends if the address is bad.
func (t *Thread) ReadAt(p []byte, address int64) (int, error) {
	t.send(message{Operation: opRead, Address: Address(address), Length: uint64(len(p))}, nil)
	if err := t.receive(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Write writes the host's memory. The process ends if the address is bad.
func (t *Thread) Write(address Address, data []byte) {
	t.send(message{Operation: opWrite, Address: address, Length: uint64(len(data))}, data)
}

// Update changes the host's memory from before to after. It leaves alone the
// bytes that are equal in both, as other threads may have written those.
func (t *Thread) Update(address Address, before, after []byte) {
	flips := make([]byte, len(after))
	subtle.XORBytes(flips, before, after)
	t.send(message{Operation: opFlip, Address: address, Length: uint64(len(flips))}, flips)
}

// Call has the thread call a function of integers and pointers. The calls of
// other threads wait meanwhile; its own are answered.
func (t *Thread) Call(function Address, args ...uint64) (uint64, error) {
	m := message{Operation: opCall, Address: function}
	copy(m.Words[:], args)
	t.send(m, nil)
	return t.serve()
}

// CallAside is Call for a function that may wait for another thread, as any of the
// program's own may. Other threads' calls are answered meanwhile, so state may change.
func (t *Thread) CallAside(function Address, args ...uint64) (uint64, error) {
	t.unlock()
	defer t.lock()
	return t.Call(function, args...)
}

func decodeAddresses(payload []byte) []Address {
	var addresses []Address
	for ; len(payload) >= 8; payload = payload[8:] {
		addresses = append(addresses, Address(binary.NativeEndian.Uint64(payload)))
	}
	return addresses
}
