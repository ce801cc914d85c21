package scenario

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/scenario/checklist"
)

// Route is what preflight learned about how to reach a node. Workers get it with the Setup.
type Route struct {
	// NamedURL is the target as it was given, if the node is one of its name's several addresses.
	NamedURL string `json:"named_url,omitempty"`
	// Addr is that address.
	Addr netip.AddrPort `json:"addr,omitzero"`
	// NoKeepAlive is set for a node that closes the connection after every reply without saying so.
	NoKeepAlive bool `json:"no_keep_alive,omitempty"`
}

// parseTargets returns the engine's target for each node.
func (s *Setup) parseTargets() ([]*engine.Target, error) {
	urls := slices.Clone(s.Settings.Targets)
	for i, route := range s.Routes {
		if route.NamedURL != "" {
			urls[i] = route.NamedURL
		}
	}
	targets, err := engine.ParseTargets(urls, s.Access)
	if err != nil {
		return nil, err
	}
	for i, route := range s.Routes {
		if route.NamedURL != "" {
			targets[i] = targets[i].At(route.Addr)
		}
		targets[i].NoKeepAlive = route.NoKeepAlive
	}
	return targets, nil
}

// setNodes makes the targets the run's nodes. No request may have been sent yet.
func (s *Stage) setNodes(targets []*engine.Target, routes []Route) {
	nodes, urls := make([]int, len(targets)), make([]string, len(targets))
	s.Settings.NamedURLs = map[int]string{}
	for i, t := range targets {
		nodes[i], urls[i] = i, t.URL
		if routes[i].NamedURL != "" {
			s.Settings.NamedURLs[i] = routes[i].NamedURL
		}
	}
	s.Engine.Targets, s.Routes, s.Settings.Targets = targets, routes, urls
	s.Recorder.With(func(h *history.History) { h.Settings = s.Settings })
	s.live.Store(&nodes)
	s.sale = s.newSale(s) // a sale keeps state for each node
	s.shape = s.sale.Shape()
}

// FindNodes makes a node of every address of each target's name, since each may be a server with
// its own stock. It waits for all of them to listen until ctx ends, and then leaves out those that
// do not. It must come before any request, and only its first call has an effect.
func (s *Stage) FindNodes(ctx context.Context) ([]checklist.Line, error) {
	if s.nodesFound {
		return nil, nil
	}
	s.nodesFound = true
	var targets []*engine.Target
	var routes []Route
	var lines []checklist.Line
	for _, target := range s.Engine.Targets {
		found := s.awaitAddresses(ctx, target)
		if len(found.Open) == 1 {
			target.Addr = found.Open[0]
		}
		// Reach says what is wrong with a target that has no open address.
		if len(found.Open) == 0 || len(found.Open)+len(found.Closed)+len(found.OtherFamily) == 1 {
			targets, routes = append(targets, target), append(routes, Route{})
			continue
		}
		for _, addr := range found.Open {
			targets, routes = append(targets, target.At(addr)), append(routes, Route{NamedURL: target.URL, Addr: addr})
		}
		line := addressLine(target.URL, found)
		lines = append(lines, line)
		s.Note(strings.TrimSpace(fmt.Sprintf("%s has %s. %s", target.URL, line.Figure, line.Remedy)))
	}
	if len(targets) > engine.MaxTargets {
		return nil, fmt.Errorf("the targets have %d addresses, and a run can judge %d: give some of them to --target, and the name to --host",
			len(targets), engine.MaxTargets)
	}
	if len(lines) > 0 {
		s.setNodes(targets, routes)
	}
	return lines, nil
}

// awaitAddresses returns nothing for a target that is given by its address.
func (s *Stage) awaitAddresses(ctx context.Context, target *engine.Target) engine.Addresses {
	if !target.HasName() {
		return engine.Addresses{}
	}
	for {
		// A name that does not resolve has no open address, and is tried again.
		found, _ := target.FindAddresses(context.WithoutCancel(ctx), s.Resolver, s.Settings.Timeout)
		if len(found.Open) > 0 && len(found.Closed) == 0 || !Pause(ctx, retryGap) {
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
func (r *Run) DetectSilentClose(node int) {
	const tries = 3 // a node may also close a connection now and then
	for range tries {
		if !r.dropsConnection(node) {
			return
		}
	}
	r.Engine.Targets[node].NoKeepAlive, r.Routes[node].NoKeepAlive = true, true
	r.Note(r.Settings.Targets[node] + ` closes the connection after every reply without sending "Connection: close", ` +
		"so each request to it used a new connection. Turn on keep-alive or send that header: other clients may lose requests.")
}

// dropsConnection sends two requests in a row, and reports whether the second found the first one's
// connection closed.
func (r *Run) dropsConnection(node int) bool {
	b := r.Visitor(r.admin, node)
	defer b.Leave()
	for range 2 {
		op := b.login(b.User.Name, b.User.Password, history.Unchecked, nil)
		if op.Status == 0 {
			break
		}
	}
	return b.client.Dropped() > 0
}
