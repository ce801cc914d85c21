package scenario

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/machine"
	"flashjudge/internal/wire"
	"flashjudge/scenario/checklist"
)

const (
	// spareHandles are for the judge's own files, and its few connections beside the load.
	spareHandles = 64
	retryGap     = 100 * time.Millisecond

	sameData  = "Give the judge the same --data and settings that the server was started with."
	resetSale = "Each run needs a fresh sale: restart the server on empty storage (the reference: `judge serve --reset`), " +
		"or let `judge run --app DIR` do that."
)

// Preflight checks this machine, waits for every node, and makes sure that each has the dataset
// and has sold nothing. A node that listens but will not log anyone in is not a set-up error: it
// has failed a check, and up is false.
func (r *Run) Preflight(ctx context.Context) (up bool, err error) {
	ready, cancel := context.WithTimeout(ctx, max(r.config.Wait, retryGap))
	defer cancel()
	if _, err := r.FindNodes(ready); err != nil {
		return false, err
	}
	if r.config.Crowd == nil {
		if err := checklist.FirstFailure(r.Limits(r.Settings.Concurrency)...); err != nil {
			return false, err
		}
	}
	if err := r.ReachAll(ready); err != nil {
		return false, errors.Join(ctx.Err(), err)
	}
	for _, node := range r.Nodes() {
		if r.awaitLogin(ready, node) {
			r.DetectSilentClose(node)
		}
	}
	for _, node := range r.Nodes() {
		lines, answered := r.DataLines(node)
		if err := errors.Join(ctx.Err(), checklist.FirstFailure(lines...)); err != nil {
			return false, err
		}
		// With no answer to the administrator, the first check says whether anyone gets one.
		if !answered && r.Try(ctx, firstLogin).Status == history.CheckFailed {
			return false, nil
		}
	}
	return true, nil
}

var firstLogin = Check{Name: "preflight: a user can log in", Run: func(t *Trial) { t.Buyer() }}

// Limits checks that this machine can hold the connections of that many buyers.
func (s *Stage) Limits(lanes int) []checklist.Line {
	handles, need := machine.FileHandles(), lanes*len(s.Nodes())+spareHandles
	return []checklist.Line{
		checklist.Passed(checklist.Machine, "file handles", fmt.Sprintf("%d file handles allowed, %d needed", handles, need)).
			Unless(handles >= need, checklist.Fail, fmt.Sprintf("Raise the limit with `ulimit -n %d`, or lower --concurrency.", need)),
		checklist.Passed(checklist.Machine, "ports", fmt.Sprintf("%d local ports, %d needed", machine.Ports(), lanes)).
			Unless(machine.Ports() > lanes, checklist.Fail,
				"Widen net.ipv4.ip_local_port_range, lower --concurrency, or spread the load with --workers."),
	}
}

// MostLanes returns how many buyers at once this machine has the file handles and ports for.
func MostLanes(nodes int) int {
	return max(1, min((machine.FileHandles()-spareHandles)/max(1, nodes), machine.Ports()-1))
}

// ReachAll waits until every node takes connections, or ctx ends.
func (s *Stage) ReachAll(ctx context.Context) error {
	for _, node := range s.Nodes() {
		if err := checklist.FirstFailure(s.Reach(ctx, node)...); err != nil {
			return err
		}
	}
	return nil
}

// Reach waits until a node takes a connection, or ctx ends, and checks its certificate.
func (s *Stage) Reach(ctx context.Context, node int) []checklist.Line {
	target := s.Engine.Targets[node]
	var cause error
	for {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Settings.Timeout)
		conn, err := target.Reach(try)
		cancel()
		if cause = err; err == nil {
			defer conn.Close()
			return s.reached(ctx, target, conn)
		}
		if engine.OwnLimit(err) || !Pause(ctx, retryGap) {
			break
		}
	}
	var lookup *net.DNSError
	if errors.As(cause, &lookup) {
		return []checklist.Line{{Subject: target.URL, Name: "resolves", Level: checklist.Fail,
			Figure: "the name does not resolve (" + lookup.Err + ")", Remedy: "Check its spelling and this machine's DNS."}}
	}
	return []checklist.Line{{Subject: target.URL, Name: "connects", Level: checklist.Fail,
		Figure: fmt.Sprintf("nothing is listening after %v (%v)", s.Now().Round(retryGap), cause),
		Remedy: "Start the server, check the address, or give it longer with --wait."}}
}

