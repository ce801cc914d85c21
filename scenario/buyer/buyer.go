package buyer

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// AnyNode is the Node of a buyer who sends each request to a random node.
const AnyNode = -1

// Buyer is one user with one client. It is used by one goroutine at a time.
type Buyer struct {
	User    dataset.User
	Session api.Session
	Rand    *rand.Rand
	Node    int
	// TokenInHeader sends the token in a header, and not in the query.
	TokenInHeader bool
	// Reformat is as in api.Call.
	Reformat bool
	// Timeout, if set, replaces the run's for each request.
	Timeout time.Duration
	// Observer, if set, is told of each request.
	Observer Observer
	// OnReply, if set, is told of each reply, those that redirect included. What it gets is valid until
	// the buyer's next request.
	OnReply func(*api.Call, *engine.Reply, api.Result)
	// Probing is set for the few buyers of the rush who also send requests that must be refused.
	Probing bool
	// AmongLast is set for the last few buyers of the rush, who may wait for items to come back on sale.
	AmongLast bool

	env       *Env
	client    *engine.Client
	phase     history.Phase
	seed      rand.PCG
	account   *account // nil in the rush
	purchases uint16
	due       time.Duration // when the first request was due, in a paced rush

	ops          []history.Op
	orderReads   []history.OrderRead
	nextOverride override
	barrier      *barrier
	onClose      []func()

	// The request under way. These are kept here so that sending one allocates nothing.
	call    api.Call
	items   []int32
	request engine.Request
}

// Observer follows a buyer's requests on behalf of a functional check.
type Observer interface {
	// Ended reports whether the check has ended. The buyer then sends nothing more.
	Ended() bool
	Observe(Exchange)
}

// Exchange is a request and its reply, as an Observer gets them.
type Exchange struct {
	Op history.Op
	// Request and Reply describe them for people.
	Request, Reply string
	Expected       Expectation
	WrongMessage   bool
}

// NewBuyer returns a buyer who has no user yet.
func (e *Env) NewBuyer(client *engine.Client) *Buyer {
	b := &Buyer{Session: e.driver.NewSession(), Node: AnyNode, env: e, client: client, phase: e.Phase()}
	b.Rand = rand.New(&b.seed)
	return b
}

// reset switches the buyer to a user, who has made a number of purchases so far. The buyer's random
// choices then depend only on the user, that number and the run's seed.
func (b *Buyer) reset(user dataset.User, purchases uint16) {
	b.User = user
	b.Session.Reset(user)
	b.purchases = purchases
	b.ops = b.ops[:0]
	b.orderReads = nil
	b.seed.Seed(b.env.Settings.Seed^uint64(user.ID)*0x9e3779b97f4a7c15, uint64(purchases)<<32|uint64(user.ID))
}

// BeginVisit switches the buyer to a user of the rush. due is when the user was to arrive, or zero.
func (b *Buyer) BeginVisit(client *engine.Client, user dataset.User, due time.Duration) {
	b.client = client
	b.phase = history.Rush
	b.due = due
	b.reset(user, 0)
}

// EndVisit records the requests of a buyer of the rush, and reports whether all were answered.
func (b *Buyer) EndVisit() (answered bool) {
	if !b.env.Settings.ReuseConnections {
		b.client.Disconnect()
	}
	return b.env.record(b.ops)
}

// Ops returns the buyer's requests so far.
func (b *Buyer) Ops() []history.Op { return b.ops }

// LastOp returns the buyer's latest request. There must be one.
func (b *Buyer) LastOp() history.Op { return b.ops[len(b.ops)-1] }

// History returns a history of the buyer's requests alone. Its catalog has only the items that they
// name, so that checking it is cheap however much is on sale.
func (b *Buyer) History() *history.History {
	h := &history.History{Settings: b.env.Settings, API: b.env.API, Ops: b.ops, OrderReads: b.orderReads, Partial: true}
	for i := range b.ops {
		for _, id := range b.ops[i].Items() {
			if item, found := b.env.Item(id); found && !slices.Contains(h.Data.Plain, item) {
				h.Data.Plain = append(h.Data.Plain, item)
			}
		}
	}
	return h
}

// Client returns the buyer's client.
func (b *Buyer) Client() *engine.Client { return b.client }

// Sleep pauses the buyer. It cannot be interrupted, so it is only for short pauses.
func (b *Buyer) Sleep(d time.Duration) { b.client.Sleep(context.Background(), d) }

// Send makes a call and records it. about is the reservation that it names or opens, or nil.
func (b *Buyer) Send(call api.Call, about *Reservation) (history.Op, api.Result) {
	overrides := b.nextOverride
	b.nextOverride = override{}
	if b.Observer != nil && b.Observer.Ended() {
		return history.Op{Step: call.Step, Reason: history.JudgeLimit}, api.Result{}
	}
	op := b.prepare(call, about, &overrides)
	reply := b.exchange()
	b.recordTiming(op, reply)
	result := b.interpret(op, reply, &overrides)
	for {
		if b.OnReply != nil {
			b.OnReply(&b.call, reply, result)
		}
		if !result.Follow {
			break
		}
		reply, result = b.follow(op, &overrides)
	}

	describe := func() string { return b.describeReply(op, reply, result, overrides.token) }
	if !op.Answered() {
		b.env.Recorder.AddSample(op, describe)
	}
	if op.Reason == history.Unmatched && op.Probe != history.Unchecked {
		b.env.Recorder.AddUnmatched(op.Step, result.Shape, 1, describe)
	}
	b.recordOrdersShown(op, result)
	if b.phase != history.Rush { // the rush records a whole visit at once, which is cheaper
		b.env.record(b.ops[len(b.ops)-1:])
		b.account.note(op)
	}
	if b.Observer != nil {
		b.Observer.Observe(Exchange{*op, b.describeRequest(op), describe(), overrides.expected, result.WrongMessage})
	}
	return *op, result
}

