package apifile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/sleep"
)

// Backend does an Admin's I/O, one call at a time. Package backoffice has the real one.
type Backend interface {
	// Send sends a request. The reply must stay valid until the next call.
	Send(ctx context.Context, request *engine.Request) *engine.Reply
	// Query returns the result of the last statement that has columns.
	Query(ctx context.Context, query Query) (*Table, error)
	// Run returns what a command prints on its standard output.
	Run(ctx context.Context, command Command) ([]byte, error)
}

// Table is the result of a query.
type Table struct {
	Columns []string
	Rows    [][]Cell
}

// Cell is one value of a Table. A NULL has neither Text nor IsSet.
type Cell struct {
	Text            string
	IsSet, IsNumber bool
}

// Admin runs the sections admin, new_item, stock and orders in one session. Many goroutines may use it,
// and their calls run one at a time. A step that fails gives an *Error.
type Admin struct {
	// Observe, if set, gets a trace of each exchange. Its secrets are hidden unless Reveal is set.
	Observe func(*Trace)
	Reveal  bool
	// FirstPageOnly leaves out the traces of a list's later pages, as hiding their secrets is slow.
	FirstPageOnly bool

	mu       sync.Mutex
	driver   *Driver
	backend  Backend
	session  *Session
	request  engine.Request
	created  int // the last {{n}} of new_item
	lastList parsedList
}

// NewAdmin returns the Admin of the driver's run. Start must be called before its other methods.
func (d *Driver) NewAdmin(backend Backend) *Admin {
	s := d.newSession()
	s.admin = make([]value, len(d.adminNames))
	return &Admin{driver: d, backend: backend, session: s}
}

// JoinSession takes the place of Start. It copies the cookies and captures of an Admin that has started.
func (a *Admin) JoinSession(started *Admin) {
	started.mu.Lock()
	defer started.mu.Unlock()
	a.session = started.session.clone()
}

// Start runs the section admin, and reads the stock of each item for which the file gives none. Only
// sessions that are reset after it see admin's captures.
func (a *Admin) Start(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	d := a.driver
	if err := a.runAll(ctx, d.admin); err != nil {
		return err
	}
	d.setAdmin(cloneValues(a.session.admin))
	items := slices.Clone(d.Items())
	for i, item := range items {
		if item.Stock >= 0 {
			continue
		}
		units, err := a.readStock(ctx, item)
		if err != nil {
			return err
		}
		if units < 0 {
			return a.errorAt(d.stock.line, "item %d begins with a stock of %d; restock it", item.Number, units)
		}
		fields := cloneValues(item.fields)
		fields[stockField].setNumber(units)
		items[i] = newItem(i+1, fields, false)
	}
	d.update(func(state *shared) { state.items = items })
	return nil
}

// NewItem runs new_item, and adds the item to the driver's. The shop may give it another stock.
func (a *Admin) NewItem(ctx context.Context, stock int64) (*Item, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	d, s := a.driver, a.session
	if !d.HasNewItem {
		return nil, a.errorAt(0, "the file has no new_item section")
	}
	a.created++
	s.own[numberVar].setNumber(int64(a.created))
	s.item = make([]value, len(d.itemNames))
	s.item[stockField].setNumber(stock)
	if err := a.runAll(ctx, d.newItem); err != nil {
		return nil, err
	}
	units, ok := parseUnits(view(s.item[stockField].Text))
	if !ok || units < 0 {
		return nil, a.errorAt(d.Line("new_item"), "what new_item captures as stock is not a number of units; correct that capture")
	}
	s.item[stockField].setNumber(units)
	item := newItem(len(d.Items())+1, s.item, true)
	if slices.ContainsFunc(d.Items(), func(other *Item) bool { return other.ID == item.ID }) {
		return nil, a.errorAt(d.Line("new_item"), "new_item captured the id of an item that the run already has; it must create another each time")
	}
	d.update(func(state *shared) { state.items = append(state.items, item) })
	return item, nil
}

// Stock returns how many units of an item the shop says are on sale. It may be negative.
func (a *Admin) Stock(ctx context.Context, item *Item) (int64, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.readStock(ctx, item)
}

func (a *Admin) readStock(ctx context.Context, item *Item) (int64, error) {
	st, s := a.driver.stock, a.session
	if st == nil {
		return 0, a.errorAt(0, "the file has no stock section")
	}
	s.item = item.fields
	x, err := a.run(ctx, s, st, maxReplySize)
	if err != nil {
		return 0, err
	}
	text, line := strings.TrimSpace(view(x.reply.Body)), st.line
	switch {
	case x.table != nil && (len(x.table.Rows) != 1 || st.value == nil && len(x.table.Columns) != 1):
		return 0, a.failure(s, st, x, line, "the query must give one number, and gave %d rows of %d columns", len(x.table.Rows), len(x.table.Columns))
	case st.value != nil:
		r := newReading(x.reply, st.host)
		text, line = s.find(st.value, &r).text, st.value.line
	case x.table != nil:
		text = x.table.Rows[0][0].Text
	}
	units, ok := parseUnits(text)
	if !ok {
		return 0, a.failure(s, st, x, line, "expected a whole number, and found %q", hideInReply(text, s.traceSecrets()))
	}
	return units, nil
}

