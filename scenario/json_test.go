package scenario

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/go-faster/jx"

	"flashjudge/history"
)

// seatBuyer can read lists whose items are plain numbers.
func seatBuyer() *Buyer {
	return &Buyer{stage: &Stage{shape: &Shape{ItemsKey: "seat_ids", ReadItem: func(d *jx.Decoder) (history.OrderLine, error) {
		id, err := Int32(d)
		return history.OrderLine{Item: id, Count: 1}, err
	}}}}
}

func TestLawfulListsReadAlike(t *testing.T) {
	b := seatBuyer()
	want := []history.ListedOrder{{ID: b.stage.hash([]byte("a")), User: 7, Total: 30, Lines: []history.OrderLine{{Item: 5, Count: 1}}}}
	for _, body := range []string{
		`[{"id":"a","user_id":7,"seat_ids":[5],"total":30}]`,
		"\n[ {\r\n\t\"total\" : 30, \"extra\": {\"id\": [null]}, \"seat_ids\": [ 5 ], \"user_id\": 7, \"id\": \"\\u0061\" } ]\n",
	} {
		if got, err := b.readOrders([]byte(body), true, 0); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", body, got, err)
		}
	}
	for _, body := range []string{"[]", "null", "{}", " { } \n"} {
		if got, err := b.readOrders([]byte(body), true, 0); err != nil || len(got) != 0 {
			t.Errorf("%s: %+v, %v", body, got, err)
		}
	}
}

func TestWrongListsSayWhatIsWrong(t *testing.T) {
	for body, want := range map[string]string{
		``:              "expected a JSON array",
		`{"orders":[]}`: "expected a JSON array",
		`[1]`:           "expected a JSON object",
		`[] []`:         "more after the JSON",
		`[]x`:           "more after the JSON",
		`[]"`:           "more after the JSON",
		`[{"id":"a","user_id":7,"seat_ids":[5],"total":30}`:    "malformed",
		`[{"id":"a","seat_ids":[5],"total":30}]`:               `"user_id" is missing`,
		`[{"id":1,"user_id":7,"seat_ids":[5],"total":30}]`:     `"id": expected a string`,
		`[{"id":"","user_id":7,"seat_ids":[5],"total":30}]`:    `"id": expected a string that is not empty`,
		`[{"id":"a","user_id":"7","seat_ids":[5],"total":3}]`:  `"user_id": expected an integer`,
		`[{"id":"a","user_id":7,"seat_ids":[5],"total":30.5}]`: `"total": expected an integer`,
	} {
		if _, err := seatBuyer().readOrders([]byte(body), true, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func FuzzOrderLists(f *testing.F) {
	f.Add([]byte(`[{"id":"a","user_id":7,"seat_ids":[5],"total":30,"x":[{}]}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := seatBuyer().readOrders(body, true, 0); err == nil && !json.Valid(body) {
			t.Fatalf("%q is not JSON, and was accepted", body)
		}
	})
}

func FuzzIDsStayText(f *testing.F) {
	f.Add("a+b/c=?&#% \r\nX: é;")
	f.Fuzz(func(t *testing.T, id string) {
		target := string(escape(append(escape([]byte("/carts/"), id, &pathSafe), "?t="...), id, &querySafe))
		u, err := url.ParseRequestURI(target)
		if err != nil || u.Path != "/carts/"+id || u.Query().Get("t") != id || strings.Count(u.EscapedPath(), "/") != 2 {
			t.Fatalf("%q became %q (%v)", id, target, err)
		}
	})
}

func TestUsersAreSharedAsDocumented(t *testing.T) {
	for users, rush := range map[int]int{50_000: 45_000, 10_000: 5000, 4000: 2000, 7: 3} {
		if got := RushUsers(users); got != rush || RushUsers(UsersFor(rush)) < rush {
			t.Errorf("%d users give the rush %d, want %d", users, got, rush)
		}
	}
}
