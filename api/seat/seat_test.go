package seat

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

func newTestSession() api.Session {
	areas := []dataset.Area{
		{ID: 1, Name: "Front", Price: 9, Seats: []dataset.Seat{{ID: 1}, {ID: 2, X: 1}}},
		{ID: 5, Name: "Back", Price: 4, Seats: []dataset.Seat{{ID: 3, Y: 9}}},
	}
	s := NewDriver(api.Options{Catalog: dataset.Catalog{Areas: areas}, Hold: 5 * time.Second, Nodes: 1}).NewSession()
	s.Reset(dataset.User{ID: 7, Name: `a"b`, Password: "p\n"})
	return s
}

func answer(s api.Session, step history.Step, status int, body string) api.Result {
	return s.Result(&api.Call{Step: step, CheckMessage: true}, &engine.Reply{Status: status, Body: []byte(body)})
}

func TestCallsBecomeRequests(t *testing.T) {
	s := newTestSession()
	answer(s, Login, http.StatusOK, `{"user_id":7,"username":"a\"b","access_token":"t&1"}`)
	for want, call := range map[string]api.Call{
		`POST /login {"username":"a\"b","password":"p\n"}`:      {Step: Login},
		`GET /areas/1/seats?access_token=t%261`:                 {Step: Map},
		`GET /areas/5/seats Access-Token: t&1`:                  {Step: Map, Items: []int32{5}, TokenInHeader: true},
		`POST /holds?access_token=t%261 {"seat_ids":[3,1]}`:     {Step: Hold, Items: []int32{3, 1}},
		`POST /holds?access_token=t%261 not JSON`:               {Step: Hold, Body: new("not JSON")},
		`DELETE /holds/a%2Fb%3F`:                                {Step: Release, Reservation: "a/b?", Token: new("")},
		`POST /orders?access_token=forged {"hold_id":"\"x\\y"}`: {Step: Order, Reservation: `"x\y`, Token: new("forged")},
	} {
		var r engine.Request
		s.Request(&call, &r)
		if got := strings.TrimSpace(r.Method + " " + string(r.Path) + " " + string(r.Header) + string(r.Body)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRepliesBecomeResults(t *testing.T) {
	for _, c := range []struct {
		status                 int
		body                   string
		reason                 history.Reason
		mismatch, wrongMessage bool
	}{
		{status: 200, body: `{"hold_id":"h","expires_in_ms":5000}`},
		{status: 200, body: `{"hold_id":"h","expires_in_ms":9000}`, mismatch: true},
		{status: 200, body: `{"hold_id":"h"}`, reason: history.BadReply},
		{status: 409, body: `{"code":"SEAT_TAKEN","message":"座位已被占用"}`, reason: history.SoldOut},
		{status: 409, body: `{"code":"SEAT_TAKEN","message":"taken"}`, reason: history.SoldOut, wrongMessage: true},
		{status: 403, body: `{"code":"SEAT_TAKEN"}`, reason: history.BadStatus},
		{status: 302, reason: history.Redirect},
	} {
		got := answer(newTestSession(), Hold, c.status, c.body)
		if got.Reason != c.reason || (got.Mismatch != nil) != c.mismatch || got.WrongMessage != c.wrongMessage || (string(got.ID) == "h") != (c.reason == 0) {
			t.Errorf("%d %s: got %+v", c.status, c.body, got)
		}
	}
}

func TestAreasAreComparedWithTheDataset(t *testing.T) {
	const back = `{"id":5,"name":"Back","price":4,"seats":1,"available":0},`
	const right = `[` + back + `{"id":1,"name":"Front","price":9,"seats":2,"available":2}]`
	s := newTestSession()
	if got := answer(s, Areas, http.StatusOK, right); got.Mismatch != nil || !slices.Equal(got.Stock, []int64{2, 0}) {
		t.Fatalf("got %+v", got)
	}
	for change, want := range map[[2]string]string{
		{`"id":5`, `"id":6`}:               "area 6 is not in the dataset",
		{back, back + back}:                "area 5 is listed twice",
		{back, ""}:                         "area 5 is missing",
		{`"price":9`, `"price":8`}:         `area 1 should be "Front"`,
		{`"available":2`, `"available":3`}: "3 seats available out of 2",
		{`"seats":2`, `"seats":"2"`}:       `"seats": expected an integer`,
	} {
		got := answer(s, Areas, http.StatusOK, strings.Replace(right, change[0], change[1], 1))
		if err := cmp.Or(got.Err, got.Mismatch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", change, err, want)
		}
	}
}
