package launcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"time"
)

const serverStartTimeout = 2 * time.Minute

// Server is a private Redis, MariaDB or PostgreSQL on loopback, with its files in a temporary folder. It reads
// none of the system's configuration. It is not safe for concurrent use.
type Server struct {
	Addr string // host:port
	URL  string // redis://host:port, or mysql://root:toor@host:port/eleme

	program   program
	readyLine string // what it logs once it listens; a dial could reach another process on Addr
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

// startServer allocates an address and a folder, lets prepare fill in the command, and starts it.
func startServer(ctx context.Context, name string, opts ServerOptions, prepare func(s *Server, port string) error) (*Server, error) {
	p, err := newProgram(strings.ToLower(name), name, opts.Log)
	if err != nil {
		return nil, err
	}
	p.dir = p.temp
	p.log = cmp.Or(p.log, filepath.Join(p.temp, "log"))
	s := &Server{Addr: p.address, program: p}
	_, port, _ := net.SplitHostPort(p.address)
	if err := prepare(s, port); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.program.argv = append(s.program.argv, opts.Args...)
	if err := s.Restart(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// install runs a program that creates the server's files, and waits until it has succeeded.
func (s *Server) install(ctx context.Context, argv []string) error {
	installer := s.program
	installer.argv = argv
	p, err := installer.start()
	if err != nil {
		return err
	}
	defer p.kill()
	succeeded := func() bool { return p.exited() && p.status == "exit status 0" }
	return p.waitUntil(ctx, serverStartTimeout, "create its system tables", succeeded)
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
	return p.waitUntil(ctx, serverStartTimeout, "start", func() bool { return strings.Contains(p.logTail(), s.readyLine) })
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error {
	s.Kill()
	return removeTemp(s.program.temp)
}

// process returns the server's process, or nil if there is no server.
func (s *Server) process() *process {
	if s == nil {
		return nil
	}
	return s.running
}
