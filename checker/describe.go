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
	history.EditedToken: " (token made from a real one)",
	history.BadLogin:    " (wrong name or password)",
	history.NotAdmin:    " (as a buyer)",
}

func probeRemark(op *history.Op) string {
	if op.Probe == history.BadLogin && op.NearMiss() != 0 {
		return " (" + op.NearMiss().String() + ")"
	}
	return probeRemarks[op.Probe]
}

func (a *Analysis) itemNoun() string        { return cmp.Or(a.API.ItemNoun, "item") }
func (a *Analysis) reservationNoun() string { return cmp.Or(a.API.ReservationNoun, "purchase") }

// ItemName names an item as the server does, as in "food 7".
func (a *Analysis) ItemName(id int32) string {
	if a.Shop != nil && id >= 1 && int(id) <= len(a.Shop.Items) {
		return a.itemNoun() + " " + a.Shop.Items[id-1].Name
	}
	return fmt.Sprintf("%s %d", a.itemNoun(), id)
}

func capitalize(word string) string {
	first, size := utf8.DecodeRuneInString(word)
	return string(unicode.ToUpper(first)) + word[size:]
}

// Describe puts a request into words. The history has no ids, so a reservation is named by its number.
func (a *Analysis) Describe(op *history.Op) string {
	if a.API.FromFile {
		return a.describeFromFile(op)
	}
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
	return text + probeRemark(op)
}

// describeFromFile gives a step as the API file writes it, and the purchase that it was part of.
func (a *Analysis) describeFromFile(op *history.Op) string {
	text := "the administrator's read"
	if int(op.Step) < len(a.API.Endpoints) {
		e := a.API.Endpoint(op.Step)
		text = e.Name
		if e.Method != "" {
			text = e.Method + " " + e.Path
		}
	}
	if op.IsCounted() && op.Purchase != 0 {
		owner := ""
		if op.Probe == history.ForeignID {
			owner = fmt.Sprintf("user %d's ", op.Owner())
		}
		text += fmt.Sprintf(" {%spurchase %d: %d × %s}", owner, op.Purchase, op.Count(), a.ItemName(op.Item()))
	}
	return text + probeRemark(op)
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
		text := a.ItemName(sum.Item)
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
