package buyer

import (
	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/history"
)

// override changes a buyer's next request, so that the code for an ordinary request also sends
// the probes. The methods in this file set it, and return the buyer for chaining.
type override struct {
	probe       history.Probe
	credentials *dataset.User
	nearMiss    history.NearMiss
	token       *string
	bodyIndex   int // for BadBody and OddBody

	expected      Expectation
	allowMismatch bool
	// previousToken is another user's token, to compare a new one with.
	previousToken []byte
}

func (o *override) apply(call *api.Call, description *history.API) {
	if o.probe != 0 {
		call.Probe = o.probe
	}
	call.Credentials, call.Token = o.credentials, o.token
	switch o.probe {
	case history.BadBody:
		call.Body = &description.BadBodies[o.bodyIndex]
	case history.OddBody:
		call.Body = &description.OddBodies[o.bodyIndex]
	}
}

// Expectation is what a functional check expects of a request. The zero value expects success.
// Outside a check, it has no effect.
type Expectation struct {
	// Refusals, if set, are the replies to expect in place of success.
	Refusals []history.Reason
	// OrSuccess accepts success as well as those.
	OrSuccess bool
	// AnyRefusal accepts every refusal, even one of the server's own.
	AnyRefusal bool
	// Anything also accepts an error, or no reply.
	Anything bool
}

// AllowsSuccess reports whether the request may succeed.
func (e Expectation) AllowsSuccess() bool {
	return e.OrSuccess || len(e.Refusals) == 0 && !e.AnyRefusal
}

// Expect says that the next request must get one of these refusals.
func (b *Buyer) Expect(refusals ...history.Reason) *Buyer {
	b.nextOverride.expected = Expectation{Refusals: refusals}
	return b
}

// Allow says that the next request must succeed, or get one of these refusals.
func (b *Buyer) Allow(refusals ...history.Reason) *Buyer {
	b.nextOverride.expected = Expectation{Refusals: refusals, OrSuccess: true}
	return b
}

// ExpectAnyRefusal says that the next request must be refused.
func (b *Buyer) ExpectAnyRefusal() *Buyer {
	b.nextOverride.expected = Expectation{AnyRefusal: true}
	return b
}

// ExpectAnyAnswer says that the next request may succeed or be refused.
func (b *Buyer) ExpectAnyAnswer() *Buyer {
	b.nextOverride.expected = Expectation{AnyRefusal: true, OrSuccess: true}
	return b
}

// ExpectAnything says that the API does not specify the reply to the next request.
func (b *Buyer) ExpectAnything() *Buyer {
	b.nextOverride.expected = Expectation{Anything: true}
	return b
}

// AllowMismatch accepts a next reply that is well-formed but does not fit the dataset or the settings.
// The caller finds the difference in Result.Mismatch.
func (b *Buyer) AllowMismatch() *Buyer {
	b.nextOverride.allowMismatch = true
	return b
}

// AsProbe marks the next request as a probe.
func (b *Buyer) AsProbe(probe history.Probe) *Buyer {
	b.nextOverride.probe = probe
	return b
}

// WithCredentials sends the next login with another name or password. It must also be marked as a probe.
func (b *Buyer) WithCredentials(name, password string) *Buyer {
	b.nextOverride.credentials = &dataset.User{Name: name, Password: password}
	return b
}

// WithNearMiss sends the next login with a wrong password.
func (b *Buyer) WithNearMiss(miss history.NearMiss, password string) *Buyer {
	b.nextOverride.nearMiss = miss
	return b.AsProbe(history.BadLogin).WithCredentials(b.User.Name, password)
}

// WithWrongPassword sends the next login with one more character in the password, and expects the refusal.
func (b *Buyer) WithWrongPassword() *Buyer {
	return b.WithNearMiss(history.OneMore, b.User.Password+"x").Expect(history.WrongPassword)
}

// WithToken sends the next request with a token that is not the buyer's. An empty one is left out.
func (b *Buyer) WithToken(token string) *Buyer {
	b.nextOverride.token = &token
	return b.AsProbe(history.ForgedToken).Expect(history.InvalidToken)
}

// WithBadBody replaces the next request's body with API.BadBodies[i].
func (b *Buyer) WithBadBody(i int) *Buyer {
	b.nextOverride.bodyIndex = i
	refusal := history.MalformedBody
	if b.env.API.BadBodies[i] == "" {
		refusal = history.EmptyBody
	}
	return b.AsProbe(history.BadBody).Expect(refusal)
}

// WithOddBody replaces the next request's body with API.OddBodies[i].
func (b *Buyer) WithOddBody(i int) *Buyer {
	b.nextOverride.bodyIndex = i
	return b.AsProbe(history.OddBody)
}

// ComparingToken records how much the token of the next login differs from another user's.
func (b *Buyer) ComparingToken(other []byte) *Buyer {
	b.nextOverride.previousToken = other
	return b
}
