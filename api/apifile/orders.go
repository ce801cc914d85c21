package apifile

import (
	"slices"
)

// OrderSource describes the section orders.
type OrderSource struct {
	// AsBuyer says that each buyer lists their own orders, with Admin.OrdersOf.
	AsBuyer bool
	// PerItem says that the list is read once for each item.
	PerItem bool
	// IsHTTP is set unless it is SQL or a command. IsPaged is set if it uses {{page}}, {{offset}} or {{cursor}}.
	IsHTTP, IsPaged bool
	// HasUserKey says that Session.UserKey gives what a row has as its User.
	HasUserKey bool
	// Cancelled are the states that hold no stock, and Paid those that mean paid.
	Cancelled, Paid []string

	step              *step
	rows, lines, next *source
	fields            [len(rowFields)]*source
	hasOK             bool
	firstPage         int
}

// rowFields are in the order of Row's.
var rowFields = [...]string{"id", "user", "item", "count", "state", "seat"}

// The indexes of rowFields that lines changes the meaning of.
const (
	rowItem  = 2
	rowCount = 3
	rowSeat  = 5
)

// compileOrders takes the variables of admin's steps, and those of a buyer's.
func (c *compiler) compileOrders(n *node, admin, buyer variables) {
	if key := n.get("user_key"); key != nil {
		c.visible = buyer
		c.forWorker = true
		c.userKey = c.compileText(key, "user_key")
		c.forWorker = false
		if c.userKey.isConstant() {
			c.fail(key, `user_key must differ between users; write a template such as "{{user.name}}"`)
		}
	}
	if c.bundle != nil {
		return
	}
	for _, key := range n.Keys {
		c.lines["orders."+key.Text] = key.Line
	}
	o := &OrderSource{
		IsHTTP: n.get("sql") == nil && n.get("run") == nil, HasUserKey: n.get("user_key") != nil, hasOK: n.get("ok") != nil,
		Cancelled: c.compileStates(n.get("cancelled")), Paid: c.compileStates(n.get("paid")),
	}
	c.Orders = o
	keys := []string{"user_key", "cancelled", "paid"}
	c.visible = admin
	if o.IsHTTP {
		keys = slices.Concat(keys, rowFields[:], []string{"rows", "lines", "next", "as", "first_page"})
		if as := n.get("as"); as != nil {
			o.AsBuyer = c.scalar(as, "as") == "buyer"
			if o.AsBuyer {
				c.visible = buyer
			} else if as.Text != "admin" {
				c.fail(as, "as must be buyer or admin")
			}
		}
		c.visible = c.visible.with(variables{"page": own(pageVar), "offset": own(offsetVar), "cursor": own(cursorVar)})
	}
	clear(c.used)
	o.step = c.compileStep(n, stepRules{section: "orders", name: "orders", readOnly: true, extraKeys: keys, isBuyers: o.AsBuyer})
	for v := range c.used {
		o.PerItem = o.PerItem || v.scope == itemScope
	}
	if o.IsHTTP {
		c.compileList(n, o)
	}
}

func (c *compiler) compileStates(n *node) (states []string) {
	for _, state := range n.list() {
		states = append(states, c.setting(state, "a state"))
	}
	return states
}

func (c *compiler) compileList(n *node, o *OrderSource) {
	optional := func(key string) *source {
		if n.get(key) == nil {
			return nil
		}
		return c.compileSource(n.get(key))
	}
	o.rows, o.lines, o.next = optional("rows"), optional("lines"), optional("next")
	for i, key := range rowFields {
		o.fields[i] = optional(key)
	}
	o.firstPage = c.number(n, "first_page", 0, maxPages, 1)
	usesCursor := c.used[own(cursorVar)]
	o.IsPaged = usesCursor || c.used[own(pageVar)] || c.used[own(offsetVar)]
	switch {
	case o.rows == nil:
		c.fail(n, "an HTTP list needs `rows`, the source of its array, such as `rows: $.orders`, or `rows: $` if that is the whole reply")
	case o.fields == [len(rowFields)]*source{} && !o.AsBuyer && !o.PerItem:
		c.fail(n, "an HTTP list needs a source for some of id, user, item, count, state and seat, such as `id: $.id`")
	case usesCursor && o.next == nil:
		c.fail(n, "a list that uses {{cursor}} needs `next`, the source of the next cursor")
	case o.next != nil && !usesCursor:
		c.fail(n.get("next"), "next gives {{cursor}}, which the request does not use; add it, as in ?after={{cursor}}")
	case o.fields[slices.Index(rowFields[:], "state")] == nil && (o.Cancelled != nil || o.Paid != nil):
		c.fail(n, "cancelled and paid list values of `state`, which has no source; add one such as `state: $.status`")
	}
}
