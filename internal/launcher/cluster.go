package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"flashjudge/dataset"
)

// The limits of a Spec.
const (
	MaxNodes            = 64
	DefaultStartTimeout = 3 * time.Minute // scripts build from source
)

// Spec says what to start. Set either App or Args.
type Spec struct {
	// App is an entry's folder, with its app.yml. An entry always gets Redis and MySQL.
	App string
	// Args are the arguments with which the judge's own executable runs as a node. The node can
	// also read the contest's variables, so "--data mysql" reaches the cluster's database.
	Args []string
	// Redis and MySQL say which stores such a node needs.
	Redis, MySQL bool

	Nodes int
	Data  *dataset.Dataset // loaded into MySQL, if there is one

	// RedisURL and MySQLURL name the user's own servers, to use in place of private ones. They must
	// be empty, unless Reset allows deleting the keys and the tables of the databases that they name.
	RedisURL, MySQLURL string
	Reset              bool

	LogDir       string            // gets node-1.log and so on, redis.log and mariadb.log
	StartTimeout time.Duration     // for the nodes to listen; 0 means DefaultStartTimeout
	Progress     func(step string) // told of each step as it begins; may be nil
}

// Cluster is running nodes and their stores. The caller must Stop it.
type Cluster struct {
	URLs               []string // of the nodes, by index
	RedisURL, MySQLURL string   // empty for a store that is not used; may hold a password
	// Redis and MariaDB are the private servers; nil for one that is not used, or is the user's.
	Redis, MariaDB *Server

	nodes []*process
	temps []string
}

// Start starts the stores, loads the data, starts the nodes and returns once all of them listen.
// After an error nothing is left running. The context bounds only the start.
func Start(ctx context.Context, spec Spec) (*Cluster, error) {
	if spec.Nodes < 1 || spec.Nodes > MaxNodes {
		return nil, fmt.Errorf("the number of nodes must be from 1 to %d, not %d", MaxNodes, spec.Nodes)
	}
	if spec.Progress == nil {
		spec.Progress = func(string) {}
	}
	prepare := spec.prepareSelf
	if spec.App != "" {
		app, err := readApp(spec.App)
		if err != nil {
			return nil, err
		}
		prepare, spec.Redis, spec.MySQL = app.prepare, true, true
	}
	var err error
	if spec.LogDir, err = filepath.Abs(spec.LogDir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(spec.LogDir, 0o777); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := c.startStores(ctx, spec); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	if err := c.startNodes(ctx, spec, prepare); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// preparer completes the program of a node.
type preparer func(p *program) error

func (s Spec) prepareSelf(p *program) error {
	self, err := os.Executable()
	p.argv = append([]string{self}, s.Args...)
	return err
}

func (c *Cluster) startNodes(ctx context.Context, spec Spec, prepare preparer) error {
	spec.Progress("starting " + english.Plural(spec.Nodes, "node", ""))
	addresses := make([]string, spec.Nodes)
	for i := range addresses {
		var err error
		if addresses[i], err = freeAddress(); err != nil {
			return err
		}
		if err := c.startNode(i+1, addresses[i], spec.LogDir, prepare); err != nil {
			return err
		}
	}
	ctx, cancel := withStartTimeout(ctx, cmp.Or(spec.StartTimeout, DefaultStartTimeout))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range c.nodes {
		group.Go(func() error {
			goal := fmt.Sprintf("listen on APP_HOST:APP_PORT (%s)", addresses[i])
			return withAdvice(node, node.await(ctx, goal, func() bool { return accepts(addresses[i]) }))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if deaths := c.Deaths(); len(deaths) > 0 { // while a slower node was starting
		return deaths[0]
	}
	return nil
}

func (c *Cluster) startNode(number int, address, logDir string, prepare preparer) error {
	env, err := c.environment(address)
	if err != nil {
		return err
	}
	temp, err := makeTemp("node")
	if err != nil {
		return err
	}
	c.temps = append(c.temps, temp)
	p := program{name: fmt.Sprintf("node %d", number), env: env, temp: temp, log: filepath.Join(logDir, nodeLog(number))}
	if err := prepare(&p); err != nil {
		return err
	}
	running, err := p.start()
	if err != nil {
		return err
	}
	c.nodes, c.URLs = append(c.nodes, running), append(c.URLs, "http://"+address)
	return nil
}

func accepts(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// Kill ends the node of that index as a crash would, and returns when it is gone. It is safe to
// call while others read CPU or Deaths.
func (c *Cluster) Kill(node int) {
	_, _ = c.CPU() // takes its last reading; without one, the reading before stands
	c.nodes[node].kill()
}

// Exited reports whether the node of that index has ended.
func (c *Cluster) Exited(node int) bool { return c.nodes[node].ended() }

// Deaths describes the nodes and private stores that have ended by themselves.
func (c *Cluster) Deaths() []*ProcessError {
	var deaths []*ProcessError
	for _, p := range append([]*process{c.Redis.process(), c.MariaDB.process()}, c.nodes...) {
		if p != nil && p.ended() && !p.killed.Load() {
			deaths = append(deaths, p.failure(fmt.Sprintf("died (%s)", p.status)))
		}
	}
	return deaths
}

// Stop ends every process that the cluster started, with their descendants, and removes all its
// files but the logs. It may be called again.
func (c *Cluster) Stop() error {
	for _, node := range c.nodes {
		node.kill()
	}
	var errs []error
	for _, temp := range c.temps {
		errs = append(errs, removeTemp(temp))
	}
	for _, store := range []*Server{c.Redis, c.MariaDB} {
		if store != nil {
			errs = append(errs, store.Stop())
		}
	}
	return errors.Join(errs...)
}
