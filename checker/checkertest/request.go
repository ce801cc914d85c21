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

// StrongToken is the Args of a login whose token is not weak.
var StrongToken = history.TokenArgs(history.TokenShape{Length: 32, Alphabet: 16, Changed: 30})

func (r *Run) request(words []string) {
	const ms = time.Millisecond
	op := history.Op{Phase: r.Phase, Start: r.Now + ms}
	if words[0] == "&" {
		op.Start = r.last.Start + 1
		words = words[1:]
	}
	name, purchase, _ := strings.Cut(words[1], "#")
	step, ok := named(history.Step(len(r.API.Endpoints)), func(s history.Step) string { return r.API.Endpoint(s).Name }, name)
	if !ok {
		panic("no step " + name)
	}
	op.User, op.Purchase = number(words[0]), uint16(number(cmp.Or(purchase, "0")))
	op.Step, op.Kind = step, r.API.Endpoint(step).Kind
	op.End = op.Start + 10*ms
	numbers, shown := r.describe(&op, words[2:])
	for i, n := range numbers {
		op.Args[i] = int32(n)
	}
	switch {
	case op.Kind == history.Amend && len(numbers) == 2:
		op.Args = history.AmendArgs(op.Args[0], numbers[1])
	case op.Kind == history.Login && len(numbers) == 0:
		op.Args = StrongToken
	case (op.Kind == history.ListOwn || op.Kind == history.ListAll) && op.OK():
		r.OrderReads = append(r.OrderReads, history.OrderRead{Op: op, Orders: orders(shown)})
	case op.Kind == history.Browse && len(numbers) == 2:
		r.ItemReads = append(r.ItemReads, history.ItemRead{Op: op, Item: op.Args[0], Value: op.Args[1]})
	}
	r.Ops = append(r.Ops, op)
	r.last = op
	r.Now = op.End
}

// describe applies the words that follow a step, and returns the numbers and orders among them.
func (r *Run) describe(op *history.Op, words []string) (numbers []int64, shown []string) {
	code := func(reason history.Reason) string { return r.API.Refusal(reason).Code }
	for _, word := range words {
		refusal, refused := named(history.Pending+1, code, word)
		switch owner, foreign := strings.CutPrefix(word, "foreign:"); {
		case refused:
			op.Reason = refusal
		case failures[word] != 0:
			op.Reason = failures[word]
		case probes[word] != 0:
			op.Probe = probes[word]
		case foreign:
			op.Probe, op.Args = history.ForeignID, op.Args.WithOwner(number(owner))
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
