package engine

import "bytes"

// headerCache holds the headers of recent replies, indexed by reply size. A server repeats a few
// headers, and a reply with the same size and header as an earlier one needs no parsing.
type headerCache [64]cachedHeader

type cachedHeader struct {
	text   []byte
	size   int // of the whole reply
	status int
	fields []byte // as in Reply.Header
}

// lookup returns the cached header and the body of a reply that arrived in one piece, or nil.
func (h *headerCache) lookup(reply []byte, wantFields bool) (seen *cachedHeader, body []byte) {
	seen = &h[len(reply)%len(h)]
	if len(reply) == 0 || seen.size != len(reply) || wantFields != (len(seen.fields) > 0) || !bytes.HasPrefix(reply, seen.text) {
		return nil, nil
	}
	return seen, reply[len(seen.text):]
}

// store caches the header of a complete reply that is not chunked.
func (h *headerCache) store(reply []byte, parsed *Reply) {
	seen := &h[len(reply)%len(h)]
	*seen = cachedHeader{
		text:   append(seen.text[:0], reply[:len(reply)-len(parsed.Body)]...),
		size:   len(reply),
		status: parsed.Status,
		fields: append(seen.fields[:0], parsed.Header...),
	}
}
