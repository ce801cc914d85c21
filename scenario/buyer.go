package scenario

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// AnyNode is the Node of a buyer who sends each request to a node picked at random.
const AnyNode = -1

// replyLimit is the largest body accepted, unless a call allows for a list.
const replyLimit = 128 << 10

// Buyer is a user at a client. Every request that it sends goes into the history.
type Buyer struct {
	User dataset.User
	Rand *rand.Rand
	Node int
	// InHeader sends the token as a header, and not in the query.
	InHeader bool
	// Probing is set for the one buyer in a hundred who also tries what must be refused.
	Probing bool
	// Last is set for the last few buyers of the rush, who may wait for goods to come back on sale.
	Last bool

	stage   *Stage
	client  *engine.Client
	phase   history.Phase
	seed    rand.PCG
	token   []byte
	account *account // nil in the rush
	refs    uint16
	due     time.Duration // when the first request was due, in a paced rush

	ops   []history.Op
	views []history.OrderRead
	next  twist
	trial *Trial
	gate  *gate
	atEnd []func()

	request engine.Request
	enc     jx.Encoder
	dec     jx.Decoder
}

// Call is a request to one step.
type Call struct {
	Step wire.Step
	// ID goes into the path.
	ID string
	// Basket is the cart or hold that the request names, if any.
	Basket *Basket
	Body   []byte
	Header string // whole lines
	Args   [4]int32
	Probe  history.Probe
	// Room is how far the reply may exceed the usual limit on size.
	Room    int
	Timeout time.Duration
}

// Reader checks the body of a success, and may complete the op from it.
type Reader func(op *history.Op, body []byte) error

func (s *Stage) newBuyer(client *engine.Client, phase history.Phase) *Buyer {
	b := &Buyer{Node: AnyNode, stage: s, client: client, phase: phase}
	b.Rand = rand.New(&b.seed)
	return b
}

// become starts a visit. What the buyer then draws depends on the seed and the user alone.
func (b *Buyer) become(user dataset.User, refs uint16) {
	b.User, b.refs, b.token, b.ops, b.views = user, refs, b.token[:0], b.ops[:0], nil
	b.seed.Seed(b.stage.Settings.Seed^uint64(user.ID)*0x9e3779b97f4a7c15, uint64(refs)<<32|uint64(user.ID))
}

// NewRef numbers a cart or hold that the buyer is about to ask for.
func (b *Buyer) NewRef() uint16 {
	if b.account != nil {
		return uint16(b.account.refs.Add(1))
	}
	b.refs++
	return b.refs
}

// Do sends a request and records it. read may be nil if a success has no body.
func (b *Buyer) Do(c Call, read Reader) history.Op {
	twist := b.next
	b.next.reset()
	op := history.Op{User: b.User.ID, Step: c.Step, Phase: b.phase, Args: c.Args, Probe: c.Probe}
	if b.trial != nil && b.trial.Over() {
		op.Failure = history.JudgeLimit
		return op
	}
	if b.trial != nil {
		c.Timeout = max(c.Timeout, b.trial.timeout)
	}
	token := twist.apply(b, &c, &op)
	op.Node = uint8(b.pickNode())
	reply := b.send(int(op.Node), b.prepare(&c, token))

	b.ops = append(b.ops, op)
	kept := &b.ops[len(b.ops)-1]
	kept.Start, kept.End, kept.Status = reply.Start, reply.End, uint16(reply.Status)
	kept.BytesIn, kept.BytesOut = uint32(reply.BytesIn), uint16(min(reply.BytesOut, math.MaxUint16))
	if b.due != 0 {
		kept.WaitMicros, b.due = uint32(min(max(0, reply.Start-b.due)/time.Microsecond, math.MaxUint32)), 0
	}
	flaw := b.classify(kept, reply, read)
	if kept.Failure != 0 {
		b.stage.Recorder.Sample(kept, func() string { return twist.mask(describeReply(kept, reply, flaw)) })
	}
	if b.phase != history.Rush {
		b.stage.record(b.ops[len(b.ops)-1:])
		b.account.note(kept)
	}
	if b.trial != nil {
		b.trial.observe(b, kept, reply, flaw, twist)
	}
	return *kept
}

func (b *Buyer) pickNode() int {
	if b.Node != AnyNode {
		return b.Node
	}
	nodes := b.stage.Nodes()
	return nodes[b.Rand.IntN(len(nodes))]
}

func (b *Buyer) prepare(c *Call, token []byte) *engine.Request {
	endpoint, r := c.Step.Endpoint(), &b.request
	r.Method, r.Body, r.Limit, r.Timeout = endpoint.Method, c.Body, replyLimit+c.Room, c.Timeout
	r.Path = append(escape(append(r.Path[:0], endpoint.Path...), c.ID, &pathSafe), endpoint.Suffix...)
	r.Header = append(r.Header[:0], c.Header...)
	switch {
	case len(token) == 0 || c.Step == wire.Login:
	case b.InHeader:
		r.Header = append(append(append(r.Header, wire.TokenHeader+": "...), token...), "\r\n"...)
	default:
		r.Path = escape(append(r.Path, "?"+wire.TokenParam+"="...), token, &querySafe)
	}
	return r
}

func (b *Buyer) send(node int, r *engine.Request) *engine.Reply {
	if g := b.gate; g != nil {
		b.gate = nil
		return g.pass(b.client, node, r)
	}
	return b.client.Do(node, r)
}

// record adds requests to the history and to the progress, and reports whether all were answered.
func (s *Stage) record(ops []history.Op) (answered bool) {
	answered = true
	for i := range ops {
		switch op := &ops[i]; {
		case op.Probe != 0:
		case !op.Answered():
			answered = false
			s.Progress.Errors.Add(1)
		case op.Step == wire.Order && op.OK():
			s.Progress.Orders.Add(1)
		}
	}
	s.Recorder.Add(ops)
	return answered
}

// JSON returns an empty encoder for the body of the next request.
func (b *Buyer) JSON() *jx.Encoder {
	b.enc.Reset()
	return &b.enc
}

// Sleep pauses the buyer.
func (b *Buyer) Sleep(d time.Duration) { b.client.Sleep(d) }

// Only what must be is escaped, since some servers read ids and tokens with no unescaping.
var pathSafe, querySafe = safeBytes("+&"), safeBytes("/?")

func safeBytes(also string) (safe [256]bool) {
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~!$'()*,=:@" + also) {
		safe[c] = true
	}
	return safe
}

func escape[T string | []byte](to []byte, text T, safe *[256]bool) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; safe[c] {
			to = append(to, c)
		} else {
			to = append(to, '%', hex[c>>4], hex[c&15])
		}
	}
	return to
}
