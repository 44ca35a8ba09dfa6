package shim

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/socket"
)

// A Request is one call of the program.
type Request struct {
	Name   string // without the suffix of a per-thread form
	Symbol string // with it
	Words  Words
	Caller Address // where the call returns to

	thread *Thread
	stack  Stack
	hook   hook // zero unless the function is one of a static runtime
}

// PerThread reports whether the call's default stream is the thread's own.
func (r *Request) PerThread() bool { return r.Name != r.Symbol }

// CUDA returns the major version of the runtime that the caller was built for, or 0.
func (r *Request) CUDA() int { return cmp.Or(r.hook.cuda, r.thread.Process.cuda) }

// Sibling returns a function of the runtime that the program meant to call, or 0.
// Each static runtime knows only the kernels that were registered with it.
func (r *Request) Sibling(name string) (Address, error) {
	if original, patched := r.hook.originals[name]; patched {
		return original, nil
	}
	return r.thread.Hidden(name)
}

// A Session answers the calls of one process, of one thread at a time.
type Session interface {
	// Attach returns what answers the calls of a new thread.
	Attach(*Thread) func(*Request) uint64
	// Fork returns the session of a child that goes on with the same program.
	Fork(child *Process) Session
	// Unseen is told of an object whose calls cannot be intercepted.
	Unseen(*Object)
	// End is called once the process has ended.
	End()
}

// A Process is a process of the program.
type Process struct {
	// BuiltWithSDK is set if it was linked to the libraries that WriteSDK writes.
	BuiltWithSDK bool
	PID          int

	server  *Server
	session Session
	threads int // guarded by the server's lock
	symbols []Address

	mu            sync.Mutex
	current       *Thread
	cuda          int // the major version of the runtime that it was built for, or 0
	objects       []*Object
	mapped        []mapping
	stackBuffer   Address
	catchesFaults bool
	providers     []string         // paths of the shared runtimes and drivers
	hooks         map[Address]hook // by what they pass to patched_entry
	hidden        map[string]Address
	strings       map[string]Address
}

// ReadAt reads the host's memory through the thread whose call is being answered.
func (p *Process) ReadAt(data []byte, address int64) (int, error) {
	return p.current.ReadAt(data, address)
}

// A Server answers the libraries of any number of processes.
type Server struct {
	*socket.Server
	kind  *Kind
	start func(context.Context, *Process) Session
	files fileCache

	mu        sync.Mutex
	processes map[uint64]*Process
}

// Listen starts a server for libraries of one kind. Start is called for each new process.
func Listen(ctx context.Context, path string, kind *Kind, start func(context.Context, *Process) Session) (*Server, error) {
	s := &Server{kind: kind, start: start, processes: map[uint64]*Process{}}
	var err error
	s.Server, err = socket.Listen(ctx, path, s.serve)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	t := newThread(conn)
	hello, payload, err := t.next()
	symbols := decodeAddresses(payload)
	if err != nil || hello.Operation != opHello || len(symbols) != len(hostSymbols) {
		return
	}
	id, parent := hello.Words[0], hello.Words[1]
	t.Process = s.join(id, symbols)
	defer s.leave(id)
	t.lock()
	if t.Process.session == nil {
		s.begin(ctx, t.Process, parent)
	}
	t.answer = t.Process.session.Attach(t)
	t.unlock()
	t.send(message{Operation: opReturn}, nil)
	_, _ = t.serve() // it ends with the thread
}

func (s *Server) join(id uint64, symbols []Address) *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.processes[id]
	if p == nil {
		p = &Process{PID: int(id >> 32), server: s, symbols: symbols, hooks: map[Address]hook{}, hidden: map[string]Address{}, strings: map[string]Address{}}
		s.processes[id] = p
	}
	p.threads++
	return p
}

// begin gives a process its session. A forked child has all that its parent had loaded.
func (s *Server) begin(ctx context.Context, p *Process, parentID uint64) {
	s.mu.Lock()
	parent := s.processes[parentID]
	s.mu.Unlock()
	if parent == nil {
		p.session = s.start(ctx, p)
		return
	}
	parent.mu.Lock()
	defer parent.mu.Unlock()
	p.BuiltWithSDK, p.cuda, p.hooks = parent.BuiltWithSDK, parent.cuda, maps.Clone(parent.hooks)
	p.objects, p.providers = slices.Clone(parent.objects), slices.Clone(parent.providers)
	p.mapped, p.catchesFaults = slices.Clone(parent.mapped), parent.catchesFaults
	p.session = parent.session.Fork(p)
}

func (s *Server) leave(id uint64) {
	s.mu.Lock()
	p := s.processes[id]
	p.threads--
	ended := p.threads == 0
	if ended {
		delete(s.processes, id)
	}
	s.mu.Unlock()
	if ended {
		p.session.End()
	}
}
