package contest

import (
	"bytes"
	"slices"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

// strayOrders returns a few of the orders that a reply shows where the API has none: in a refusal,
// under an extra key, after the JSON, or after the body.
func (s *Session) strayOrders(call *api.Call, reply *engine.Reply, listed []history.ListedOrder) []history.ListedOrder {
	endpoint := s.driver.description.Endpoint(call.Step)
	if endpoint.Kind == history.ListAll && call.Probe == 0 {
		return nil // the administrator may see any order
	}
	body := reply.Body
	if reply.Status == endpoint.Success && len(body) > 0 {
		body = bytes.TrimPrefix(bytes.TrimSpace(body), []byte("{")) // with extra keys, a hold itself may look like an order
	}
	return slices.DeleteFunc(append(s.findOrders(body), s.findOrders(reply.Trailing)...), func(stray history.ListedOrder) bool {
		return slices.ContainsFunc(listed, func(o history.ListedOrder) bool { return o.ID == stray.ID })
	})
}

// findOrders returns the first few JSON objects in a text that have the keys of an order.
func (s *Session) findOrders(text []byte) (orders []history.ListedOrder) {
	const maxOrders, maxObjectsInOrder = 6, 12
	if bytes.IndexByte(text, 'l') < 0 { // few replies have the last letter of "total", and one byte is found much faster
		return nil
	}
	var lines []history.OrderLine
	for end, tries := 0, 0; tries < maxOrders; tries++ {
		next := bytes.Index(text[end:], totalKey)
		if next < 0 {
			break
		}
		// The order begins at one of the last few braces before its key.
		start := end + next
		end = start + len(totalKey)
		for range maxObjectsInOrder {
			start = bytes.LastIndexByte(text[:start], '{')
			if start < 0 {
				break
			}
			s.dec.ResetBytes(text[start:])
			if order, err := s.readOrder(&s.dec, false, &lines); err == nil && len(order.Lines) > 0 {
				orders = append(orders, order)
				break
			}
		}
	}
	return orders
}