// parseUnits accepts a whole number, which a database may give as 10.0000.
func parseUnits(text string) (int64, bool) {
	units, err := strconv.ParseInt(trimFraction(strings.TrimSpace(text)), 10, 64)
	return units, err == nil
}

func (a *Admin) runAll(ctx context.Context, steps []*step) error {
	for _, st := range steps {
		if _, err := a.run(ctx, a.session, st, maxReplySize); err != nil {
			return err
		}
	}
	return nil
}

// exchange is what a step got. A query's reply is its first row as JSON, and a command's is its output.
type exchange struct {
	reply  *engine.Reply
	table  *Table
	result api.Result
}

// run runs a step until it is not busy, and fails unless it is ok or pending. limit is the largest
// reply to accept.
func (a *Admin) run(ctx context.Context, s *Session, st *step, limit int) (exchange, error) {
	const firstPause, maxBusy = 100 * time.Millisecond, 30 * time.Second
	var x exchange
	var waited time.Duration
	for pause := firstPause; ; {
		if ctx.Err() != nil {
			return x, ctx.Err()
		}
		x = a.send(ctx, s, st, limit, x.result.Follow)
		if a.Observe != nil {
			a.Observe(s.trace(st, x.reply, x.result.Follow, a.Reveal))
		}
		if x.result.Follow {
			continue
		}
		wait := max(pause, x.result.RetryAfter)
		if x.result.Reason != history.Busy || waited+wait > maxBusy {
			break
		}
		sleep.For(ctx, wait)
		waited += wait
		pause *= 2
	}
	switch reason := x.result.Reason; {
	case x.reply.Failure == 0 && (reason == 0 || reason == history.Pending):
		return x, nil
	case ctx.Err() != nil:
		return x, ctx.Err()
	}
	return x, a.explain(s, st, x)
}

func (a *Admin) send(ctx context.Context, s *Session, st *step, limit int, follow bool) (x exchange) {
	var err error
	x.reply = &engine.Reply{Status: http.StatusOK}
	switch {
	case st.query != nil:
		x.table, err = a.backend.Query(ctx, Query{st.query.database, s.bind(st.query), st.query.readOnly, maxRows})
		if err == nil {
			x.reply.Body = x.table.firstRowAsJSON()
		}
	case st.command != nil:
		x.reply.Body, err = a.backend.Run(ctx, s.prepareCommand(st.command, limit))
	default:
		s.write(st, 0, follow, &a.request)
		a.request.Limit = limit
		x.reply = a.backend.Send(ctx, &a.request)
	}
	if err != nil {
		x.reply = &engine.Reply{Failure: engine.Reset, Err: err}
	}
	if x.reply.Failure == 0 {
		s.interpret(st, x.reply, &x.result)
	}
	return x
}

func (t *Table) firstRowAsJSON() []byte {
	if len(t.Rows) == 0 {
		return nil
	}
	object := []byte{'{'}
	for i, cell := range t.Rows[0] {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(asJSON.append(object, &value{Text: []byte(t.Columns[i])}), ':')
		if cell.IsSet {
			object = asJSON.append(object, &value{Text: []byte(cell.Text), IsJSON: cell.IsNumber && jsonNumber.MatchString(cell.Text)})
		} else {
			object = append(object, "null"...)
		}
	}
	return append(object, '}')
}

// explain says why a step did not succeed, at the line to change.
func (a *Admin) explain(s *Session, st *step, x exchange) error {
	if err := errors.Join(x.reply.Err, x.result.Err); err != nil {
		return a.failure(s, st, x, st.line, "%s", hideInReply(err.Error(), s.traceSecrets()))
	}
	t := s.trace(st, x.reply, false, false)
	for _, c := range t.Captures {
		if !c.Found {
			return a.failure(s, st, x, c.Line, "%s finds nothing in the reply to capture as %s", c.Source, c.Name)
		}
	}
	if t.Outcome == "" {
		return a.failure(s, st, x, max(t.MissLine, st.line), "the reply matches no outcome: %s", t.Miss)
	}
	return a.failure(s, st, x, t.OutcomeLine, "the reply is %s", t.Outcome)
}

func (a *Admin) failure(s *Session, st *step, x exchange, line int, format string, args ...any) error {
	err := a.errorAt(line, "%s: %s", st.name, fmt.Sprintf(format, args...))
	err.Trace = s.trace(st, x.reply, false, false)
	return err
}

func (a *Admin) errorAt(line int, format string, args ...any) *Error {
	return &Error{File: a.driver.Name, Line: line, Message: printable(fmt.Sprintf(format, args...))}
}
