package engine

import (
	"net"
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// peeker asks Winsock whether a connection has data or has closed, without waiting.
type peeker struct{}

func (peeker) isIdle(conn *net.TCPConn) bool {
	const pollRdNorm = 0x0100
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	ready := uintptr(1)
	err = raw.Control(func(fd uintptr) {
		poll := struct {
			fd              uintptr
			events, revents int16
		}{fd: fd, events: pollRdNorm}
		ready, _, _ = wsaPoll.Call(uintptr(unsafe.Pointer(&poll)), 1, 0)
	})
	return err == nil && int32(ready) == 0
}
