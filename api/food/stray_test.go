package food

import (
	"hash/crc32"
	"net/http"
	"slices"
	"testing"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

// strayOwners returns the user_id of each order that a reply shows outside a list.
func strayOwners(step history.Step, status int, body, trailing string) (owners []int32) {
	hash := func(id []byte) uint64 { return uint64(crc32.ChecksumIEEE(id)) }
	s := NewDriver(api.Options{Nodes: 1, HashID: hash}).NewSession()
	for _, order := range s.Result(&api.Call{Step: step}, &engine.Reply{Status: status, Body: []byte(body), Trailing: []byte(trailing)}).StrayOrders {
		owners = append(owners, order.User)
	}
	return owners
}

const (
	orderOf7 = `{"id":"a","user_id":7,"items":[{"food_id":1,"count":1},{"food_id":2,"count":2}],"total":9}`
	orderOf8 = `{"total":1, "id":"b", "items":[{"food_id":1,"count":1}], "user_id":8}`
)

func TestOrdersAreFoundAnywhereInAReply(t *testing.T) {
	const refusal = `{"code":"INVALID_ACCESS_TOKEN","message":"无效的令牌"}`
	for name, c := range map[string]struct {
		step           history.Step
		status         int
		body, trailing string
		want           []int32
	}{
		"after a refusal":                  {Cart, http.StatusUnauthorized, refusal + "[" + orderOf7 + "," + orderOf8 + "]", "", []int32{7, 8}},
		"after the body":                   {Add, http.StatusNoContent, "", "[" + orderOf8, []int32{8}},
		"under an extra key":               {Order, http.StatusOK, `{"id":"x","debug":{"last":` + orderOf7 + `}}`, "", []int32{7}},
		"in an error page":                 {Order, http.StatusInternalServerError, "<pre>{ " + orderOf7 + "</pre>", "", []int32{7}},
		"after a list":                     {Orders, http.StatusOK, "[]\n[" + orderOf7 + "]", "", []int32{7}},
		"not the list itself":              {Orders, http.StatusOK, "[" + orderOf7 + "]", "", nil},
		"not a reply with an order's keys": {Order, http.StatusOK, " " + orderOf7, "", nil},
		"not an empty cart":                {Cart, http.StatusOK, `{"cart_id":"1","cart":{"id":"1","items":[],"total":0}}`, "", nil},
		"not for the administrator":        {Admin, http.StatusOK, "[]" + orderOf7, "", nil},
	} {
		if got := strayOwners(c.step, c.status, c.body, c.trailing); !slices.Equal(got, c.want) {
			t.Errorf("%s: found the orders of %v", name, got)
		}
	}
}

func FuzzAnOrderIsFoundAfterAnyBody(f *testing.F) {
	f.Add(`{"total":{{{"total"`)
	f.Add(orderOf8)
	f.Fuzz(func(t *testing.T, body string) {
		if got := strayOwners(Cart, http.StatusForbidden, body, orderOf7); !slices.Contains(got, 7) {
			t.Fatalf("found the orders of %v", got)
		}
	})
}
