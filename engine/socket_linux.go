package engine

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	closedEvents = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	readable     = unix.EPOLLIN | closedEvents
	writable     = unix.EPOLLOUT | unix.EPOLLHUP | unix.EPOLLERR
)

// loopSocket is a non-blocking socket whose reads and writes yield to the loop. It remembers its
// epoll events, so that a request usually costs one send and one receive.
type loopSocket struct {
	task     *task
	fd       int
	ready    uint32 // epoll events not yet consumed
	deadline time.Duration
	pool     *socketPool
}

// socketPool holds a target's address, and a loop's reusable sockets for it.
type socketPool struct {
	family int
	addr   unix.Sockaddr
	// spare sockets are disconnected, but still configured and registered with epoll.
	spare []int
}

// dial does not wait for the handshake: the first write does, and it is over at once on loopback.
func (t *task) dial(target *Target, deadline time.Duration) (socket, error) {
	l := t.loop
	l.heartbeat() // a task whose connections are refused at once never yields to the loop
	pool := l.pools[target]
	if pool == nil {
		pool = new(socketPool)
		pool.family, pool.addr = sockaddr(target.Addr)
		l.pools[target] = pool
	}
	if len(pool.spare) == 0 {
		fd, err := l.newSocket(pool.family, target.TLS != nil)
		if err != nil {
			return nil, os.NewSyscallError("socket", err)
		}
		pool.spare = append(pool.spare, fd)
	}
	fd := pool.spare[len(pool.spare)-1]
	pool.spare = pool.spare[:len(pool.spare)-1]
	if err := unix.Connect(fd, pool.addr); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		_ = unix.Close(fd) // nothing was sent
		return nil, os.NewSyscallError("connect", err)
	}
	l.sockets[fd] = &loopSocket{task: t, fd: fd, deadline: deadline, pool: pool}
	return l.sockets[fd], nil
}

func (l *loop) newSocket(family int, secure bool) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	err = unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd,
		&unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)})
	if !l.engine.CloseNormally {
		err = errors.Join(err, unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
	}
	// Nagle's algorithm only delays a write that follows an unanswered one, as in a TLS handshake.
	if secure {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	}
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	// A request fits the first window, so the cheapest congestion control does as well as any.
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // if this fails, the default is used
	if grow := fd + 1 - len(l.sockets); grow > 0 {
		l.sockets = append(l.sockets, make([]*loopSocket, grow)...)
	}
	return fd, nil
}

func sockaddr(a netip.AddrPort) (family int, addr unix.Sockaddr) {
	if a.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Port: int(a.Port()), Addr: a.Addr().As4()}
	}
	six := &unix.SockaddrInet6{Port: int(a.Port()), Addr: a.Addr().As16()}
	if zone := a.Addr().Zone(); zone != "" {
		if nic, err := net.InterfaceByName(zone); err == nil {
			six.ZoneId = uint32(nic.Index)
		}
	}
	return unix.AF_INET6, six
}

// transfer uses recvfrom and sendto, which skip the file layer that read and write go through.
func (s *loopSocket) transfer(call uintptr, b []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(s.fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags, 0, 0)
	return int(n), errno
}

func (s *loopSocket) Read(b []byte) (int, error) {
	for len(b) > 0 {
		if err := s.waitReadable(); err != nil {
			return 0, err
		}
		n, errno := s.transfer(unix.SYS_RECVFROM, b, 0)
		switch {
		case errno == unix.EAGAIN:
			s.ready &^= readable
		case errno != 0:
			return 0, os.NewSyscallError("read", errno)
		case n == 0:
			return 0, io.EOF
		default:
			if n < len(b) {
				s.ready &^= unix.EPOLLIN // a short read emptied the queue; see epoll(7)
			}
			return n, nil
		}
	}
	return 0, nil
}

func (s *loopSocket) Write(b []byte) (int, error) {
	sent := 0
	for sent < len(b) {
		n, errno := s.transfer(unix.SYS_SENDTO, b[sent:], unix.MSG_NOSIGNAL)
		switch errno {
		case 0:
			sent += n
		case unix.EAGAIN:
			s.ready &^= writable
			if !s.task.waitFor(s, writable) {
				return sent, os.ErrDeadlineExceeded
			}
		default:
			return sent, os.NewSyscallError("write", errno)
		}
	}
	return sent, nil
}

func (s *loopSocket) waitReadable() error {
	if !s.task.waitFor(s, readable) {
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (s *loopSocket) isIdle() bool { return s.ready&readable == 0 }

func (s *loopSocket) setDeadline(at time.Duration) { s.deadline = at }

// Close resets the connection but keeps the socket for reuse, by connecting it to AF_UNSPEC (see
// connect(2)). The server sees an ordinary reset, and the next connection gets a new port. A socket
// that is closed with a FIN alone cannot be reused.
func (s *loopSocket) Close() error {
	s.task.loop.sockets[s.fd] = nil
	if e := s.task.loop.engine; e.CloseNormally {
		if e.allowTimeWait() {
			return unix.Close(s.fd)
		}
		_ = unix.Shutdown(s.fd, unix.SHUT_WR) // fails only if the connection has already ended
	}
	unspecified := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	_, _, errno := unix.RawSyscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(&unspecified)), unsafe.Sizeof(unspecified))
	if errno != 0 {
		return unix.Close(s.fd)
	}
	s.pool.spare = append(s.pool.spare, s.fd)
	return nil
}

// The rest of net.Conn, for crypto/tls.

func (*loopSocket) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (*loopSocket) RemoteAddr() net.Addr { return &net.TCPAddr{} }

func (*loopSocket) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*loopSocket) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*loopSocket) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
