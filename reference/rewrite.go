package reference

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"flashjudge/history"
)

// Object is a JSON object whose values are not yet decoded.
type Object map[string]json.RawMessage

// Get decodes a field of an object. It returns zero if the field is missing or of another type.
func Get[T any](o Object, key string) (value T) {
	_ = json.Unmarshal(o[key], &value)
	return value
}

// Set replaces a field of an object.
func Set[T any](o Object, key string, value T) { o[key] = encode(value) }

// encode returns a value as JSON, without escaping markup.
func encode[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // modes encode only strings, integers and valid JSON
	return bytes.TrimSpace(out.Bytes())
}

// Rewrite lets a mode change a JSON reply. It skips a reply that is null or not a T, which another mode
// may have produced.
func Rewrite[T any](c *Call, change func(reply T)) {
	var reply *T
	if json.Unmarshal(c.Reply, &reply) == nil && reply != nil {
		change(*reply)
		c.Reply = append(c.Reply[:0], encode(reply)...)
	}
}

// RewriteOrders lets a mode change each order, if the reply is an order list.
func RewriteOrders(c *Call, change func(order Object)) {
	if c.SucceededAt(history.ListOwn) || c.SucceededAt(history.ListAll) {
		Rewrite(c, func(orders []Object) {
			for _, order := range orders {
				change(order)
			}
		})
	}
}

// hideOrders removes some users' orders from the reply, if it is the administrator's list.
func hideOrders(c *Call, hidden func(user int32) bool) {
	var orders []Object
	if c.SucceededAt(history.ListAll) && json.Unmarshal(c.Reply, &orders) == nil {
		orders = slices.DeleteFunc(orders, func(o Object) bool { return hidden(Get[int32](o, "user_id")) })
		c.Reply = append(c.Reply[:0], encode(orders)...)
	}
}

// renameOrders gives each order the id that name returns when the order is first seen.
func renameOrders(name func(c *Call, id string) string) Handler {
	var names SyncMap[string, string]
	return func(c *Call) {
		rename := func(order Object) {
			id := Get[string](order, "id")
			Set(order, "id", names.Update(id, func(known string) string {
				if known != "" {
					return known
				}
				return name(c, id)
			}))
		}
		if c.SucceededAt(history.Order) {
			Rewrite(c, rename)
		}
		RewriteOrders(c, rename)
	}
}

// CacheReplies returns a middleware that repeats each successful browse reply until it is maxAge old.
// cacheOf says which cache a call uses, or false for none.
func CacheReplies(maxAge time.Duration, cacheOf func(c *Call) (cache int, ok bool)) Middleware {
	type key struct {
		cache           int
		id, contentType string
	}
	type entry struct {
		body []byte
		made time.Time
	}
	return OnReplyWith(func(*Env) Handler {
		var entries SyncMap[key, entry]
		return func(c *Call) {
			cache, ok := cacheOf(c)
			if !ok || !c.SucceededAt(history.Browse) {
				return
			}
			cached := entries.Update(key{cache, string(c.ID), c.ContentType}, func(old entry) entry {
				if old.body == nil || time.Since(old.made) > maxAge {
					return entry{bytes.Clone(c.Reply), time.Now()}
				}
				return old
			})
			c.Reply = append(c.Reply[:0], cached.body...)
		}
	})
}
