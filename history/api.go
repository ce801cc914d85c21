package history

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// API describes the judged API. It is stored with the history, so that the checker and the reports
// can name and replay requests without knowing any API themselves.
type API struct {
	// Endpoints are in the order in which a buyer calls them.
	Endpoints []Endpoint `json:"endpoints"`
	Refusals  []Refusal  `json:"refusals"`
	Policy    Policy     `json:"policy"`
	// FromFile is set if an API file describes the API. The endpoints' templates then have the file's
	// variables, as in "/carts/{{cart}}", and ${NAME} for a value from the environment.
	FromFile bool `json:"from_file,omitempty"`

	// ItemNoun is the API's word for what it sells. ReservationNoun is its word for what a buyer
	// puts items in before ordering, such as "cart".
	ItemNoun        string `json:"item_noun"`
	ReservationNoun string `json:"reservation_noun"`
	// TokenHeader is the request header that carries a buyer's token.
	TokenHeader string `json:"token_header,omitempty"`
	// BadBodies are request bodies that must be refused. OddBodies are valid JSON of the wrong
	// types, to which any reply is allowed. A probe stores its index in one of these.
	BadBodies []string `json:"bad_bodies,omitempty"`
	OddBodies []string `json:"odd_bodies,omitempty"`
}

// Step is an index into API.Endpoints.
type Step uint8

// MaxSteps is the most endpoints that an API may have.
const MaxSteps = 32

// Endpoint is one kind of request that an API takes.
type Endpoint struct {
	// Name is what reports and flags call it.
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Method string `json:"method"`
	// Path and Body are templates with the variables of Values, as in "/carts/$reservation".
	Path string `json:"path"`
	Body string `json:"body,omitempty"`
	// Success is the status of a reply that says yes, and Reply describes its body for people.
	Success int    `json:"success"`
	Reply   string `json:"reply,omitempty"`
	// IDField is the field of that body that holds the new token or id, if there is one.
	IDField string `json:"id_field,omitempty"`

	// The rest is set only for an API file, whose Path may be a whole URL, and whose Success is zero
	// unless there is just one such status. Headers are templates of the form "Name: value".
	Headers  []string  `json:"headers,omitempty"`
	Captures []Capture `json:"captures,omitempty"`
	Follow   bool      `json:"follow,omitempty"` // redirects
}

// Capture is a variable that a reply sets. Source is written as in an API file, such as "$.data.id".
type Capture struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// Kind says what a request means, in any API.
type Kind uint8

// The kinds of request. Histories store the numbers, so new kinds go last.
const (
	Login   Kind = iota
	Browse       // read what is on sale
	Reserve      // open a cart or a hold
	Amend        // change the count of one item in a cart
	Release      // give up a hold
	Order
	Pay
	Cancel
	ListOwn // read the user's own orders
	ListAll // read every order, as the administrator
	Poll    // ask whether a pending order has been placed
	KindCount
)

// Refusal is how an API says no for one reason.
type Refusal struct {
	Reason  Reason `json:"reason"`
	Status  int    `json:"status"`
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
}

// Endpoint returns the endpoint of a step.
func (a *API) Endpoint(step Step) *Endpoint { return &a.Endpoints[step] }

// Steps returns the steps of the given kinds, in the API's order.
func (a *API) Steps(kinds ...Kind) (steps []Step) {
	for i := range a.Endpoints {
		if slices.Contains(kinds, a.Endpoints[i].Kind) {
			steps = append(steps, Step(i))
		}
	}
	return steps
}

// StepsUsing returns the steps whose path or body has a variable.
func (a *API) StepsUsing(variable string) (steps []Step) {
	for i := range a.Endpoints {
		if a.Endpoints[i].Uses(variable) {
			steps = append(steps, Step(i))
		}
	}
	return steps
}

// Has reports whether the API has a step of that kind.
func (a *API) Has(kind Kind) bool { return int(a.Step(kind)) < len(a.Endpoints) }

// Step returns the first step of a kind. The result is not a valid step unless the API has one.
func (a *API) Step(kind Kind) Step {
	for i := range a.Endpoints {
		if a.Endpoints[i].Kind == kind {
			return Step(i)
		}
	}
	return MaxSteps
}

// Refusal returns how the API refuses for a reason. If it never does, only Reason and Code are set.
func (a *API) Refusal(reason Reason) Refusal {
	for _, r := range a.Refusals {
		if r.Reason == reason {
			return r
		}
	}
	return Refusal{Reason: reason, Code: reason.String()}
}

// OutcomeText says how a request ended, with none of the server's own words: "200",
// "403 OUT_OF_STOCK", "502, unexpected status" or "timeout".
func (a *API) OutcomeText(op *Op) string {
	switch {
	case a.FromFile && op.OK():
		return strconv.Itoa(int(op.Status))
	case a.FromFile && op.Answered():
		return strconv.Itoa(int(op.Status)) + " " + a.Refusal(op.Reason).Code
	case op.Refused():
		refusal := a.Refusal(op.Reason)
		return strconv.Itoa(refusal.Status) + " " + refusal.Code
	case op.OK():
		return strconv.Itoa(a.Endpoint(op.Step).Success)
	case op.Status != 0:
		return strconv.Itoa(int(op.Status)) + ", " + op.Reason.String()
	}
	return op.Reason.String()
}

// ProbeBody returns the body that a probe sent in place of the usual one, if it did.
func (a *API) ProbeBody(op *Op) (body string, replaced bool) {
	bodies := a.BadBodies
	if op.Probe == OddBody {
		bodies = a.OddBodies
	}
	i := op.BodyIndex()
	if op.Probe != BadBody && op.Probe != OddBody || i < 0 || i >= len(bodies) {
		return "", false
	}
	return bodies[i], true
}

// The variables of an endpoint's templates.
const (
	VarName        = "$name"
	VarPassword    = "$password"
	VarReservation = "$reservation" // the id of a cart or hold
	VarItem        = "$item"
	VarItems       = "$items" // ids with commas between them
	VarCount       = "$count"
)

// Uses reports whether the endpoint's path or body has a variable.
func (e *Endpoint) Uses(variable string) bool {
	return strings.Contains(e.Path, variable) || strings.Contains(e.Body, variable)
}

// Values fills in a template for people to read. Texts go in as they are, with no escaping.
type Values struct {
	Name, Password, Reservation string
	Items                       []int32
	Count                       int64
}

// Expand returns the template with its variables replaced.
func (v Values) Expand(template string) string {
	return os.Expand(template, func(name string) string {
		switch "$" + name {
		case VarName:
			return v.Name
		case VarPassword:
			return v.Password
		case VarReservation:
			return v.Reservation
		case VarItem:
			if len(v.Items) == 0 {
				return "0"
			}
			return JoinIDs(v.Items[:1])
		case VarItems:
			return JoinIDs(v.Items)
		case VarCount:
			return strconv.FormatInt(v.Count, 10)
		}
		return "$" + name
	})
}

// JoinIDs writes ids with commas between them.
func JoinIDs(ids []int32) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(texts, ",")
}
