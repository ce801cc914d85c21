package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"flashjudge/api/contest"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/reference"
)

// walker sends requests to a reference server, and validates each one and its reply against the file.
type walker struct {
	t        *testing.T
	scenario *reference.Scenario
	tokenIn  string // "query" or "header"
	file     *openapi3.T
	router   routers.Router
	url      string
	seen     map[string]bool // each reply, printed
}

func newWalker(t *testing.T, scenario *reference.Scenario, tokenIn string) *walker {
	file := load(t, scenario.Name)
	file.Servers = nil // the test's server is on another port
	router, err := legacy.NewRouter(file)
	if err != nil {
		t.Fatal(err)
	}
	return &walker{t: t, scenario: scenario, tokenIn: tokenIn, file: file, router: router, seen: map[string]bool{}}
}

// start starts a server, which gets all later calls.
func (w *walker) start(catalog dataset.Catalog, hold time.Duration) {
	cluster, err := w.scenario.Start(w.t.Context(), reference.Options{Data: &dataset.Dataset{Users: users, Catalog: catalog}, Hold: hold}, 1)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(cluster.Close)
	w.url = cluster.URLs[0]
}

type call struct {
	step, token, id, body string
	header                http.Header
	refusal               string // the code that the server must answer with; empty for success
	invalid               bool   // the file must reject the request
}

// answer has the fields of a reply that a walk uses.
type answer struct {
	Token   string `json:"access_token"`
	CartID  string `json:"cart_id"`
	HoldID  string `json:"hold_id"`
	Code    string `json:"code"`
	Message string `json:"message"`
	body    []byte
}

var idInPath = regexp.MustCompile(`\$\w+`)

// request takes the method, the path and the token's names from the driver, and nothing from the file.
func (w *walker) request(c call) *http.Request {
	endpoints := w.scenario.API.Endpoints
	e := endpoints[slices.IndexFunc(endpoints, func(e history.Endpoint) bool { return e.Name == c.step })]
	request, err := http.NewRequestWithContext(w.t.Context(), e.Method, w.url+idInPath.ReplaceAllLiteralString(e.Path, c.id), strings.NewReader(c.body))
	if err != nil {
		w.t.Fatal(err)
	}
	maps.Copy(request.Header, c.header)
	if c.body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" && w.tokenIn == openapi3.ParameterInQuery {
		request.URL.RawQuery = url.Values{contest.TokenParam: {c.token}}.Encode()
	} else if c.token != "" {
		request.Header.Set(contest.TokenHeader, c.token)
	}
	return request
}

// requireToken fails unless the request has a token where the file's security scheme says.
func requireToken(_ context.Context, in *openapi3filter.AuthenticationInput) error {
	request, scheme := in.RequestValidationInput.Request, in.SecurityScheme
	if scheme.In == openapi3.ParameterInQuery && request.URL.Query().Has(scheme.Name) ||
		scheme.In == openapi3.ParameterInHeader && request.Header.Get(scheme.Name) != "" {
		return nil
	}
	return errors.New("no token")
}

func (w *walker) send(c call) (a answer) {
	t := w.t
	check := func(err error) {
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
	}
	in := &openapi3filter.RequestValidationInput{Request: w.request(c),
		Options: &openapi3filter.Options{AuthenticationFunc: requireToken, IncludeResponseStatus: true}}
	var err error
	in.Route, in.PathParams, err = w.router.FindRoute(in.Request)
	check(err)
	if err := openapi3filter.ValidateRequest(t.Context(), in); !c.invalid {
		check(err)
	} else if err == nil {
		t.Errorf("%+v: the file accepts this request", c)
	}

	response, err := http.DefaultClient.Do(w.request(c))
	check(err)
	defer response.Body.Close()
	a.body, err = io.ReadAll(response.Body)
	check(err)
	check(openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: in, Options: in.Options,
		Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(a.body)),
	}))
	if bytes.HasPrefix(a.body, []byte("{")) {
		check(json.Unmarshal(a.body, &a))
	}
	if a.Code != c.refusal {
		t.Fatalf("%+v: got %d %s", c, response.StatusCode, a.body)
	}
	got := reply{operation: c.step, status: strconv.Itoa(response.StatusCode), code: a.Code, message: a.Message}
	if len(a.body) > 0 {
		got.contentType = response.Header.Get("Content-Type")
	}
	w.seen[fmt.Sprintf("%+v", got)] = true
	return a
}

func (w *walker) login(user dataset.User) (token string) {
	return w.send(call{step: "login", body: fmt.Sprintf(`{"username":%q,"password":%q}`, user.Name, user.Password)}).Token
}

// sendSharedMistakes sends a wrong password, and leaves out or spoils the token and the body of each endpoint.
func (w *walker) sendSharedMistakes(token string) {
	// This body is valid for every endpoint, so that the file can reject a request only for its token.
	const fullBody = `{"food_id":1,"count":1,"cart_id":"a","seat_ids":[1],"hold_id":"a"}`
	w.send(call{step: "login", body: `{"username":"ann","password":"wrong"}`, refusal: "USER_AUTH_FAIL"})
	for _, e := range w.scenario.API.Endpoints {
		body := ""
		if e.Body != "" {
			body = fullBody
			w.send(call{step: e.Name, token: token, id: "1", refusal: "EMPTY_REQUEST", invalid: true})
			w.send(call{step: e.Name, token: token, id: "1", body: "not JSON", refusal: "MALFORMED_JSON", invalid: true})
		}
		if e.Kind != history.Login {
			w.send(call{step: e.Name, id: "1", body: body, refusal: "INVALID_ACCESS_TOKEN", invalid: true})
			w.send(call{step: e.Name, token: "wrong", id: "1", body: body, refusal: "INVALID_ACCESS_TOKEN"})
		}
	}
}

// listOneOrder reads both lists. They must have an order, as an empty list fits any schema for its rows.
func (w *walker) listOneOrder(buyer, admin string) {
	for step, token := range map[string]string{"orders": buyer, "admin": admin} {
		var orders []json.RawMessage
		body := w.send(call{step: step, token: token}).body
		if err := json.Unmarshal(body, &orders); err != nil || len(orders) != 1 {
			w.t.Errorf("%s: got %s, want one order", step, body)
		}
	}
	w.send(call{step: "admin", token: buyer, refusal: "INVALID_ACCESS_TOKEN"})
}
