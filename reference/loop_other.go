//go:build !linux

package reference

import (
	"context"
	"net"
)

func (s *Server) serveLoops(ctx context.Context, listener net.Listener, node int) error {
	return s.serveConns(ctx, listener, node)
}
