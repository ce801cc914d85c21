package engine

import "bytes"

// headerCache holds the headers of recent replies, indexed by reply size. A server repeats a few
// headers, and a reply with the same size and header as an earlier one needs no parsing.
type headerCache [64]cachedHeader

type cachedHeader struct {
	text   []byte
	size   int // of the whole reply
	status int
}

// lookup returns the status and body of a reply that arrived in one piece, if its header is cached.
func (h *headerCache) lookup(reply []byte) (status int, body []byte, known bool) {
	seen := &h[len(reply)%len(h)]
	if len(reply) == 0 || seen.size != len(reply) {
		return 0, nil, false
	}
	body, known = bytes.CutPrefix(reply, seen.text)
	return seen.status, body, known
}

// store caches the header of a complete reply that is not chunked.
func (h *headerCache) store(reply []byte, status int, body []byte) {
	seen := &h[len(reply)%len(h)]
	*seen = cachedHeader{append(seen.text[:0], reply[:len(reply)-len(body)]...), len(reply), status}
}
