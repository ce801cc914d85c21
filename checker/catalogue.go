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

// Rule is an entry of the catalogue, from which `judge rules`, the docs and the reports are made.
type Rule struct {
	Name     string
	Severity Severity
	Fires    string // completes "Fires when"
	Cause    string // the usual one
	Cure     string
}

// The rules that hold in every sale. Each sale's package adds its own.
var (
	API = &Rule{"api", Violation,
		"a functional check fails, or a success reply has the wrong shape or content",
		"A handler departs from the API: a status, a field's type, or a refusal's code or message.",
		"Compare the expected and the actual reply, and send the request again by hand."}
	Access = &Rule{"access", Violation,
		"a bad token or another's cart or hold is let through, or a user is shown another's orders",
		"One handler skips the token or owner check, or the check is dropped under load.",
		"Check the token in one place before every handler, and give the order list to user 1 only."}
	DoubleOrder = &Rule{"double-order", Violation,
		"a user has two orders listed, or two acknowledged, even under one id",
		"The server looks for an earlier order, then stores the new one in a separate step.",
		"Claim the user's one order atomically (SETNX, a unique key, one Lua script) with the stock."}
	LostOrder = &Rule{"lost-order", Violation,
		"an acknowledged order is not listed",
		"Orders are stored after the reply, through a queue that drops some, or on one node only.",
		"Reply only once the order is in the shared store, and list from that store."}
	PhantomOrder = &Rule{"phantom-order", Violation,
		"a listed order was refused, or never asked for",
		"The order is stored before the last check, and not removed when that check refuses it.",
		"Make every check first, and store the order in the same atomic step."}
	WrongOrder = &Rule{"wrong-order", Violation,
		"owner, items or total differ from what was ordered",
		"The order points at a cart that can still change, or two buyers share a cart or a buffer.",
		"Copy the items and the total into the order when it is placed, and never write to it again."}
	DuplicateID = &Rule{"duplicate-id", Violation,
		"two orders, or two users' tokens, are the same",
		"Ids come from the clock, a counter on each node, or too few random bits.",
		"Derive ids from the user, or draw 128 random bits."}
	NoAudit = &Rule{"no-audit", Violation,
		"the administrator's list cannot be read in time",
		"The server stopped, or builds the list with one query for each order.",
		"Read the node's log. Store orders so that a few round trips fetch them all."}
	FalseRefusal = &Rule{"false-refusal", Warning,
		"under load, a valid token, cart, hold or first order was refused; it also costs accuracy",
		"Tokens or carts live on one node, or an error from the store is reported as a refusal.",
		"Share or sign tokens and carts, and answer 503 when the store fails."}
	OddOrder = &Rule{"odd-order", Warning,
		"an empty cart, or a count below zero, became an order",
		"Counts are added up with no lower bound, so a negative order makes stock.",
		"Never let a count fall below zero, and refuse to order an empty cart."}
	WeakToken = &Rule{"weak-token", Warning,
		"tokens are short or follow from one another",
		"Tokens are made from the user id, a counter or the clock.",
		"Draw 128 random bits, or sign the user id with a secret key."}
	Fragile = &Rule{"fragile", Warning,
		"odd input dropped a connection, broke the list or stopped the server",
		"A handler assumes that a field has the right type, or that a cart is not empty.",
		"Validate the body before using it, and never exit on an error from the store."}
)

// Common lists the rules that hold in every sale.
var Common = []*Rule{API, Access, DoubleOrder, LostOrder, PhantomOrder, WrongOrder, DuplicateID, NoAudit,
	FalseRefusal, OddOrder, WeakToken, Fragile}
