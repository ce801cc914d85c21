//go:build unix

package engine

import (
	"errors"
	"net"
	"syscall"
)

// peeker looks into a connection's receive queue without waiting.
type peeker struct {
	raw   syscall.RawConn
	look  func(fd uintptr)
	empty bool
	byte  [1]byte
}

func (p *peeker) quiet(conn *net.TCPConn) bool {
	if p.raw == nil {
		raw, err := conn.SyscallConn()
		if err != nil {
			return false
		}
		p.raw = raw
		p.look = func(fd uintptr) {
			_, _, err := syscall.Recvfrom(int(fd), p.byte[:], syscall.MSG_PEEK)
			p.empty = errors.Is(err, syscall.EAGAIN)
		}
	}
	return p.raw.Control(p.look) == nil && p.empty
}
