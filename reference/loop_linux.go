package reference

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	maxEvents   = 256                    // in one poll, and so the most jobs in one batch
	pollTimeout = 100 * time.Millisecond // how soon an idle loop notices a shutdown
	// A wakeup costs more than serving a request. So with manyConns or more open, a loop polls at most
	// once in minPollInterval, and handles more requests each time.
	manyConns       = 100
	minPollInterval = 250 * time.Microsecond
)

// serveLoops is the event loop transport, with an epoll loop for each core. A request costs one read and one
// write, and wakes no goroutine.
func (s *Server) serveLoops(ctx context.Context, listener net.Listener, node int) error {
	socket, ok := listener.(syscall.Conn)
	if !ok {
		return s.serveConns(ctx, listener, node)
	}
	fd, err := duplicate(socket)
	_ = listener.Close() // otherwise Go's own poller would wake for every connection
	if err != nil {
		return fmt.Errorf("cannot take over the listener: %w", err)
	}
	defer unix.Close(fd)
	group, ctx := errgroup.WithContext(ctx)
	serveOffLoop := func(conn net.Conn, in inbox) {
		group.Go(func() error {
			s.serveConn(ctx, conn, in, node)
			return nil
		})
	}
	for range runtime.GOMAXPROCS(0) {
		l := &loop{server: s, node: node, listener: fd, conns: map[int32]*conn{}, serveOnGoroutine: serveOffLoop}
		group.Go(func() error { return l.run(ctx) })
	}
	return group.Wait()
}

func duplicate(socket syscall.Conn) (fd int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	failed := raw.Control(func(original uintptr) {
		// Accepted sockets inherit the option.
		if err = unix.SetsockoptInt(int(original), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err == nil {
			fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	return fd, errors.Join(failed, err)
}

// loop serves the connections that it accepted. Each poll runs a coroutine for every ready connection, sends
// the jobs of the coroutines that paused as one batch, and then resumes them.
type loop struct {
	server     *Server
	node       int
	listener   int
	epoll      int
	conns      map[int32]*conn
	now        time.Time // when the last poll returned
	lastEvents int       // the number of events that it returned
	batch      batch
	free       []*coroutine
	paused     []*coroutine
	events     [maxEvents]unix.EpollEvent

	serveOnGoroutine func(net.Conn, inbox) // hands a connection to the goroutine transport
}

func (l *loop) run(ctx context.Context) (err error) {
	if l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return fmt.Errorf("cannot create an event loop: %w", err)
	}
	defer l.close()
	if err := l.watch(unix.EPOLL_CTL_ADD, l.listener, unix.EPOLLIN|unix.EPOLLEXCLUSIVE); err != nil {
		return fmt.Errorf("cannot watch the listener: %w", err)
	}
	swept := time.Now()
	for ctx.Err() == nil && err == nil {
		err = l.poll()
		if l.now.Sub(swept) > l.server.idleTimeout/2 {
			swept = l.now
			l.dropIf(func(c *conn) bool { return l.now.Sub(c.lastActive) > l.server.idleTimeout })
		}
	}
	// Stop accepting, and finish sending the replies in progress.
	_ = l.watch(unix.EPOLL_CTL_DEL, l.listener, 0)
	for deadline := l.now.Add(drainTimeout); err == nil && l.now.Before(deadline); err = l.poll() {
		l.dropIf(func(c *conn) bool { return len(c.unsent) == 0 })
		if len(l.conns) == 0 {
			break
		}
	}
	return err
}

func (l *loop) poll() error {
	if l.lastEvents > 0 && l.lastEvents < maxEvents && len(l.conns) >= manyConns {
		if rest := minPollInterval - time.Since(l.now); rest > 0 {
			pause := unix.NsecToTimespec(int64(rest))
			_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&pause)), 0, 0) // waking early is harmless
		}
	}
	n, err := unix.EpollWait(l.epoll, l.events[:], int(pollTimeout.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("the event loop failed: %w", err)
	}
	l.now = time.Now()
	l.lastEvents = n
	for _, event := range l.events[:max(n, 0)] {
		if int(event.Fd) == l.listener {
			l.accept()
		} else if c := l.conns[event.Fd]; c != nil {
			l.resume(l.coroutineFor(c))
		}
	}
	for len(l.paused) > 0 { // a pipelined request pauses its coroutine again
		l.batch.send()
		waiting := len(l.paused)
		for _, w := range l.paused[:waiting] {
			l.resume(w)
		}
		l.paused = append(l.paused[:0], l.paused[waiting:]...)
	}
	return nil
}

func (l *loop) accept() {
	for range maxEvents {
		// unix.Accept4 would allocate the peer's address.
		fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(l.listener), 0, 0,
			unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
		if errno == unix.EMFILE || errno == unix.ENFILE {
			time.Sleep(acceptRetryDelay)
		}
		if errno != 0 {
			return
		}
		c := &conn{fd: int(fd), lastActive: l.now}
		l.conns[int32(fd)] = c
		if l.watch(unix.EPOLL_CTL_ADD, c.fd, unix.EPOLLIN) != nil {
			l.drop(c)
		}
	}
}

func (l *loop) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *loop) coroutineFor(c *conn) *coroutine {
	if len(l.free) == 0 {
		l.free = append(l.free, newCoroutine(l))
	}
	w := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	w.conn = c
	return w
}

func (l *loop) resume(w *coroutine) {
	w.next()
	if w.conn == nil {
		l.free = append(l.free, w)
	} else {
		l.paused = append(l.paused, w)
	}
}

// handOff moves a connection and its unanswered input to the goroutine transport. The caller drops c.
func (l *loop) handOff(c *conn) {
	// Closing c.fd would not remove it from epoll, because the duplicate keeps the socket open.
	if err := l.watch(unix.EPOLL_CTL_DEL, c.fd, 0); err != nil {
		return
	}
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "connection")
	defer file.Close()
	moved, err := net.FileConn(file)
	if err != nil {
		return
	}
	in := c.in
	in.data = bytes.Clone(in.data) // it may be in a coroutine's buffer
	l.serveOnGoroutine(moved, in)
}

func (l *loop) drop(c *conn) {
	delete(l.conns, int32(c.fd))
	_ = unix.Close(c.fd)
}

func (l *loop) dropIf(done func(*conn) bool) {
	for _, c := range l.conns {
		if done(c) {
			l.drop(c)
		}
	}
}

func (l *loop) close() {
	l.dropIf(func(*conn) bool { return true })
	for _, w := range l.free {
		w.stop()
	}
	_ = unix.Close(l.epoll)
}
