package history

import (
	"time"

	"flashjudge/internal/wire"
)

// Op is one request and what became of it. It takes 64 bytes and holds no pointer, so that
// tens of millions fit in memory and cost the garbage collector nothing.
type Op struct {
	// Start and End count from the start of the run. Unless the outcome is Unknown, the server
	// acted between them.
	Start, End time.Duration
	// ID is the keyed hash of the token, or of the id of the cart, hold or order, in the reply. Ids are
	// hashed because some servers make them from the token.
	ID uint64
	// Args are the numbers of the step: see LoginArgs and AddArgs; an area; up to four seats; the
	// foods of an order, unit by unit; or, for a Malformed or Odd probe, the index of its body.
	Args [4]int32
	User int32
	// WaitMicros is how long before Start the buyer was due, in a paced run.
	WaitMicros uint32
	BytesIn    uint32
	BytesOut   uint16
	Status     uint16
	// Purchase numbers the carts or holds of one user from 1. Zero is none.
	Purchase uint16
	Step     wire.Step
	Phase    Phase
	Node     uint8 // an index into Settings.Targets
	Probe    Probe
	Refusal  wire.Refusal
	Failure  Failure
}

// LoginArgs returns the Args of a login, which are all that is kept of a token: its length, the
// size of the alphabet that it seems drawn from, and in how many places it differs from the
// previous user's, or zero if they were not compared.
func LoginArgs(length, alphabet, changed int) [4]int32 {
	return [4]int32{int32(length), int32(alphabet), int32(changed)}
}

// AddArgs returns the Args of an add: the food, and the count in two halves.
func AddArgs(food int32, count int64) [4]int32 {
	return [4]int32{food, int32(count), int32(count >> 32)}
}

// Count returns the count of an add.
func (o *Op) Count() int64 { return int64(o.Args[2])<<32 | int64(uint32(o.Args[1])) }

// Outcome is what a reply proves.
type Outcome uint8

// The outcomes of a request.
const (
	OK      Outcome = iota // it took effect
	Failed                 // it did not, and never will
	Unknown                // it may have, or may yet
)

// Outcome returns what the reply proves.
func (o *Op) Outcome() Outcome {
	switch {
	case o.Refusal != 0 || o.Failure.Unsent():
		return Failed
	case o.Failure != 0:
		return Unknown
	}
	return OK
}

// OK reports whether the request was answered with success.
func (o *Op) OK() bool { return o.Refusal == 0 && o.Failure == 0 }

// Answered reports whether the server gave a reply that the API defines.
func (o *Op) Answered() bool { return o.Failure == 0 }

// Declined reports whether the server turned the request down with a 4xx that the API does not
// define. That proves nothing about its effect, but it is a reply where the API has no refusal to offer.
func (o *Op) Declined() bool {
	const requestTimeout = 408
	return o.Failure == BadStatus && o.Status/100 == 4 && o.Status != requestTimeout
}

// ShowsNodeIsUp reports whether the node itself replied. A 502 or 504 comes from a proxy in front of it.
func (o *Op) ShowsNodeIsUp() bool {
	const badGateway, gatewayTimeout = 502, 504
	return o.Answered() || o.Status != 0 && o.Status != badGateway && o.Status != gatewayTimeout
}

// Latency is how long the buyer waited, from when the request was due.
func (o *Op) Latency() time.Duration {
	return o.End - o.Start + time.Duration(o.WaitMicros)*time.Microsecond
}

// Phase is a part of a run.
type Phase uint8

// The phases, in the order that they run.
const (
	Preflight Phase = iota
	Checks
	Rush
	Races
	AuditPhase
	Exploration
	PhaseCount
)

func (p Phase) String() string {
	return [PhaseCount]string{"preflight", "checks", "rush", "races", "audit", "exploration"}[p]
}

// Probe marks a request that a correct server must not act on, and says why.
type Probe uint8

// The probes. The zero value is an honest request.
const (
	ForgedToken Probe = iota + 1 // a forged token, or none
	BadLogin                     // a wrong name or password
	ForeignID                    // another user's cart or hold; Args[3] is that user, and Ref is theirs
	NotAdmin                     // the administrator's list, asked for by a buyer
	UnknownID                    // a cart, food, area, seat or hold that does not exist
	BadBody                      // an empty body, or one that is not JSON
	OddBody                      // JSON of the wrong types; the API is silent, so any answer will do
	Unchecked                    // a request to learn how the server behaves; no rule holds it to an answer
	WrongSize                    // a hold of no seats, or of five
	ProbeCount
)

// Failure says why a request got no reply that the API defines. Zero is none.
type Failure uint8

// The failures. Up to NoConnection, the request provably never left.
const (
	JudgeLimit   Failure = iota + 1 // the judge ran out of ports, file handles or memory
	NoConnection                    // refused, unreachable, or the TLS handshake failed
	Timeout
	Reset      // closed before any reply
	Cut        // closed within the reply
	BadHTTP    // not HTTP
	TooLarge   // over the limit for that reply
	Redirect   // never followed
	BadStatus  // a status, or a refusal's body, that the API does not list
	BadReply   // success, but of the wrong shape or content
	Compressed // in a coding that was not asked for
	FailureCount
)

// Unsent reports whether the request provably never reached the server.
func (f Failure) Unsent() bool { return f == JudgeLimit || f == NoConnection }

func (f Failure) String() string {
	return [FailureCount]string{"", "judge's limit", "no connection", "timeout", "reset", "cut reply",
		"not HTTP", "reply too large", "redirect", "unexpected status", "wrong reply", "compressed reply"}[f]
}
