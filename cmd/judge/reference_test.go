package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"flashjudge/report"
)

func TestServeAnswersUntilInterrupted(t *testing.T) {
	t.Setenv("APP_HOST", "127.0.0.1")
	t.Setenv("APP_PORT", "0")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	progress, stderr := io.Pipe()
	code := make(chan int, 1)
	go func() { code <- execute(ctx, io.Discard, stderr, []string{"serve"}) }()
	line, _ := bufio.NewReader(progress).ReadString('\n')
	_, url, _ := strings.Cut(strings.TrimSpace(line), " is on ")
	reply, err := http.Post(url+"/login", "application/json", strings.NewReader(`{"username":"root","password":"toor"}`))
	if err != nil {
		t.Fatal(line, err)
	}
	reply.Body.Close()
	interrupt()
	if got := <-code; got != report.ExitPassed || reply.StatusCode != http.StatusOK {
		t.Errorf("login gave %d, and the exit code is %d", reply.StatusCode, got)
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
		code := execute(t.Context(), io.Discard, &stderr, strings.Fields("serve --listen 127.0.0.1:0 "+flags))
		if text := stderr.String(); code != report.ExitUsage || !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s: exit code %d, %q", flags, code, text)
		}
	}
}
