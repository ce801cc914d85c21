package apifile

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"flashjudge/engine"
)

const maxRedirects = 10

// redirect is the request that a redirect asks for.
type redirect struct {
	method    string
	path      []byte // from the root, with any query
	keepsBody bool
}

// prepareRedirect reports whether the reply is a redirect to follow, and if so sets s.next.
func (s *Session) prepareRedirect(reply *engine.Reply) bool {
	next := redirect{method: http.MethodGet}
	switch reply.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		next = redirect{method: s.request.Method, keepsBody: len(s.request.Body) > 0}
	default:
		return false
	}
	site := s.driver.site(s.node, s.request.Host)
	current, err := url.Parse(site[0].Scheme + "://" + site[0].Host + s.fullPath())
	if err != nil || len(reply.Location) == 0 || s.redirects == maxRedirects {
		return false
	}
	to, err := current.Parse(string(reply.Location))
	if err != nil || to.Opaque != "" || !slices.ContainsFunc(site, func(u *url.URL) bool { return originOf(u) == originOf(to) }) {
		return false
	}
	next.path = inURL.append(nil, &value{Text: []byte(to.RequestURI())})
	s.next = next
	s.redirects++
	return true
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func originOf(u *url.URL) [3]string {
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme])}
}
