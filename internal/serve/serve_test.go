package serve

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/reference"
)

// addressOnly is a listener that has an address and no socket.
type addressOnly struct {
	net.Listener
	address string
}

func (a addressOnly) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(a.address))
}

func TestServeWarnsOfKnownPasswordsOnAPublicAddress(t *testing.T) {
	for _, c := range []struct {
		addresses, adminPassword string
		seed                     uint64
		want                     string // empty for no warning
	}{
		{"127.0.0.1:80 127.0.0.2:80 [::1]:80", "toor", 0, ""},
		{"0.0.0.0:80", "toor", 0, "http://0.0.0.0:80, and the administrator has the default password"},
		{"[::]:80", "toor", 7, "the administrator has the default password"},
		{"127.0.0.1:80 192.0.2.1:80", "toor", 0, "can reach http://192.0.2.1:80, and"},
		{"0.0.0.0:80", "changed", 0, "the users have the built-in passwords"},
		{"0.0.0.0:80", "changed", 7, ""},
	} {
		var listeners reference.Listeners
		for address := range strings.FieldsSeq(c.addresses) {
			listeners = append(listeners, addressOnly{address: address})
		}
		data := dataset.Generate(dataset.Spec{Users: 10, Seed: c.seed})
		data.Users[0].Password = c.adminPassword
		got := exposureWarning(listeners, data)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, c.adminPassword) {
			t.Errorf("%s, seed %d: got %q, want %q", c.addresses, c.seed, got, c.want)
		}
	}
}
