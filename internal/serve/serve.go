// Package serve runs a reference server, for `judge serve` and for the nodes of --reference.
package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"flashjudge/dataset"
	"flashjudge/internal/launcher"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
)

// Options are the flags of `judge serve`.
type Options struct {
	Scenario, Data         string
	Listen, Stores, Faults []string
	Prefix, Stock          string
	Reset                  bool
	Hold                   time.Duration
}

const nodeArg = "-judge-reference-node"

// NodeArgs returns the arguments that make the running executable serve with these options.
func (o Options) NodeArgs() []string {
	encoded, _ := json.Marshal(o) // strings and numbers cannot fail
	return []string{nodeArg, string(encoded)}
}

// A process that was started with NodeArgs serves until it is killed. Doing that in init works in any
// executable that links this package, and keeps its main function or its tests from running.
func init() {
	if len(os.Args) != 3 || os.Args[1] != nodeArg {
		return
	}
	var o Options
	err := json.Unmarshal([]byte(os.Args[2]), &o)
	if err == nil {
		// The goroutine that runs init is locked to its thread, which would slow the server.
		var group errgroup.Group
		group.Go(func() error { return o.Serve(context.Background(), os.Stderr) })
		err = group.Wait()
	}
	fmt.Fprintln(os.Stderr, "judge serve:", err)
	if errors.Is(err, reference.ErrCrashed) {
		os.Exit(report.ExitFailed)
	}
	os.Exit(report.ExitUsage)
}

// Serve runs the server until ctx ends, and logs to messages.
func (o Options) Serve(ctx context.Context, messages io.Writer) error {
	sale, err := sales.Find(o.Scenario)
	if err != nil {
		return err
	}
	if o.Hold <= 0 {
		return errors.New("--hold must be above zero")
	}
	logger := log.New(messages, "judge serve: ", 0)
	options := reference.Options{Prefix: o.Prefix, Reset: o.Reset, Stock: o.Stock, Hold: o.Hold, Faults: o.Faults, Log: logger}
	if err := setStores(&options, o.Stores); err != nil {
		return err
	}
	options.Data, err = dataset.Open(ctx, o.Data, o.Scenario)
	if err != nil {
		return err
	}
	if len(o.Listen) == 0 {
		o.Listen = []string{addressFromEnv("APP", "8080")}
	}
	// Listening comes first, so that --reset deletes nothing if the port is in use.
	listeners, err := reference.Listen(ctx, o.Listen...)
	if err != nil {
		return err
	}
	defer listeners.Close()
	server, err := sale.Reference.Open(ctx, options)
	if err != nil {
		return err
	}
	defer server.Close()
	if warning := exposureWarning(listeners, options.Data); warning != "" {
		logger.Print(warning)
	}
	logger.Printf("the %s sale is on %s", sale.Name, strings.Join(listeners.URLs(), ","))
	return server.Serve(ctx, listeners)
}

// exposureWarning returns a warning if other machines can reach the server and its data has the
// passwords of the built-in dataset, which are public. Otherwise it returns "".
func exposureWarning(listeners reference.Listeners, data *dataset.Dataset) string {
	exposed := slices.DeleteFunc(slices.Clone(listeners), func(l net.Listener) bool {
		address, ok := l.Addr().(*net.TCPAddr)
		return ok && address.IP.IsLoopback()
	})
	if len(exposed) == 0 {
		return ""
	}
	builtIn := dataset.Generate(dataset.Spec{Users: 2}).Users
	admin, buyer := builtIn[0], builtIn[1]
	var risk string
	switch {
	case data.Users[0].Password == admin.Password:
		risk = "the administrator has the default password, so anyone there can log in and read every order"
	case slices.Contains(data.Users, buyer):
		risk = "the users have the built-in passwords, so anyone there can log in and order"
	default:
		return ""
	}
	return fmt.Sprintf("warning: other machines can reach %s, and %s; listen on 127.0.0.1, or give --data with other passwords",
		strings.Join(exposed.URLs(), ","), risk)
}

// addressFromEnv reads a pair of the contest's variables.
func addressFromEnv(name, defaultPort string) string {
	return net.JoinHostPort(cmp.Or(os.Getenv(name+"_HOST"), "127.0.0.1"), cmp.Or(os.Getenv(name+"_PORT"), defaultPort))
}

// setStores fills in Redis and MySQL. Its errors do not quote a store, which may hold a password.
func setStores(o *reference.Options, stores []string) error {
	for _, store := range stores {
		if store == "redis" {
			store = cmp.Or(os.Getenv(launcher.RedisVariable), "redis://"+addressFromEnv("REDIS", "6379"))
		}
		isRedis := strings.HasPrefix(store, "redis://") || strings.HasPrefix(store, "rediss://")
		switch {
		case store == "memory" && len(stores) == 1:
		case isRedis && o.Redis == "":
			o.Redis = store
		case dataset.IsMySQL(store) && o.MySQL == "":
			o.MySQL = store
		default:
			return errors.New("--store takes memory alone, or at most one Redis (redis or a redis:// URL) " +
				"and one MySQL (mysql or a mysql:// URL); write a comma in a password as %2C")
		}
	}
	return nil
}
