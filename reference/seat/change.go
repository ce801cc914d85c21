package seat

import (
	"strconv"
	"strings"
)

// The kinds of change that cache.lua knows.
const (
	claimSeats = "claim" // all or none, unless one is taken
	freeSeats  = "free"  // those that bear the tag
	sellSeats  = "sell"
)

// soldUntil is forever on Redis's clock. Lua's numbers hold it exactly.
const soldUntil = 1 << 52

// change is a request to the cache and, once made, news for every node.
type change struct {
	kind    string
	key     holdKey
	expires int64 // in ms on Redis's clock
	seats   seatSet
}

func (c change) String() string {
	text := appendField(append(make([]byte, 0, 80), c.kind...), " ", int64(c.key))
	text = appendField(text, " ", c.expires)
	for _, index := range c.seats.all() {
		text = appendField(text, " ", int64(index))
	}
	return string(text)
}

// parseChange reads what String wrote, for a venue of so many seats.
func parseChange(line string, seats int) (c change, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 4 {
		return c, false
	}
	c.kind = fields[0]
	for i, field := range fields[1:] {
		n, err := strconv.ParseUint(field, 10, 63)
		switch {
		case err != nil, i > 1 && n >= uint64(seats):
			return c, false
		case i == 0:
			c.key = holdKey(n)
		case i == 1:
			c.expires = int64(n)
		default:
			c.seats.add(int32(n))
		}
	}
	return c, true
}
