package checkertest

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"flashjudge/history"
)

var (
	failures = map[string]history.Reason{"timeout": history.Timeout, "unsent": history.NoConnection,
		"no-ports": history.JudgeLimit, "garbled": history.BadReply, "500": history.BadStatus}
	probes = map[string]history.Probe{"forged": history.ForgedToken, "missing": history.UnknownID, "odd": history.OddBody,
		"malformed": history.BadBody, "peek": history.NotAdmin, "wrong-password": history.BadLogin}
)

// strongToken is the Args of a login whose token is not weak.
var strongToken = history.TokenArgs(history.TokenShape{Length: 32, Alphabet: 16, Changed: 30})

func (r *Run) request(words []string) {
	const ms = time.Millisecond
	op := history.Op{Phase: r.phase, Start: r.now + ms}
	if words[0] == "&" {
		op.Start, words = r.last.Start+1, words[1:]
	}
	name, ref, _ := strings.Cut(words[1], "#")
	step, ok := named(history.Step(len(r.API.Endpoints)), func(s history.Step) string { return r.API.Endpoint(s).Name }, name)
	if !ok {
		panic("no step " + name)
	}
	op.User, op.Step, op.Purchase, op.End = number(words[0]), step, uint16(number(cmp.Or(ref, "0"))), op.Start+10*ms
	op.Kind = r.API.Endpoint(step).Kind
	numbers, shown := r.describe(&op, words[2:])
	for i, n := range numbers {
		op.Args[i] = int32(n)
	}
	switch {
	case op.Kind == history.Amend && len(numbers) == 2:
		op.Args = history.AmendArgs(op.Args[0], numbers[1])
	case op.Kind == history.Login && len(numbers) == 0:
		op.Args = strongToken
	case (op.Kind == history.ListOwn || op.Kind == history.ListAll) && op.OK():
		r.OrderReads = append(r.OrderReads, history.OrderRead{Op: op, Orders: orders(shown)})
	case op.Kind == history.Browse && len(numbers) == 2:
		r.ItemReads = append(r.ItemReads, history.ItemRead{Op: op, Item: op.Args[0], Value: op.Args[1]})
	}
	r.Ops, r.last, r.now = append(r.Ops, op), op, op.End
}

// describe applies the words that follow a step, and returns the numbers and orders among them.
func (r *Run) describe(op *history.Op, words []string) (numbers []int64, shown []string) {
	code := func(reason history.Reason) string { return r.API.Refusal(reason).Code }
	for _, word := range words {
		refusal, refused := named(history.Rejected, code, word)
		switch owner, foreign := strings.CutPrefix(word, "foreign:"); {
		case refused:
			op.Reason = refusal
		case failures[word] != 0:
			op.Reason = failures[word]
		case probes[word] != 0:
			op.Probe = probes[word]
		case foreign:
			op.Probe, op.Args[3] = history.ForeignID, number(owner)
		case word[0] == '=':
			op.ID = id(word[1:])
		case strings.Contains(word, ":"):
			shown = append(shown, word)
		default:
			numbers = append(numbers, must(strconv.ParseInt(word, 10, 64)))
		}
	}
	return numbers, shown
}
