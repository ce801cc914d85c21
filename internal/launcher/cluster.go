package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"flashjudge/dataset"
	"flashjudge/history"
)

// The limit on Spec.Nodes, and the default of Spec.StartTimeout.
const (
	MaxNodes            = 64
	DefaultStartTimeout = 3 * time.Minute // scripts build from source
)

// Spec says what to start. Set either App or Args.
type Spec struct {
	// App is a folder with an app.yml. An app always gets Redis and MySQL.
	App string
	// Args runs the judge's own executable as each node, with these arguments. Such a node also
	// gets the DB_* variables, so "--data mysql" reads the cluster's database.
	Args []string
	// Redis and MySQL say which stores such a node needs.
	Redis, MySQL bool

	Nodes int
	// FirstPort, if set, is the first node's, and the others get the next ones. Otherwise each gets any free port.
	FirstPort int
	Data      *dataset.Dataset // loaded into MySQL, if there is one

	// RedisURL and MySQLURL name the user's own servers, to use in place of private ones. They must
	// be empty, unless Reset allows deleting the keys and the tables of the databases that they name.
	RedisURL, MySQLURL string
	Reset              bool

	LogDir       string            // gets node-1.log and so on, redis.log and mariadb.log
	StartTimeout time.Duration     // for the nodes to listen; 0 means DefaultStartTimeout
	Progress     func(step string) // called as each step begins; may be nil
}

// Cluster is a set of running nodes and their stores. The caller must Stop it.
type Cluster struct {
	URLs               []string // of the nodes, by index
	RedisURL, MySQLURL string   // empty for a store that is not used; may hold a password
	// Redis and MariaDB are the private servers; nil for one that is not used, or is the user's.
	Redis, MariaDB *Server

	nodes []*process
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
		prepare = app.prepare
		spec.Redis, spec.MySQL = true, true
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

func (s Spec) prepareSelf(p *program) error {
	self, err := os.Executable()
	p.argv = append([]string{self}, s.Args...)
	return err
}

// startNodes starts the nodes and waits until they listen. prepare fills in each one's command.
func (c *Cluster) startNodes(ctx context.Context, spec Spec, prepare func(*program) error) error {
	spec.Progress("starting " + english.Plural(spec.Nodes, "node", ""))
	for i := range spec.Nodes {
		p, err := newProgram("node", history.NodeName(i), filepath.Join(spec.LogDir, nodeLog(i)))
		if err != nil {
			return err
		}
		if spec.FirstPort != 0 {
			p.address = net.JoinHostPort(loopback, strconv.Itoa(spec.FirstPort+i))
			err = checkFree(p.address) // otherwise another server there would be taken for the node
		}
		if err == nil {
			err = c.startNode(p, prepare)
		}
		if err != nil {
			return errors.Join(err, removeTemp(p.temp))
		}
	}
	timeout := cmp.Or(spec.StartTimeout, DefaultStartTimeout)
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range c.nodes {
		group.Go(func() error {
			goal := fmt.Sprintf("listen on APP_HOST:APP_PORT (%s)", node.address)
			return withHint(node, node.waitUntil(ctx, timeout, goal, node.isListening))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if crashes := c.Crashes(); len(crashes) > 0 { // while a slower node was starting
		return crashes[0]
	}
	return nil
}

func (c *Cluster) startNode(p program, prepare func(*program) error) error {
	stores, err := c.StoreVariables()
	if err != nil {
		return err
	}
	p.env = append(addressVariables("APP", p.address), stores...)
	if err := prepare(&p); err != nil {
		return err
	}
	node, err := p.start()
	if err != nil {
		return err
	}
	c.nodes = append(c.nodes, node)
	c.URLs = append(c.URLs, "http://"+p.address)
	return nil
}

func (p *process) isListening() bool {
	conn, err := net.DialTimeout("tcp", p.address, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Kill ends the node of that index as a crash would, and returns when it is gone. It is safe to
// call while others read CPU or Crashes.
func (c *Cluster) Kill(node int) {
	_, _ = c.CPU() // records the node's final CPU time; if this fails, the previous reading is kept
	c.nodes[node].kill()
}

// Exited reports whether the node of that index has ended.
func (c *Cluster) Exited(node int) bool { return c.nodes[node].exited() }

// Crashes describes the nodes and private stores that exited without being killed by the launcher.
func (c *Cluster) Crashes() []*ProcessError {
	var crashes []*ProcessError
	for _, p := range append([]*process{c.Redis.process(), c.MariaDB.process()}, c.nodes...) {
		if p != nil && p.exited() && !p.killed.Load() {
			crashes = append(crashes, p.newError(fmt.Sprintf("died (%s)", p.status)))
		}
	}
	return crashes
}

// Stop ends every process that the cluster started, with their descendants, and removes all its
// files except the logs. It may be called more than once.
func (c *Cluster) Stop() error {
	var errs []error
	for _, node := range c.nodes {
		node.kill()
		errs = append(errs, removeTemp(node.temp))
	}
	for _, store := range []*Server{c.Redis, c.MariaDB} {
		if store != nil {
			errs = append(errs, store.Stop())
		}
	}
	return errors.Join(errs...)
}
