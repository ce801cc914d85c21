// Package seat is the driver of the ticket API, in which buyers hold seats and order the hold.
// docs/seat-api.md specifies it.
package seat

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/api/contest"
	"flashjudge/api/seat/seatmap"
	"flashjudge/engine"
	"flashjudge/history"
)

// HoldLimit is the most seats that a hold may have.
const HoldLimit = 4

// The steps, as indexes into API.Endpoints.
const (
	Login history.Step = iota
	Areas
	Map
	Hold
	Release
	Order
	Orders
	Admin
)

// API describes the seat API.
var API = &history.API{
	Endpoints: contest.Endpoints("hold_id",
		history.Endpoint{Name: "areas", Kind: history.Browse, Method: http.MethodGet, Path: "/areas",
			Success: http.StatusOK, Reply: "[{id, name, price, seats, available}]"},
		history.Endpoint{Name: "map", Kind: history.Browse, Method: http.MethodGet, Path: "/areas/$item/seats",
			Success: http.StatusOK, Reply: "with the seat map"},
		history.Endpoint{Name: "hold", Kind: history.Reserve, Method: http.MethodPost, Path: "/holds", Body: `{"seat_ids":[$items]}`,
			Success: http.StatusOK, Reply: "{hold_id, expires_in_ms}", IDField: "hold_id"},
		history.Endpoint{Name: "release", Kind: history.Release, Method: http.MethodDelete, Path: "/holds/$reservation",
			Success: http.StatusNoContent},
	),
	Refusals: contest.Refusals(
		history.Refusal{Reason: history.UnknownGroup, Status: http.StatusNotFound, Code: "AREA_NOT_FOUND", Message: "区域不存在"},
		history.Refusal{Reason: history.SoldOut, Status: http.StatusConflict, Code: "SEAT_TAKEN", Message: "座位已被占用"},
		history.Refusal{Reason: history.UnknownItem, Status: http.StatusNotFound, Code: "SEAT_NOT_FOUND", Message: "座位不存在"},
		history.Refusal{Reason: history.TooManyUnits, Status: http.StatusForbidden, Code: "SEAT_OUT_OF_LIMIT", Message: "每次只能选择一至四个座位"},
		history.Refusal{Reason: history.UnknownReservation, Status: http.StatusNotFound, Code: "HOLD_NOT_FOUND", Message: "锁座记录不存在"},
		history.Refusal{Reason: history.NotOwner, Status: http.StatusUnauthorized, Code: "NOT_AUTHORIZED_TO_ACCESS_HOLD", Message: "无权限访问指定的锁座记录"},
		history.Refusal{Reason: history.Expired, Status: http.StatusGone, Code: "HOLD_EXPIRED", Message: "锁座已过期"},
	),
	Policy:   history.Policy{OrdersPerUser: 1, MaxUnits: HoldLimit, ReservationsHoldStock: true},
	ItemNoun: "seat", ReservationNoun: "hold",
	TokenHeader: contest.TokenHeader,
	BadBodies:   contest.BadBodies,
	OddBodies: []string{`{}`, `[]`, `null`,
		`{"username":1,"password":2,"seat_ids":"1","hold_id":1}`,
		`{"username":null,"password":null,"seat_ids":null,"hold_id":null}`,
		`{"username":"","password":"","seat_ids":[0.5],"hold_id":""}`,
	},
}

func readLine(d *jx.Decoder) (history.OrderLine, error) {
	id, err := contest.Int32(d)
	return history.OrderLine{Item: id, Count: 1}, err
}

type driver struct {
	*contest.Driver
	areas map[int32]*area // by id
	// lastAreas is the last correct body of /areas.
	lastAreas atomic.Pointer[parsedAreas]
}

type area struct {
	index  int // in the catalog
	layout *seatmap.Layout
	// lastMap is the last correct binary map.
	lastMap atomic.Pointer[parsedMap]
}

// NewDriver returns the driver of the seat API.
func NewDriver(options api.Options) api.Driver {
	d := &driver{Driver: contest.NewDriver(API, contest.LineFormat{Key: "seat_ids", Read: readLine}, options), areas: map[int32]*area{}}
	for i, a := range options.Catalog.Areas {
		d.areas[a.ID] = &area{index: i, layout: seatmap.NewLayout(a.Seats)}
	}
	return d
}

func (d *driver) NewSession() api.Session { return &session{Session: d.BaseSession(), driver: d} }

type session struct {
	contest.Session
	driver *driver
	// states is what the last map showed.
	states []seatmap.State
}

func (s *session) Clone() api.Session { return &session{Session: s.CloneBase(), driver: s.driver} }

func (s *session) Request(call *api.Call, request *engine.Request) {
	// The most bytes that an area may add to /areas, and a seat to a binary or a JSON map.
	const perArea, perSeat, perJSONSeat = 2 << 10, 16, 256
	if call.Step == Map && len(call.Items) == 0 {
		call.Items = []int32{s.driver.Catalog.Areas[0].ID}
	}
	s.Session.Request(call, request)
	switch {
	case call.Step == Areas:
		request.Limit += perArea * len(s.driver.areas)
	case call.Step == Map && call.Verbose:
		request.Header = append(request.Header, "Accept: application/json\r\n"...)
		request.Limit += perJSONSeat * s.driver.seatCount(call.Items[0])
	case call.Step == Map:
		request.Limit += perSeat * s.driver.seatCount(call.Items[0])
	}
}

func (d *driver) seatCount(areaID int32) int {
	if a := d.areas[areaID]; a != nil {
		return len(d.Catalog.Areas[a.index].Seats)
	}
	return 0
}

func (s *session) Result(call *api.Call, reply *engine.Reply) api.Result {
	switch call.Step {
	case Areas:
		return s.Interpret(call, reply, s.readAreas)
	case Map:
		return s.Interpret(call, reply, s.readMap)
	case Hold:
		return s.Interpret(call, reply, s.readHold)
	}
	return s.Interpret(call, reply, s.ReadShared)
}

var holdKeys = []string{"hold_id", "expires_in_ms"}

func (s *session) readHold(_ *api.Call, reply *engine.Reply) api.Result {
	var millis int32
	err := s.ReadObject(reply.Body, holdKeys, func(d *jx.Decoder, key int) (err error) {
		if key == 0 {
			return s.ReadID(d)
		}
		millis, err = contest.Int32(d)
		return err
	})
	result := api.Result{ID: s.ID(), Err: err}
	// A server may count the time that is left from when it replies.
	took := reply.End - reply.Start
	promised, want := time.Duration(millis)*time.Millisecond, s.driver.Hold
	if promised > want+history.ExpiryGrace || promised < want-took-history.ExpiryGrace {
		result.Mismatch = fmt.Errorf("the server's holds last %v, not %v", promised, want)
	}
	return result
}
