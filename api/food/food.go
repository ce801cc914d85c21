// Package food is the driver of the contest's API, in which buyers put foods in a cart and order it.
// docs/food-api.md specifies it.
package food

import (
	"net/http"
	"sync/atomic"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/api/contest"
	"flashjudge/engine"
	"flashjudge/history"
)

// CartLimit is the most units that a cart may hold.
const CartLimit = 3

// The steps, as indexes into API.Endpoints.
const (
	Login history.Step = iota
	Foods
	Cart
	Add
	Order
	Orders
	Admin
)

// API describes the food API.
var API = &history.API{
	Endpoints: contest.Endpoints("cart_id",
		history.Endpoint{Name: "foods", Kind: history.Browse, Method: http.MethodGet, Path: "/foods",
			Success: http.StatusOK, Reply: "[{id, price, stock}]"},
		history.Endpoint{Name: "cart", Kind: history.Reserve, Method: http.MethodPost, Path: "/carts",
			Success: http.StatusOK, Reply: "{cart_id}", IDField: "cart_id"},
		history.Endpoint{Name: "add", Kind: history.Amend, Method: http.MethodPatch, Path: "/carts/$reservation",
			Body: `{"food_id":$item,"count":$count}`, Success: http.StatusNoContent},
	),
	Refusals: contest.Refusals(
		history.Refusal{Reason: history.NotOwner, Status: http.StatusUnauthorized, Code: "NOT_AUTHORIZED_TO_ACCESS_CART", Message: "无权限访问指定的篮子"},
		history.Refusal{Reason: history.TooManyUnits, Status: http.StatusForbidden, Code: "FOOD_OUT_OF_LIMIT", Message: "篮子中食物数量超过了三个"},
		history.Refusal{Reason: history.SoldOut, Status: http.StatusForbidden, Code: "FOOD_OUT_OF_STOCK", Message: "食物库存不足"},
		history.Refusal{Reason: history.UnknownReservation, Status: http.StatusNotFound, Code: "CART_NOT_FOUND", Message: "篮子不存在"},
		history.Refusal{Reason: history.UnknownItem, Status: http.StatusNotFound, Code: "FOOD_NOT_FOUND", Message: "食物不存在"},
	),
	Policy:   history.Policy{OrdersPerUser: 1, MaxUnits: CartLimit},
	ItemNoun: "food", ReservationNoun: "cart",
	TokenHeader: contest.TokenHeader,
	BadBodies:   contest.BadBodies,
	OddBodies: []string{`{}`, `[]`, `null`,
		`{"username":1,"password":2,"food_id":"1","count":"1","cart_id":1}`,
		`{"username":null,"password":null,"food_id":null,"count":null,"cart_id":null}`,
		`{"username":"","password":"","food_id":1.5,"count":0.5,"cart_id":""}`,
	},
}

var lineKeys = []string{"food_id", "count"}

func readLine(d *jx.Decoder) (line history.OrderLine, err error) {
	err = contest.Object(d, lineKeys, len(lineKeys), func(d *jx.Decoder, key int) (err error) {
		if key == 0 {
			line.Item, err = contest.Int32(d)
		} else {
			line.Count, err = contest.Int32(d)
		}
		return err
	})
	return line, err
}

type driver struct {
	*contest.Driver
	index map[int32]int // of each food in the catalog
	// menus has, for each node, the last correct body of /foods that was parsed.
	menus []atomic.Pointer[menuTemplate]
}

// NewDriver returns the driver of the food API.
func NewDriver(options api.Options) api.Driver {
	d := &driver{
		Driver: contest.NewDriver(API, contest.LineFormat{Key: "items", Read: readLine}, options),
		index:  map[int32]int{},
		menus:  make([]atomic.Pointer[menuTemplate], options.Nodes),
	}
	for i, food := range options.Catalog.Foods {
		d.index[food.ID] = i
	}
	return d
}

func (d *driver) NewSession() api.Session { return &session{d.BaseSession(), d} }

type session struct {
	contest.Session
	driver *driver
}

func (s *session) Clone() api.Session { return &session{s.CloneBase(), s.driver} }

func (s *session) Request(call *api.Call, request *engine.Request) {
	const bytesPerFood = 1 << 10 // in /foods, extra keys included
	if call.Step == Add && len(call.Items) == 0 {
		call.Items = []int32{s.driver.Catalog.Foods[0].ID}
	}
	s.Session.Request(call, request)
	if call.Step == Foods {
		request.Limit += bytesPerFood * len(s.driver.Catalog.Foods)
	}
}

func (s *session) Result(call *api.Call, reply *engine.Reply) api.Result {
	if call.Step == Foods {
		return s.Interpret(call, reply, s.readMenu)
	}
	return s.Interpret(call, reply, s.ReadShared)
}
