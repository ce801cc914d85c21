package wire

import "net/http"

// Refusal is a "no" that an API defines. The zero value is no refusal.
// Histories store its number, so new refusals go last.
type Refusal uint8

// The refusals of all sales.
const (
	EmptyRequest Refusal = iota + 1
	MalformedJSON
	InvalidToken
	AuthFail
	OrderOutOfLimit
	NotYourCart
	FoodOutOfLimit
	FoodOutOfStock
	CartNotFound
	FoodNotFound
	AreaNotFound
	SeatTaken
	SeatNotFound
	SeatOutOfLimit
	HoldNotFound
	NotYourHold
	HoldExpired
	RefusalCount
)

var refusals = [RefusalCount]struct {
	status        int
	code, message string
}{
	EmptyRequest:    {http.StatusBadRequest, "EMPTY_REQUEST", "请求体为空"},
	MalformedJSON:   {http.StatusBadRequest, "MALFORMED_JSON", "格式错误"},
	InvalidToken:    {http.StatusUnauthorized, "INVALID_ACCESS_TOKEN", "无效的令牌"},
	AuthFail:        {http.StatusForbidden, "USER_AUTH_FAIL", "用户名或密码错误"},
	OrderOutOfLimit: {http.StatusForbidden, "ORDER_OUT_OF_LIMIT", "每个用户只能下一单"},
	NotYourCart:     {http.StatusUnauthorized, "NOT_AUTHORIZED_TO_ACCESS_CART", "无权限访问指定的篮子"},
	FoodOutOfLimit:  {http.StatusForbidden, "FOOD_OUT_OF_LIMIT", "篮子中食物数量超过了三个"},
	FoodOutOfStock:  {http.StatusForbidden, "FOOD_OUT_OF_STOCK", "食物库存不足"},
	CartNotFound:    {http.StatusNotFound, "CART_NOT_FOUND", "篮子不存在"},
	FoodNotFound:    {http.StatusNotFound, "FOOD_NOT_FOUND", "食物不存在"},
	AreaNotFound:    {http.StatusNotFound, "AREA_NOT_FOUND", "区域不存在"},
	SeatTaken:       {http.StatusConflict, "SEAT_TAKEN", "座位已被占用"},
	SeatNotFound:    {http.StatusNotFound, "SEAT_NOT_FOUND", "座位不存在"},
	SeatOutOfLimit:  {http.StatusForbidden, "SEAT_OUT_OF_LIMIT", "每次只能选择一至四个座位"},
	HoldNotFound:    {http.StatusNotFound, "HOLD_NOT_FOUND", "锁座记录不存在"},
	NotYourHold:     {http.StatusUnauthorized, "NOT_AUTHORIZED_TO_ACCESS_HOLD", "无权限访问指定的锁座记录"},
	HoldExpired:     {http.StatusGone, "HOLD_EXPIRED", "锁座已过期"},
}

// Status returns the HTTP status that the refusal comes with.
func (r Refusal) Status() int { return refusals[r].status }

// Code returns the "code" of the refusal's body.
func (r Refusal) Code() string { return refusals[r].code }

// Message returns the "message" of the refusal's body.
func (r Refusal) Message() string { return refusals[r].message }

// Body returns the refusal as JSON.
func (r Refusal) Body() string {
	return `{"code":"` + r.Code() + `","message":"` + r.Message() + `"}`
}

// FindRefusal returns the refusal with this status and code, or zero.
func FindRefusal(status int, code []byte) Refusal {
	for r := Refusal(1); r < RefusalCount; r++ {
		if refusals[r].status == status && refusals[r].code == string(code) {
			return r
		}
	}
	return 0
}
