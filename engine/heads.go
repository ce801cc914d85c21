package engine

import "bytes"

// heads remembers how some recent replies began. A server gives the same few heads over and over,
// and a reply as long as one that was parsed, with the same head, needs no parsing.
type heads [64]head

type head struct {
	text   []byte
	size   int // of the whole reply
	status int
}

// recall returns the status and body of a reply that arrived in one piece, if its head is known.
func (h *heads) recall(reply []byte) (status int, body []byte, known bool) {
	seen := &h[len(reply)%len(h)]
	if len(reply) == 0 || seen.size != len(reply) {
		return 0, nil, false
	}
	body, known = bytes.CutPrefix(reply, seen.text)
	return seen.status, body, known
}

// remember keeps the head of a whole reply that ends with its body, unchunked.
func (h *heads) remember(reply []byte, status int, body []byte) {
	seen := &h[len(reply)%len(h)]
	*seen = head{append(seen.text[:0], reply[:len(reply)-len(body)]...), len(reply), status}
}
