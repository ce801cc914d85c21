package apifile

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"flashjudge/engine"
)

const maxCookies = 100

// cookie is one entry of a session's jar. net/http/cookiejar would allocate on every request, and
// would keep nodes with different addresses from sharing a login.
type cookie struct {
	name, value string
	isQuoted    bool
	path        string
	domain      string // empty unless the server gave a valid one
	host        int    // that set it, as in engine.Request
	line        string // the Set-Cookie header
}

func (s *Session) hostname(host int) string { return s.driver.site(0, host)[0].Hostname() }

func (s *Session) storeCookies(reply *engine.Reply, host int) {
	for line := range reply.HeaderValues("Set-Cookie") {
		s.storeCookie(line, host)
	}
}

func (s *Session) storeCookie(line []byte, host int) {
	// Many servers repeat a cookie in every reply, and it is parsed only once.
	if slices.ContainsFunc(s.cookies, func(c cookie) bool { return c.line == string(line) && c.host == host }) {
		return
	}
	c := cookie{host: host, line: string(line), path: "/"}
	parsed, err := http.ParseSetCookie(c.line)
	if err != nil {
		return
	}
	c.name, c.value, c.isQuoted = parsed.Name, parsed.Value, parsed.Quoted
	if strings.HasPrefix(parsed.Path, "/") {
		c.path = parsed.Path
	}
	if domain := strings.ToLower(strings.TrimPrefix(parsed.Domain, ".")); strings.Contains(domain, ".") && inDomain(s.hostname(host), domain) {
		c.domain = domain
	}
	s.cookies = slices.DeleteFunc(s.cookies, func(old cookie) bool {
		return old.name == c.name && old.path == c.path && s.goesTo(&old, host)
	})
	isExpired := parsed.MaxAge < 0 || parsed.MaxAge == 0 && !parsed.Expires.IsZero() && parsed.Expires.Before(time.Now())
	if isExpired {
		return
	}
	if len(s.cookies) == maxCookies {
		s.cookies = slices.Delete(s.cookies, 0, 1)
	}
	s.cookies = append(s.cookies, c)
}

func inDomain(hostname, domain string) bool {
	rest, ok := strings.CutSuffix(hostname, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

// goesTo reports whether a host may see a cookie. As in a browser, the port makes no difference.
func (s *Session) goesTo(c *cookie, host int) bool {
	if c.host == host {
		return true
	}
	name := s.hostname(host)
	return name == s.hostname(c.host) || c.domain != "" && inDomain(name, c.domain)
}

// appendCookies appends the cookies for the request under way, with prefix before the first.
func (s *Session) appendCookies(to []byte, prefix string) []byte {
	for i := range s.cookies {
		c := &s.cookies[i]
		if !s.goesTo(c, s.request.Host) || c.path != "/" && !inPathOf(s.fullPath(), c.path) {
			continue
		}
		to = append(append(append(to, prefix...), c.name...), '=')
		if c.isQuoted {
			to = append(append(append(to, '"'), c.value...), '"')
		} else {
			to = append(to, c.value...)
		}
		prefix = "; "
	}
	return to
}

// fullPath returns the path and query of the request under way, with its target's base path.
func (s *Session) fullPath() string {
	if s.request.FromRoot {
		return view(s.request.Path)
	}
	return s.driver.site(s.node, s.request.Host)[0].Path + view(s.request.Path)
}

func inPathOf(path, cookiePath string) bool {
	rest, ok := strings.CutPrefix(path, cookiePath)
	return ok && (rest == "" || rest[0] == '/' || rest[0] == '?' || strings.HasSuffix(cookiePath, "/"))
}

// findCookie returns the newest cookie of that name.
func (s *Session) findCookie(name string, host int) found {
	for i := range slices.Backward(s.cookies) {
		if c := &s.cookies[i]; c.name == name && s.goesTo(c, host) {
			return found{text: c.value, exists: true}
		}
	}
	return found{}
}
