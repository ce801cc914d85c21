package history

import "time"

// Op is one request and its outcome. It takes 64 bytes and holds no pointer, so that tens of
// millions fit in memory and cost the garbage collector nothing.
type Op struct {
	// Start and End count from the start of the run. Unless the outcome is Unknown, the server
	// acted between them.
	Start, End time.Duration
	// ID is the keyed hash of the token, reservation id or order id in the reply. Ids are hashed
	// because some servers make them from the token.
	ID   uint64
	Args Args
	User int32
	// WaitMicros is how long before Start the buyer was due to arrive, in a paced run.
	WaitMicros uint32
	BytesIn    uint32
	BytesOut   uint16
	Status     uint16
	// Purchase numbers one user's purchases from 1. All requests about one reservation, and about
	// the order made from it, have the same number. Zero is none.
	Purchase uint16
	Step     Step
	Kind     Kind // that of the step's endpoint
	Phase    Phase
	Node     uint8 // an index into Settings.Targets
	Probe    Probe
	Reason   Reason
}

// PurchaseID names one purchase of a run.
type PurchaseID struct {
	User   int32  `json:"user"`
	Number uint16 `json:"purchase"`
}

// PurchaseID returns the purchase that the request is about, which for a ForeignID probe is another user's.
func (o *Op) PurchaseID() PurchaseID {
	if o.Probe == ForeignID {
		return PurchaseID{o.Owner(), o.Purchase}
	}
	return PurchaseID{o.User, o.Purchase}
}

// Outcome is what a reply proves about a request's effect.
type Outcome uint8

// The outcomes of a request.
const (
	OK      Outcome = iota // it took effect
	Failed                 // it did not, and never will
	Unknown                // it may have, or may do so later
)

// Outcome returns what the reply proves.
func (o *Op) Outcome() Outcome {
	switch {
	case o.OK():
		return OK
	case o.Refused() || o.Reason.Unsent():
		return Failed
	}
	return Unknown
}

// OK reports whether the server answered with success.
func (o *Op) OK() bool { return o.Reason == 0 }

// Refused reports whether the server answered with one of the API's refusals.
func (o *Op) Refused() bool { return o.Reason.IsRefusal() }

// Answered reports whether the reply was a success, a refusal or Pending.
func (o *Op) Answered() bool { return !o.Reason.IsError() }

// Declined reports whether the server replied with a 4xx status that the API does not define. That
// proves nothing about the request's effect, but it is a fair reply where the API lists no refusal.
func (o *Op) Declined() bool {
	const requestTimeout = 408
	return o.Reason == BadStatus && o.Status/100 == 4 && o.Status != requestTimeout
}

// ShowsNodeIsUp reports whether the node itself replied. A 502 or 504 comes from a proxy in front of it.
func (o *Op) ShowsNodeIsUp() bool {
	const badGateway, gatewayTimeout = 502, 504
	return o.Answered() || o.Status != 0 && o.Status != badGateway && o.Status != gatewayTimeout
}

// Latency is how long the buyer waited, counted from when the request was due.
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

// Probe marks a request that the judge made invalid on purpose, and says how. Zero is an ordinary request.
type Probe uint8

// The probes. A correct server must refuse all but OddBody and Unchecked.
// Histories store the numbers, so new probes go last.
const (
	ForgedToken Probe = iota + 1 // a forged token, or none
	BadLogin                     // a wrong name or password
	ForeignID                    // another user's reservation; Purchase is that user's number for it
	NotAdmin                     // a buyer asks for the list of all orders
	UnknownID                    // a reservation or an item that does not exist
	BadBody                      // an empty body, or one that is not JSON
	OddBody                      // JSON of the wrong types, to which any reply is allowed
	Unchecked                    // sent to learn how the server behaves; any reply is allowed
	WrongSize                    // a reservation of no items, or of too many
	EditedToken                  // a part of a real token, or another user's with this user's id or name put in
	ProbeCount
)
