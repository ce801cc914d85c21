package reference

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// acceptRetryDelay is the wait after a failed accept, which usually means that file handles ran out.
const acceptRetryDelay = 10 * time.Millisecond

// serveConns is the goroutine transport. Each connection has its own goroutine, so handlers may block.
func (s *Server) serveConns(ctx context.Context, listener net.Listener, node int) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			conns.Go(func() { s.serveConn(ctx, conn, inbox{}, node) })
		case !errors.Is(err, net.ErrClosed):
			time.Sleep(acceptRetryDelay)
		case ctx.Err() != nil:
			return nil
		default:
			return err
		}
	}
}

// serveConn serves a connection, starting with what has already been read from it.
func (s *Server) serveConn(ctx context.Context, conn net.Conn, in inbox, node int) {
	s.openConns.Add(1)
	defer s.openConns.Add(-1)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		time.AfterFunc(drainTimeout, func() { _ = conn.Close() })
	})()
	for {
		keep, linger := s.answer(conn, &in, node)
		if linger {
			lingerClose(ctx, conn)
		}
		wait := s.idleTimeout
		if len(in.data) > 0 {
			wait = defaultIdleTimeout
		}
		if !keep || !setReadTimeout(ctx, conn, wait) {
			return
		}
		in.data = slices.Grow(in.data, 512)
		n, err := conn.Read(in.data[len(in.data):cap(in.data)])
		in.data = in.data[:len(in.data)+n]
		if err != nil {
			return
		}
	}
}

// setReadTimeout returns false if the server is shutting down.
func setReadTimeout(ctx context.Context, conn net.Conn, timeout time.Duration) bool {
	_ = conn.SetReadDeadline(time.Now().Add(timeout))
	return ctx.Err() == nil // checked after the line above, which could overwrite the shutdown's deadline
}

// lingerClose ends our side of a connection, and discards input until the client ends its side.
// Closing with unread input would send a reset, which can destroy the last reply (RFC 9112, 9.6).
func lingerClose(ctx context.Context, conn net.Conn) {
	tcp, ok := conn.(interface{ CloseWrite() error })
	if ok && tcp.CloseWrite() == nil && setReadTimeout(ctx, conn, lingerTimeout) {
		_, _ = io.Copy(io.Discard, conn)
	}
}

var exchanges = sync.Pool{New: func() any { return newExchange() }}

// answer replies to the complete requests in the inbox. It reports whether to keep the connection and, if
// not, whether it needs lingerClose.
func (s *Server) answer(conn net.Conn, in *inbox, node int) (keep, linger bool) {
	x := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	buffer := in.data
	for more := true; more && len(in.data) > 0; {
		more = x.run(s, in, node)
		if len(x.out) > 0 {
			_ = conn.SetWriteDeadline(time.Now().Add(defaultIdleTimeout))
			if _, err := conn.Write(x.out); err != nil {
				return false, false
			}
		}
		if x.closeAfter {
			return false, x.linger
		}
	}
	in.data = append(buffer[:0], in.data...)
	return true, false
}
