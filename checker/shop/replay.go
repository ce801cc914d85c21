package shop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/redact"
)

var (
	// placeholder matches a value from the environment, or a variable with its padding.
	placeholder = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}|\{\{\s*([^{}"\s:][^{}":]*?)(?::0?([1-9]\d?))?\s*\}\}`)
	pathPart    = regexp.MustCompile(`\.?\[(\d{1,9})\]|\.?\["([^"]+)"\]|\.?\['([^']+)'\]|\.([^.\[\]]+)`)
	notInName   = regexp.MustCompile(`[^A-Za-z0-9_]`)
	// These match the methods, URLs and headers that cannot make curl read a file.
	safeMethod = regexp.MustCompile(`^[A-Z]+$`)
	safeURL    = regexp.MustCompile(`^(/|(?i:https?)://|\$\{)`)
	safeHeader = regexp.MustCompile(`^[^@\s:]+:`)
)

// functions are the shell functions that a replay may call. The first four escape a value for the
// place where it lands, and the others read a capture from the last reply.
var functions = [][2]string{
	{"in_url", `jq -rn --arg t "$1" '$t | @uri'`},
	{"in_string", `jq -rn --arg t "$1" '$t | tojson | .[1:-1]'`},
	{"as_string", `jq -n --arg t "$1" '$t'`},
	{"as_json", `jq -rn --arg t "$1" '$t | if test("^(0|-?[1-9][0-9]*|true|false)$") then . else tojson end'`},
	{"from_json", `jq -r --argjson p "$1" 'getpath($p)' "$dir/body"`},
	{"from_header", `jq -Rrn --arg n "$1" 'last(inputs | select(ascii_downcase | startswith($n + ":"))) | sub("^[^:]*: *"; "") | rtrimstr("\r")' "$dir/head"`},
	{"from_cookie", `jq -Rr --arg n "$1" 'split("\t") | select(.[5] == $n) | .[6]' "$dir/jar"`},
	{"from_regex", `jq -Rrs --arg p "$1" 'match($p) | .captures[0].string // .string' "$dir/body"`},
}

// script is a replay that is being written. All text from the API file or the shop is quoted.
type script struct {
	// values has the shell's expression for each variable that the script sets itself.
	values map[string]string
	// captured says, for each variable that a step captures, whether that step has been written.
	captured map[string]bool
	// setUp assigns the variables. arguments are those that differ between users, and inputs those
	// that the reader must set.
	setUp, arguments, inputs []string
	assigned, called         map[string]bool
}

// replay returns shell commands that make one purchase like a recorded one, followed by some steps
// of pay and cancel. It returns none if that is not safe.
func (m *model) replay(rule *checker.Rule, p *purchase, changes []history.Step) []string {
	node := int(p.ops[0].Node)
	if node >= len(m.Settings.Targets) {
		return nil
	}
	s := script{captured: map[string]bool{}, assigned: map[string]bool{}, called: map[string]bool{}, values: map[string]string{
		"item.id": checker.Quote(m.item(p.item).Name), "count": strconv.Itoa(int(p.count)), "run": "replay$$",
		"key": `$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n' | sed -E 's/(.{8})(.{4}).(.{3}).(.{3})/\1-\2-4\3-8\4-/')`,
	}}
	steps := append(m.API.Steps(history.Login, history.Reserve, history.Order, history.Poll), changes...)
	for _, step := range steps {
		e := m.API.Endpoint(step)
		if !safeMethod.MatchString(e.Method) || !safeURL.MatchString(e.Path) {
			return nil
		}
		for _, c := range e.Captures {
			s.captured[c.Name] = false
		}
	}
	var body []string
	for _, step := range steps {
		e := m.API.Endpoint(step)
		if e.Kind == history.Poll {
			body = append(body, "sleep 1")
		}
		body = append(body, s.curl(e, m.CurlTarget(node)))
		if e.Kind != history.Login && e.Kind != history.Reserve {
			body = append(body, `cat "$dir/body"; echo`)
		}
		for _, c := range e.Captures {
			body = append(body, s.capture(c))
		}
	}
	return slices.Concat(m.NodeComments(), s.lines(body), []string{howToRace(rule, len(changes) > 0)})
}

