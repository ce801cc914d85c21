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
	ended    = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	readable = unix.EPOLLIN | ended
	writable = unix.EPOLLOUT | unix.EPOLLHUP | unix.EPOLLERR
)

// loopSocket is a non-blocking socket whose reads and writes yield to the loop. It remembers what
// epoll said of it, so that a request usually costs one send and one receive.
type loopSocket struct {
	task     *task
	fd       int
	ready    uint32 // epoll events not yet used up
	deadline time.Duration
	peer     netip.AddrPort
}

// dial does not wait for the handshake: the first write does, and it is over at once on loopback.
func (t *task) dial(target *Target, deadline time.Duration) (socket, error) {
	family, addr := sockaddr(target.Addr)
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err := t.loop.open(fd, addr, target.TLS != nil); err != nil {
		_ = unix.Close(fd) // never used
		return nil, os.NewSyscallError("connect", err)
	}
	s := &loopSocket{task: t, fd: fd, deadline: deadline, peer: target.Addr}
	if grow := fd + 1 - len(t.loop.sockets); grow > 0 {
		t.loop.sockets = append(t.loop.sockets, make([]*loopSocket, grow)...)
	}
	t.loop.sockets[fd] = s
	return s, nil
}

func (l *loop) open(fd int, addr unix.Sockaddr, secure bool) error {
	// Nagle's algorithm only delays a write that follows an unanswered one, as in a TLS handshake.
	if secure {
		if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err != nil {
			return err
		}
	}
	if err := unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}); err != nil {
		return err
	}
	if err := unix.Connect(fd, addr); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd,
		&unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)})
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
		if err := s.await(); err != nil {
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

func (s *loopSocket) await() error {
	if !s.task.waitFor(s, readable) {
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (s *loopSocket) quiet() bool { return s.ready&readable == 0 }

func (s *loopSocket) setDeadline(at time.Duration) { s.deadline = at }

func (s *loopSocket) Close() error {
	s.task.loop.sockets[s.fd] = nil
	return unix.Close(s.fd)
}

// The rest of net.Conn, for crypto/tls.

func (*loopSocket) LocalAddr() net.Addr    { return &net.TCPAddr{} }
func (s *loopSocket) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(s.peer) }

func (*loopSocket) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*loopSocket) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*loopSocket) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
