package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const serverStartTimeout = 2 * time.Minute

// Server is a private Redis or MariaDB on loopback, with its files in a temporary folder. It reads
// none of the system's configuration. Its methods are for one goroutine at a time.
type Server struct {
	Addr string // host:port
	URL  string // redis://host:port, or mysql://root:toor@host:port/eleme

	program   program
	readyLine string // proves that it is this server that listens on Addr
	running   *process
}

// ServerOptions adjust a private server. The zero value is fine.
type ServerOptions struct {
	Log  string   // the file for its output; by default one that Stop removes
	Args []string // more arguments, such as "--appendonly", "yes"
}

// StartRedis starts an empty Redis that saves nothing to disk.
func StartRedis(ctx context.Context, opts ServerOptions) (*Server, error) {
	path, err := FindProgram("redis-server")
	if err != nil {
		return nil, err
	}
	return startServer(ctx, "Redis", opts, func(s *Server, port string) error {
		s.URL = "redis://" + s.Addr
		s.readyLine = "Ready to accept connections"
		s.program.argv = []string{path, "--bind", loopback, "--port", port, "--save", "", "--tcp-backlog", "4096"}
		return nil
	})
}

// startServer makes room for a server, lets prepare say how it runs, and starts it.
func startServer(ctx context.Context, name string, opts ServerOptions, prepare func(s *Server, port string) error) (*Server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	temp, err := makeTemp(strings.ToLower(name))
	if err != nil {
		return nil, err
	}
	log := cmp.Or(opts.Log, filepath.Join(temp, "log"))
	s := &Server{Addr: address, program: program{name: name, dir: temp, temp: temp, log: log}}
	_, port, _ := net.SplitHostPort(address)
	if err := prepare(s, port); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.program.argv = append(s.program.argv, opts.Args...)
	if err := s.Restart(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func makeTemp(name string) (string, error) {
	dir, err := os.MkdirTemp("", "judge-"+name+"-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// Kill ends the server as a crash would, and keeps its files.
func (s *Server) Kill() {
	if s.running != nil {
		s.running.kill()
	}
}

// Restart kills the server if it runs, and starts it on the same port with the same files.
func (s *Server) Restart(ctx context.Context) error {
	s.Kill()
	p, err := s.program.start()
	if err != nil {
		return err
	}
	s.running = p
	ctx, cancel := withStartTimeout(ctx, serverStartTimeout)
	defer cancel()
	return p.await(ctx, "start", func() bool { return strings.Contains(p.logTail(), s.readyLine) })
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error {
	s.Kill()
	return removeTemp(s.program.temp)
}

func withStartTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %v", limit))
}

// process returns the server's process, or nil if there is no server.
func (s *Server) process() *process {
	if s == nil {
		return nil
	}
	return s.running
}
