package shop

import (
	"slices"
	"strings"
	"testing"
)

func TestAnOrderIsNotFoundByChance(t *testing.T) {
	for _, c := range []struct {
		order knownOrder
		words string
		want  bool
	}{
		{knownOrder{id: "7", userKey: "ann@example.com"}, "id 7 user ann@example.com", true},
		{knownOrder{id: "7", userKey: "ann@example.com"}, "stock 7", false},
		{knownOrder{id: "7", userKey: "ann@example.com"}, "id 77 user ann@example.com", false},
		{knownOrder{id: "7", userKey: "12"}, "stock 7 price 12", false},
		{knownOrder{id: "order_01J9ZQ4K7M2X", userKey: "12"}, "id order_01J9ZQ4K7M2X user 12", true},
		{knownOrder{id: "order_01J9ZQ4K7M2X"}, "id order_01J9ZQ4K7M2X", false},
	} {
		if got := c.order.isShownIn(slices.Sorted(strings.FieldsSeq(c.words))); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}
