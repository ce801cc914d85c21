package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"flashjudge/examples"
	"flashjudge/internal/launcher"
	"flashjudge/report"
)

// comparePerRequest compares the CPU of whole processes, on keep-alive connections. The judge's
// figure includes every phase, the checker and the reports.
func (b *bench) comparePerRequest(ctx context.Context) error {
	judge := func(name string, args ...string) candidate {
		return b.againstReference(ctx, name, func(url string) (sample, error) {
			result, used, err := b.runJudge(ctx, b.loadCores, append(args, "--target", url, "--reuse-connections")...)
			if err != nil {
				return sample{}, err
			}
			return newSample(used, result.Requests), nil
		})
	}
	apiFile, err := b.writeAPIFile(ctx)
	if err != nil {
		return err
	}
	candidates := []candidate{judge("judge"), judge("judge --api", "--api", apiFile)}
	var missing []report.Block
	for _, p := range peers {
		if _, err := exec.LookPath(p.name); err != nil {
			missing = append(missing, report.Block{Text: p.name + " is not in PATH, so it was left out: " + p.install})
			continue
		}
		candidates = append(candidates, b.againstReference(ctx, p.name, func(url string) (sample, error) { return b.runPeer(ctx, p, url) }))
	}
	return b.compare(fmt.Sprintf("Generators, on %d keep-alive connections", b.concurrency), "request", candidates, missing...)
}

// writeAPIFile writes the food API's file with its dataset, and returns its path. It adds two steps
// that change nothing, so that a buyer sends the same six requests as the other generators do.
func (b *bench) writeAPIFile(ctx context.Context) (string, error) {
	dir := filepath.Join(b.dir, "api")
	if err := b.data.Save(ctx, dir, false); err != nil {
		return "", err
	}
	text := strings.NewReplacer(
		"  - name: cart", "  - {name: foods, get: /foods}\n  - name: cart",
		"  - name: order", `  - {name: add-none, patch: "/carts/{{cart}}", json: '{"food_id": {{item.id}}, "count": 0}'}`+"\n  - name: order",
	).Replace(examples.FoodFile)
	path := filepath.Join(dir, "food.yaml")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (b *bench) againstReference(ctx context.Context, name string, run func(url string) (sample, error)) candidate {
	return candidate{name, func() (sample, error) { return withReference(ctx, b, run) }}
}

// comparePerOrder compares the judge with generators that run whole purchases, with new connections
// for each buyer. It divides each one's CPU by the orders that the server lists afterwards.
func (b *bench) comparePerOrder(ctx context.Context) error {
	db, err := launcher.StartMariaDB(ctx, launcher.ServerOptions{})
	if err != nil {
		return err
	}
	defer db.Stop() //nolint:errcheck // leftover files do not affect the results
	if err := b.data.Save(ctx, db.URL, false); err != nil {
		return err
	}
	candidates := []candidate{b.byOrders(ctx, "judge", func(url string) (usage, error) {
		_, used, err := b.runJudge(ctx, b.loadCores, "--target", url)
		return used, err
	})}
	for _, generator := range b.generators {
		name, command, found := strings.Cut(generator, "=")
		if !found {
			return fmt.Errorf("write --generator as NAME=COMMAND, not %q", generator)
		}
		candidates = append(candidates, b.byOrders(ctx, name, func(url string) (usage, error) {
			cmd := pinned(ctx, b.loadCores, "sh", "-c", "exec "+command)
			cmd.Env = append(os.Environ(), "DB_NAME=eleme", "DB_USER=root", "DB_PASS=toor")
			for prefix, address := range map[string]string{"APP": strings.TrimPrefix(url, "http://"), "DB": db.Addr} {
				host, port, _ := net.SplitHostPort(address)
				cmd.Env = append(cmd.Env, prefix+"_HOST="+host, prefix+"_PORT="+port)
			}
			_, used, err := measure(cmd)
			return used, err
		}))
	}
	return b.compare("Generators, with connections for each buyer", "order", candidates)
}

func (b *bench) byOrders(ctx context.Context, name string, run func(url string) (usage, error)) candidate {
	return b.againstReference(ctx, name, func(url string) (sample, error) {
		used, err := run(url)
		if err != nil {
			return sample{}, err
		}
		var orders []json.RawMessage
		token, err := logIn(ctx, url, b.data.Users[0])
		if err == nil {
			err = call(ctx, url, request{Method: "GET", Path: "/admin/orders?access_token=" + token}, &orders)
		}
		return newSample(used, len(orders)), err
	})
}
