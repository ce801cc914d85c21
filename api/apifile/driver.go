package apifile

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/history"
)

// Driver drives the API of a file during one run. It holds what the run's sessions share: {{run}},
// the captures of admin, and the items. Many goroutines may use it at once.
type Driver struct {
	*File
	run value
	// anyPing says that even a gateway's error answers a ping.
	anyPing atomic.Bool

	mu            sync.Mutex // held while shared is replaced, and guards tracedSecrets
	tracedSecrets []string
	shared        atomic.Pointer[shared]
}

// shared is replaced as a whole when it changes, so that sessions read it with no lock.
type shared struct {
	admin []value
	items []*Item
	// nodes are the URLs under which each node knows itself. The first of each has its Host header.
	nodes [][]*url.URL
	hosts []*url.URL
	// wordings has, for some steps, the wording that a success must have.
	wordings map[history.Step]string
}

// Item is a thing on sale.
type Item struct {
	// Number is what a Call names it by. Items are numbered from 1, the file's own first.
	Number int32
	// ID is the shop's id of it, as text.
	ID string
	// Stock is how many units it began with. It is -1 until Admin.Start has read it, if the file does not say.
	Stock int64
	// Fresh is set if new_item made it.
	Fresh bool

	fields []value
}

func newItem(number int, fields []value, fresh bool) *Item {
	item := &Item{Number: int32(number), ID: string(fields[idField].Text), Stock: -1, Fresh: fresh, fields: fields}
	if stock, err := strconv.ParseInt(string(fields[stockField].Text), 10, 64); err == nil {
		item.Stock = stock
	}
	return item
}

// NewDriver returns the driver of a new run.
func (f *File) NewDriver() *Driver {
	const runLength = 8
	d := f.newDriver("r" + strings.ToLower(rand.Text()[:runLength-1]))
	d.setAdmin(make([]value, len(f.adminNames)))
	return d
}

func (f *File) newDriver(run string) *Driver {
	d := &Driver{File: f}
	d.run.set(run, false)
	state := new(shared)
	for _, h := range f.hosts {
		u, _ := url.Parse(h.url) // the compiler has checked it
		state.hosts = append(state.hosts, u)
	}
	d.shared.Store(state)
	return d
}

func (d *Driver) update(change func(*shared)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := *d.shared.Load()
	change(&next)
	d.shared.Store(&next)
}

// setAdmin publishes the captures of admin, and makes the file's own items, which may use them.
func (d *Driver) setAdmin(captures []value) {
	d.update(func(state *shared) {
		s := d.newSession()
		s.admin = captures
		state.admin = captures
		state.items = slices.Clone(state.items)
		for i, fields := range d.items {
			values := make([]value, len(d.itemNames))
			for j := range fields {
				s.fill(values, &fields[j])
			}
			if i == len(state.items) {
				state.items = append(state.items, nil)
			}
			state.items[i] = newItem(i+1, values, false)
		}
	})
}

// Bind tells the driver its nodes, which it needs for cookies and redirects, and returns it. It is an api.NewDriver.
func (d *Driver) Bind(options api.Options) api.Driver {
	var nodes [][]*url.URL
	for _, target := range options.Targets {
		urls := []*url.URL{target.PublicURL()}
		if address, err := url.Parse(target.URL); err == nil {
			urls = append(urls, address)
		}
		nodes = append(nodes, urls)
	}
	d.update(func(state *shared) { state.nodes = nodes })
	return d
}

// API describes the buyers' steps, and then the judge's own. It holds no secret, and no text from the environment.
func (d *Driver) API() *history.API { return d.api }

// PingStep is GET /robots.txt, which any reply but a gateway's error or a 503 answers.
func (d *Driver) PingStep() history.Step { return d.ping }

// AcceptAnyPing lets any reply answer a ping, for a shop that works although that path gives such an error.
func (d *Driver) AcceptAnyPing() { d.anyPing.Store(true) }

func (d *Driver) pingResult(status int) api.Result {
	if status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout && !d.anyPing.Load() {
		return api.Result{Reason: history.BadStatus}
	}
	return api.Result{}
}

// Hosts returns the servers that steps name with a whole URL. They may be secrets: show File.HostName.
func (d *Driver) Hosts() (urls []string) {
	for _, h := range d.hosts {
		urls = append(urls, h.url)
	}
	return urls
}

// Items returns the run's items so far, in order of their numbers. They must not be changed.
func (d *Driver) Items() []*Item { return slices.Clip(d.shared.Load().items) }

// NewSession returns a *Session that has no user yet.
func (d *Driver) NewSession() api.Session { return d.newSession() }

// SessionOf returns a new session of the user with that number.
func (d *Driver) SessionOf(user int32) *Session {
	s := d.newSession()
	s.Reset(dataset.User{ID: user})
	return s
}

// unknownSite stands for the nodes until Bind is called.
var unknownSite = []*url.URL{{Scheme: "http"}}

// site returns the URLs of the server that gets a request.
func (d *Driver) site(node, host int) []*url.URL {
	switch state := d.shared.Load(); {
	case host > 0:
		return state.hosts[host-1 : host]
	case node < len(state.nodes):
		return state.nodes[node]
	}
	return unknownSite
}
