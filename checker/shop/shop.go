// Package shop has the rules of a shop that an API file describes.
package shop

import (
	"flashjudge/checker"
	"flashjudge/checker/seat"
	"flashjudge/history"
)

// The rules of this scenario, in addition to the shared ones.
var (
	OverLimit = &checker.Rule{Name: "over-limit", Severity: checker.Violation, Impact: checker.BreaksOrders,
		Fires: "a user certainly held more units of an item at one moment than the API file's `limit`",
		Cause: "The server counts a user's orders, then stores the new one in a separate step, or it locks the session and not the user.",
		Fix:   "Count the user's units and store the order in one atomic step, under a lock or a unique key on the user and the item."}
	WrongStock = &checker.Rule{Name: "wrong-stock", Severity: checker.Violation, Impact: checker.BreaksService,
		Fires: "an item's stock is not what it started with, less its live orders. On an item that the run did not create, which others may be buying, it is a warning",
		Cause: "The stock is read and written back in separate steps, or a replayed or refused order takes units.",
		Fix:   "Change the stock by a relative update, in the transaction that stores the order."}
)

// Sale is the scenario of an API file.
var Sale = &checker.Sale{
	Rules:    []*checker.Rule{checker.Oversold, OverLimit, seat.SoldTwice, WrongStock, checker.Undersold},
	Omits:    []*checker.Rule{checker.API, checker.WrongMessage, checker.Access, checker.FalseRefusal, checker.WeakToken, checker.Fragile},
	TestedBy: func(*history.Op) []*checker.Rule { return nil },
	NewModel: checker.Counted.NewModel,
}
