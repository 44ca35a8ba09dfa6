// Package socket serves the Unix socket over which a recorded program talks to us.
package socket

import (
	"context"
	"fmt"
	"net"
	"sync"
)

// A Server answers each connection on a goroutine of its own.
type Server struct {
	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup
}

// Listen closes a connection once serve returns, which it must do soon after its context ends.
func Listen(ctx context.Context, path string, serve func(context.Context, net.Conn)) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with a short path", err)
	}
	s := &Server{listener: listener}
	ctx, s.stop = context.WithCancel(ctx)
	s.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() {
				defer func() { _ = conn.Close() }()
				serve(ctx, conn)
			})
		}
	})
	return s, nil
}

// Path returns where the socket is.
func (s *Server) Path() string { return s.listener.Addr().String() }

// Close ends the connections of the processes that are still there.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.stop()
	s.serving.Wait()
}
