// Package preflight checks the set-up before a run: this machine's limits, the way to each node, and
// the data on it. A failed line is the user's mistake, and not a finding against the server.
package preflight

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/checklist"
)

const (
	// spareHandles are for the judge's own files, and its few connections beside the load.
	spareHandles  = 64
	retryInterval = 100 * time.Millisecond
)

// Preflight examines the nodes of an Env.
type Preflight struct {
	*buyer.Env
	// Resolver looks up the targets' names.
	Resolver   engine.Resolver
	nodesFound bool
}

// New returns the preflight of the env's nodes.
func New(env *buyer.Env) *Preflight { return &Preflight{Env: env, Resolver: net.DefaultResolver} }

// Limits checks that this machine can hold the connections of that many buyers.
func (p *Preflight) Limits(concurrency int) []checklist.Line {
	handles := machine.FileHandles()
	need := concurrency*len(p.Nodes()) + spareHandles
	return []checklist.Line{
		checklist.Passed(checklist.Machine, "file handles", fmt.Sprintf("%d file handles allowed, %d needed", handles, need)).
			Unless(handles >= need, checklist.Fail, fmt.Sprintf("Raise the limit with `ulimit -n %d`, or lower --concurrency.", need)),
		checklist.Passed(checklist.Machine, "ports", fmt.Sprintf("%d local ports, %d needed", machine.Ports(), concurrency)).
			Unless(machine.Ports() > concurrency, checklist.Fail,
				"Widen net.ipv4.ip_local_port_range, lower --concurrency, or spread the load with --workers."),
	}
}

// MaxConcurrency returns how many buyers at once this machine has the file handles and ports for.
func MaxConcurrency(nodes int) int {
	return max(1, min((machine.FileHandles()-spareHandles)/max(1, nodes), machine.Ports()-1))
}

// ReachAll waits until every node takes connections, or ctx ends. It then finds any further hosts.
func (p *Preflight) ReachAll(ctx context.Context) error {
	for _, node := range p.Nodes() {
		if err := checklist.FirstFailure(p.Reach(ctx, node)...); err != nil {
			return err
		}
	}
	return p.ConnectHosts(context.WithoutCancel(ctx))
}

// Reach waits until a node takes a connection, or ctx ends, and checks its certificate.
func (p *Preflight) Reach(ctx context.Context, node int) []checklist.Line {
	target := p.Engine.Targets[node]
	var cause error
	for {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.Settings.Timeout)
		conn, err := target.Connect(try)
		cancel()
		cause = err
		if err == nil {
			defer conn.Close()
			return p.reached(ctx, target, conn)
		}
		if engine.IsLocalLimit(err) || !sleep.For(ctx, retryInterval) {
			break
		}
	}
	var lookup *net.DNSError
	if errors.As(cause, &lookup) {
		return []checklist.Line{{Subject: target.URL, Name: "resolves", Level: checklist.Fail,
			Figure: "the name does not resolve (" + lookup.Err + ")", Remedy: "Check its spelling and this machine's DNS."}}
	}
	return []checklist.Line{{Subject: target.URL, Name: "connects", Level: checklist.Fail,
		Figure: fmt.Sprintf("nothing is listening after %v (%v)", p.Now().Round(retryInterval), cause),
		Remedy: "Start the server, check the address, or give it longer with --wait."}}
}

func (p *Preflight) reached(ctx context.Context, target *engine.Target, conn net.Conn) []checklist.Line {
	const renewWithin = 14 * 24 * time.Hour
	lines := []checklist.Line{
		checklist.Passed(target.URL, "resolves", target.Addr.Addr().String()),
		checklist.Passed(target.URL, "connects", "from "+conn.LocalAddr().String()),
	}
	if target.TLS == nil {
		return lines
	}
	try, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.Settings.Timeout)
	defer cancel()
	secure := tls.Client(conn, target.TLS)
	if err := secure.HandshakeContext(try); err != nil {
		return append(lines, checklist.Line{Subject: target.URL, Name: "certificate", Level: checklist.Fail,
			Figure: fmt.Sprintf("the TLS handshake failed (%q)", err.Error()),
			Remedy: "Give the issuer with --ca or the certificate's name with --tls-name; for a server with no TLS, use http://."})
	}
	expires := secure.ConnectionState().PeerCertificates[0].NotAfter
	return append(lines, checklist.Passed(target.URL, "certificate", "valid until "+expires.Format(time.DateOnly)).
		Unless(time.Until(expires) > renewWithin, checklist.Warn, "Renew it before the sale."))
}

// AwaitLogin waits for a node that listens but is still starting, or whose proxy says so. It
// reports whether the node came up.
func (p *Preflight) AwaitLogin(ctx context.Context, node int) bool {
	b := p.AdminOn(node)
	defer b.Close()
	for {
		op := b.SendLogin()
		starting := op.Reason == history.NoConnection || op.Reason == history.Timeout || op.Reason == history.Reset ||
			op.Status >= 500 && !op.OK()
		if !starting || !sleep.For(ctx, retryInterval) {
			return !starting
		}
	}
}
