package checker

import (
	"fmt"
	"slices"

	"flashjudge/dataset"
	"flashjudge/history"
)

// checkReplies applies the rules that one reply can break.
func (a *Analysis) checkReplies(u *User) {
	for _, op := range u.Ops {
		switch {
		case op.Probe == history.OddBody || op.Probe == history.Unchecked || op.Probe == history.NotAdmin:
		case op.Reason == history.BadReply:
			a.reportBadReply(u, op)
		case op.Probe != 0 && op.OK():
			a.reportAcceptedProbe(u, op)
		}
	}
}

func (a *Analysis) reportBadReply(u *User, op *history.Op) {
	rule, summary := API, "A success reply to %s had the wrong shape or content."
	if a.sale.WrongReply != nil && a.sale.WrongReply(op) != nil {
		rule = a.sale.WrongReply(op)
	} else if op.Phase == history.Exploration {
		rule, summary = Fragile, "After odd input, a reply to %s was broken."
	}
	a.Blame(rule, op)
	a.Report(rule, len(u.Ops), func() Proof {
		return Proof{Summary: fmt.Sprintf(summary, a.Describe(op)), Details: []string{a.TextOf(op)}, Ops: []*history.Op{op}}
	})
}

func (a *Analysis) reportAcceptedProbe(u *User, op *history.Op) {
	if op.Kind == history.ListAll {
		return // any status is allowed there; checkOwnList judges what it showed
	}
	if op.Kind == history.Amend && op.Probe == history.UnknownID && op.Purchase != 0 && u.MayHaveOrdered(op) {
		return // an add after ordering may be ignored, whatever it names
	}
	rule, what := Access, "another user's "+a.reservationNoun()
	switch op.Probe { //nolint:exhaustive // the others keep the default, or may get any reply
	case history.ForgedToken:
		what = "a forged or missing token"
	case history.BadLogin:
		what = op.NearMiss().String()
	case history.EditedToken:
		what = "a token that was made from a real one"
	case history.UnknownID:
		rule, what = API, "an id that does not exist"
	case history.WrongSize:
		rule, what = API, "too many "+a.itemNoun()+"s, or none"
	case history.BadBody:
		rule, what = API, "a body that is not JSON"
	}
	a.Blame(rule, op)
	a.Report(rule, len(u.Ops), func() Proof { return a.ProveAccepted(op, what) })
}

// ProveAccepted shows a probe that succeeded. what says what was wrong with it.
func (a *Analysis) ProveAccepted(op *history.Op, what string) Proof {
	e := a.API.Endpoint(op.Step)
	summary := fmt.Sprintf("%s %s accepted %s, in the %s.", e.Method, templateValues(op, "{id}").Expand(e.Path), what, op.Phase)
	return a.withOwner(Proof{Summary: summary, Advice: adviceOnProbes[op.Probe]}.with(op))
}

// adviceOnProbes replaces the rule's, where an accepted probe points at another cause.
var adviceOnProbes = map[history.Probe]Advice{
	history.BadLogin: {
		Cause: "The password is compared in part, without regard to case, or not at all when it is empty or the user has a session.",
		Fix:   "Compare the whole password, byte for byte, with that of the named user.",
	},
	history.EditedToken: {
		Cause: "The token says who the user is and has no signature that is checked, or only a part of it is compared.",
		Fix:   "Draw tokens at random and look them up whole, or sign them with a secret key.",
	},
}

// withOwner adds the owner's requests to a proof about a request for another user's reservation.
func (a *Analysis) withOwner(p Proof) Proof {
	if len(p.Ops) == 0 || p.Ops[0].Probe != history.ForeignID {
		return p
	}
	return p.with(a.User(p.Ops[0].Owner()).PurchaseUpTo(p.Ops[0])...)
}

// checkRefusals reports the refusals that are false in any scenario. Functional checks report their own.
func (a *Analysis) checkRefusals(u *User) {
	for _, op := range u.Ops {
		if !op.Refused() || op.Probe != 0 || op.Phase <= history.Checks || !u.IntactAt(op.End) || u.ID == dataset.AdminID {
			continue
		}
		switch op.Reason { //nolint:exhaustive // the Model judges the others
		case history.WrongPassword:
			a.ReportFalseRefusal(u, op, "the right password")
		case history.InvalidToken:
			// A login that went unanswered may have replaced the token.
			if !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
				return o.Kind == history.Login && o.Outcome() == history.Unknown && MayPrecede(o, op)
			}) {
				a.ReportFalseRefusal(u, op, "a valid token")
			}
		case history.EmptyBody, history.MalformedBody:
			// The races split their requests, and exploration orders empty carts.
			if op.Phase == history.Rush {
				a.ReportFalseRefusal(u, op, "a valid request")
			}
		case history.OverLimit:
			empty := op.Phase == history.Exploration && op.Item() == 0
			if a.policy.OrdersPerUser > 0 && !empty && !u.MayHaveOrdered(op) {
				a.ReportFalseRefusal(u, op, "an order within the user's limit")
			}
		}
	}
}

// ReportFalseRefusal reports a request that should not have been refused. what names it, as in "a valid token".
func (a *Analysis) ReportFalseRefusal(u *User, op *history.Op, what string) {
	a.ReportOnce(FalseRefusal, u, op, func() Proof {
		return Proof{
			Summary: fmt.Sprintf("User %d got %s for %s, in the %s.", u.ID, a.API.Refusal(op.Reason).Code, what, op.Phase),
			Ops: u.Where(func(o *history.Op) bool {
				return o.Probe == 0 && o.Phase == op.Phase && o.Start <= op.Start && (o.Kind == history.Login || o.Kind == history.Reserve || o.Purchase == op.Purchase)
			}),
		}
	})
}
