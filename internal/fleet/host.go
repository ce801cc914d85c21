package fleet

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"unicode"
)

// Hostname returns this machine's name, which is a worker's default name.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
}

// networkID returns a value that is equal for processes that share a loopback interface.
func networkID() string {
	// Only Linux has these, and only there can one machine have several loopbacks.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	return cmp.Or(string(boot)+network, Hostname())
}

// onLoopback reports whether a target URL points at the local machine.
func onLoopback(target string) bool {
	u, err := url.Parse(target)
	if err != nil {
		return false
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return addr.IsLoopback() || addr.IsUnspecified()
	}
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), ".localhost")
}

// printable shortens text from another machine and replaces its unprintable characters.
func printable(text string) string {
	const maxLength = 64
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text))
	return string(runes[:min(len(runes), maxLength)])
}
