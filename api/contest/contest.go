// Package contest is what the built-in APIs have in common: they follow the conventions of the
// Ele.me 2015 contest for logging in, ordering, listing orders and refusing.
package contest

import (
	"net/http"

	"flashjudge/history"
)

// Where a request may carry its token.
const (
	TokenParam  = "access_token"
	TokenHeader = "Access-Token"
)

// Endpoints returns an API's own endpoints, between the login and those for orders. idField is the
// name of a reservation's id in JSON.
func Endpoints(idField string, own ...history.Endpoint) []history.Endpoint {
	all := []history.Endpoint{{
		Name: "login", Kind: history.Login, Method: http.MethodPost, Path: "/login", Body: `{"username":$name,"password":$password}`,
		Success: http.StatusOK, Reply: "{user_id, username, access_token}", IDField: "access_token",
	}}
	all = append(all, own...)
	return append(all, history.Endpoint{
		Name: "order", Kind: history.Order, Method: http.MethodPost, Path: "/orders", Body: `{"` + idField + `":$reservation}`,
		Success: http.StatusOK, Reply: "{id}", IDField: "id",
	}, history.Endpoint{
		Name: "orders", Kind: history.ListOwn, Method: http.MethodGet, Path: "/orders",
		Success: http.StatusOK, Reply: "with a list of orders",
	}, history.Endpoint{
		Name: "admin", Kind: history.ListAll, Method: http.MethodGet, Path: "/admin/orders",
		Success: http.StatusOK, Reply: "with a list of orders",
	})
}

// Refusals returns the refusals of every built-in API, followed by an API's own.
func Refusals(own ...history.Refusal) []history.Refusal {
	return append([]history.Refusal{
		{Reason: history.EmptyBody, Status: http.StatusBadRequest, Code: "EMPTY_REQUEST", Message: "请求体为空"},
		{Reason: history.MalformedBody, Status: http.StatusBadRequest, Code: "MALFORMED_JSON", Message: "格式错误"},
		{Reason: history.InvalidToken, Status: http.StatusUnauthorized, Code: "INVALID_ACCESS_TOKEN", Message: "无效的令牌"},
		{Reason: history.WrongPassword, Status: http.StatusForbidden, Code: "USER_AUTH_FAIL", Message: "用户名或密码错误"},
		{Reason: history.OverLimit, Status: http.StatusForbidden, Code: "ORDER_OUT_OF_LIMIT", Message: "每个用户只能下一单"},
	}, own...)
}

// RefusalBody returns a refusal as JSON.
func RefusalBody(r history.Refusal) string {
	return `{"code":"` + r.Code + `","message":"` + r.Message + `"}`
}

// BadBodies must be refused by every endpoint that takes a body. Format 1 histories store an index
// into them, so new ones go last.
var BadBodies = []string{"", "not a json request", "username=someone&password=something"}
