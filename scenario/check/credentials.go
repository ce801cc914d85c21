package check

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"flashjudge/history"
	"flashjudge/scenario/buyer"
	"flashjudge/scenario/forge"
)

// tokenSample is how many users' tokens are compared. A single random one may hold a short id by chance.
const tokenSample = 5

func wrongCredentials(t *T) {
	b := t.guest()
	b.WithWrongPassword().SendLogin()
	b.AsProbe(history.BadLogin).WithCredentials(b.User.Name+"_nobody", b.User.Password).Expect(history.WrongPassword).SendLogin()
}

// nearMissPasswords tries a user who is logged in, whom a cache may let through, and the administrator.
func nearMissPasswords(t *T) {
	user, other := t.Buyer(), t.guest()
	for _, b := range []*buyer.Buyer{user, t.admin()} {
		for miss, password := range forge.Passwords(b.User, other.User.Password) {
			requireNoLogin(t, b.WithNearMiss(miss, password))
		}
	}
	for _, name := range []string{"", "%", "_nobody"} {
		requireNoLogin(t, user.AsProbe(history.BadLogin).WithCredentials(name, ""))
	}
	user.Login()
}

func requireNoLogin(t *T, b *buyer.Buyer) {
	op := b.ExpectAnything().SendLogin()
	t.Require(!op.OK(), "a refusal")
}

func guessableTokens(t *T) {
	// minLength is the shortest name or password that a random token does not hold by chance.
	const minLength = 4
	var token []byte
	allHaveName, allHavePassword := true, true
	for range tokenSample {
		b := t.guest()
		b.ComparingToken(token).Login()
		token = b.Session.Token()
		name, password := b.User.Name, b.User.Password
		t.Require(!slices.Contains(append(identityOf(b), password), string(token)), "a token that is not the user's id, name or password")
		allHaveName = allHaveName && len(name) >= minLength && bytes.Contains(token, []byte(name))
		allHavePassword = allHavePassword && len(password) >= minLength && bytes.Contains(token, []byte(password))
	}
	t.Require(!allHaveName && !allHavePassword, "tokens that do not contain the user's name or password")
}

func identityOf(b *buyer.Buyer) []string { return []string{strconv.Itoa(int(b.User.ID)), b.User.Name} }

// partsOfTokens leaves out changes that may decode to the same token, such as its case or its last character.
func partsOfTokens(t *T) {
	const minLength = 16 // a part of a shorter token may be someone else's
	b := t.Buyer()
	token := string(b.Session.Token())
	if len(token) < minLength {
		return
	}
	parts := append(identityOf(b), token[:1], token[:len(token)/2], "null", "undefined")
	// A store may keep tokens and reservations under the same keys.
	if r := t.Reserve(b); r.ID != "" && !strings.Contains(r.ID, token) {
		parts = append(parts, r.ID)
	}
	for _, part := range parts {
		b.WithToken(part).AsProbe(history.EditedToken).ListOwn()
	}
}

// editedTokens uses each edited token on the reservation of the user whom it names. A server that
// ignores the edit takes it for the first user's token, and so refuses it too.
func editedTokens(t *T) {
	victim := t.Buyer()
	var edits []forge.Edit
	for range tokenSample {
		b := t.Buyer()
		edits = forge.Tokens(string(b.Session.Token()), identityOf(b), identityOf(victim))
		if len(edits) == 0 {
			return
		}
	}
	r := t.Reserve(victim)
	step := t.env.API.StepsUsing(history.VarReservation)[0]
	for _, edit := range edits {
		victim.WithToken(edit.Token).AsProbe(history.EditedToken).ExpectAnyRefusal().Call(step, r)
	}
}