// recordOrdersShown records a list that the buyer was given, and any orders that were elsewhere in a reply.
func (b *Buyer) recordOrdersShown(op *history.Op, result api.Result) {
	isList := b.call.KeepOrders > 0 && op.OK()
	if isList || len(result.StrayOrders) > 0 {
		read := history.OrderRead{Op: *op, Orders: slices.Concat(result.Orders, result.StrayOrders)}
		b.orderReads = append(b.orderReads, read)
		b.env.Recorder.AddOrderRead(read)
	}
}

// prepare has the driver write the request, and returns its op.
func (b *Buyer) prepare(call api.Call, about *Reservation, overrides *override) *history.Op {
	b.call = call
	c := &b.call
	c.Node = b.pickNode()
	c.TokenInHeader = b.TokenInHeader
	c.Reformat = b.Reformat
	c.CheckMessage = b.Observer != nil
	if about != nil {
		c.Reservation = about.ID
		c.Probe = about.probeFor(b.User.ID)
	}
	overrides.apply(c, b.env.API)
	b.Session.Request(c, &b.request)
	b.request.Timeout = b.Timeout

	op := history.Op{
		User: b.User.ID, Step: c.Step, Kind: b.env.API.Endpoint(c.Step).Kind, Phase: b.phase, Node: uint8(c.Node), Probe: c.Probe,
		Args: history.ItemArgs(c.Items...),
	}
	switch {
	case c.Body != nil:
		op.Args = history.BodyArgs(overrides.bodyIndex)
	case op.Probe == history.BadLogin:
		op.Args = op.Args.WithNearMiss(overrides.nearMiss)
	case op.Kind == history.Amend:
		op.Args = history.AmendArgs(c.Items[0], c.Count)
	case b.env.API.FromFile && about != nil:
		op.Args = history.PurchaseArgs(c.Items[0], c.Count)
	}
	if about != nil {
		op.Purchase = about.Purchase
	}
	if op.Probe == history.ForeignID {
		op.Args = op.Args.WithOwner(about.Owner)
	}
	b.ops = append(b.ops, op)
	return &b.ops[len(b.ops)-1]
}

func (b *Buyer) pickNode() int {
	if b.Node != AnyNode {
		return b.Node
	}
	nodes := b.env.Nodes()
	return nodes[b.Rand.IntN(len(nodes))]
}

// exchange sends the prepared request, through the barrier if the buyer is in a race.
func (b *Buyer) exchange() *engine.Reply {
	barrier := b.barrier
	if barrier == nil {
		return b.client.Do(b.call.Node, &b.request)
	}
	b.barrier = nil
	return barrier.send(b.client, b.call.Node, &b.request)
}

// follow sends the request that a redirect asks for, as a part of the same op.
func (b *Buyer) follow(op *history.Op, overrides *override) (*engine.Reply, api.Result) {
	b.call.Follow = true
	b.Session.Request(&b.call, &b.request)
	reply := b.client.Do(b.call.Node, &b.request)
	op.End = reply.End
	op.Status = uint16(reply.Status)
	op.BytesIn += uint32(reply.BytesIn)
	op.BytesOut = uint16(min(int(op.BytesOut)+reply.BytesOut, math.MaxUint16))
	result := b.interpret(op, reply, overrides)
	if op.Reason.Unsent() { // the first request was sent, and may have taken effect
		op.Reason = history.Reset
		result.Reason = op.Reason
	}
	return reply, result
}

func (b *Buyer) recordTiming(op *history.Op, reply *engine.Reply) {
	op.Start, op.End = reply.Start, reply.End
	op.Status = uint16(reply.Status)
	op.BytesIn, op.BytesOut = uint32(reply.BytesIn), uint16(min(reply.BytesOut, math.MaxUint16))
	if b.due != 0 {
		op.WaitMicros = uint32(min(max(0, reply.Start-b.due)/time.Microsecond, math.MaxUint32))
		b.due = 0
	}
}

var reasonOfFailure = [...]history.Reason{
	engine.LocalLimit:  history.JudgeLimit,
	engine.Unreachable: history.NoConnection,
	engine.Timeout:     history.Timeout,
	engine.Reset:       history.Reset,
	engine.Truncated:   history.Cut,
	engine.Malformed:   history.BadHTTP,
	engine.TooLarge:    history.TooLarge,
	engine.Compressed:  history.Compressed,
}

// interpret has the driver read the reply, and sets the op's outcome.
func (b *Buyer) interpret(op *history.Op, reply *engine.Reply, overrides *override) api.Result {
	if reply.Failure != 0 {
		op.Reason = reasonOfFailure[reply.Failure]
		return api.Result{Reason: op.Reason}
	}
	result := b.Session.Result(&b.call, reply)
	if result.Mismatch != nil && !overrides.allowMismatch {
		result = api.Result{Reason: history.BadReply, Err: result.Mismatch}
	}
	op.Reason = result.Reason
	if len(result.ID) > 0 {
		op.ID = b.env.HashID(result.ID)
	}
	if op.Kind == history.Login && op.OK() && b.call.Body == nil {
		op.Args = history.TokenArgs(shapeOf(result.ID, overrides.previousToken)).WithNearMiss(overrides.nearMiss)
	}
	return result
}
