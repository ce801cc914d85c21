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

// peer is another load generator. It keeps no state and repeats one buyer's requests, so the server
// refuses most of its cart additions and orders.
type peer struct {
	name, install string
	// command returns the peer's arguments, and the script that they expect in the file at path.
	command func(b *bench, url, path string, requests []request) (args []string, script string)
	// count captures the number of requests in the peer's output.
	count string
}

var peers = []peer{
	{"wrk", "apt install wrk", wrkCommand, `(\d+) requests in`},
	{"vegeta", "go install github.com/tsenart/vegeta/v12@latest", vegetaCommand, `"requests":(\d+)`},
	{"k6", "conda install k6", k6Command, `requests=(\d+)`},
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

// buyerRequests returns the six requests of an average buyer.
func (b *bench) buyerRequests(ctx context.Context, url string) ([]request, error) {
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

func (b *bench) runPeer(ctx context.Context, p peer, url string) (sample, error) {
	requests, err := b.buyerRequests(ctx, url)
	if err != nil {
		return sample{}, err
	}
	path := filepath.Join(b.dir, p.name+"-script")
	args, script := p.command(b, url, path, requests)
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return sample{}, err
	}
	out, used, err := measure(pinned(ctx, b.loadCores, append([]string{p.name}, args...)...))
	if err == nil && p.name == "vegeta" { // its attack prints no summary
		out, _, err = measure(pinned(ctx, "", "vegeta", "report", "-type=json", path+".results"))
	}
	match := regexp.MustCompile(p.count).FindStringSubmatch(out)
	if err != nil || match == nil {
		return sample{}, errors.Join(errors.New("it printed no count of requests"), err)
	}
	n, err := strconv.Atoi(match[1])
	return newSample(used, n), err
}

func wrkCommand(b *bench, url, path string, requests []request) (args []string, script string) {
	script = "local r, i = {}, 0\nfunction request() i = i % #r + 1; return r[i] end\nfunction init()\n"
	for _, r := range requests {
		body := "nil"
		if r.Method != http.MethodGet {
			body = strconv.Quote(r.Body)
		}
		script += fmt.Sprintf("  r[#r+1] = wrk.format(%q, %q, {['Content-Type']='application/json'}, %s)\n", r.Method, r.Path, body)
	}
	return []string{"-t", strconv.Itoa(min(b.threads, b.concurrency)), "-c", strconv.Itoa(b.concurrency),
		"-d", fmt.Sprintf("%.0fs", b.duration.Seconds()), "-s", path, url}, script + "end\n"
}

func vegetaCommand(b *bench, url, path string, requests []request) (args []string, script string) {
	var targets strings.Builder
	encode := vegeta.NewJSONTargetEncoder(&targets)
	for _, r := range requests {
		_ = encode(&vegeta.Target{Method: r.Method, URL: url + r.Path, Body: []byte(r.Body)}) // a Builder never fails
	}
	workers := strconv.Itoa(b.concurrency)
	return []string{"attack", "-format=json", "-targets=" + path, "-rate=0", "-max-body=0", "-workers=" + workers,
		"-max-workers=" + workers, "-duration=" + b.duration.String(), "-output=" + path + ".results"}, targets.String()
}

func k6Command(b *bench, url, path string, requests []request) (args []string, script string) {
	list, _ := json.Marshal(requests) // strings always encode
	script = fmt.Sprintf(`import http from "k6/http";
export const options = { discardResponseBodies: true };
const requests = %s, params = { headers: { "Content-Type": "application/json" } };
export default function () { for (const r of requests) http.request(r.Method, %q + r.Path, r.Body || null, params); }
export function handleSummary(data) { return { stdout: "requests=" + data.metrics.http_reqs.values.count }; }
`, list, url)
	return []string{"run", "--quiet", "--no-usage-report", "--address=",
		"--vus", strconv.Itoa(b.concurrency), "--duration", b.duration.String(), path}, script
}
