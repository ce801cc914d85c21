// Package backoffice does the I/O for the sections of an API file that are not a buyer's: it sends
// their requests, queries MySQL and PostgreSQL, and runs their commands.
package backoffice

import (
	"bytes"
	"context"
	"database/sql"
	"time"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/engine"
)

// DefaultTimeout is how long one request, query or command may take, unless Office.Timeout is changed.
const DefaultTimeout = time.Minute

// Office is an apifile.Admin with real connections.
type Office struct {
	*apifile.Admin
	// Timeout bounds each request, query and command. Node is the node that gets the requests.
	// They may be changed between calls.
	Timeout time.Duration
	Node    int

	engine    *engine.Engine
	client    *engine.Client
	databases map[string]*sql.DB
}

// New returns the office of a run, and binds the driver to the engine's targets. It opens no
// connection. Before it is used, those targets and the driver's Hosts must be connected.
func New(driver *apifile.Driver, e *engine.Engine) *Office {
	driver.Bind(api.Options{Targets: e.Targets})
	o := &Office{Timeout: DefaultTimeout, engine: e, client: e.NewClient(), databases: map[string]*sql.DB{}}
	o.Admin = driver.NewAdmin(backend{o})
	return o
}

// Close closes the office's connections. No other call may be under way.
func (o *Office) Close() {
	o.client.Disconnect()
	for _, db := range o.databases {
		_ = db.Close() // nothing is left to commit
	}
}

// backend keeps the methods of apifile.Backend out of Office's.
type backend struct{ *Office }

// Send returns as soon as ctx ends. A client cannot be interrupted, so it is then left to finish alone.
func (b backend) Send(ctx context.Context, request *engine.Request) *engine.Reply {
	own := *request
	own.Path, own.Header, own.Body = bytes.Clone(own.Path), bytes.Clone(own.Header), bytes.Clone(own.Body)
	own.Timeout = b.Timeout
	client, node := b.client, b.Node
	replied := make(chan *engine.Reply)
	go func() {
		select {
		case replied <- client.Do(node, &own):
		case <-ctx.Done():
			client.Disconnect()
		}
	}()
	select {
	case reply := <-replied:
		return reply
	case <-ctx.Done():
		b.client = b.engine.NewClient()
		return &engine.Reply{Failure: engine.Timeout, Err: ctx.Err()}
	}
}
