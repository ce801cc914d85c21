package checker

import (
	"fmt"
	"slices"

	"flashjudge/dataset"
	"flashjudge/history"
)

// replies applies the rules that one reply can break.
func (c *Case) replies(u *User) {
	for _, op := range u.Ops {
		switch {
		case op.Probe == history.OddBody || op.Probe == history.Unchecked || op.Probe == history.NotAdmin:
		case op.Reason == history.BadReply:
			c.wrongReply(u, op)
		case op.Probe != 0 && op.OK():
			c.letThrough(u, op)
		}
	}
}

func (c *Case) wrongReply(u *User, op *history.Op) {
	rule, summary := API, "A success reply to %s had the wrong shape or content."
	if c.sale.WrongReply != nil && c.sale.WrongReply(op) != nil {
		rule = c.sale.WrongReply(op)
	} else if op.Phase == history.Exploration {
		rule, summary = Fragile, "After odd input, a reply to %s was broken."
	}
	c.Blame(rule, op)
	c.Fire(rule, len(u.Ops), func() Proof {
		return Proof{Summary: fmt.Sprintf(summary, c.describe(op)), Details: []string{c.TextOf(op)}, Ops: []*history.Op{op}}
	})
}

func (c *Case) letThrough(u *User, op *history.Op) {
	if op.Kind == history.ListAll {
		return // any reply will do there; what it showed is in the views
	}
	if op.Kind == history.Amend && op.Probe == history.UnknownID && op.Purchase != 0 && u.MayHaveOrdered(op) {
		return // an add after ordering may be ignored, whatever it names
	}
	rule, what := Access, "another user's "+c.API.ReservationNoun
	switch op.Probe { //nolint:exhaustive // the rest are not held to an answer
	case history.ForgedToken:
		what = "a forged or missing token"
	case history.BadLogin:
		what = "a wrong name or password"
	case history.UnknownID:
		rule, what = API, "an id that does not exist"
	case history.WrongSize:
		rule, what = API, "too many seats, or none"
	case history.BadBody:
		rule, what = API, "a body that is not JSON"
	}
	c.Blame(rule, op)
	c.Fire(rule, len(u.Ops), func() Proof {
		e := c.API.Endpoint(op.Step)
		return c.withOwner(Proof{Summary: fmt.Sprintf("%s %s accepted %s, in the %s.", e.Method, c.path(op, "{id}"), what, op.Phase)}.with(op))
	})
}

// withOwner adds, to the proof of a request on another's basket, how its owner came by that.
func (c *Case) withOwner(p Proof) Proof {
	if len(p.Ops) == 0 || p.Ops[0].Probe != history.ForeignID {
		return p
	}
	return p.with(c.User(p.Ops[0].Owner()).Story(p.Ops[0])...)
}

// refusals finds those that cannot have been true in any sale. The functional checks report their own.
func (c *Case) refusals(u *User) {
	for _, op := range u.Ops {
		if !op.Refused() || op.Probe != 0 || op.Phase <= history.Checks || !u.CleanAt(op.End) || u.ID == dataset.AdminID {
			continue
		}
		switch op.Reason { //nolint:exhaustive // the rest are the referee's
		case history.WrongPassword:
			c.FalselyRefused(u, op, "the right password")
		case history.InvalidToken:
			// A login that went unanswered may have replaced the token.
			if !slices.ContainsFunc(u.Ops, func(o *history.Op) bool {
				return o.Kind == history.Login && o.Outcome() == history.Unknown && MayPrecede(o, op)
			}) {
				c.FalselyRefused(u, op, "a valid token")
			}
		case history.EmptyBody, history.MalformedBody:
			// The races split their requests, and exploration orders empty carts.
			if op.Phase == history.Rush {
				c.FalselyRefused(u, op, "a valid request")
			}
		case history.OverLimit:
			if empty := op.Phase == history.Exploration && op.Item() == 0; !empty && !u.MayHaveOrdered(op) {
				c.FalselyRefused(u, op, "the user's first order")
			}
		}
	}
}

// FalselyRefused fires FalseRefusal for a request that deserved better.
func (c *Case) FalselyRefused(u *User, op *history.Op, what string) {
	c.Accuse(FalseRefusal, u, op, func() Proof {
		return Proof{
			Summary: fmt.Sprintf("User %d got %s for %s, in the %s.", u.ID, c.API.Refusal(op.Reason).Code, what, op.Phase),
			Ops: u.Where(func(o *history.Op) bool {
				return o.Probe == 0 && o.Phase == op.Phase && o.Start <= op.Start && (o.Kind == history.Login || o.Kind == history.Reserve || o.Purchase == op.Purchase)
			}),
		}
	})
}
