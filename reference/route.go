package reference

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"flashjudge/internal/wire"
)

// standardMethods are those of RFC 9110, and PATCH.
var standardMethods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
	http.MethodDelete, http.MethodConnect, http.MethodOptions, http.MethodTrace,
}

// route fills in the call from the parsed request, or fails it and returns false.
func (x *exchange) route(steps []wire.Step) bool {
	c, header := &x.call, &x.request.Header
	method := header.Method()
	if x.isHead {
		method = []byte(http.MethodGet)
	}
	var found bool
	if c.Step, c.ID, found = findStep(steps, method, x.uri.Path()); !found {
		x.allow = allowedMethods(steps, x.uri.Path())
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
	if c.Token = x.uri.QueryArgs().Peek(wire.TokenParam); len(c.Token) == 0 {
		c.Token = header.Peek(wire.TokenHeader)
	}
	if c.Step == wire.Map {
		c.Accept = header.Peek("Accept")
	}
	c.Body = x.request.Body()
	c.Succeed()
	return true
}

func findStep(steps []wire.Step, method, path []byte) (step wire.Step, id []byte, found bool) {
	for _, step := range steps {
		e := step.Endpoint()
		if e.Method != string(method) {
			continue
		}
		id, ok := matchPath(e, path)
		if ok {
			return step, id, true
		}
	}
	return 0, nil, false
}

// matchPath reports whether the path is the endpoint's, and returns the id in it.
func matchPath(e *wire.Endpoint, path []byte) (id []byte, ok bool) {
	rest, ok := bytes.CutPrefix(path, []byte(e.Path))
	if !ok {
		return nil, false
	}
	id, ok = bytes.CutSuffix(rest, []byte(e.Suffix))
	takesID := strings.HasSuffix(e.Path, "/")
	return id, ok && (takesID || len(id) == 0)
}

// allowedMethods returns the Allow header of a path. It is empty if the path is unknown.
func allowedMethods(steps []wire.Step, path []byte) string {
	var methods []string
	for _, step := range steps {
		e := step.Endpoint()
		_, ok := matchPath(e, path)
		if !ok {
			continue
		}
		methods = append(methods, e.Method)
		if e.Method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
	}
	return strings.Join(methods, ", ")
}
