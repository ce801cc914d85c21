package engine

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Resolver finds the addresses of a host name. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// HasName reports whether the target's URL has a host name, and not an IP address.
func (t *Target) HasName() bool {
	_, err := netip.ParseAddr(t.hostname)
	return err != nil
}

// WithAddr returns a copy of the target for one address of its host name. The URL shows that address;
// the Host header and the TLS server name do not change.
func (t *Target) WithAddr(addr netip.AddrPort) *Target {
	at := *t
	at.Addr = addr
	at.URL = (&url.URL{Scheme: t.scheme, Host: addr.String()}).String() + t.base
	return &at
}

// Addresses are the sorted addresses of a host name, split by whether they accepted a connection.
type Addresses struct {
	Open, Closed []netip.AddrPort
	// OtherFamily are the closed addresses of an IP family (IPv4 or IPv6) that has no open one.
	// Usually the server or this machine does not support that family.
	OtherFamily []netip.AddrPort
}

// FindAddresses looks up the target's name and connects to each address. The timeout applies to
// each of the two steps. 127.0.0.1 and ::1 count as one server, so an open one hides the other.
func (t *Target) FindAddresses(ctx context.Context, resolver Resolver, timeout time.Duration) (found Addresses, err error) {
	addrs, err := t.lookup(ctx, resolver, timeout)
	if err != nil {
		return found, err
	}
	open := make([]bool, len(addrs))
	inParallel(len(addrs), func(i int) {
		conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", addrs[i].String())
		if err == nil {
			open[i] = true
			_ = conn.Close() // nothing was sent
		}
	})
	isDuplicate := func(addr netip.AddrPort) bool {
		return isLocalhost(addr) && slices.ContainsFunc(found.Open, isLocalhost)
	}
	for i, addr := range addrs {
		if open[i] && !isDuplicate(addr) {
			found.Open = append(found.Open, addr)
		}
	}
	for i, addr := range addrs {
		sameFamily := func(other netip.AddrPort) bool { return other.Addr().Is4() == addr.Addr().Is4() }
		switch {
		case open[i] || isDuplicate(addr):
		case slices.ContainsFunc(found.Open, sameFamily):
			found.Closed = append(found.Closed, addr)
		default:
			found.OtherFamily = append(found.OtherFamily, addr)
		}
	}
	return found, nil
}

func isLocalhost(addr netip.AddrPort) bool {
	return addr.Addr() == netip.IPv6Loopback() || addr.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

func (t *Target) lookup(ctx context.Context, resolver Resolver, timeout time.Duration) ([]netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ips, err := resolver.LookupNetIP(ctx, "ip", t.hostname)
	if err != nil {
		return nil, err
	}
	port, _ := strconv.ParseUint(t.port, 10, 16) // parseURL has checked it
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs), nil
}
