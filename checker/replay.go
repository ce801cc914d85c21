package checker

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

const (
	maxReplayRequests = 24
	// minPause is the shortest wait between two requests that a replay repeats.
	minPause = 500 * time.Millisecond
)

// buyerPrefixes begin the shell variables of each buyer in a replay.
var buyerPrefixes = [...]string{"", "SECOND_", "THIRD_"}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// httpWord matches the methods and header names that are safe to give to curl, or none.
	httpWord = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9_.-]*)?$`)
)

// nearMisses are the shell's expressions for the wrong passwords.
var nearMisses = [history.NearMissCount]string{
	0:                      "wrong",
	history.FirstCharacter: `$(printf %.1s "$PASSWORD")`,
	history.FirstEight:     `$(printf %.8s "$PASSWORD")`,
	history.AllButLast:     "${PASSWORD%?}",
	history.OneMore:        "${PASSWORD}x",
	history.FirstChanged:   "~${PASSWORD#?}",
	history.LastChanged:    "${PASSWORD%?}~",
	history.OtherCase:      `$(printf %s "$PASSWORD" | tr a-zA-Z A-Za-z)`,
	history.NameAsPassword: "$NAME",
	history.Wildcard:       "%",
	history.OthersPassword: "$OTHERS_SECRET",
}

// script is a replay that is being written. The API's description comes from a file, so each part
// of it is either quoted or matched against one of the patterns above.
type script struct {
	*Analysis
	buyers []int32
}

// replay returns shell commands that repeat the sessions which the evidence is from. It returns none
// if load or a race showed the bug, because one request at a time would not, or if it needs an edited token.
func (a *Analysis) replay(evidence []*history.Op) []string {
	s := &script{Analysis: a}
	var ops []*history.Op
	for _, op := range evidence {
		switch {
		case op.Phase == history.Rush || op.Phase == history.Races || op.Probe == history.EditedToken:
			return nil
		case op.User == dataset.AdminID:
			if op.Kind == history.ListAll && a.API.Has(history.Login) {
				ops = append(ops, &history.Op{User: op.User, Step: a.API.Step(history.Login), Kind: history.Login, Node: op.Node, Start: op.Start, End: op.Start})
			}
			ops = append(ops, op)
		case !slices.Contains(s.buyers, op.User):
			s.buyers = append(s.buyers, op.User)
			ops = append(ops, a.sessionOf(op.User, evidence)...)
		}
	}
	if len(ops) == 0 || len(ops) > maxReplayRequests || len(s.buyers) > len(buyerPrefixes) || slices.ContainsFunc(ops, s.unsafe) {
		return nil
	}
	slices.SortStableFunc(ops, byStart)
	lines := s.preamble(ops)
	for i, op := range ops {
		if i > 0 && op.Start-ops[i-1].End >= minPause {
			lines = append(lines, fmt.Sprintf("sleep %.0f", math.Ceil((op.Start-ops[i-1].End).Seconds())))
		}
		lines = append(lines, s.curl(op, i == len(ops)-1))
	}
	return lines
}

// unsafe reports whether a request's description could make curl read a file or call another host.
func (s *script) unsafe(op *history.Op) bool {
	e := s.API.Endpoint(op.Step)
	return e.Method == "" || !httpWord.MatchString(e.Method) || !httpWord.MatchString(s.API.TokenHeader) || !strings.HasPrefix(e.Path, "/")
}

// sessionOf returns a user's requests up to the last one in the evidence. It starts at the last login
// that comes before the user's evidence, and before every reservation that is used after that login.
func (a *Analysis) sessionOf(user int32, evidence []*history.Op) []*history.Op {
	own := slices.DeleteFunc(slices.Clone(evidence), func(op *history.Op) bool { return op.User != user })
	ops := a.User(user).Where(func(op *history.Op) bool { return op.Start <= own[len(own)-1].Start })
	opened := map[uint16]int{}
	for i, op := range slices.Backward(ops) {
		if op.Probe != history.ForeignID {
			opened[op.Purchase] = i
		}
	}
	needed := len(ops)
	for i, op := range slices.Backward(ops) {
		if op.Purchase != 0 && op.Probe != history.ForeignID {
			needed = min(needed, opened[op.Purchase])
		}
		if op.Kind == history.Login && op.Probe == 0 && op.Start <= own[0].Start && i < needed {
			return ops[i:]
		}
	}
	return ops
}

func (s *script) preamble(ops []*history.Op) []string {
	lines := append([]string{"# Needs curl and jq."}, s.NodeComments()...)
	for i, user := range s.buyers {
		lines = append(lines, fmt.Sprintf("# Set %s and %s to those of a %suser who has no order.",
			s.variable("NAME", user), s.variable("PASSWORD", user), strings.ToLower(strings.ReplaceAll(buyerPrefixes[i], "_", " "))))
	}
	if slices.ContainsFunc(ops, func(op *history.Op) bool { return op.User == dataset.AdminID }) {
		lines = append(lines, "# Set ADMIN_NAME and ADMIN_PASSWORD to the administrator's.")
	}
	if slices.ContainsFunc(ops, func(op *history.Op) bool { return s.reservation(op) == "$OTHERS" }) {
		lines = append(lines, "# Set OTHERS to the id of another user's "+s.noun()+".")
	}
	if slices.ContainsFunc(ops, func(op *history.Op) bool {
		return op.Probe == history.BadLogin && op.NearMiss() == history.OthersPassword
	}) {
		lines = append(lines, "# Set OTHERS_SECRET to another user's password.")
	}
	return append(lines, `json() { jq -n --arg text "$1" '$text'; }`)
}

// noun returns a word for a reservation that is safe in a comment and in a variable's name.
func (s *script) noun() string {
	if identifier.MatchString(s.API.ReservationNoun) {
		return s.API.ReservationNoun
	}
	return "reservation"
}

// variable names one of a user's shell variables.
func (s *script) variable(name string, user int32) string {
	if user == dataset.AdminID {
		return "ADMIN_" + name
	}
	return buyerPrefixes[max(0, slices.Index(s.buyers, user))] + name
}

// reservation returns the shell's expression for the id of the reservation that a request names.
func (s *script) reservation(op *history.Op) string {
	owner := op.User
	if op.Probe == history.ForeignID {
		owner = op.Owner()
	}
	switch {
	case op.Probe == history.ForeignID && !slices.Contains(s.buyers, owner):
		return "$OTHERS"
	case op.Purchase == 0:
		return "-1"
	}
	return fmt.Sprintf("$%s%d", s.variable(strings.ToUpper(s.noun()), owner), op.Purchase)
}

// Quote makes text one word of a shell command.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// expand makes a template one word of a shell command. Its own text is quoted, and each name,
// password or id becomes a shell expression, which format wraps.
func (s *script) expand(template string, op *history.Op, format string) (word string) {
	const mark = "\x00" // surrounds each expression
	password := "$" + s.variable("PASSWORD", op.User)
	if op.Probe == history.BadLogin {
		password = strings.NewReplacer("PASSWORD", s.variable("PASSWORD", op.User), "NAME", s.variable("NAME", op.User)).Replace(nearMisses[op.NearMiss()])
	}
	values := templateValues(op, mark+s.reservation(op)+mark)
	values.Name = mark + "$" + s.variable("NAME", op.User) + mark
	values.Password = mark + password + mark
	for i, part := range strings.Split(values.Expand(strings.ReplaceAll(template, mark, "")), mark) {
		if i%2 == 1 {
			word += fmt.Sprintf(format, part)
		} else if part != "" {
			word += Quote(part)
		}
	}
	return word
}

// curl returns the command for a request. It saves the reply's token or id, unless the request is the last.
func (s *script) curl(op *history.Op, last bool) string {
	e := s.API.Endpoint(op.Step)
	token := s.variable("TOKEN", op.User)
	// With -g and --url, curl takes neither brackets nor a leading dash in the target as its own syntax.
	command := "curl -gsS -X " + e.Method + " " + s.CurlTarget(int(op.Node)) + s.expand(e.Path, op, `"%s"`)
	switch {
	case op.Kind == history.Login || s.API.TokenHeader == "":
	case op.Probe == history.ForgedToken:
		command += " -H " + Quote(s.API.TokenHeader+": forged")
	default:
		command += ` -H "` + s.API.TokenHeader + ": $" + token + `"`
	}
	body := s.expand(e.Body, op, `"$(json "%s")"`)
	if probeBody, replaced := s.API.ProbeBody(op); replaced {
		body = Quote(probeBody)
	}
	if body != "" {
		command += " -H 'Content-Type: application/json' --data-raw " + body
	}
	field := "." + e.IDField
	if !identifier.MatchString(e.IDField) {
		field = "--arg field " + Quote(e.IDField) + " '.[$field]'"
	}
	switch {
	case last || op.Probe != 0 || !op.OK() || e.IDField == "":
	case op.Kind == history.Login:
		return fmt.Sprintf("%s=$(%s | jq -r %s)", token, command, field)
	case op.Kind == history.Reserve && op.Purchase != 0:
		return fmt.Sprintf("%s=$(%s | jq -r %s)", s.reservation(op)[1:], command, field)
	}
	return command + ` -w ' %{http_code}\n'`
}

// NodeVariable names the shell variable for the URL of a node that the judge starts.
func NodeVariable(node int) string { return fmt.Sprint("NODE_", node+1) }

// NodeComments says how to get nodes for a replay, if the judge has stopped those of the run.
func (a *Analysis) NodeComments() []string {
	if len(a.Processes) == 0 {
		return nil
	}
	return []string{"# Start the nodes again with `judge up`, which prints how to set NODE_1 and so on."}
}

// CurlTarget returns the options that reach a node, ending with its URL. If the node is one of a
// host name's addresses, the request uses that name, as it did in the run.
func (a *Analysis) CurlTarget(node int) string {
	if len(a.Processes) > 0 {
		return `--url "$` + NodeVariable(node) + `"`
	}
	target, named := a.Settings.Targets[node], a.Settings.NamedURLs[node]
	if named == "" {
		return "--url " + Quote(target)
	}
	_, rest, _ := strings.Cut(target, "://")
	address, _, _ := strings.Cut(rest, "/")
	return "--connect-to " + Quote("::"+address) + " --url " + Quote(named)
}