func (s *Stage) reached(ctx context.Context, target *engine.Target, conn net.Conn) []checklist.Line {
	const renewWithin = 14 * 24 * time.Hour
	lines := []checklist.Line{
		checklist.Passed(target.URL, "resolves", target.Addr.Addr().String()),
		checklist.Passed(target.URL, "connects", "from "+conn.LocalAddr().String()),
	}
	if target.TLS == nil {
		return lines
	}
	try, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Settings.Timeout)
	defer cancel()
	secure := tls.Client(conn, target.TLS)
	if err := secure.HandshakeContext(try); err != nil {
		return append(lines, checklist.Line{Subject: target.URL, Name: "certificate", Level: checklist.Fail,
			Figure: fmt.Sprintf("the TLS handshake failed (%q)", err.Error()),
			Remedy: "Give the issuer with --ca or the certificate's name with --tls-name; for a server with no TLS, use http://."})
	}
	expires := secure.ConnectionState().PeerCertificates[0].NotAfter
	return append(lines, checklist.Passed(target.URL, "certificate", "valid until "+expires.Format(time.DateOnly)).
		Unless(time.Until(expires) > renewWithin, checklist.Warn, "Renew it before the sale."))
}

// awaitLogin waits for a node that listens but is still starting, or whose proxy says so. It
// reports whether the node came up.
func (r *Run) awaitLogin(ctx context.Context, node int) bool {
	b := r.Visitor(r.admin, node)
	defer b.Leave()
	for {
		op := b.login(b.User.Name, b.User.Password, 0, nil)
		starting := op.Failure == history.NoConnection || op.Failure == history.Timeout || op.Failure == history.Reset ||
			op.Status >= 500
		if !starting || !Pause(ctx, retryGap) {
			return !starting
		}
	}
}

// DataLines checks that a node has the dataset and has sold nothing. What the node does not answer
// is left to the functional checks.
func (r *Run) DataLines(node int) (lines []checklist.Line, answered bool) {
	url, users := r.Settings.Targets[node], r.config.Data.Users
	admin := r.Visitor(r.admin, node)
	defer admin.Leave()
	for _, i := range []int{0, 1, len(users) / 2, len(users) - 1} {
		admin.User = users[i]
		op := admin.login(users[i].Name, users[i].Password, history.Unchecked, nil)
		if op.Refusal == wire.AuthFail {
			return []checklist.Line{r.LoginFailure(admin)}, true
		}
		if op.Failure == history.Timeout {
			return nil, false
		}
	}
	if admin.User = r.admin; !admin.Persist() {
		return nil, false
	}
	lines = append(lines, checklist.Passed(url, "users", fmt.Sprintf("a sample of the %d can log in", len(users))))
	lines = append(lines, r.unsold(admin)...)
	goods := checklist.Passed(url, "goods", "as in the dataset")
	if err := r.sale.Match(admin); err != nil {
		goods.Figure = "the sale differs from the one expected: " + err.Error()
		goods = goods.Unless(false, checklist.Fail, sameData)
	} else if !admin.ops[len(admin.ops)-1].OK() {
		goods.Figure = "could not be read"
		goods = goods.Unless(false, checklist.Warn, "`judge run` shows what is wrong with the reply.")
	}
	return append(lines, goods), true
}

// Sale returns the kind of sale that is on, for looking a server over outside a run.
func (s *Stage) Sale() Sale { return s.sale }

// LoginFailure says why the buyer's last request, a login on one node, did not work.
func (s *Stage) LoginFailure(b *Buyer) checklist.Line {
	op := &b.ops[len(b.ops)-1]
	line := checklist.Line{Subject: s.Settings.Targets[b.Node], Name: "users", Level: checklist.Fail, Remedy: sameData,
		Figure: fmt.Sprintf("user %d (%q) cannot log in, so the server's users differ from the dataset's", b.User.ID, b.User.Name)}
	if op.Refusal != wire.AuthFail {
		line.Figure, line.Remedy = "a login does not work: "+Outcome(op), "Check the address and the node's log; `judge run` shows the reply."
	}
	return line
}

// Outcome says how a request that was not done ended, with none of the server's own words.
func Outcome(op *history.Op) string {
	switch {
	case op.Refusal != 0:
		return fmt.Sprintf("%d %s", op.Status, op.Refusal.Code())
	case op.Status != 0:
		return fmt.Sprintf("%s (%d)", op.Failure, op.Status)
	}
	return op.Failure.String()
}

// unsold reads the list with room for an order from every user, as the target may be a used one.
func (r *Run) unsold(admin *Buyer) []checklist.Line {
	var orders []history.ListedOrder
	call := Call{Step: wire.Admin, Room: orderRoom * len(r.config.Data.Users), Timeout: max(leastListTime, r.Settings.Timeout)}
	op := admin.Do(call, func(_ *history.Op, body []byte) (err error) {
		orders, err = admin.readOrders(body, true, 1)
		return err
	})
	line := checklist.Passed(r.Settings.Targets[admin.Node], "not begun", "no orders yet")
	switch {
	case len(orders) > 0:
		line.Figure = "the server already has orders"
		line = line.Unless(false, checklist.Fail, resetSale)
	case !op.OK():
		line.Figure = "the administrator's list could not be read"
		line = line.Unless(false, checklist.Warn, "`judge run` shows what is wrong with the reply.")
	}
	return []checklist.Line{line}
}
