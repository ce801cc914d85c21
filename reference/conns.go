package reference

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// acceptPause is the wait after a failed accept, which mostly means that file handles ran out.
const acceptPause = 10 * time.Millisecond

// serveConns is the portable front: a goroutine for each connection, so handlers may block.
func (s *Server) serveConns(ctx context.Context, listener net.Listener, node int) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			conns.Go(func() { s.serveConn(ctx, conn, node) })
		case !errors.Is(err, net.ErrClosed):
			time.Sleep(acceptPause)
		case ctx.Err() != nil:
			return nil
		default:
			return err
		}
	}
}

func (s *Server) serveConn(ctx context.Context, conn net.Conn, node int) {
	s.open.Add(1)
	defer s.open.Add(-1)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		time.AfterFunc(drainTime, func() { _ = conn.Close() })
	})()
	var in inbox
	for {
		wait := s.idle
		if len(in.data) > 0 {
			wait = defaultIdle
		}
		_ = conn.SetReadDeadline(time.Now().Add(wait))
		if ctx.Err() != nil { // checked second, or the line above could undo the shutdown's deadline
			return
		}
		in.data = slices.Grow(in.data, 512)
		n, err := conn.Read(in.data[len(in.data):cap(in.data)])
		in.data = in.data[:len(in.data)+n]
		if err != nil || !s.answer(conn, &in, node) {
			return
		}
	}
}

var exchanges = sync.Pool{New: func() any { return newExchange() }}

// answer replies to the whole requests in the inbox, and reports whether to keep the connection.
func (s *Server) answer(conn net.Conn, in *inbox, node int) bool {
	x := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	buffer := in.data
	for more := true; more && len(in.data) > 0; {
		more = x.run(s.handle, in, node)
		if len(x.out) > 0 {
			_ = conn.SetWriteDeadline(time.Now().Add(defaultIdle))
			if _, err := conn.Write(x.out); err != nil {
				return false
			}
		}
		if x.last {
			return false
		}
	}
	in.data = append(buffer[:0], in.data...)
	return true
}
