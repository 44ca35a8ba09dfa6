package triton

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/trial"
)

// A session is the conversation with one process.
type session struct {
	keeper  *keeper.Keeper
	conn    net.Conn
	reader  *bufio.Reader
	kernels map[string]*kernel // by hash
	memory  memory
}

type kernel struct {
	module   func() (*ir.Module, error)
	launches int
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	// A process that has ended may have left its last word unread.
	const grace = 200 * time.Millisecond
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(grace)) })()
	ss := &session{keeper: s.keeper, conn: conn, reader: bufio.NewReaderSize(conn, 1<<20), kernels: map[string]*kernel{}}
	pid, err := receive[int](ss)
	s.pids.Store(pid, true)
	for err = cmp.Or(err, ss.send(outcome{})); err == nil; {
		err = ss.answer(ctx)
	}
}

func receive[T int | request | outcome](s *session) (message T, err error) {
	line, err := s.reader.ReadBytes('\n')
	if err != nil {
		return message, err
	}
	if err := json.Unmarshal(line, &message); err != nil {
		s.keeper.Abandon(errors.Join(errors.New("the hook in Python has sent what cannot be read"), err))
		return message, err
	}
	return message, nil
}

func (s *session) send(o outcome) error { return json.NewEncoder(s.conn).Encode(o) }

// answer sees one launch through. An error ends the conversation.
func (s *session) answer(ctx context.Context) error {
	r, err := receive[request](s)
	if err != nil {
		return err
	}
	if s.kernels[r.Hash] == nil {
		s.kernels[r.Hash] = newKernel(r.Module, r.CPU)
	}
	e, needed := s.keeper.Count(r.Kernel)
	var bytes uint64
	for _, storage := range r.Storages {
		bytes += storage.Size
	}
	wanted := r.Obstacle == "" && (!s.keeper.OnGPU || needed && s.keeper.Affords(e, bytes))
	if err := s.send(outcome{Wanted: wanted}); err != nil {
		return err
	}
	var obstacle error
	if wanted {
		storages, err := s.readStorages(r.Storages)
		if err != nil {
			s.keeper.Lost(e, "the program ended while its tensors were being read")
			return err
		}
		e.Launch, obstacle = r.launch(s.kernels[r.Hash], storages)
	} else if r.Obstacle != "" {
		obstacle = errors.New(r.Obstacle)
	}
	switch {
	case s.keeper.OnGPU:
		return s.watch(e, obstacle)
	case obstacle != nil:
		return s.lose(e, obstacle)
	}
	return s.emulate(ctx, e, &r)
}

func (s *session) readStorages(extents launch.Ranges) (storages []launch.Buffer, err error) {
	for _, extent := range extents {
		data, err := launch.ReadBytes(io.LimitReader(s.reader, int64(extent.Size)), func(uint64) error { return nil })
		if err != nil || data.Size() < extent.Size {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		storages = append(storages, launch.Buffer{Address: extent.Offset, Data: data})
	}
	return storages, nil
}

func (s *session) lose(e *keeper.Entry, why error) error {
	s.keeper.Lost(e, why.Error())
	return s.send(outcome{Error: keeper.CannotJudge + " " + e.String() + ": " + why.Error(), Skips: s.keeper.IsOfTests()})
}

// watch waits for the end of a launch on a GPU.
func (s *session) watch(e *keeper.Entry, obstacle error) error {
	if obstacle != nil {
		s.keeper.Doubt("a launch cannot be saved: %v", obstacle)
	} else if e.Launch != nil {
		s.keeper.Starting(e)
	}
	if err := s.send(outcome{}); err != nil {
		return err
	}
	ended, err := receive[outcome](s)
	if err != nil {
		s.keeper.Failed(e, "the program ended while the kernel was running")
	} else if ended.Error != "" {
		s.keeper.Failed(e, ended.Error)
	}
	return err
}

func (s *session) emulate(ctx context.Context, e *keeper.Entry, r *request) error {
	e.Launch.Checks = s.keeper.Checks()
	s.keeper.Starting(e)
	s.memory.see(e.Launch)
	op := s.memory.journal.Begin(journal.Op{Action: launch.Run, Call: r.Kernel, At: r.At, Kernel: r.Kernel, Number: e.Number()})
	t := &trial.Trial{Keeper: s.keeper, Journal: &s.memory.journal, Entry: e, Op: op, Snapshot: e.Launch, Ordinal: s.kernels[r.Hash].launches}
	var printed strings.Builder
	ran, result, err := t.Judge(ctx, &printed)
	switch {
	case ctx.Err() != nil && err != nil:
		return s.lose(e, errors.New("interrupted while the kernel was running"))
	case err != nil:
		return s.lose(e, err)
	case result.Failure() != nil:
		return s.send(outcome{Printed: printed.String(), Error: "gpu-reduce: " + explain.Title(result.Failure())})
	}
	op.Run = &journal.Run{Snapshot: t.Snapshot, Placed: ran}
	reply, contents := outcome{Printed: printed.String()}, net.Buffers{}
	for _, patch := range s.memory.adopt(op, result) {
		reply.Changes, contents = reply.Changes.Plus(launch.Range{Offset: patch.Offset, Size: uint64(len(patch.Bytes))}), append(contents, patch.Bytes)
	}
	if err := s.send(reply); err != nil {
		return err
	}
	_, err = contents.WriteTo(s.conn)
	return err
}
