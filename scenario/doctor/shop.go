package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/api/apifile/backoffice"
	"flashjudge/engine"
	"flashjudge/scenario"
	"flashjudge/scenario/checklist"
)

const (
	fileSubject = "the API file"
	seeTry      = "`judge try` shows the request and the reply."
)

// shopExam is the checklist for a shop that an API file describes.
type shopExam struct {
	*exam
	driver *apifile.Driver
	office *backoffice.Office
}

// ExamineShop is Examine for an API file. Of the file's sections it runs only admin, login, stock
// and orders, so it creates no item and no cart.
func ExamineShop(ctx context.Context, run *scenario.Run, file *apifile.File, wait time.Duration) ([]checklist.Line, error) {
	ready, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	addresses, err := run.Preflight.FindNodes(ready)
	if err != nil {
		return nil, err
	}
	e := &shopExam{exam: &exam{Run: run, ofNode: make([][]checklist.Line, len(run.Nodes()))}, driver: file.NewDriver()}
	e.office = backoffice.New(e.driver, run.Engine)
	defer e.office.Close()
	machine := e.machine()
	e.onAllNodes(func(node int) { e.add(node, e.Preflight.Reach(ready, node)...) })
	unreached := func(node int) bool { return checklist.FirstFailure(e.ofNode[node]...) != nil }
	if e.dropNodes(unreached) {
		for _, part := range []func(context.Context){e.sections, e.keepAlive, e.routes, e.roundTrips, e.bursts} {
			if ctx.Err() == nil {
				part(ctx)
			}
		}
	}
	return slices.Concat(machine, addresses, slices.Concat(e.ofNode...), e.ofAll), ctx.Err()
}

// record adds a line about the file, and reports whether it is ok.
func (e *shopExam) record(name, figure string, err error) bool {
	line := checklist.Passed(fileSubject, name, figure)
	if err != nil {
		line = line.With(checklist.Fail, err.Error(), seeTry)
	}
	e.ofAll = append(e.ofAll, line)
	return err == nil
}

func (e *shopExam) sections(ctx context.Context) {
	if hosts := e.driver.Hosts(); len(hosts) > 0 {
		if !e.record("hosts", "the other hosts take connections", e.Engine.ConnectHosts(ctx, hosts, e.Access)) {
			return
		}
	}
	e.office.Node = e.Nodes()[0]
	err := e.office.Start(ctx)
	if (err != nil || e.driver.Line("admin") > 0) && !e.record("admin", "its steps succeed", err) {
		return
	}
	var session *apifile.Session
	for _, node := range e.Nodes() {
		session = e.driver.SessionOf(1)
		if err := e.logIn(session, node); err != nil {
			session = nil
			e.add(node, checklist.Line{Subject: e.url(node), Name: "login", Level: checklist.Fail, Figure: err.Error(), Remedy: seeTry})
		} else if len(e.driver.Login) > 0 {
			e.add(node, checklist.Passed(e.url(node), "login", "a user can log in"))
		}
	}
	e.stock(ctx)
	e.orders(ctx, session)
}

func (e *shopExam) logIn(session *apifile.Session, node int) error {
	client := e.Engine.NewClient()
	defer client.Disconnect()
	for _, step := range e.driver.Login {
		for result := (api.Result{}); ; {
			call := api.Call{Step: step, Node: node, Follow: result.Follow}
			var request engine.Request
			session.Request(&call, &request)
			reply := client.Do(node, &request)
			problem := &apifile.Error{File: e.driver.Name, Line: e.driver.StepLine(step), Message: "the step got no reply"}
			if reply.Failure != 0 {
				return problem
			}
			result = session.Result(&call, reply)
			if result.Follow {
				continue
			}
			if result.Reason == 0 {
				break
			}
			problem.Message = fmt.Sprintf("the step got status %d (%s)", reply.Status, result.Reason)
			return problem
		}
	}
	return nil
}

// stock compares the first few given items with what the shop has.
func (e *shopExam) stock(ctx context.Context) {
	const maxRead = 20
	items := e.driver.Items()
	items = items[:min(len(items), maxRead)]
	if !e.driver.HasStock || len(items) == 0 {
		return
	}
	var problem error
	for _, item := range items {
		units, err := e.office.Stock(ctx, item)
		if err == nil && units != item.Stock {
			err = fmt.Errorf("item %d has %d units, and the file says %d", item.Number, units, item.Stock)
		}
		if err != nil {
			problem = err
			break
		}
	}
	e.record("stock", english.Plural(len(items), "item has", "items have")+" the stated stock", problem)
}

// orders reads the list, if it can be read with no new item. session is nil if no one could log in.
func (e *shopExam) orders(ctx context.Context, session *apifile.Session) {
	source, items := e.driver.Orders, e.driver.Items()
	if source == nil || source.PerItem && len(items) == 0 || source.AsBuyer && session == nil {
		return
	}
	read := e.office.Orders
	if source.AsBuyer {
		read = func(ctx context.Context, items []*apifile.Item) ([]apifile.Row, error) {
			return e.office.OrdersOf(ctx, session, items)
		}
	}
	rows, err := read(ctx, items[:min(len(items), 1)])
	e.record("orders", "the list can be read, and has "+english.Plural(len(rows), "row", ""), err)
}

// roundTrips times a few cheap requests to each node, and compares the nodes.
func (e *shopExam) roundTrips(context.Context) {
	const requests = 20
	all := make([]link, len(e.ofNode))
	e.onAllNodes(func(node int) {
		client := e.Engine.NewClient()
		defer client.Disconnect()
		var times []time.Duration
		for range requests {
			reply := e.cheapRequest(client, node)
			if reply.Failure != 0 {
				break
			}
			times = append(times, reply.End-reply.Start)
		}
		all[node] = link{roundTrip: quantile(times, quick), unanswered: times == nil}
	})
	var links []link
	for _, node := range e.Nodes() {
		links = append(links, all[node])
	}
	for i, f := range faultsOf(links) {
		node := e.Nodes()[i]
		line := links[i].roundTripLine(e.url(node), f, medianOfOthers(links, i))
		if links[i].unanswered {
			line = line.With(checklist.Warn, "could not be measured, as "+api.PingPath+" got no reply", "Check that the node is up, and speaks HTTP/1.1.")
		}
		e.add(node, line)
	}
}
