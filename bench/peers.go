package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"flashjudge/dataset"
)

// peers are the generators that the judge is measured against. They keep no state, so they send
// one buyer's requests over and over, and the server refuses most of the adds and orders.
var peers = []struct {
	name, install string
	run           func(ctx context.Context, b *bench, url string, mix []request) (sample, error)
}{
	{"wrk", "apt install wrk", runWrk},
	{"vegeta", "go install github.com/tsenart/vegeta/v12@latest", runVegeta},
	{"k6", "conda install k6", runK6},
}

type request struct{ Method, Path, Body string }

func call[Reply any](ctx context.Context, url string, r request, reply *Reply) error {
	req, err := http.NewRequestWithContext(ctx, r.Method, url+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(reply)
}

func loginRequest(u dataset.User) request {
	return request{"POST", "/login", fmt.Sprintf(`{"username":%q,"password":%q}`, u.Name, u.Password)}
}

func logIn(ctx context.Context, url string, u dataset.User) (string, error) {
	var reply struct {
		Token string `json:"access_token"`
	}
	err := call(ctx, url, loginRequest(u), &reply)
	return reply.Token, err
}

// mix returns the six requests of an average buyer.
func (b *bench) mix(ctx context.Context, url string) ([]request, error) {
	token, err := logIn(ctx, url, b.data.Users[1])
	var cart struct {
		ID string `json:"cart_id"`
	}
	query := "?access_token=" + token
	open := request{"POST", "/carts" + query, ""}
	err = errors.Join(err, call(ctx, url, open, &cart))
	add := request{"PATCH", "/carts/" + cart.ID + query, `{"food_id":7,"count":1}`}
	return []request{loginRequest(b.data.Users[1]), {"GET", "/foods" + query, ""}, open, add, add,
		{"POST", "/orders" + query, fmt.Sprintf(`{"cart_id":%q}`, cart.ID)}}, err
}

func (b *bench) write(name, text string) (string, error) {
	path := filepath.Join(b.dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// counted reads the number of requests from a peer's output.
func counted(output, pattern string, used usage, err error) (sample, error) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if err != nil || match == nil {
		return sample{}, errors.Join(errors.New("it gave no count of requests"), err)
	}
	n, err := strconv.Atoi(match[1])
	return per(used, n), err
}

func runWrk(ctx context.Context, b *bench, url string, mix []request) (sample, error) {
	script := "local r, i = {}, 0\nfunction request() i = i % #r + 1; return r[i] end\nfunction init()\n"
	for _, r := range mix {
		body := "nil"
		if r.Method != http.MethodGet {
			body = strconv.Quote(r.Body)
		}
		script += fmt.Sprintf("  r[#r+1] = wrk.format(%q, %q, {['Content-Type']='application/json'}, %s)\n", r.Method, r.Path, body)
	}
	path, err := b.write("mix.lua", script+"end\n")
	if err != nil {
		return sample{}, err
	}
	out, used, err := measure(pinned(ctx, b.loadCores, "wrk", "-t", strconv.Itoa(min(b.threads, b.concurrency)),
		"-c", strconv.Itoa(b.concurrency), "-d", fmt.Sprintf("%.0fs", b.duration.Seconds()), "-s", path, url))
	return counted(out, `(\d+) requests in`, used, err)
}

func runVegeta(ctx context.Context, b *bench, url string, mix []request) (sample, error) {
	var targets strings.Builder
	encode := vegeta.NewJSONTargetEncoder(&targets)
	for _, r := range mix {
		if err := encode(&vegeta.Target{Method: r.Method, URL: url + r.Path, Body: []byte(r.Body)}); err != nil {
			return sample{}, err
		}
	}
	path, err := b.write("mix.json", targets.String())
	if err != nil {
		return sample{}, err
	}
	results, workers := filepath.Join(b.dir, "results.bin"), strconv.Itoa(b.concurrency)
	_, used, err := measure(pinned(ctx, b.loadCores, "vegeta", "attack", "-format=json", "-targets="+path, "-rate=0", "-max-body=0",
		"-workers="+workers, "-max-workers="+workers, "-duration="+b.duration.String(), "-output="+results))
	if err != nil {
		return sample{}, err
	}
	out, _, err := measure(pinned(ctx, "", "vegeta", "report", "-type=json", results))
	return counted(out, `"requests":(\d+)`, used, err)
}

func runK6(ctx context.Context, b *bench, url string, mix []request) (sample, error) {
	requests, err := json.Marshal(mix)
	if err != nil {
		return sample{}, err
	}
	path, err := b.write("mix.js", fmt.Sprintf(`import http from "k6/http";
export const options = { discardResponseBodies: true };
const mix = %s, params = { headers: { "Content-Type": "application/json" } };
export default function () { for (const r of mix) http.request(r.Method, %q + r.Path, r.Body || null, params); }
export function handleSummary(data) { return { stdout: "requests=" + data.metrics.http_reqs.values.count }; }
`, requests, url))
	if err != nil {
		return sample{}, err
	}
	out, used, err := measure(pinned(ctx, b.loadCores, "k6", "run", "--quiet", "--no-usage-report", "--address=",
		"--vus", strconv.Itoa(b.concurrency), "--duration", b.duration.String(), path))
	return counted(out, `requests=(\d+)`, used, err)
}
