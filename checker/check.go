// Package checker decides what a history proves. It does no I/O. A rule fires only if the server is
// wrong however the requests with unknown outcomes turned out.
//
// It works in two steps. First it goes through the users, checks each one's replies and orders, and
// records in the inventory which units each purchase certainly or possibly held, and when. Then it
// goes through the items, and compares those claims with the stock.
package checker

import (
	"fmt"
	"slices"
	"time"

	"flashjudge/history"
)

// Sale is what a scenario adds to the shared checks.
type Sale struct {
	// Rules apply in addition to Common.
	Rules []*Rule
	// Omits are those of Common that do not apply.
	Omits []*Rule
	// UniqueItems says that each item is a single unit. A request that names it twice takes it once.
	UniqueItems bool
	// WrongReply, if set, returns the rule that a malformed success reply breaks, or nil for API.
	WrongReply func(*history.Op) *Rule
	// TestedBy returns those of Rules that an answered request tested. It may depend only on the
	// request's phase, step, probe and outcome. The Model records the rules that need a race.
	TestedBy func(*history.Op) []*Rule
	NewModel func(*Analysis) Model
}

// AllRules returns the rules that apply to the sale.
func (s *Sale) AllRules() []*Rule {
	return slices.DeleteFunc(slices.Concat(Common, s.Rules), func(rule *Rule) bool { return slices.Contains(s.Omits, rule) })
}

// Model applies a scenario's own rules to one history. Embed CountedModel for the defaults.
type Model interface {
	// Contents returns what a request's purchase can have contained when the request took effect.
	// The result is valid until the next call.
	Contents(u *User, op *history.Op) Contents
	// Compare says how a listed order differs from what a request can have ordered, if it does.
	Compare(u *User, order *history.Op, lines []history.OrderLine) Mismatch
	// CheckListed is called once for each listed order. The request is nil if none placed it.
	CheckListed(u *User, order *history.Op, listed *history.ListedOrder)
	// CheckUser is called once for each user. It reports whether the user's visit in the rush rightly
	// ended with no order, assuming that each "sold out" was true.
	CheckUser(u *User) (turnedAway bool)
	// Finish is called when the inventory is complete. It applies the rules that span users.
	Finish()
}

// Summarizer is a Model for purchases whose outcome no single reply tells. The shared checks work on
// its summary of the history. It counts the buyers itself, and gives each refused purchase a claim.
type Summarizer interface {
	Model
	// Summarize is called first. It returns a history with one Order request for each purchase, or
	// for each order of it, from the purchase's start to the reply that decided it. It also has the
	// payments and cancellations that may concern that order.
	Summarize(recorded *history.History) *history.History
	// MayEndAnyTime reports whether something that the history lacks may have ended an order.
	MayEndAnyTime(order *history.Op) bool
	// MayStillHold reports whether an order may have kept its units, whatever the summary says of its end.
	MayStillHold(order *history.Op) bool
	// Explain returns a proof with the recorded requests in place of those of the summary, and its replay.
	Explain(rule *Rule, proof Proof) (_ Proof, replay []string)
	// Require says what a test of a rule needs, and whether a pass needs that test.
	Require(rule *Rule) (needs string, required bool)
}

// Analysis is the state of checking one history.
type Analysis struct {
	*history.History
	inventory
	Result *Result
	// Partial says that requests are missing, so no rule may argue from the absence of one.
	Partial bool
	// Skew is the most that two users' clocks can differ by. It is zero unless workers took part.
	Skew time.Duration

	// summarizer is the model, if it is one. History is then its summary of recorded.
	summarizer Summarizer
	recorded   *history.History
	// scoredAudit confirms the orders of the rush. It is nil if there was no audit.
	scoredAudit *history.Audit

	sale     *Sale
	policy   history.Policy
	model    Model
	users    *index
	findings map[*Rule]*draft
	tested   map[*Rule]phaseSet
	// blamed has the rule that each request outside the rush violated. blamedInRaces also has warnings.
	blamed        map[history.Op]*Rule
	blamedInRaces []blame
	// falseRefusals has the rule under which each refusal outside the rush was reported as a warning.
	falseRefusals map[history.Op]*Rule

	orderIDs  *idTable
	listedIDs *idTable // built on first use
	sharedIDs map[uint64]bool
	// turnedAway counts, for each user's slot, the buyers who were told "sold out" and are counted in Result.Right.
	turnedAway                   []uint16
	stoppedByJudge, skippedUsers int
}

// Check judges the history of a whole run. It passes only if overselling, lost orders and double
// orders were tested.
func Check(h *history.History, sale *Sale) *Result {
	a := analyze(h, sale)
	// A run that failed or was interrupted already has a reason for not passing.
	if a.Result.Verdict != Fail && len(h.Doubts) == 0 {
		a.doubtUntested()
	}
	return a.Result
}

// CheckPartOfRun judges a history that was not meant to test every rule, such as that of a search
// for capacity. A pass says only that no rule was broken.
func CheckPartOfRun(h *history.History, sale *Sale) *Result { return analyze(h, sale).Result }

