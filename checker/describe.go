package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"flashjudge/history"
)

var probeRemarks = [history.ProbeCount]string{
	history.ForgedToken: " (forged or missing token)",
	history.BadLogin:    " (wrong name or password)",
	history.NotAdmin:    " (as a buyer)",
}

func (a *Analysis) itemNoun() string        { return cmp.Or(a.API.ItemNoun, "item") }
func (a *Analysis) reservationNoun() string { return cmp.Or(a.API.ReservationNoun, "purchase") }

func capitalize(word string) string {
	first, size := utf8.DecodeRuneInString(word)
	return string(unicode.ToUpper(first)) + word[size:]
}

// Describe puts a request into words. The history has no ids, so a reservation is named by its number.
func (a *Analysis) Describe(op *history.Op) string {
	reservation := fmt.Sprintf("{%s %d}", a.reservationNoun(), op.Purchase)
	switch {
	case op.Purchase == 0:
		reservation = "{no such " + a.reservationNoun() + "}"
	case op.Probe == history.ForeignID:
		reservation = fmt.Sprintf("{user %d's %s}", op.Owner(), a.reservationNoun())
	}
	e := a.API.Endpoint(op.Step)
	values := templateValues(op, reservation)
	text := e.Method + " " + values.Expand(e.Path)
	switch body, replaced := a.API.ProbeBody(op); {
	case replaced:
		text += " " + cmp.Or(body, "with an empty body")
	case strings.Contains(e.Body, history.VarReservation):
		text += " " + reservation
	case e.Body != "" && op.Kind != history.Login:
		text += " " + values.Expand(e.Body)
	}
	if op.Kind == history.Reserve && op.OK() && op.Probe == 0 {
		text += " → " + reservation
	}
	return text + probeRemarks[op.Probe]
}

// templateValues returns what a request put into its endpoint's templates.
func templateValues(op *history.Op, reservation string) history.Values {
	values := history.Values{Reservation: reservation, Items: op.Items(), Count: int64(len(op.Items()))}
	if op.Kind == history.Amend {
		values.Count = op.Count()
	}
	if op.Probe == history.WrongSize && len(values.Items) == history.MaxItems {
		values.Items = append(slices.Clone(values.Items), 1) // the history has no room for the last one, and any will do
	}
	return values
}

// DescribeLines puts the net lines of an order into words.
func (a *Analysis) DescribeLines(lines []history.OrderLine) string {
	const maxShown = 8
	sums := Net(lines, nil)
	var texts []string
	for _, sum := range sums[:min(len(sums), maxShown)] {
		text := fmt.Sprintf("%s %d", a.itemNoun(), sum.Item)
		if sum.Count != 1 || !a.sale.UniqueItems {
			text = fmt.Sprintf("%d × %s", sum.Count, text)
		}
		texts = append(texts, text)
	}
	if len(sums) > maxShown {
		texts = append(texts, fmt.Sprintf("%d more", len(sums)-maxShown))
	}
	return cmp.Or(strings.Join(texts, " and "), "nothing")
}
