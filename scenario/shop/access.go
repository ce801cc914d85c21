package shop

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/scenario/forge"
)

// tryNearMisses logs in with passwords that are nearly right. A test shop may not check passwords at
// all, so a plainly wrong one must be refused first. Each user gets one, so that no account is locked.
func (s *shop) tryNearMisses(ctx context.Context) {
	const name = "login: refuses a password that is nearly right"
	if _, ok := s.driver.PasswordStep(); !ok {
		return
	}
	if s.users.count() < int(history.NearMissCount) {
		s.RecordSkipped(name, "it needs more users")
		return
	}
	if wasTried, isAccepted := s.logsInWith(ctx, 0); !wasTried || isAccepted {
		s.RecordSkipped(name, "the shop did not refuse a plainly wrong one")
		return
	}
	var tried atomic.Int32
	s.concurrently(int(history.NearMissCount-1), func(i int) {
		if wasTried, _ := s.logsInWith(ctx, history.NearMiss(i+1)); wasTried {
			tried.Add(1)
		}
	})
	s.RecordCheck(history.Check{Name: name, Status: history.CheckPassed, Detail: fmt.Sprintf("%d kinds", tried.Load())})
}

// logsInWith has a user log in with the right password, and then with a wrong one. If the shop answers
// both alike, it logs in with the wrong one again, as a probe for the checker to judge.
func (s *shop) logsInWith(ctx context.Context, miss history.NearMiss) (wasTried, isAccepted bool) {
	user := dataset.User{ID: s.users.next(false)}
	session := s.driver.SessionOf(user.ID)
	right := dataset.User{Name: session.UserKey(), Password: session.Password()}
	wrong, hasWrong := rand.Text(), miss == 0
	for kind, password := range forge.Passwords(right, s.driver.SessionOf(user.ID%int32(s.driver.Users)+1).Password()) {
		if kind == miss {
			wrong, hasWrong = password, true
		}
	}
	if !hasWrong || ctx.Err() != nil {
		return false, false
	}
	success := s.loginWording(user, right.Password, 0)
	if success == "" {
		return false, false
	}
	isAccepted = s.loginWording(user, wrong, 0) == success
	if isAccepted && miss != 0 {
		s.loginWording(user, wrong, miss)
	}
	return true, isAccepted
}

// loginWording runs the section login, and returns the wording of its replies. That is empty if a step
// fails, or the session gets no token or cookie. With miss, the step with the password is a probe.
func (s *shop) loginWording(user dataset.User, password string, miss history.NearMiss) (wording string) {
	b := s.BuyerAs(user, 0)
	defer b.Close()
	b.Timeout = s.patience()
	b.OnReply = func(call *api.Call, reply *engine.Reply, _ api.Result) {
		wording += fmt.Sprintln(reply.Status, sessionOf(b).Wording(call, reply))
	}
	sessionOf(b).SetPassword(password)
	passwordStep, _ := s.driver.PasswordStep()
	var op history.Op
	for _, step := range s.driver.Login {
		b.AsProbe(history.Unchecked)
		if step == passwordStep && miss != 0 {
			b.WithNearMiss(miss, password)
		}
		if op, _ = b.Send(api.Call{Step: step}, nil); !op.OK() {
			return ""
		}
	}
	if op.ID == 0 {
		return ""
	}
	return wording
}

// tryListAsStranger asks for the administrator's list without logging in. A test shop may leave that
// open, so only a refusal is searched for orders.
func (s *shop) tryListAsStranger(ctx context.Context) {
	if !s.driver.HasAdminsList() || s.validationItem == nil || ctx.Err() != nil {
		return
	}
	p := s.newPurchase(s.validationItem, 1)
	defer p.end()
	p.session.Begin(p.Item, p.Count)
	p.OnReply = func(_ *api.Call, reply *engine.Reply, result api.Result) {
		if result.Reason != 0 {
			p.searchReply(reply, result)
		}
	}
	p.Send(api.Call{Step: s.driver.OrdersStep, Probe: history.NotAdmin}, nil)
}

// editedTokens returns the stranger's token, edited to name the owner. A token that names its user in
// plain text is taken for a test shop's stand-in, and one with a password in it cannot be made by a stranger.
func editedTokens(stranger, owner *purchase) (tokens []string) {
	token := string(stranger.session.Token())
	if _, ok := stranger.shop.driver.PasswordStep(); ok && len(forge.Tokens(token, []string{stranger.session.Password()}, []string{"other"})) > 0 {
		return nil
	}
	for _, edit := range forge.Tokens(token, stranger.session.Identity(), owner.session.Identity()) {
		if edit.WasEncoded {
			tokens = append(tokens, edit.Token)
		}
	}
	return tokens
}

// knownOrder is an order that no other buyer should be shown.
type knownOrder struct {
	user int32
	// userKey is how the shop names its owner.
	id, userKey string
}

// isShownIn reports whether some sorted words have the order's id and its owner. Two short numbers may be there by chance.
func (o knownOrder) isShownIn(words []string) bool {
	const longID = 16
	has := func(word string) bool {
		_, found := slices.BinarySearch(words, word)
		return found
	}
	return has(o.id) && has(o.userKey) && (len(o.id) >= longID || strings.ContainsFunc(o.userKey, unicode.IsLetter))
}

// searchReply records any other user's order that a reply shows.
func (p *purchase) searchReply(reply *engine.Reply, result api.Result) {
	const maxSize = 64 << 10
	s, op := p.shop, p.LastOp()
	known := s.ordersToSearchFor(op)
	if len(known) == 0 || p.Unchecked {
		return
	}
	text := string(reply.Body[:min(len(reply.Body), maxSize)]) + " " + string(reply.Trailing)
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_@.+", r)
	})
	slices.Sort(words)
	userKey := p.session.UserKey()
	for _, o := range known {
		// A request about another user's order may get that order back, and a shared id is a fault of its own.
		isOthers := o.user != p.User.ID && o.user != p.Owner && o.id != string(result.ID) && o.userKey != userKey
		if isOthers && o.isShownIn(words) {
			s.Recorder.AddOrderRead(history.OrderRead{Op: op, Orders: []history.ListedOrder{{ID: s.HashID([]byte(o.id)), User: o.user}}})
			return
		}
	}
}

// ordersToSearchFor returns none once a step's successes, which are much alike, have been searched often enough.
func (s *shop) ordersToSearchFor(op history.Op) []knownOrder {
	const maxSuccesses = 200
	s.mu.Lock()
	defer s.mu.Unlock()
	if op.OK() {
		s.successesSearched[op.Step]++
		if s.successesSearched[op.Step] > maxSuccesses {
			return nil
		}
	}
	return slices.Clone(s.knownOrders)
}

// rememberOrder keeps the first orders and the latest, as a list begins with either.
func (s *shop) rememberOrder(o knownOrder) {
	const maxKept = 64
	if o.id == "" || o.userKey == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.knownOrders) == maxKept {
		s.knownOrders = slices.Delete(s.knownOrders, maxKept/2, maxKept/2+1)
	}
	s.knownOrders = append(s.knownOrders, o)
}
