// Package checker decides what a history proves. It does no I/O. A rule fires only if no reading
// of the unknown outcomes clears the server.
package checker

// Severity says whether a finding fails the run.
type Severity string

// The severities.
const (
	Violation Severity = "violation"
	Warning   Severity = "warning"
)

// Impact says how much harm a broken rule does. Findings of greater impact are shown first.
type Impact int

// The impacts, from the least.
const (
	BreaksAPI Impact = iota
	BreaksService
	BreaksOrders
	Oversells
)

// Rule is an entry of the catalogue, from which `judge rules`, the docs and the reports are made.
type Rule struct {
	Name     string
	Severity Severity
	Impact   Impact
	Fires    string // completes "Fires when"
	Cause    string // the usual one
	Cure     string
	// Requires is set if a run cannot pass without testing the rule. It says what such a test takes.
	Requires string
}

// The rules that hold in every sale. Each sale's package adds its own.
var (
	API = &Rule{Name: "api", Severity: Violation,
		Fires: "a functional check fails, or a success reply has the wrong shape or content",
		Cause: "A handler departs from the API: a status, a field's type, or a refusal's code.",
		Cure:  "Compare the expected and the actual reply, and send the request again by hand."}
	WrongMessage = &Rule{Name: "wrong-message", Severity: Violation,
		Fires: "a refusal has the right status and code, but not the API's message",
		Cause: "The messages were translated or mistyped.",
		Cure:  "Copy them from the API's table of refusals. If their wording does not matter to you, waive this rule."}
	Access = &Rule{Name: "access", Severity: Violation, Impact: BreaksService,
		Fires: "a bad token or another's cart or hold is let through, or a user is shown another's orders",
		Cause: "One handler skips the token or owner check, or the check is dropped under load.",
		Cure:  "Check the token in one place before every handler, and give the order list to user 1 only."}
	DoubleOrder = &Rule{Name: "double-order", Severity: Violation, Impact: BreaksOrders,
		Fires:    "a user has two orders listed, or two acknowledged, even under one id",
		Cause:    "The server looks for an earlier order, then stores the new one in a separate step.",
		Cure:     "Claim the user's one order atomically (SETNX, a unique key, one Lua script) with the stock.",
		Requires: "one user's orders sent at once, of which one succeeds and another is refused"}
	LostOrder = &Rule{Name: "lost-order", Severity: Violation, Impact: BreaksOrders,
		Fires:    "an acknowledged order is not listed",
		Cause:    "Orders are stored after the reply, through a queue that drops some, or on one node only.",
		Cure:     "Reply only once the order is in the shared store, and list from that store.",
		Requires: "an acknowledged order, and then the administrator's list from every node"}
	PhantomOrder = &Rule{Name: "phantom-order", Severity: Violation, Impact: BreaksOrders,
		Fires: "a listed order was refused, or never asked for",
		Cause: "The order is stored before the last check, and not removed when that check refuses it.",
		Cure:  "Make every check first, and store the order in the same atomic step."}
	WrongOrder = &Rule{Name: "wrong-order", Severity: Violation, Impact: BreaksOrders,
		Fires: "owner, items or total differ from what was ordered",
		Cause: "The order points at a cart that can still change, or two buyers share a cart or a buffer.",
		Cure:  "Copy the items and the total into the order when it is placed, and never write to it again."}
	DuplicateID = &Rule{Name: "duplicate-id", Severity: Violation, Impact: BreaksOrders,
		Fires: "two users get the same token, the same order id, or the same id for carts or holds that are both in use",
		Cause: "Ids come from the clock, a counter on each node, or too few random bits.",
		Cure:  "Derive ids from the user, or draw 128 random bits."}
	Crash = &Rule{Name: "crash", Severity: Violation, Impact: BreaksService,
		Fires: "a node stops answering before exploration, and does not come back",
		Cause: "A handler panics or exits, the process runs out of memory, or it deadlocks.",
		Cure:  "Read the node's log, and send its last requests again by hand."}
	NoAudit = &Rule{Name: "no-audit", Severity: Violation, Impact: BreaksService,
		Fires: "the administrator's list cannot be read in time",
		Cause: "The list's handler fails, or makes one query for each order.",
		Cure:  "Read the node's log. Store orders so that a few round trips fetch them all."}
	FalseRefusal = &Rule{Name: "false-refusal", Severity: Warning,
		Fires: "under load, a valid token, cart, hold or first order was refused; it also costs accuracy",
		Cause: "Tokens or carts live on one node, or an error from the store is reported as a refusal.",
		Cure:  "Share or sign tokens and carts, and answer 503 when the store fails."}
	OddOrder = &Rule{Name: "odd-order", Severity: Warning,
		Fires: "an empty cart, or a count below zero, became an order",
		Cause: "Counts are added up with no lower bound, so a negative order makes stock.",
		Cure:  "Never let a count fall below zero, and refuse to order an empty cart."}
	WeakToken = &Rule{Name: "weak-token", Severity: Warning,
		Fires: "tokens are short or follow from one another",
		Cause: "Tokens are made from the user id, a counter or the clock.",
		Cure:  "Draw 128 random bits, or sign the user id with a secret key."}
	Fragile = &Rule{Name: "fragile", Severity: Warning,
		Fires: "odd input dropped a connection, broke the list or stopped the server",
		Cause: "A handler assumes that a field has the right type, or that a cart is not empty.",
		Cure:  "Validate the body before using it, and never exit on an error from the store."}
)

// Common lists the rules that hold in every sale.
var Common = []*Rule{API, WrongMessage, Access, DoubleOrder, LostOrder, PhantomOrder, WrongOrder, DuplicateID, Crash, NoAudit,
	FalseRefusal, OddOrder, WeakToken, Fragile}
