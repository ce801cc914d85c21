package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

var probeRemarks = [history.ProbeCount]string{
	history.ForgedToken: " (forged or missing token)",
	history.BadLogin:    " (wrong name or password)",
	history.NotAdmin:    " (as a buyer)",
}

// describe puts a request into words. Ids are not in the history, so baskets go by number.
func (c *Case) describe(op *history.Op) string {
	basket := fmt.Sprintf("{%s %d}", c.sale.Basket, op.Purchase)
	switch {
	case op.Purchase == 0:
		basket = "{no such " + c.sale.Basket + "}"
	case op.Probe == history.ForeignID:
		basket = fmt.Sprintf("{user %d's %s}", op.Args[3], c.sale.Basket)
	}
	text := op.Step.Endpoint().Method + " " + path(op, basket)
	switch body, replaced := c.body(op); {
	case replaced && body == "":
		text += " with an empty body"
	case body != "":
		text += " " + body
	case op.Step == wire.Order:
		text += " " + basket
	}
	if op.Step == c.sale.Opens && op.OK() && op.Probe == 0 {
		text += " → " + basket
	}
	return text + probeRemarks[op.Probe]
}

func path(op *history.Op, basket string) string {
	e := op.Step.Endpoint()
	switch {
	case !strings.HasSuffix(e.Path, "/"):
		return e.Path
	case e.Suffix != "":
		return e.Path + strconv.Itoa(int(op.Args[0])) + e.Suffix
	}
	return e.Path + basket
}

// body returns what a request sent, unless it named a secret or a basket. replaced says that a
// probe sent it in place of the usual one.
func (c *Case) body(op *history.Op) (text string, replaced bool) {
	i := int(op.Args[0])
	switch {
	case op.Probe == history.BadBody && i >= 0 && i < len(wire.BadBodies):
		return wire.BadBodies[i].Text, true
	case op.Probe == history.OddBody && i >= 0 && i < len(wire.OddBodies):
		return wire.OddBodies[i], true
	}
	return c.sale.Body(op), false
}

func describeReply(op *history.Op) string {
	switch {
	case op.Refusal != 0:
		return fmt.Sprintf("%d %s", op.Refusal.Status(), op.Refusal.Code())
	case op.OK():
		return strconv.Itoa(op.Step.Endpoint().Success)
	case op.Status != 0:
		return fmt.Sprintf("%d, %s", op.Status, op.Failure)
	}
	return op.Failure.String()
}

// Items returns the items that a request names in its Args.
func Items(op *history.Op) []int32 {
	if end := slices.Index(op.Args[:], 0); end >= 0 {
		return op.Args[:end]
	}
	return op.Args[:]
}

// List writes numbers with commas between them.
func List(numbers []int32) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(int(n))
	}
	return strings.Join(texts, ",")
}

// Contents puts the net rows of an order into words.
func (c *Case) Contents(items []history.OrderLine) string {
	const most = 8
	sums := Net(items, nil)
	var texts []string
	for _, sum := range sums[:min(len(sums), most)] {
		text := fmt.Sprintf("%s %d", c.sale.Item, sum.ID)
		if sum.Count != 1 || c.sale.Counted {
			text = fmt.Sprintf("%d × %s", sum.Count, text)
		}
		texts = append(texts, text)
	}
	if len(sums) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(sums)-most))
	}
	return cmp.Or(strings.Join(texts, " and "), "nothing")
}
