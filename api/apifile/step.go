package apifile

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"flashjudge/engine"
	"flashjudge/history"
)

// step is an HTTP request, a query or a command, with the meaning of its replies.
type step struct {
	name string
	line int
	kind history.Kind // of a buyer's step

	method              string // empty unless it is HTTP
	host                int    // as in engine.Request
	path, body          template
	headers             []header
	omit                engine.DefaultHeaders
	follow              bool
	shownURL, shownBody string

	query   *query
	command *command

	matches  []match // in the order that they are tried
	captures []capture
	value    *source // of the section stock
}

type header struct {
	name     string
	line     template // "Name: value", without the line's end
	shown    string
	isCookie bool
}

type capture struct {
	name   string
	line   int
	source *source
	to     variable
}

// stepRules are what a section asks of a step.
type stepRules struct {
	section, name string
	// captures is where its captures go. With noScope it may have none.
	captures  scope
	extraKeys []string
	isBuyers  bool
	needsOK   bool
	readOnly  bool
}

var (
	methods       = []string{"get", "post", "put", "patch", "delete"}
	bodyKeys      = []string{"json", "form", "body"}
	captureName   = regexp.MustCompile(`^[\pL_][\pL\w-]*$`)
	headerName    = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	validStepName = regexp.MustCompile(`^[\pL\pN][\pL\pN _./-]{0,39}$`)
)

func (c *compiler) compileStep(n *node, rules stepRules) *step {
	s := &step{name: rules.name, line: n.Line}
	action := c.checkStepKeys(n, rules)
	switch action {
	case "":
		return s
	case "sql":
		s.query = c.compileQuery(n, rules.readOnly)
	case "run":
		s.command = c.compileCommand(n.get("run"))
	default:
		s.method = strings.ToUpper(action)
		c.compileRequest(s, n, rules.isBuyers)
	}
	if name := n.get("name"); name != nil {
		s.name = c.scalar(name, "name")
		if !validStepName.MatchString(s.name) {
			c.fail(name, "a step's name has up to 40 letters, digits, spaces and _ . / -")
		}
	}
	c.compileOutcomes(s, n, rules)
	if captures := n.get("capture"); captures != nil && c.isMap(captures, "capture") {
		for i, key := range captures.Keys {
			s.captures = append(s.captures, capture{key.Text, key.Line, c.compileSource(captures.Values[i]), c.define(key, rules.captures)})
		}
	}
	return s
}

// checkStepKeys returns the key that says what the step does, or "" if there is none.
func (c *compiler) checkStepKeys(n *node, rules stepRules) (action string) {
	what := "a step of " + rules.section
	common := slices.Concat([]string{"name"}, outcomeKeys(), rules.extraKeys)
	if rules.captures != noScope {
		common = append(common, "capture")
	}
	forHTTP := slices.Concat(methods, bodyKeys, []string{"headers", "follow"})
	actions := slices.Concat(methods, []string{"sql", "run"})
	for _, key := range n.Keys {
		switch {
		case !slices.Contains(actions, key.Text):
		case action != "":
			c.fail(key, "a step has both %s and %s; begin each step with a dash", action, key.Text)
		case rules.isBuyers && !slices.Contains(methods, key.Text):
			c.fail(key, "a buyer's step must be an HTTP request; %s is for admin, new_item, orders and stock", key.Text)
		default:
			action = key.Text
		}
	}
	switch action {
	case "":
		c.checkKeys(n, what, slices.Concat(forHTTP, common, []string{"sql", "database", "run"})...)
		c.fail(n, "%s needs a method and a path, such as `post: /orders`", what)
	case "sql":
		c.checkKeys(n, what+" with sql", append(common, "sql", "database")...)
	case "run":
		c.checkKeys(n, what+" with run", append(common, "run")...)
	default:
		c.checkKeys(n, what, slices.Concat(forHTTP, common)...)
	}
	return action
}

// define makes a captured name visible to the steps that follow. It may hide a built-in variable.
func (c *compiler) define(name *node, s scope) variable {
	if !captureName.MatchString(name.Text) {
		c.fail(name, "%q cannot be the name of a capture; write `capture: {name: SOURCE}`, with letters, digits and _ in the name", name.Text)
	}
	v := variable{scope: s}
	switch s {
	case adminScope:
		v.index = c.addName(&c.adminNames, name)
	case itemScope:
		v.index = c.addName(&c.itemNames, name)
		c.visible["item."+name.Text] = v
	default:
		v.index = c.addName(&c.captureNames, name)
	}
	c.visible[name.Text] = v
	return v
}

func (c *compiler) compileRequest(s *step, n *node, isBuyers bool) {
	c.compileURL(s, n.get(strings.ToLower(s.method)))
	s.follow = c.boolean(n, "follow", false)
	s.headers = c.compileHeaders(n.get("headers"))
	find := func(name string) int {
		return slices.IndexFunc(s.headers, func(h header) bool { return strings.EqualFold(h.name, name) })
	}
	if isBuyers {
		for _, h := range c.headers {
			isWrongType := n.get("form") != nil && strings.EqualFold(h.name, "Content-Type")
			if find(h.name) < 0 && !isWrongType {
				s.headers = append(s.headers, h)
			}
		}
	}
	if i := find("Content-Type"); i >= 0 {
		c.compileBody(s, n, s.headers[i].line[0].text)
	} else if contentType := c.compileBody(s, n, ""); contentType != "" {
		line := "Content-Type: " + contentType
		s.headers = append(s.headers, header{name: "Content-Type", line: template{{text: line}}, shown: line})
	}
	s.omit = engine.ContentType
	if find("User-Agent") >= 0 {
		s.omit |= engine.UserAgent
	}
	if find("Host") >= 0 {
		s.omit |= engine.HostHeader
	}
}

