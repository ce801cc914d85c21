package checker

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

const (
	longestReplay = 24
	// leastPause is the shortest wait between two requests that a replay repeats.
	leastPause = 500 * time.Millisecond
)

// ordinals begin the shell variables of each buyer in a replay.
var ordinals = [...]string{"", "SECOND_", "THIRD_"}

// script is a replay being written.
type script struct {
	*Case
	buyers []int32
	lines  []string
}

// replay returns shell commands that repeat the visits which the evidence is from. It returns none
// where load or a race showed the fault, since one request at a time would not.
func (c *Case) replay(evidence []*history.Op) []string {
	s := &script{Case: c}
	var ops []*history.Op
	for _, op := range evidence {
		switch {
		case op.Phase == history.Rush || op.Phase == history.Races:
			return nil
		case op.User == dataset.AdminID && op.Kind == history.ListAll:
			login := &history.Op{User: op.User, Step: c.API.Step(history.Login), Kind: history.Login, Node: op.Node, Start: op.Start, End: op.Start}
			ops = append(ops, login, op)
		case op.User == dataset.AdminID:
			ops = append(ops, op)
		case !slices.Contains(s.buyers, op.User):
			if s.buyers = append(s.buyers, op.User); len(s.buyers) > len(ordinals) {
				return nil
			}
			ops = append(ops, c.visitOf(op.User, evidence)...)
		}
	}
	if len(ops) == 0 || len(ops) > longestReplay {
		return nil
	}
	slices.SortStableFunc(ops, ByStart)
	s.preamble(ops)
	for i, op := range ops {
		if i > 0 && op.Start-ops[i-1].End >= leastPause {
			s.lines = append(s.lines, fmt.Sprintf("sleep %.0f", math.Ceil((op.Start-ops[i-1].End).Seconds())))
		}
		s.lines = append(s.lines, s.curl(op, i == len(ops)-1))
	}
	return s.lines
}

// visitOf returns a user's requests up to the last in the evidence, from the last login that comes
// before the first and before every basket that is used after it.
func (c *Case) visitOf(user int32, evidence []*history.Op) []*history.Op {
	own := slices.DeleteFunc(slices.Clone(evidence), func(op *history.Op) bool { return op.User != user })
	ops := c.User(user).Where(func(op *history.Op) bool { return op.Start <= own[len(own)-1].Start })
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

func (s *script) preamble(ops []*history.Op) {
	s.lines = []string{"# Needs curl and jq."}
	for i, user := range s.buyers {
		s.lines = append(s.lines, fmt.Sprintf("# Set %s and %s to those of a %suser who has no order.",
			s.variable("NAME", user), s.variable("PASSWORD", user), strings.ToLower(strings.ReplaceAll(ordinals[i], "_", " "))))
	}
	if slices.ContainsFunc(ops, func(op *history.Op) bool { return op.User == dataset.AdminID }) {
		s.lines = append(s.lines, "# Set ADMIN_NAME and ADMIN_PASSWORD to the administrator's.")
	}
	if slices.ContainsFunc(ops, func(op *history.Op) bool { return s.basket(op) == "$OTHERS" }) {
		s.lines = append(s.lines, "# Set OTHERS to the id of another user's "+s.API.ReservationNoun+".")
	}
}

// variable names one of a user's shell variables.
func (s *script) variable(name string, user int32) string {
	if user == dataset.AdminID {
		return "ADMIN_" + name
	}
	return ordinals[max(0, slices.Index(s.buyers, user))] + name
}

// basket returns the id of the basket that a request names, as the shell must read it.
func (s *script) basket(op *history.Op) string {
	owner := op.User
	if op.Probe == history.ForeignID {
		if owner = op.Owner(); !slices.Contains(s.buyers, owner) {
			return "$OTHERS"
		}
	}
	if op.Purchase == 0 {
		return "-1"
	}
	return fmt.Sprintf("$%s%d", s.variable(strings.ToUpper(s.API.ReservationNoun), owner), op.Purchase)
}

// quote makes text one word of a shell command.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// curl returns the command for a request. It keeps the token or id in the reply, unless it is the last.
func (s *script) curl(op *history.Op, last bool) string {
	// With -g and --url, curl takes neither brackets nor a leading dash in the target as its own syntax.
	command := fmt.Sprintf(`curl -gsS -X %s %s"%s"`, s.API.Endpoint(op.Step).Method, s.curlTarget(int(op.Node)), s.path(op, s.basket(op)))
	token := s.variable("TOKEN", op.User)
	switch {
	case op.Kind == history.Login:
	case op.Probe == history.ForgedToken:
		command += " -H '" + s.API.TokenHeader + ": forged'"
	default:
		command += ` -H "` + s.API.TokenHeader + ": $" + token + `"`
	}
	if body := s.curlBody(op); body != "" {
		command += " -H 'Content-Type: application/json' -d " + body
	}
	switch {
	case last || op.Probe != 0 || !op.OK():
	case op.Kind == history.Login:
		return token + "=$(" + command + " | jq -r .access_token)"
	case op.Kind == history.Reserve && op.Purchase != 0:
		return fmt.Sprintf("%s=$(%s | jq -r .%s_id)", s.basket(op)[1:], command, s.API.ReservationNoun)
	}
	return command + ` -w ' %{http_code}\n'`
}

// curlTarget returns the options that reach a node, ending with its URL. A node that is one of a
// name's addresses is asked by that name, as it was in the run.
func (s *script) curlTarget(node int) string {
	target, named := s.Settings.Targets[node], s.Settings.NamedURLs[node]
	if named == "" {
		return "--url " + quote(target)
	}
	_, rest, _ := strings.Cut(target, "://")
	address, _, _ := strings.Cut(rest, "/")
	return "--connect-to " + quote("::"+address) + " --url " + quote(named)
}

// curlBody leaves it to jq to write names, passwords and ids, which may hold anything, as JSON.
func (s *script) curlBody(op *history.Op) string {
	password := "$" + s.variable("PASSWORD", op.User)
	if op.Probe == history.BadLogin {
		password = "wrong"
	}
	switch body, replaced := s.body(op); {
	case replaced || body != "":
		return quote(body)
	case op.Kind == history.Order:
		return fmt.Sprintf(`"$(jq -cn --arg id "%s" '{%s_id:$id}')"`, s.basket(op), s.API.ReservationNoun)
	case op.Kind == history.Login:
		return fmt.Sprintf(`"$(jq -cn --arg u "$%s" --arg p "%s" '{username:$u,password:$p}')"`, s.variable("NAME", op.User), password)
	}
	return ""
}
