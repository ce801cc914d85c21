package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"flashjudge/scenario/checklist"
)

const (
	maxHops = 32
	// hopSlack allows for nodes in other racks.
	hopSlack = 2
	hopWait  = 400 * time.Millisecond
)

// route is how this machine reaches a node.
type route struct {
	// way is the kind of the node's address and the interface that leads there.
	way string
	// hops is 1 for a neighbour, and zero if not known.
	hops int
}

func (r route) String() string {
	return r.way + when(r.hops > 0, fmt.Sprintf(", %d %s", r.hops, map[bool]string{true: "hop", false: "hops"}[r.hops == 1]))
}

func (r route) like(other route) bool {
	return r.way == other.way && (r.hops == 0 || other.hops == 0 || max(r.hops-other.hops, other.hops-r.hops) <= hopSlack)
}

func (e *exam) routes(ctx context.Context) {
	routes := make([]route, len(e.ofNode))
	together(e.Nodes(), maxHops, func(node int) { routes[node] = trace(ctx, e.Engine.Targets[node].Addr) })
	var known []route
	for _, node := range e.Nodes() {
		known = append(known, routes[node])
	}
	const remedy = "Check its cable, its address in DNS and the routing tables: its traffic may be crossing another network."
	usual, agreed := usualRoute(known)
	for _, node := range e.Nodes() {
		line := checklist.Passed(e.url(node), "route", routes[node].String())
		if agreed && !routes[node].like(usual) {
			line.Figure += "; most nodes have " + usual.String()
			line = line.Unless(false, checklist.Warn, remedy)
		}
		e.add(node, line)
	}
	if !agreed {
		e.ofAll = append(e.ofAll, checklist.Line{Subject: checklist.AllNodes, Name: "route", Level: checklist.Warn,
			Figure: "the nodes are reached by different routes", Remedy: "Compare the nodes' routes, and check the cables and addresses of any that is not as planned."})
	}
}

// usualRoute returns a route that most are like, if there is one.
func usualRoute(routes []route) (usual route, found bool) {
	maxAlike := len(routes) / 2
	for _, r := range routes {
		// A route of unknown length is like any, and so cannot stand for those that are known.
		if r.hops == 0 && slices.ContainsFunc(routes, func(other route) bool { return other.way == r.way && other.hops > 0 }) {
			continue
		}
		if alike := len(slices.DeleteFunc(slices.Clone(routes), func(other route) bool { return !r.like(other) })); alike > maxAlike {
			maxAlike = alike
			usual, found = r, true
		}
	}
	return usual, found
}

// trace finds the fewest hops that a connection can be given and still arrive.
func trace(ctx context.Context, addr netip.AddrPort) route {
	r := route{way: kindOf(addr.Addr()) + " address" + interfaceTo(addr)}
	limits := make([]int, maxHops)
	for i := range limits {
		limits[i] = i + 1
	}
	var mu sync.Mutex
	try := func(hops int) {
		dialer := net.Dialer{Timeout: hopWait, Control: limitHops(addr.Addr(), hops)}
		if conn, err := dialer.DialContext(ctx, "tcp", addr.String()); err == nil {
			defer conn.Close()
			mu.Lock()
			defer mu.Unlock()
			if r.hops == 0 || hops < r.hops {
				r.hops = hops
			}
		}
	}
	// Most nodes are near, and need not be sent every length.
	const nearby = 4
	together(limits[:nearby], nearby, try)
	if r.hops == 0 {
		together(limits, maxHops, try)
	}
	return r
}

// limitHops returns a net.Dialer's Control that lets packets go no further than so many hops.
func limitHops(to netip.Addr, hops int) func(string, string, syscall.RawConn) error {
	level, option := syscall.IPPROTO_IP, syscall.IP_TTL
	if to.Is6() {
		level, option = syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS
	}
	return func(_, _ string, raw syscall.RawConn) error {
		var set error
		err := raw.Control(func(fd uintptr) { set = syscall.SetsockoptInt(socketHandle(fd), level, option, hops) })
		return errors.Join(err, set)
	}
}

func kindOf(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return "a loopback"
	case addr.IsPrivate() || addr.IsLinkLocalUnicast():
		return "a private"
	}
	return "a public"
}

// interfaceTo asks the routing table, by connecting a UDP socket, which sends nothing.
func interfaceTo(addr netip.AddrPort) string {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return ""
	}
	defer conn.Close()
	local := conn.LocalAddr().(*net.UDPAddr).IP
	interfaces, _ := net.Interfaces() // without them, the local address tells routes apart
	for _, in := range interfaces {
		addrs, _ := in.Addrs()
		if slices.ContainsFunc(addrs, func(a net.Addr) bool { own, ok := a.(*net.IPNet); return ok && own.IP.Equal(local) }) {
			return " through " + in.Name
		}
	}
	return " from " + local.String()
}
