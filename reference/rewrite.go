package reference

import (
	"bytes"
	"encoding/json"
	"slices"

	"flashjudge/internal/wire"
)

// ListedOrder is an entry of an order list, in any sale.
type ListedOrder struct {
	ID      string          `json:"id"`
	UserID  int32           `json:"user_id"`
	Items   json.RawMessage `json:"items,omitempty"`
	SeatIDs json.RawMessage `json:"seat_ids,omitempty"`
	Total   int64           `json:"total"`
}

type loginReply struct {
	UserID   int32  `json:"user_id"`
	Username string `json:"username"`
	Token    string `json:"access_token"`
}

type orderReply struct {
	ID string `json:"id"`
}

// SucceededAt reports whether the call was this step, and succeeded.
func (c *Call) SucceededAt(step wire.Step) bool { return c.Step == step && c.Succeeded() }

// Rewrite lets a mode change a JSON reply. It leaves alone one that is not a T, as another mode
// may have made it.
func Rewrite[T any](c *Call, change func(reply *T)) {
	var reply T
	if json.Unmarshal(c.Reply, &reply) != nil {
		return
	}
	change(&reply)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(reply) == nil {
		c.Reply = append(c.Reply[:0], bytes.TrimSpace(out.Bytes())...)
	}
}

// RewriteOrders lets a mode change each order, if the reply is an order list.
func RewriteOrders(c *Call, change func(order *ListedOrder)) {
	if c.SucceededAt(wire.Orders) || c.SucceededAt(wire.Admin) {
		Rewrite(c, func(orders *[]ListedOrder) {
			for i := range *orders {
				change(&(*orders)[i])
			}
		})
	}
}

// hideOrders takes some users' orders out of the reply, if it is the administrator's list.
func hideOrders(c *Call, hidden func(user int32) bool) {
	if c.SucceededAt(wire.Admin) {
		Rewrite(c, func(orders *[]ListedOrder) {
			*orders = slices.DeleteFunc(*orders, func(o ListedOrder) bool { return hidden(o.UserID) })
		})
	}
}

// renameOrders gives each order the id that name returns when the order is first seen.
func renameOrders(name func(c *Call, id string) string) Handler {
	var names SyncMap[string, string]
	return func(c *Call) {
		rename := func(id *string) {
			*id = names.Update(*id, func(known string) string {
				if known != "" {
					return known
				}
				return name(c, *id)
			})
		}
		if c.SucceededAt(wire.Order) {
			Rewrite(c, func(reply *orderReply) { rename(&reply.ID) })
		}
		RewriteOrders(c, func(order *ListedOrder) { rename(&order.ID) })
	}
}
