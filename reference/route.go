package reference

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"flashjudge/api/contest"
	"flashjudge/history"
)

// standardMethods are those of RFC 9110, and PATCH.
var standardMethods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
	http.MethodDelete, http.MethodConnect, http.MethodOptions, http.MethodTrace,
}

// apiTable is an API, prepared for matching paths and for refusing without formatting.
type apiTable struct {
	*history.API
	paths    []pathPattern // by step
	refusals [history.ReasonCount]renderedRefusal
}

type renderedRefusal struct {
	status int
	body   string
}

// pathPattern is an endpoint's path, split around the id if it takes one.
type pathPattern struct {
	prefix, suffix string
	takesID        bool
}

var pathVariable = regexp.MustCompile(`\$\w+`)

func newAPITable(api *history.API) *apiTable {
	t := &apiTable{API: api}
	for _, e := range api.Endpoints {
		prefix, suffix, takesID := strings.Cut(pathVariable.ReplaceAllString(e.Path, "*"), "*")
		t.paths = append(t.paths, pathPattern{prefix, suffix, takesID})
	}
	for _, r := range api.Refusals {
		t.refusals[r.Reason] = renderedRefusal{r.Status, contest.RefusalBody(r)}
	}
	return t
}

// route fills in the call from the parsed request. If no endpoint matches, it fails the call and
// returns false.
func (x *exchange) route() bool {
	c := &x.call
	method := c.header.Method()
	if x.isHead {
		method = []byte(http.MethodGet)
	}
	var found bool
	c.Step, c.ID, found = c.server.api.findStep(method, x.uri.Path())
	if !found {
		x.allow = c.server.api.allowedMethods(x.uri.Path())
		switch {
		case !slices.Contains(standardMethods, string(method)):
			c.Fail(http.StatusNotImplemented)
		case x.allow != "":
			c.Fail(http.StatusMethodNotAllowed)
		default:
			c.Fail(http.StatusNotFound)
		}
		return false
	}
	c.Kind = c.server.api.Endpoint(c.Step).Kind
	c.Token = x.uri.QueryArgs().Peek(contest.TokenParam)
	if len(c.Token) == 0 {
		c.Token = c.Header(contest.TokenHeader)
	}
	c.Body = x.request.Body()
	c.Succeed()
	return true
}

func (t *apiTable) findStep(method, path []byte) (step history.Step, id []byte, found bool) {
	for i := range t.Endpoints {
		if t.Endpoints[i].Method != string(method) {
			continue
		}
		if id, ok := t.paths[i].match(path); ok {
			return history.Step(i), id, true
		}
	}
	return 0, nil, false
}

// match reports whether a path fits the pattern, and returns the id in it.
func (p *pathPattern) match(path []byte) (id []byte, ok bool) {
	rest, hasPrefix := bytes.CutPrefix(path, []byte(p.prefix))
	id, hasSuffix := bytes.CutSuffix(rest, []byte(p.suffix))
	return id, hasPrefix && hasSuffix && (p.takesID || len(id) == 0)
}

// allowedMethods returns the Allow header of a path. It is empty if the path is unknown.
func (t *apiTable) allowedMethods(path []byte) string {
	var methods []string
	for i, e := range t.Endpoints {
		if _, ok := t.paths[i].match(path); !ok {
			continue
		}
		methods = append(methods, e.Method)
		if e.Method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
	}
	return strings.Join(methods, ", ")
}
