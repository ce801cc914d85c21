package scenario

import (
	"flashjudge/history"
	"flashjudge/internal/wire"
)

// twist changes a buyer's next request, so that the code which sends an honest one also sends the
// probes. It says too what a functional check expects of that request; by default, success.
type twist struct {
	probe history.Probe
	token string // for BadToken and Guess
	body  int    // for Malformed and Odd
	// sender is set when the request is sent.
	sender *Buyer

	refusals []wire.Refusal
	success  bool // success will do as well as those refusals
	anything bool // so will any reply, or none
}

func (t *twist) reset() { *t = twist{} }

// Expecting says that the next request must get one of these refusals.
func (b *Buyer) Expecting(refusals ...wire.Refusal) *Buyer {
	b.next.refusals = refusals
	return b
}

// Allowing says that the next request may succeed or get any refusal, even one of the server's own.
func (b *Buyer) Allowing() *Buyer {
	b.next.success = true
	for r := wire.Refusal(1); r < wire.RefusalCount; r++ {
		b.next.refusals = append(b.next.refusals, r)
	}
	return b
}

// Unspecified says that the API leaves the answer to the next request open.
func (b *Buyer) Unspecified() *Buyer {
	b.next.anything = true
	return b
}

// withToken sends the next request with a token that is not valid.
func (b *Buyer) withToken(token string) *Buyer {
	b.next.probe, b.next.token = history.ForgedToken, token
	return b.Expecting(wire.InvalidToken)
}

// withBadBody replaces the next request's body with wire.BadBodies[i].
func (b *Buyer) withBadBody(i int) *Buyer {
	b.next.probe, b.next.body = history.BadBody, i
	return b.Expecting(wire.BadBodies[i].Refusal)
}

// SendOddBody sends wire.OddBodies[i] to a step.
func (b *Buyer) SendOddBody(step wire.Step, i int, basket Basket) {
	b.next.probe, b.next.body = history.OddBody, i
	b.stage.call(b, step, basket)
}

// forgery returns a token that is like the buyer's, yet no one's. Too short a one might be.
func (b *Buyer) forgery() string {
	const hex, leastRandom = "0123456789abcdef", 16
	forged := []byte(string(b.token))
	keep := len(forged) / 2
	if len(forged) < leastRandom {
		forged, keep = make([]byte, 2*leastRandom), 0
	}
	for i := keep; i < len(forged); i++ {
		forged[i] = hex[b.Rand.IntN(len(hex))]
	}
	return string(forged)
}

// apply marks the op as the probe that it is, changes the call to match, and returns the token to send.
func (t *twist) apply(b *Buyer, c *Call, op *history.Op) []byte {
	t.sender = b
	if basket := c.Basket; basket != nil {
		switch op.Purchase = basket.Ref; basket.Owner {
		case b.User.ID:
		case 0:
			op.Probe = history.UnknownID
		default:
			op.Probe, op.Args[3] = history.ForeignID, basket.Owner
		}
	}
	switch t.probe {
	case history.ForgedToken, history.Unchecked:
		op.Probe = t.probe
		return []byte(t.token)
	case history.BadBody:
		op.Probe, op.Args, c.Body = t.probe, [4]int32{int32(t.body)}, []byte(wire.BadBodies[t.body].Text)
	case history.OddBody:
		op.Probe, op.Args, c.Body = t.probe, [4]int32{int32(t.body)}, []byte(wire.OddBodies[t.body])
	}
	return b.token
}
