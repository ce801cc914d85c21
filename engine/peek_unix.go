//go:build unix

package engine

import (
	"errors"
	"net"
	"syscall"
)

// peeker looks into a connection's receive queue without waiting.
type peeker struct {
	raw    syscall.RawConn
	peek   func(fd uintptr)
	empty  bool
	buffer [1]byte
}

func (p *peeker) isIdle(conn *net.TCPConn) bool {
	if p.raw == nil {
		raw, err := conn.SyscallConn()
		if err != nil {
			return false
		}
		p.raw = raw
		p.peek = func(fd uintptr) {
			_, _, err := syscall.Recvfrom(int(fd), p.buffer[:], syscall.MSG_PEEK)
			p.empty = errors.Is(err, syscall.EAGAIN)
		}
	}
	return p.raw.Control(p.peek) == nil && p.empty
}
