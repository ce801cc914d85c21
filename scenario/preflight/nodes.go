package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"flashjudge/engine"
	"flashjudge/internal/sleep"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/checklist"
)

// FindNodes makes a node of every address of each target's name, since each may be a server with
// its own stock. It waits for all of them to listen until ctx ends, and then leaves out those that
// do not. It must come before any request, and only its first call has an effect.
func (p *Preflight) FindNodes(ctx context.Context) ([]checklist.Line, error) {
	if p.nodesFound {
		return nil, nil
	}
	p.nodesFound = true
	var targets []*engine.Target
	var routes []buyer.Route
	var lines []checklist.Line
	for _, target := range p.Engine.Targets {
		found := p.awaitAddresses(ctx, target)
		if len(found.Open) == 1 {
			target.Addr = found.Open[0]
		}
		// Reach says what is wrong with a target that has no open address.
		if len(found.Open) == 0 || len(found.Open)+len(found.Closed)+len(found.OtherFamily) == 1 {
			targets = append(targets, target)
			routes = append(routes, buyer.Route{})
			continue
		}
		for _, addr := range found.Open {
			targets = append(targets, target.WithAddr(addr))
			routes = append(routes, buyer.Route{NamedURL: target.URL, Addr: addr})
		}
		line := addressLine(target.URL, found)
		lines = append(lines, line)
		p.Recorder.AddNote(strings.TrimSpace(fmt.Sprintf("%s has %s. %s", target.URL, line.Figure, line.Remedy)))
	}
	if len(targets) > engine.MaxTargets {
		return nil, fmt.Errorf("the targets have %d addresses, and a run can judge %d: give some of them to --target, and the name to --host",
			len(targets), engine.MaxTargets)
	}
	if len(lines) > 0 {
		p.SetNodes(targets, routes)
	}
	return lines, nil
}

// awaitAddresses returns nothing for a target that is given by its address.
func (p *Preflight) awaitAddresses(ctx context.Context, target *engine.Target) engine.Addresses {
	if !target.HasName() {
		return engine.Addresses{}
	}
	for {
		// A name that does not resolve has no open address, and is tried again.
		found, _ := target.FindAddresses(context.WithoutCancel(ctx), p.Resolver, p.Settings.Timeout)
		if len(found.Open) > 0 && len(found.Closed) == 0 || !sleep.For(ctx, retryInterval) {
			return found
		}
	}
}

func addressLine(url string, found engine.Addresses) checklist.Line {
	left := slices.Concat(found.Closed, found.OtherFamily)
	total, used := len(found.Open)+len(left), joinAddresses(found.Open)
	figure := fmt.Sprintf("%d addresses, and each is judged as a node: %s", total, used)
	if len(left) > 0 {
		figure = fmt.Sprintf("%d addresses, but the judge cannot connect to %s, so it uses only %s", total, joinAddresses(left), used)
	}
	return checklist.Passed(url, "addresses", figure).
		Unless(len(found.Closed) == 0, checklist.Warn, "Start a server at each address, correct the DNS record, or raise --wait.")
}

func joinAddresses(addrs []netip.AddrPort) string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.Addr().String()
	}
	return strings.Join(texts, ", ")
}

// DetectSilentClose finds out whether a node closes the connection after every reply without sending
// "Connection: close". The next request would race with that close and often be lost, so from then
// on each request to such a node gets a new connection.
func (p *Preflight) DetectSilentClose(node int) {
	const tries = 3 // a node may also close a connection now and then
	for range tries {
		if !p.dropsConnection(node) {
			return
		}
	}
	p.Engine.Targets[node].NoKeepAlive = true
	p.Routes[node].NoKeepAlive = true
	p.Recorder.AddNote(p.Settings.Targets[node] + ` closes the connection after every reply without sending "Connection: close", ` +
		"so each request to it used a new connection. Turn on keep-alive or send that header: other clients may lose requests.")
}

// dropsConnection sends two requests in a row, and reports whether the second found the first one's
// connection closed.
func (p *Preflight) dropsConnection(node int) bool {
	b := p.AdminOn(node)
	defer b.Close()
	for range 2 {
		if b.Ping().Status == 0 {
			break
		}
	}
	return b.Client().Dropped() > 0
}
