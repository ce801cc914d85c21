package checkertest

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

var (
	failures = map[string]history.Failure{"timeout": history.Timeout, "unsent": history.NoConnection,
		"no-ports": history.JudgeLimit, "garbled": history.BadReply, "500": history.BadStatus}
	probes = map[string]history.Probe{"forged": history.ForgedToken, "missing": history.UnknownID, "odd": history.OddBody,
		"malformed": history.BadBody, "peek": history.NotAdmin, "wrong-password": history.BadLogin}
)

// strongToken is the Args of a login whose token is not weak.
var strongToken = history.LoginArgs(32, 16, 30)

func (r *Run) request(words []string) {
	const ms = time.Millisecond
	op := history.Op{Phase: r.phase, Start: r.now + ms}
	if words[0] == "&" {
		op.Start, words = r.last.Start+1, words[1:]
	}
	name, ref, _ := strings.Cut(words[1], "#")
	step, ok := named(wire.StepCount, wire.Step.String, name)
	if !ok {
		panic("no step " + name)
	}
	op.User, op.Step, op.Purchase, op.End = number(words[0]), step, uint16(number(cmp.Or(ref, "0"))), op.Start+10*ms
	numbers, shown := describe(&op, words[2:])
	for i, n := range numbers {
		op.Args[i] = int32(n)
	}
	switch {
	case step == wire.Add && len(numbers) == 2:
		op.Args = history.AddArgs(op.Args[0], numbers[1])
	case step == wire.Login && len(numbers) == 0:
		op.Args = strongToken
	case (step == wire.Orders || step == wire.Admin) && op.OK():
		r.OrderReads = append(r.OrderReads, history.OrderRead{Op: op, Orders: orders(shown)})
	case (step == wire.Map || step == wire.Foods) && len(numbers) == 2:
		r.ItemReads = append(r.ItemReads, history.ItemRead{Op: op, Item: op.Args[0], Value: op.Args[1]})
	}
	r.Ops, r.last, r.now = append(r.Ops, op), op, op.End
}

// describe applies the words that follow a step, and returns the numbers and orders among them.
func describe(op *history.Op, words []string) (numbers []int64, shown []string) {
	code := func(r wire.Refusal) string { return r.Code() }
	for _, word := range words {
		refusal, refused := named(wire.RefusalCount, code, word)
		switch owner, foreign := strings.CutPrefix(word, "foreign:"); {
		case refused:
			op.Refusal = refusal
		case failures[word] != 0:
			op.Failure = failures[word]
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
