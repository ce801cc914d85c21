package buyer

import (
	"bytes"

	"flashjudge/api"
	"flashjudge/history"
)

// SendLogin sends a login. Where the driver has a ping, it sends that, as all who call it there only
// want to know whether a node is up.
func (b *Buyer) SendLogin() history.Op {
	call := api.Call{Step: b.env.API.Step(history.Login)}
	if pinger, ok := b.env.driver.(api.Pinger); ok {
		call = api.Call{Step: pinger.PingStep(), Probe: history.Unchecked}
	}
	op, _ := b.Send(call, nil)
	return op
}

// Login logs the buyer in, and reports whether that worked.
func (b *Buyer) Login() bool {
	op := b.SendLogin()
	return op.OK()
}

// LoginWithRetry is Login, but tries again a few times while it gets no answer.
func (b *Buyer) LoginWithRetry() bool {
	const maxTries, triesPerTimeout = 8, 4
	for tries := 0; tries < maxTries; tries++ {
		op := b.SendLogin()
		if op.Answered() {
			return op.OK()
		}
		if op.Reason == history.Timeout {
			tries += triesPerTimeout - 1
		}
	}
	return false
}

// Ping sends a login only to see how the node responds. No rule applies to its reply.
func (b *Buyer) Ping() history.Op { return b.AsProbe(history.Unchecked).SendLogin() }

// ForgeToken returns a token that looks like the buyer's, but is no one's.
func (b *Buyer) ForgeToken() string {
	const hex, minRandom = "0123456789abcdef", 16
	forged := bytes.Clone(b.Session.Token())
	keep := len(forged) / 2
	if len(forged) < minRandom { // a short one could be someone's by chance
		forged = make([]byte, 2*minRandom)
		keep = 0
	}
	for i := keep; i < len(forged); i++ {
		forged[i] = hex[b.Rand.IntN(len(hex))]
	}
	return string(forged)
}

func shapeOf(token, previous []byte) history.TokenShape {
	shape := history.TokenShape{Length: int32(len(token)), Changed: distance(token, previous)}
	for _, c := range token {
		shape.Alphabet = max(shape.Alphabet, int32(alphabetSizes[c]))
	}
	return shape
}

// alphabetSizes gives, for each character, the size of the smallest usual alphabet that has it.
var alphabetSizes = func() (sizes [256]uint8) {
	for c := range sizes {
		switch lower := c | 0x20; {
		case c >= '0' && c <= '9' || c == '-':
			sizes[c] = 10
		case lower >= 'a' && lower <= 'f':
			sizes[c] = 16
		default:
			sizes[c] = 64
		}
	}
	return sizes
}()

// distance counts the places in which two tokens differ. It is zero if there is no other.
func distance(token, other []byte) int32 {
	if len(other) == 0 {
		return 0
	}
	n := max(len(token), len(other))
	for i := range min(len(token), len(other)) {
		if token[i] == other[i] {
			n--
		}
	}
	return int32(n)
}
