package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/reference"
)

func TestServeAnswersUntilInterrupted(t *testing.T) {
	t.Setenv("APP_HOST", "127.0.0.1")
	t.Setenv("APP_PORT", "0")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	progress, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() { code <- dispatch(ctx, streams{io.Discard, stderr}, []string{"serve"}) }()
	line, _ := bufio.NewReader(progress).ReadString('\n')
	_, url, _ := strings.Cut(strings.TrimSpace(line), " is on ")
	reply, err := http.Post(url+"/login", "application/json", strings.NewReader(`{"username":"root","password":"toor"}`))
	if err != nil {
		t.Fatal(line, err)
	}
	reply.Body.Close()
	interrupt()
	if got := <-code; got != exitPassed || reply.StatusCode != http.StatusOK {
		t.Errorf("login gave %d, and the exit code is %d", reply.StatusCode, got)
	}
}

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

func TestServeExplainsBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--fault nope":                      "--list-faults",
		"--scenario nope":                   "food or seat",
		"--stock nope":                      "shared or quota",
		"--stock quota":                     "needs --store",
		"--hold 0s":                         "above zero",
		"--listen 127.0.0.1":                "HOST:PORT",
		"--store memory,redis":              "memory alone",
		"--store redis://:hunter2@[":        "malformed",
		"--store ftp://a:hunter2@127.0.0.1": "--store takes",
	} {
		var stderr strings.Builder
		code := dispatch(t.Context(), streams{io.Discard, &stderr}, strings.Fields("serve --listen 127.0.0.1:0 "+flags))
		if text := stderr.String(); code != exitUsage || !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s: exit code %d, %q", flags, code, text)
		}
	}
}
