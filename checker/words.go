package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flashjudge/history"
)

var probeRemarks = [history.ProbeCount]string{
	history.ForgedToken: " (forged or missing token)",
	history.BadLogin:    " (wrong name or password)",
	history.NotAdmin:    " (as a buyer)",
}

// describe puts a request into words. Ids are not in the history, so baskets go by number.
func (c *Case) describe(op *history.Op) string {
	basket := fmt.Sprintf("{%s %d}", c.API.ReservationNoun, op.Purchase)
	switch {
	case op.Purchase == 0:
		basket = "{no such " + c.API.ReservationNoun + "}"
	case op.Probe == history.ForeignID:
		basket = fmt.Sprintf("{user %d's %s}", op.Owner(), c.API.ReservationNoun)
	}
	e := c.API.Endpoint(op.Step)
	text := e.Method + " " + c.path(op, basket)
	switch body, replaced := c.body(op); {
	case replaced && body == "":
		text += " with an empty body"
	case body != "":
		text += " " + body
	case strings.Contains(e.Body, history.VarReservation):
		text += " " + basket
	}
	if op.Kind == history.Reserve && op.OK() && op.Probe == 0 {
		text += " → " + basket
	}
	return text + probeRemarks[op.Probe]
}

func (c *Case) path(op *history.Op, basket string) string {
	return history.Values{Reservation: basket, Items: op.Items()}.Expand(c.API.Endpoint(op.Step).Path)
}

// body returns what a request sent, unless it named a secret or a basket. replaced says that a
// probe sent it in place of the usual one.
func (c *Case) body(op *history.Op) (text string, replaced bool) {
	if text, replaced = c.API.ProbeBody(op); replaced {
		return text, true
	}
	template := c.API.Endpoint(op.Step).Body
	if op.Kind == history.Login || strings.Contains(template, history.VarReservation) {
		return "", false
	}
	items := op.Items()
	if op.Probe == history.WrongSize && len(items) == history.MaxItems {
		items = append(slices.Clone(items), 1) // the history has no room for the last one, and any will do
	}
	return history.Values{Items: items, Count: op.Count()}.Expand(template), false
}

// Contents puts the net rows of an order into words.
func (c *Case) Contents(items []history.OrderLine) string {
	const most = 8
	sums := Net(items, nil)
	var texts []string
	for _, sum := range sums[:min(len(sums), most)] {
		text := fmt.Sprintf("%s %d", c.API.ItemNoun, sum.ID)
		if sum.Count != 1 || !c.API.Policy.ReservationsHoldStock {
			text = fmt.Sprintf("%d × %s", sum.Count, text)
		}
		texts = append(texts, text)
	}
	if len(sums) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(sums)-most))
	}
	return cmp.Or(strings.Join(texts, " and "), "nothing")
}
