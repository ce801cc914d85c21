package reference

import (
	"bytes"
	"iter"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// conn is a connection on a loop. Between requests it holds no buffer.
type conn struct {
	fd         int
	lastActive time.Time
	in         inbox
	unsent     []byte // while there is any, the loop waits to write and does not read
	closeAfter bool   // close once all is sent
}

// coroutine serves one ready connection at a time. A handler runs on it as ordinary blocking code, and
// pauses it in Batcher.Do.
type coroutine struct {
	loop     *loop
	conn     *conn // nil while it is free
	exchange *exchange
	next     func() (struct{}, bool)
	stop     func()
	buffer   [MaxRequest]byte
}

func newCoroutine(l *loop) *coroutine {
	w := &coroutine{loop: l, exchange: newExchange()}
	w.next, w.stop = iter.Pull(func(yield func(struct{}) bool) {
		w.exchange.loopHooks = loopHooks{batch: &l.batch, pause: func() { yield(struct{}{}) }}
		for running := true; running; running = yield(struct{}{}) {
			if !w.serve(w.conn) {
				l.drop(w.conn)
			}
			w.conn = nil
		}
	})
	return w
}

// serve reports whether to keep the connection.
func (w *coroutine) serve(c *conn) bool {
	c.lastActive = w.loop.now
	if len(c.unsent) > 0 {
		rest, ok := send(c.fd, c.unsent)
		c.unsent = rest
		if !ok || len(rest) > 0 {
			return ok
		}
		c.unsent = nil
		return !c.closeAfter && w.loop.watch(unix.EPOLL_CTL_MOD, c.fd, unix.EPOLLIN) == nil && w.answer(c)
	}
	n, errno := transfer(unix.SYS_RECVFROM, c.fd, w.buffer[:], 0)
	if n <= 0 {
		return errno == unix.EAGAIN
	}
	if len(c.in.data) > 0 {
		c.in.data = append(c.in.data, w.buffer[:n]...)
		return w.answer(c)
	}
	c.in.data = w.buffer[:n]
	keep := w.answer(c)
	c.in.data = bytes.Clone(c.in.data) // what is left must outlive the coroutine's buffer
	return keep
}

// answer replies to the complete requests in the inbox, for as long as the socket takes the replies.
func (w *coroutine) answer(c *conn) bool {
	x := w.exchange
	for more := true; more && len(c.in.data) > 0; {
		more = x.run(w.loop.server, &c.in, w.loop.node)
		if x.handOff {
			w.loop.handOff(c)
			return false
		}
		rest, ok := send(c.fd, x.out)
		if ok && len(rest) > 0 {
			c.unsent = bytes.Clone(rest)
			c.closeAfter = x.closeAfter
			return w.loop.watch(unix.EPOLL_CTL_MOD, c.fd, unix.EPOLLOUT) == nil
		}
		if !ok || x.closeAfter {
			return false
		}
	}
	return true
}

// send writes what the socket takes, and returns the rest.
func send(fd int, data []byte) (rest []byte, ok bool) {
	if len(data) == 0 {
		return nil, true
	}
	n, errno := transfer(unix.SYS_SENDTO, fd, data, unix.MSG_NOSIGNAL)
	return data[max(n, 0):], errno == 0 || errno == unix.EAGAIN
}

// transfer receives or sends. The socket never blocks, so a raw system call is safe and skips the scheduler.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), flags, 0, 0)
	return int(n), errno
}
