// Package api defines how the judge talks to a server. A Driver knows one API's paths, bodies and
// error codes, and nothing else in the judge does.
//
// A driver does no I/O. It turns a Call into a request and a reply into a Result, and the engine
// keeps the socket, which it needs for races and for its epoll loop.
package api

import (
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// Driver speaks one API. Many goroutines may use it at once.
type Driver interface {
	// API describes the endpoints, the refusals and the policy.
	API() *history.API
	// NewSession returns a session that has no user yet.
	NewSession() Session
}

// MultiHost is a Driver that also sends requests to servers that are not nodes.
type MultiHost interface {
	// Hosts returns their URLs, in the order that engine.Request.Host counts them.
	Hosts() []string
}

// PingPath is cheap on any shop, whether it has that file or not. A front page may take seconds.
const PingPath = "/robots.txt"

// Pinger is a Driver whose API may have no login, and whose administrator is not one of its users.
type Pinger interface {
	// PingStep is a harmless request that shows whether a node is up.
	PingStep() history.Step
}

// SecretKeeper is a Session that may hold more secrets than a password and a token.
type SecretKeeper interface {
	Secrets() []string
}

// NewDriver makes the driver of one run.
type NewDriver func(Options) Driver

// Options are what a driver needs to know of a run.
type Options struct {
	// Catalog is what the server must have on sale.
	Catalog dataset.Catalog
	// Hold is how long the server's holds must last.
	Hold time.Duration
	// Nodes is the number of servers. A Call's Node is below it.
	Nodes int
	// Targets are those servers.
	Targets []*engine.Target
	// HashID returns the hash under which the history stores an id.
	HashID func(id []byte) uint64
}

// Session is one user's conversation with the server. It is used by one goroutine, which calls Request
// and then, if a whole reply came, Result.
type Session interface {
	// Reset makes it a new session of the user, not logged in.
	Reset(user dataset.User)
	// Clone returns a session with the same login, for sending requests at the same time as this one.
	Clone() Session
	// Token returns the token of the last successful login that was not a probe.
	Token() []byte

	// Request writes the request for a call. It may reuse the request's buffers.
	Request(call *Call, request *engine.Request)
	// Result interprets the reply to that request.
	Result(call *Call, reply *engine.Reply) Result
}

// Call is a request to make, in terms that fit any API.
type Call struct {
	Step history.Step
	Node int
	// Reservation is the id of the cart or hold that the call is about, if any.
	Reservation string
	// If the step needs an item and Items is empty, the session fills in one from the catalog.
	// An API file's items are numbered from 1, and only the first step of a purchase names one.
	Items []int32
	Count int64 // for Amend, and for the first step of an API file's purchase
	// Repeat sends the first step of an API file's purchase again, and does not begin a new purchase.
	Repeat bool
	// Follow asks for the request that follows a redirect. See Result.Follow.
	Follow bool

	// Probe is set if the call is invalid on purpose. The three fields after it then replace the session's.
	Probe       history.Probe
	Credentials *dataset.User
	Token       *string
	Body        *string

	// TokenInHeader sends the token in a header, where an API also takes it in the query.
	TokenInHeader bool
	// Reformat writes the JSON body with its keys in reverse order, and with spaces.
	Reformat bool
	// Verbose asks for the longer form of a reply that has two.
	Verbose bool
	// ListSize is how many orders a list may have. It sets the limit on the reply's size.
	ListSize int
	// KeepOrders, if set, is how many orders of a list to read. The rest are skipped.
	KeepOrders int
	// WantStock asks for Result.Stock where filling it in takes extra work.
	WantStock bool
	// SkipBody accepts a success without reading its body.
	SkipBody bool
	// CheckMessage also compares a refusal's message with the API's.
	CheckMessage bool
}

// Result is what a reply means.
type Result struct {
	// Reason is zero for a success. For BadReply, Err says what is wrong with the body.
	Reason history.Reason
	Err    error
	// Mismatch is set if a success is well-formed, but does not fit the run's Options.
	Mismatch error
	// WrongMessage is set if CheckMessage found a difference.
	WrongMessage bool
	// Follow is set if the reply is a redirect that the step follows. The caller must then make the
	// same call again with Follow set, and the last reply decides the outcome.
	Follow bool
	// RetryAfter is how long a Busy reply asks the buyer to wait, or zero.
	RetryAfter time.Duration
	// Shape describes an Unmatched reply in a few words, which are the same for replies of one kind.
	Shape string

	// ID is the new token, reservation id or order id. It is valid until the session's next call.
	ID []byte
	// Seat names the unit that an order got, if units have names. It is valid as long as ID.
	Seat []byte
	// Orders are those of a list. Stock is what a Browse reply shows as available of each item, or
	// of each group of items, in the catalog's order. Neither may be changed.
	Orders []history.ListedOrder
	Stock  []int64
	// StrayOrders are a few of those that the reply shows outside a list, whatever its outcome.
	StrayOrders []history.ListedOrder
}