func (c *compiler) compileHeaders(n *node) (headers []header) {
	if n == nil || !c.isMap(n, "headers") {
		return nil
	}
	if len(n.Keys) > maxFields {
		c.fail(n, "there are more than the limit of %d headers", maxFields)
		return nil
	}
	for i, key := range n.Keys {
		b := builder{c: c}
		b.literal(key.Text + ": ")
		if content := *n.Values[i]; content.Kind != nullNode {
			content.Text = strings.TrimSpace(content.Text)
			b.addScalar(&content, "a header", inHeader, inHeader)
		}
		name := strings.ToLower(key.Text)
		h := header{name: key.Text, line: b.template(), shown: c.hideInHeader(key.Text, b.shown.String()), isCookie: name == "cookie"}
		switch {
		case !headerName.MatchString(name):
			c.fail(key, "%q cannot be the name of a header", key.Text)
		case name == "content-length" || name == "transfer-encoding" || name == "accept-encoding":
			c.fail(key, "the judge sets %s itself; remove it", key.Text)
		case name == "host" && !h.line.isConstant():
			c.fail(key, "a variable cannot choose the host; write the Host header out, or use ${NAME}")
		}
		headers = append(headers, h)
	}
	return headers
}

func (c *compiler) compileURL(s *step, n *node) {
	b := builder{c: c}
	tokens := c.tokens(n, strings.TrimSpace(c.scalar(n, "a path")))

	if m := singleBraces.FindStringSubmatch(n.Text); m != nil && c.visible[m[1]].scope != noScope {
		c.fail(n, "a variable needs two braces; did you mean {{%s}}?", m[1])
	}

	// All up to the path must be known before the run, so that no reply can choose a host.
	var start, shownStart string
	for len(tokens) > 0 && tokens[0].kind != variableToken && !startsPath(start) {
		if tokens[0].kind == envToken {
			c.addSecret(tokens[0].text)
		}
		start += tokens[0].text
		shownStart += tokens[0].source
		tokens = tokens[1:]
	}
	path := start
	if !strings.HasPrefix(start, "/") {
		s.host, path = c.addHost(n, start, shownStart, len(tokens) > 0)
	}
	b.text = inURL.append(nil, &value{Text: []byte(path)})
	b.shown.WriteString(shownStart)

	isQuery := strings.Contains(path, "?")
	for _, t := range tokens {
		switch {
		case isQuery:
			b.add(n, t, inURL, inQuery)
		case t.kind == envToken:
			b.add(n, t, inURL, inPath)
		default:
			b.add(n, t, inURL, inSegment)
		}
		isQuery = isQuery || t.kind == textToken && strings.Contains(t.text, "?")
	}
	s.path = b.template()
	s.shownURL = c.hideLabelled(b.shown.String())
}

var (
	origin         = regexp.MustCompile(`^(?i:https?)://[^/?]*`)
	singleBraces   = regexp.MustCompile(`[/=]\{([\w.-]+)\}`)
	shownAuthority = regexp.MustCompile(`^(?:[^/?]*//)?[^/?]*`)
)

// startsPath reports whether the start of a URL reaches into its path or query.
func startsPath(start string) bool {
	authority := origin.FindString(start)
	return strings.HasPrefix(start, "/") || authority != "" && len(authority) < len(start)
}

// addHost takes the start of a whole URL, and returns the number of its host and the start of its path.
func (c *compiler) addHost(n *node, start, shown string, hasMore bool) (number int, path string) {
	authority := origin.FindString(start)
	u, err := url.Parse(authority)
	switch {
	case hasMore && !startsPath(start):
		c.fail(n, "a variable cannot choose the host; begin with / or with a whole URL, such as http://HOST:PORT/")
	case authority == "":
		c.fail(n, "a path must begin with /, and a whole URL with http:// or https://")
	case err != nil || u.Hostname() == "" || strings.ContainsAny(authority, "@#"):
		c.fail(n, "the URL must begin with http://HOST:PORT/ or https://HOST:PORT/; put a user and a password in a header")
	}
	if c.err != nil {
		return 0, "/"
	}
	if strings.Contains(shown, "${") && !strings.Contains(shown, u.Hostname()) {
		c.addSecret(u.Hostname()) // errors name it without the rest of the value
	}
	address := u.Scheme + "://" + u.Host
	index := slices.IndexFunc(c.hosts, func(h host) bool { return h.url == address })
	if index < 0 {
		index = len(c.hosts)
		c.hosts = append(c.hosts, host{address, shownAuthority.FindString(shown)})
	}
	return index + 1, "/" + strings.TrimPrefix(start[len(authority):], "/")
}
