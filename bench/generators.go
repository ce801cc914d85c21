package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"

	"flashjudge/internal/launcher"
	"flashjudge/report"
)

// perRequest compares whole processes on kept connections. The judge's includes every phase, the
// checking and the reports.
func (b *bench) perRequest(ctx context.Context, page *report.Page) error {
	contenders := []contender{b.againstReference("judge", func(ctx context.Context, url string) (sample, error) {
		result, used, err := b.runJudge(ctx, b.loadCores, "--target", url, "--reuse-connections")
		if err != nil {
			return sample{}, err
		}
		return per(used, result.Requests), nil
	})}
	var missing []report.Block
	for _, p := range peers {
		if _, err := exec.LookPath(p.name); err != nil {
			missing = append(missing, report.Block{Text: p.name + " is not in PATH, so it was left out: " + p.install})
			continue
		}
		contenders = append(contenders, b.againstReference(p.name, func(ctx context.Context, url string) (sample, error) {
			mix, err := b.mix(ctx, url)
			if err != nil {
				return sample{}, err
			}
			return p.run(ctx, b, url, mix)
		}))
	}
	table, err := b.compare(ctx, "request", contenders)
	if err == nil {
		page.Add(fmt.Sprintf("Generators, on %d kept connections", b.concurrency), append([]report.Block{{Table: table}}, missing...)...)
	}
	return err
}

func (b *bench) againstReference(name string, run func(ctx context.Context, url string) (sample, error)) contender {
	return contender{name, func(ctx context.Context) (s sample, err error) {
		err = b.withReference(ctx, func(url string) (err error) {
			s, err = run(ctx, url)
			return err
		})
		return s, err
	}}
}

// perOrder compares the judge, with connections for each buyer, to generators that play the
// contest. Each is charged for the orders that the server lists afterwards.
func (b *bench) perOrder(ctx context.Context, page *report.Page) error {
	db, err := launcher.StartMariaDB(ctx, launcher.ServerOptions{})
	if err != nil {
		return err
	}
	defer db.Stop() //nolint:errcheck // the figures stand even if its files stay
	if err := b.data.Save(ctx, db.URL, false); err != nil {
		return err
	}
	contenders := []contender{b.byOrders("judge", func(ctx context.Context, url string) (usage, error) {
		_, used, err := b.runJudge(ctx, b.loadCores, "--target", url)
		return used, err
	})}
	for _, generator := range b.generators {
		name, command, found := strings.Cut(generator, "=")
		if !found {
			return fmt.Errorf("write --generator as NAME=COMMAND, not %q", generator)
		}
		contenders = append(contenders, b.byOrders(name, func(ctx context.Context, url string) (usage, error) {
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
	table, err := b.compare(ctx, "order", contenders)
	if err == nil {
		page.Add("Generators, with connections for each buyer", report.Block{Table: table})
	}
	return err
}

func (b *bench) byOrders(name string, run func(ctx context.Context, url string) (usage, error)) contender {
	return b.againstReference(name, func(ctx context.Context, url string) (sample, error) {
		used, err := run(ctx, url)
		if err != nil {
			return sample{}, err
		}
		var orders []json.RawMessage
		token, err := logIn(ctx, url, b.data.Users[0])
		if err == nil {
			err = call(ctx, url, request{Method: "GET", Path: "/admin/orders?access_token=" + token}, &orders)
		}
		return per(used, len(orders)), err
	})
}
