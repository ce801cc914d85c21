package checker

import (
	"fmt"
	"slices"
	"strings"

	"flashjudge/internal/dataset"
	"flashjudge/internal/history"
	"flashjudge/internal/wire"
)

const longestReplay = 24

// replay returns shell commands that repeat one user's visit up to the last of the evidence. It
// returns none for a race, for several users, or where only load showed the fault.
func (c *Case) replay(evidence []*history.Op) []string {
	evidence = slices.DeleteFunc(slices.Clone(evidence), func(op *history.Op) bool { return op.User == dataset.AdminID })
	if len(evidence) == 0 {
		return nil
	}
	first, last := evidence[0], evidence[len(evidence)-1]
	if last.Phase == history.Rush || slices.ContainsFunc(evidence, func(op *history.Op) bool { return op.User != first.User }) {
		return nil
	}
	ops := c.User(first.User).Where(func(op *history.Op) bool { return op.Start <= last.Start })
	ops = ops[visitStart(ops, first):]
	if len(ops) == 0 || len(ops) > longestReplay {
		return nil
	}
	lines := []string{"# Needs curl and jq. Set NAME and PASSWORD to those of a user who has no order."}
	for i, op := range ops {
		if i > 0 && op.Start < ops[i-1].End {
			return nil
		}
		if op.Probe == history.Foreign {
			lines = append(lines, "# Set OTHERS to the id of another user's "+c.sale.Basket+".")
		}
		lines = append(lines, c.curl(op))
	}
	return lines
}

// visitStart finds the last login that comes before the evidence and before every basket used after it.
func visitStart(ops []*history.Op, evidence *history.Op) int {
	oldest := uint16(1<<16 - 1) // baskets are numbered in order
	for i, op := range slices.Backward(ops) {
		if op.Ref != 0 && op.Probe != history.Foreign {
			oldest = min(oldest, op.Ref)
		}
		if op.Step == wire.Login && op.Start <= evidence.Start &&
			!slices.ContainsFunc(ops[:i], func(o *history.Op) bool { return o.Ref >= oldest && o.Probe != history.Foreign }) {
			return i
		}
	}
	return 0
}

// quote makes text one word of a shell command.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (c *Case) curl(op *history.Op) string {
	name := strings.ToUpper(c.sale.Basket)
	basket := fmt.Sprintf("$%s%d", name, op.Ref)
	switch {
	case op.Ref == 0:
		basket = "-1"
	case op.Probe == history.Foreign:
		basket = "$OTHERS"
	}
	words := []string{"curl -sS -X", op.Step.Endpoint().Method, quote(c.Settings.Targets[op.Node]) + `"` + path(op, basket) + `"`}
	switch {
	case op.Step == wire.Login:
	case op.Probe == history.BadToken:
		words = append(words, "-H '"+wire.TokenHeader+": forged'")
	default:
		words = append(words, `-H "`+wire.TokenHeader+`: $TOKEN"`)
	}
	if body := c.curlBody(op, basket); body != "" {
		words = append(words, "-H 'Content-Type: application/json' -d", body)
	}
	command := strings.Join(words, " ")
	switch {
	case op.Probe != 0 || !op.Done():
	case op.Step == wire.Login:
		return "TOKEN=$(" + command + " | jq -r .access_token)"
	case op.Step == c.sale.Opens:
		return fmt.Sprintf("%s%d=$(%s | jq -r .%s_id)", name, op.Ref, command, c.sale.Basket)
	}
	return command + ` -w ' %{http_code}\n'`
}

func (c *Case) curlBody(op *history.Op, basket string) string {
	switch body, replaced := c.body(op); {
	case replaced || body != "":
		return quote(body)
	case op.Step == wire.Order:
		return `"{\"` + c.sale.Basket + `_id\":\"` + basket + `\"}"`
	case op.Probe == history.BadPassword:
		return `"{\"username\":\"$NAME\",\"password\":\"wrong\"}"`
	case op.Step == wire.Login:
		return `"{\"username\":\"$NAME\",\"password\":\"$PASSWORD\"}"`
	}
	return ""
}
