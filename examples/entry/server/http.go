package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

const maxBody = 4096

// refusal is an error that the API defines.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r refusal) Error() string { return r.Code }

var (
	errEmptyRequest    = refusal{http.StatusBadRequest, "EMPTY_REQUEST", "请求体为空"}
	errMalformedJSON   = refusal{http.StatusBadRequest, "MALFORMED_JSON", "格式错误"}
	errInvalidToken    = refusal{http.StatusUnauthorized, "INVALID_ACCESS_TOKEN", "无效的令牌"}
	errNotOwnCart      = refusal{http.StatusUnauthorized, "NOT_AUTHORIZED_TO_ACCESS_CART", "无权限访问指定的篮子"}
	errAuthFail        = refusal{http.StatusForbidden, "USER_AUTH_FAIL", "用户名或密码错误"}
	errFoodOutOfLimit  = refusal{http.StatusForbidden, "FOOD_OUT_OF_LIMIT", "篮子中食物数量超过了三个"}
	errOutOfStock      = refusal{http.StatusForbidden, "FOOD_OUT_OF_STOCK", "食物库存不足"}
	errOrderOutOfLimit = refusal{http.StatusForbidden, "ORDER_OUT_OF_LIMIT", "每个用户只能下一单"}
	errCartNotFound    = refusal{http.StatusNotFound, "CART_NOT_FOUND", "篮子不存在"}
	errFoodNotFound    = refusal{http.StatusNotFound, "FOOD_NOT_FOUND", "食物不存在"}
)

// request has the fields of every body, and what the URL and the token say.
type request struct {
	Username string `json:"username"`
	Password string `json:"password"`
	CartID   string `json:"cart_id"`
	item

	user       int
	cartInPath string
}

type (
	cartReply struct {
		ID string `json:"cart_id"`
	}
	orderReply struct {
		ID string `json:"id"`
	}
)

// Handler returns the food API.
func (s *Sale) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /login", route(s, func(r request) (session, error) { return s.login(r.Username, r.Password) }))
	mux.Handle("GET /foods", route(s, func(request) ([]Food, error) { return s.listFoods(), nil }))
	mux.Handle("POST /carts", route(s, func(r request) (cartReply, error) { return cartReply{s.newCart(r.user)}, nil }))
	mux.Handle("PATCH /carts/{id}", route(s, func(r request) (struct{}, error) { return struct{}{}, s.add(r.user, r.cartInPath, r.item) }))
	mux.Handle("POST /orders", route(s, func(r request) (orderReply, error) {
		id, err := s.order(r.user, r.CartID)
		return orderReply{id}, err
	}))
	mux.Handle("GET /orders", route(s, func(r request) ([]order, error) { return s.ownOrders(r.user), nil }))
	mux.Handle("GET /admin/orders", route(s, func(r request) ([]order, error) { return s.allOrders(r.user) }))
	return mux
}

// route makes a handler that replies with a function's result, or with its refusal.
func route[Reply any](s *Sale, handle func(request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := call(s, r, handle)
		if refused, ok := errors.AsType[refusal](err); ok {
			reply(w, refused.status, refused)
		} else if r.Method == http.MethodPatch {
			w.WriteHeader(http.StatusNoContent)
		} else {
			reply(w, http.StatusOK, result)
		}
	}
}

// call checks a request's body and token, and then handles it under the lock.
func call[Reply any](s *Sale, r *http.Request, handle func(request) (Reply, error)) (none Reply, err error) {
	parsed := request{cartInPath: r.PathValue("id")}
	if r.Method != http.MethodGet && r.URL.Path != "/carts" {
		if err := decode(r, &parsed); err != nil {
			return none, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	parsed.user = s.tokens[cmp.Or(r.URL.Query().Get("access_token"), r.Header.Get("Access-Token"))]
	if parsed.user == 0 && r.URL.Path != "/login" {
		return none, errInvalidToken
	}
	return handle(parsed)
}

func decode(r *http.Request, into *request) error {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBody)) // a body that is cut short is malformed
	if len(body) == 0 {
		return errEmptyRequest
	}
	if json.Unmarshal(body, into) != nil {
		return errMalformedJSON
	}
	return nil
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
