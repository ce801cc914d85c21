package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"flashjudge/dataset"
	"flashjudge/internal/launcher"
	"flashjudge/reference"
)

func serveCommand() command {
	return command{
		name:    "serve",
		summary: "run the bundled reference server",
		examples: `judge serve
judge serve --listen 127.0.0.1:8081 --store redis://127.0.0.1:6379 --data mysql
judge serve --fault oversell`,
		flags: serveFlags,
	}
}

type serveOptions struct {
	reference.Options
	scenario, data string
	listen, stores []string
	listFaults     bool
}

func serveFlags(fs *pflag.FlagSet) action {
	var o serveOptions
	fs.StringSliceVar(&o.listen, "listen", nil,
		"`HOST:PORT` to serve on; several act as nodes (default $APP_HOST:$APP_PORT, or 127.0.0.1:8080)")
	addScenarioFlag(fs, &o.scenario)
	addDataFlag(fs, &o.data)
	fs.StringSliceVar(&o.stores, "store", nil,
		"`where` the sale is kept: memory (default), redis:// and mysql:// URLs, or redis and mysql for REDIS_* and DB_*")
	fs.StringVar(&o.Prefix, "prefix", reference.DefaultPrefix, "the `text` that starts every Redis key and MySQL table name")
	fs.BoolVar(&o.Reset, "reset", false, "discard the sale in the store and start a new one")
	fs.StringVar(&o.Stock, "stock", "", "`how` food is counted in Redis: shared (default) or quota")
	fs.DurationVar(&o.Hold, "hold", reference.DefaultHold, "how long a hold on seats lasts")
	fs.StringSliceVar(&o.Faults, "fault", nil, "`name` of a fault or lawful mode to turn on; may be repeated")
	fs.BoolVar(&o.listFaults, "list-faults", false, "list the faults and lawful modes, and exit")
	return func(ctx context.Context, std streams, _ []string) (int, error) {
		err := o.serve(ctx, std)
		if errors.Is(err, reference.ErrCrashed) {
			return exitFailed, err
		}
		return exitPassed, err
	}
}

func (o *serveOptions) serve(ctx context.Context, std streams) (err error) {
	kind, err := findSale(o.scenario)
	if err != nil {
		return err
	}
	sale := kind.reference
	if o.listFaults {
		return printModes(std.out, sale.Modes())
	}
	if o.Hold <= 0 {
		return errors.New("--hold must be above zero")
	}
	if err := o.sortStores(); err != nil {
		return err
	}
	if o.Data, err = dataset.Open(ctx, o.data, o.scenario); err != nil {
		return err
	}
	// Listening comes before opening, so that a port in use does not cost the sale a --reset.
	listeners, err := reference.Listen(ctx, o.addresses()...)
	if err != nil {
		return err
	}
	defer listeners.Close()
	o.Log = log.New(std.err, "judge serve: ", 0)
	server, err := sale.Open(ctx, o.Options)
	if err != nil {
		return err
	}
	defer server.Close()
	warning := exposureWarning(listeners, o.Data)
	if warning != "" {
		o.Log.Print(warning)
	}
	o.Log.Printf("the %s sale is on %s", sale.Name, strings.Join(listeners.URLs(), ","))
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

func (o *serveOptions) addresses() []string {
	if len(o.listen) > 0 {
		return o.listen
	}
	return []string{addressFromEnv("APP", "8080")}
}

// addressFromEnv reads a pair of the contest's variables.
func addressFromEnv(name, defaultPort string) string {
	return net.JoinHostPort(cmp.Or(os.Getenv(name+"_HOST"), "127.0.0.1"), cmp.Or(os.Getenv(name+"_PORT"), defaultPort))
}

// sortStores fills in Redis and MySQL. Its errors do not quote a store, which may hold a password.
func (o *serveOptions) sortStores() error {
	for _, store := range o.stores {
		if store == "redis" {
			store = cmp.Or(os.Getenv(launcher.RedisVariable), "redis://"+addressFromEnv("REDIS", "6379"))
		}
		isRedis := strings.HasPrefix(store, "redis://") || strings.HasPrefix(store, "rediss://")
		switch {
		case store == "memory" && len(o.stores) == 1:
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

func printModes(w io.Writer, modes []reference.Mode) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCAUGHT BY\tWHAT IT DOES")
	for _, mode := range modes {
		fmt.Fprintf(table, "%s\t%s\t%s\n", mode.Name, cmp.Or(mode.Rule, "(lawful)"), mode.Describe())
	}
	return table.Flush()
}
