package server

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAPI(t *testing.T) {
	shop := New(NewMemory())
	tokens := map[string]string{}
	for _, user := range []string{"ann", "bob", admin} {
		tokens[user], _ = shop.Login(user, adminPassword)
	}
	checkout := func(user, item string, count int) string {
		cart, err := shop.NewCart(Cart{User: user, Item: item, Count: count})
		if err != nil {
			t.Fatal(err)
		}
		return "POST /carts/" + cart.ID + "/checkout"
	}
	shop.Store.AddStock("hat", 4)
	first := checkout("ann", "hat", 3)
	const order = `{"id":1,"user":"ann","item":"hat","count":3,"state":"unpaid"}`

	for _, step := range []struct {
		user, request, body string
		status              int
		reply               string
	}{
		{"", "POST /login", `{"name":"new","password":"x"}`, 200, `"token"`},
		{"", "POST /login", `{"name":"new","password":"y"}`, 401, "unauthorized"},
		{"", "POST /login", `{`, 400, "bad_request"},
		{"", "POST /carts", `{"item":"hat","count":1}`, 401, "unauthorized"},
		{"ann", "POST /carts", `{"item":"hat","count":0}`, 400, "bad_request"},
		{"ann", "POST /carts", `{"item":"hat","count":4}`, 400, "bad_request"},
		{"ann", "POST /carts", `{"item":"cap","count":1}`, 404, "not_found"},
		{"bob", first, "", 404, "not_found"},
		{"ann", first, "", 200, order},
		{"ann", first, "", 200, order},
		{"ann", checkout("ann", "hat", 2), "", 409, "over_limit"},
		{"bob", checkout("bob", "hat", 2), "", 409, "sold_out"},
		{"", "GET /items/hat", "", 200, `"stock":1}`},
		{"ann", "GET /admin/orders", "", 401, "unauthorized"},
		{"ann", "POST /admin/items", `{"stock":5}`, 401, "unauthorized"},
		{admin, "POST /admin/items", `{"stock":5}`, 200, `"stock":5}`},
		{admin, "POST /admin/items", `{"stock":-1}`, 400, "bad_request"},
		{admin, "GET /admin/orders", "", 200, "[" + order + "]"},
		{admin, "GET /admin/orders?page=2", "", 200, "[]"},
		{admin, "GET /admin/orders?page=0", "", 400, "bad_request"},
		{"bob", "POST /orders/1/cancel", "", 404, "not_found"},
		{"ann", "POST /orders/1/cancel", "", 200, `"state":"cancelled"`},
		{"ann", "POST /orders/1/cancel", "", 409, "wrong_state"},
		{"ann", "POST /orders/1/pay", "", 409, "wrong_state"},
		{"", "GET /items/hat", "", 200, `"stock":4}`},
		{"ann", checkout("ann", "hat", 2), "", 200, `"id":2`},
		{"ann", "POST /orders/2/pay", "", 200, `"state":"paid"`},
		{"ann", "POST /orders/2/cancel", "", 409, "wrong_state"},
	} {
		method, path, _ := strings.Cut(step.request, " ")
		r := httptest.NewRequest(method, path, strings.NewReader(step.body))
		r.Header.Set("Authorization", "Bearer "+tokens[step.user])
		w := httptest.NewRecorder()
		shop.Handler().ServeHTTP(w, r)
		if w.Code != step.status || !strings.Contains(w.Body.String(), step.reply) {
			t.Errorf("%+v: got %d %s", step, w.Code, w.Body)
		}
	}
}