func analyze(h *history.History, sale *Sale) *Analysis {
	a := &Analysis{
		History: h, Partial: h.Partial, sale: sale, recorded: h,
		findings: map[*Rule]*draft{}, blamed: map[history.Op]*Rule{}, falseRefusals: map[history.Op]*Rule{},
		sharedIDs: map[uint64]bool{}, tested: map[*Rule]phaseSet{},
		Result: &Result{Rules: sale.AllRules(), Doubts: slices.Clone(h.Doubts), Sold: map[int32]int64{}},
	}
	a.model = sale.NewModel(a)
	if summarizer, ok := a.model.(Summarizer); ok {
		a.summarizer = summarizer
		a.History = summarizer.Summarize(h)
	}
	a.policy = a.API.Policy
	a.users = newIndex(a.History)
	a.inventory = newInventory(a.History)
	a.scoredAudit = scoredAudit(a.History)
	for _, w := range h.Rush.Workers {
		a.Skew = max(a.Skew, 2*w.ClockError)
		a.Partial = a.Partial || w.Lost
	}
	for _, l := range a.users.lists {
		a.end = max(a.end, l.Reads[0].End)
	}
	a.turnedAway = make([]uint16, a.users.size())
	a.indexIDs()
	a.Result.Confirmed = make([]time.Duration, 0, len(a.orderIDs.slots)/2)
	u := new(User)
	for slot := range int32(a.users.size()) {
		a.users.load(u, slot)
		a.checkUser(u)
	}
	a.countSold()
	a.model.Finish()
	a.checkTokens()
	for i := range a.Crashes {
		a.Report(Crash, i, func() Proof { return a.proveCrash(&a.Crashes[i]) })
	}
	a.checkAudits()
	a.reportFailedChecks()
	a.doubtUnanswered()
	a.coverReplies()
	a.conclude()
	return a
}

// scoredAudit returns the audit that follows the rush. With an API file, the races and their audits come before it.
func scoredAudit(h *history.History) *history.Audit {
	switch {
	case len(h.Audits) == 0:
		return nil
	case h.Shop != nil:
		return &h.Audits[len(h.Audits)-1]
	}
	return &h.Audits[0]
}

// hasNoList reports whether the API has no way to list orders, so that replies alone confirm them.
func (a *Analysis) hasNoList() bool { return a.Shop != nil && !a.Shop.HasOrders }

func (a *Analysis) checkUser(u *User) {
	if u.tooManyRequests() {
		a.skippedUsers++
		a.Partial = true
		return
	}
	a.checkReplies(u)
	a.checkRefusals(u)
	a.coverDoubleOrder(u)
	a.checkAcknowledged(u)
	a.checkLists(u)
	a.claimOrders(u)
	a.claimHolds(u)
	a.recordSoldOut(u)
	a.countBuyers(u, a.model.CheckUser(u))
}

// countBuyers adds a user's part in the rush to the accuracy. A user who may have only one order is
// one buyer. Any other is one for each purchase that was ordered.
func (a *Analysis) countBuyers(u *User, turnedAway bool) {
	r := a.Result
	confirmed := 0
	for i := range u.orders {
		if o := &u.orders[i]; o.acknowledged && o.confirmed && o.request.Phase == history.Rush {
			confirmed++
			r.Confirmed = append(r.Confirmed, o.request.End)
		}
	}
	if a.summarizer != nil {
		return
	}
	inRush := func(op *history.Op) bool { return op.Phase == history.Rush }
	stopped := func(op *history.Op) bool { return inRush(op) && op.Reason == history.JudgeLimit }
	buyers, refused := 1, 0
	switch {
	case slices.ContainsFunc(u.Ops, stopped):
		buyers = 0
		if confirmed == 0 {
			a.stoppedByJudge++
		}
	case !slices.ContainsFunc(u.Ops, inRush):
		buyers = 0
	case u.Tampered:
	case a.policy.OrdersPerUser != 1:
		buyers, refused = u.rushPurchases()
	case turnedAway && confirmed == 0 && len(u.rows) == 0:
		refused = 1
	}
	a.turnedAway[u.slot] = uint16(refused)
	r.Buyers += max(buyers, confirmed+refused)
	r.Right += confirmed + refused
}

// CountBuyer adds one buyer of the rush to the accuracy, for a Summarizer. last is the buyer's last request.
func (a *Analysis) CountBuyer(last *history.Op, right bool) {
	switch {
	case right:
		a.Result.Buyers++
		a.Result.Right++
	case last.Reason == history.JudgeLimit:
		a.stoppedByJudge++
	default:
		a.Result.Buyers++
	}
}

func (a *Analysis) doubt(format string, args ...any) {
	a.Result.Doubts = append(a.Result.Doubts, fmt.Sprintf(format, args...))
}

func (a *Analysis) conclude() {
	const buyersPerStop = 100 // the judge's own limits may stop one buyer in this many
	r := a.Result
	slices.Sort(r.Confirmed)
	r.Findings = a.finalFindings()
	r.Coverage = a.coverage()
	if a.stoppedByJudge*buyersPerStop > r.Buyers {
		a.doubt("The judge ran out of ports, file handles or memory for %d buyers. "+
			"Raise `ulimit -n`, widen net.ipv4.ip_local_port_range, or lower --concurrency.", a.stoppedByJudge)
	}
	if a.skippedUsers > 0 {
		a.doubt("%d users were not judged, because each sent over %d requests about purchases, or over %d about one. Use a dataset with more users.",
			a.skippedUsers, maxRequestsPerUser, maxRequestsPerPurchase)
	}
	r.Doubts = slices.Compact(r.Doubts)
	r.Verdict = Inconclusive
	switch audit := a.scoredAudit; {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Violation }):
		r.Verdict = Fail
	case len(r.Doubts) > 0:
	case a.Partial:
		a.doubt("Some requests are missing from the history.")
	case !a.hasNoList() && (audit == nil || audit.Interrupted || len(audit.Lists)+len(audit.Unread) == 0):
		a.doubt("The run ended before the audit.")
	default:
		r.Verdict = Pass
	}
}