// lines puts the script together around the commands of the purchase.
func (s *script) lines(body []string) []string {
	lines := []string{"# Needs curl and jq. `buy` makes one purchase, so the item must have stock."}
	call := "buy"
	for _, name := range s.arguments {
		s.inputs = append(s.inputs, name)
		call += ` "$` + name + `"`
	}
	if len(s.inputs) > 0 {
		lines = append(lines, "# Set "+strings.Join(s.inputs, ", ")+" as the API file does.")
	}
	if strings.Contains(strings.Join(body, ""), redact.Placeholder) {
		lines = append(lines, "# Replace "+redact.Placeholder+" with the value in the API file.")
	}
	for _, f := range functions {
		if s.called[f[0]] {
			lines = append(lines, f[0]+"() { "+f[1]+"; }")
		}
	}
	lines = append(lines, "buy() (")
	for _, line := range slices.Concat([]string{`dir=$(mktemp -d); trap 'rm -r "$dir"' EXIT`}, s.setUp, body) {
		lines = append(lines, "  "+line)
	}
	return append(lines, ")", call)
}

func howToRace(rule *checker.Rule, hasChanges bool) string {
	switch {
	case rule == checker.Access:
		return "# To repeat it, send the cancellation with another buyer's credentials."
	case hasChanges:
		return "# Requests that the evidence shows together need & at the end of their curl lines, then `wait`. Put `sleep` where it shows a pause."
	case rule == checker.DoubleOrder:
		return "# To race it, send the last step of the purchase several times at once: repeat its curl line, each with & at its end, then `wait`."
	case rule == OverLimit:
		return "# To race it, run the last line several times at once as one user, each with & at its end, then `wait`."
	}
	return "# To race it, start more purchases than there are units, each as another user and with & at its end, then `wait`."
}

// shellName returns a name for a variable of the API file that is safe in a script, and is not one of the shell's own.
func shellName(variable string) string {
	return "v_" + notInName.ReplaceAllStringFunc(variable, func(char string) string {
		if char == "." || char == "-" {
			return "_"
		}
		return fmt.Sprintf("%x", char)
	})
}

func (s *script) input(name string) {
	if !slices.Contains(s.inputs, name) {
		s.inputs = append(s.inputs, name)
	}
}

// variable returns the shell's name for a variable, and sees to it that it has a value.
func (s *script) variable(variable string) string {
	name := shellName(variable)
	if s.assigned[name] {
		return name
	}
	s.assigned[name] = true
	value, known := s.values[variable]
	input := strings.ToUpper(strings.TrimPrefix(name, "v_"))
	switch {
	case known:
	case variable == "n" || strings.HasPrefix(variable, "user."):
		s.arguments = append(s.arguments, input)
		value = fmt.Sprintf("${%d}", len(s.arguments))
	default:
		s.input("VAR_" + input)
		value = "$VAR_" + input
	}
	s.setUp = append(s.setUp, name+"="+value)
	return name
}

// expand makes a template one word of a command. escape is given the template up to a placeholder,
// and returns the function that escapes its value, if any.
func (s *script) expand(template string, escape func(before string, isEnv bool) string) string {
	var word strings.Builder
	done := 0
	for _, at := range placeholder.FindAllStringIndex(template, -1) {
		if at[0] > done {
			word.WriteString(checker.Quote(template[done:at[0]]))
		}
		done = at[1]
		match := placeholder.FindStringSubmatch(template[at[0]:at[1]])
		env, variable, width := match[1], match[2], match[3]
		value := `"${` + env + `}"`
		if env != "" {
			s.input(env)
		} else {
			value = `"$` + s.variable(variable) + `"`
		}
		if width != "" {
			value = `"$(printf %` + width + `s ` + value + ` | tr ' ' 0)"`
		}
		function := escape(template[:at[0]], env != "")
		// The history has no types. A user's password or phone number is a string even if it is all digits.
		if function == "as_json" && strings.HasPrefix(variable, "user.") && !strings.HasSuffix(strings.ToLower(variable), "id") {
			function = "as_string"
		}
		if function != "" {
			s.called[function] = true
			value = `"$(` + function + " " + value + `)"`
		}
		word.WriteString(value)
	}
	if done < len(template) || done == 0 {
		word.WriteString(checker.Quote(template[done:]))
	}
	return word.String()
}

