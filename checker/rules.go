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

// The impacts, from least to greatest.
const (
	BreaksAPI Impact = iota
	BreaksService
	BreaksOrders
	Oversells
)

// Rule is something that a server must not do. `judge rules`, the docs and the reports quote its texts.
type Rule struct {
	Name     string
	Severity Severity
	Impact   Impact
	Fires    string // completes "Fires when"
	Cause    string // the usual cause
	Fix      string
	// Requires is set if a run cannot pass without testing the rule. It says what the test needs.
	Requires string
}

// The rules of every scenario. A Sale adds others.
var (
	API = &Rule{Name: "api", Severity: Violation,
		Fires: "a functional check fails, a success reply has the wrong shape or content, or a lone buyer is refused stock that is still shown",
		Cause: "A handler differs from the API in a status, a field's type, or a refusal's code.",
		Fix:   "Compare the expected and the actual reply, and send the request again by hand."}
	WrongMessage = &Rule{Name: "wrong-message", Severity: Violation,
		Fires: "a refusal has the right status and code, but not the API's message",
		Cause: "The messages were translated or mistyped.",
		Fix:   "Copy them from the API's table of refusals. If their wording does not matter to you, waive this rule."}
	Access = &Rule{Name: "access", Severity: Violation, Impact: BreaksService,
		Fires: "the server accepts a wrong password, a bad token or another user's cart or hold, shows a user someone else's orders in any reply, or lets another buyer cancel an order",
		Cause: "One handler skips the token or owner check, or the check is dropped under load.",
		Fix:   "Check the token in one place before every handler, and give the order list to user 1 only."}
	DoubleOrder = &Rule{Name: "double-order", Severity: Violation, Impact: BreaksOrders,
		Fires:    "one purchase became two orders, or a user has more orders than the API allows. Orders count if they are listed or acknowledged, even under one id. With an API file, the same id again, or success again with no id, is a correct replay",
		Cause:    "The server looks for an earlier order, then stores the new one in a separate step.",
		Fix:      "Check for an earlier order and take the stock in one atomic step (SETNX, a unique key, one Lua script).",
		Requires: "one user's orders sent at once, of which one succeeds and another is refused"}
	LostOrder = &Rule{Name: "lost-order", Severity: Violation, Impact: BreaksOrders,
		Fires:    "an acknowledged order is not listed",
		Cause:    "Orders are stored after the reply, through a queue that drops some, or on one node only.",
		Fix:      "Reply only once the order is in the shared store, and list from that store.",
		Requires: "an acknowledged order, and then the administrator's list from every node"}
	PhantomOrder = &Rule{Name: "phantom-order", Severity: Violation, Impact: BreaksOrders,
		Fires: "a listed order was refused, or was never requested. With an API file, other people may order the items that the run did not create",
		Cause: "The order is stored before the last check, and not removed when that check refuses it.",
		Fix:   "Make every check first, and store the order in the same atomic step."}
	WrongOrder = &Rule{Name: "wrong-order", Severity: Violation, Impact: BreaksOrders,
		Fires: "a listed order's owner, items or total differ from what was ordered",
		Cause: "The order points at a cart that can still change, or two buyers share a cart or a buffer.",
		Fix:   "Copy the items and the total into the order when it is placed, and never write to it again."}
	DuplicateID = &Rule{Name: "duplicate-id", Severity: Violation, Impact: BreaksOrders,
		Fires: "two users get the same token, the same order id, or the same id for carts or holds that are both in use",
		Cause: "Ids come from the clock, a counter on each node, or too few random bits.",
		Fix:   "Derive ids from the user, or draw 128 random bits."}
	Crash = &Rule{Name: "crash", Severity: Violation, Impact: BreaksService,
		Fires: "a node stops answering before the odd input of exploration, and does not come back",
		Cause: "A handler panics or exits, the process runs out of memory, or it deadlocks.",
		Fix:   "Read the node's log, and send its last requests again by hand."}
	NoAudit = &Rule{Name: "no-audit", Severity: Violation, Impact: BreaksService,
		Fires: "the administrator's list cannot be read in time",
		Cause: "The list's handler fails, or makes one query for each order.",
		Fix:   "Read the node's log. Store orders so that a few round trips fetch them all."}
	FalseRefusal = &Rule{Name: "false-refusal", Severity: Warning,
		Fires: "a valid token, cart, hold or first order is refused. Under load this also lowers the accuracy. It is a violation if it happens on every try with no other load",
		Cause: "Tokens or carts live on one node, or an error from the store is reported as a refusal.",
		Fix:   "Share or sign tokens and carts, and answer 503 when the store fails."}
	OddOrder = &Rule{Name: "odd-order", Severity: Warning,
		Fires: "an empty cart or a count below 1 becomes an order, or adds stock",
		Cause: "Counts are added up with no lower bound, so a negative order adds stock.",
		Fix:   "Never let a count fall below zero, and refuse to order an empty cart."}
	WeakToken = &Rule{Name: "weak-token", Severity: Warning,
		Fires: "tokens are short or predictable",
		Cause: "Tokens are made from the user id, a counter or the clock.",
		Fix:   "Draw 128 random bits, or sign the user id with a secret key."}
	Fragile = &Rule{Name: "fragile", Severity: Warning,
		Fires: "unusual input drops a connection, breaks the order list or stops the server",
		Cause: "A handler assumes that a field has the right type, or that a cart is not empty.",
		Fix:   "Validate the body before using it, and never exit on an error from the store."}
)

// The rules of counted stock, which CountedModel applies.
var (
	Oversold = &Rule{Name: "oversold", Severity: Violation, Impact: Oversells,
		Fires:    "more units of an item were certainly in live orders at one moment than there was stock. Orders count if they are acknowledged or listed",
		Cause:    "Stock is checked and taken in separate steps, a cached count is trusted, or the cart changes between being counted and being stored.",
		Fix:      "Read the cart, check the stock, take it and store the order in one atomic step, however much stock seems to be left.",
		Requires: "orders sent at once for the last units of an item, of which one succeeds and another is refused"}
	Undersold = &Rule{Name: "undersold", Severity: Warning,
		Fires: `a buyer is told "sold out" although enough stock is certainly left. With a built-in API, it is a violation if it happens on every try with no other load`,
		Cause: "Stock is taken first and given back on failure, or is taken on an add and never given back.",
		Fix:   "Take stock only when the whole order can be met, in the step that stores it."}
)

// Common lists the rules of every scenario.
var Common = []*Rule{API, WrongMessage, Access, DoubleOrder, LostOrder, PhantomOrder, WrongOrder, DuplicateID, Crash, NoAudit,
	FalseRefusal, OddOrder, WeakToken, Fragile}