func verbatim(string, bool) string { return "" }
func inForm(string, bool) string   { return "in_url" }

// inURL leaves a value from the environment as it is before the query, where it may be a host or several segments.
func inURL(before string, isEnv bool) string {
	if isEnv && !strings.Contains(before, "?") {
		return ""
	}
	return "in_url"
}

func inJSON(before string, _ bool) string {
	if quotes := strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(before), `"`); quotes%2 == 1 {
		return "in_string"
	}
	return "as_json"
}

// curl returns the command for a step. It keeps the reply in files, for the captures.
func (s *script) curl(e *history.Endpoint, target string) string {
	if !strings.HasPrefix(e.Path, "/") {
		target = "--proto =http,https --url "
	}
	command := `curl -gsS -b "$dir/jar" -c "$dir/jar" -D "$dir/head" -o "$dir/body" -w '%{http_code}\n' `
	if e.Follow {
		command += "-L "
	}
	// With -X, curl would keep the method after a redirect.
	if e.Method != "POST" && (e.Method != "GET" || e.Body != "") {
		command += "-X " + e.Method + " "
	}
	command += target + s.expand(e.Path, inURL)
	var contentType string
	for _, header := range e.Headers {
		if !safeHeader.MatchString(header) || s.awaitsCapture(header) {
			continue
		}
		if value, found := strings.CutPrefix(strings.ToLower(header), "content-type:"); found {
			contentType = value
		}
		command += " -H " + s.expand(header, verbatim)
	}
	if e.Body == "" && e.Method != "POST" {
		return command
	}
	escape := verbatim
	switch {
	case strings.Contains(contentType, "json"):
		escape = inJSON
	case strings.Contains(contentType, "urlencoded"):
		escape = inForm
	case contentType == "":
		command += " -H Content-Type:" // curl would call it a form
	}
	return command + " --data-raw " + s.expand(e.Body, escape)
}

// awaitsCapture reports whether a header uses a variable that only a later reply sets.
func (s *script) awaitsCapture(header string) bool {
	return slices.ContainsFunc(placeholder.FindAllStringSubmatch(header, -1), func(match []string) bool {
		done, isCapture := s.captured[match[2]]
		return isCapture && !done
	})
}

// capture returns the command that sets a variable from the last reply.
func (s *script) capture(c history.Capture) string {
	kind, argument, _ := strings.Cut(c.Source, " ")
	argument = strings.TrimSpace(argument)
	switch kind {
	case "header":
		argument = strings.ToLower(argument)
	case "cookie", "regex":
	default:
		kind, argument = "json", jsonPath(c.Source)
	}
	name := shellName(c.Name)
	s.captured[c.Name] = true
	s.assigned[name] = true
	s.called["from_"+kind] = true
	return fmt.Sprintf("%s=$(from_%s %s)", name, kind, checker.Quote(argument))
}

// jsonPath turns $.a[0] into ["a",0].
func jsonPath(source string) string {
	var keys []string
	for _, match := range pathPart.FindAllStringSubmatch(source, -1) {
		key, _ := json.Marshal(strings.Join(match[2:], "")) // a string always encodes
		keys = append(keys, cmp.Or(match[1], string(key)))
	}
	return "[" + strings.Join(keys, ",") + "]"
}
