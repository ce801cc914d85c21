package contest

import (
	"encoding/json"
	"hash/crc32"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/history"
)

// parseList reads a list whose orders have plain numbers under "item_ids".
func parseList(body []byte) ([]history.ListedOrder, error) {
	format := LineFormat{Key: "item_ids", Read: func(d *jx.Decoder) (history.OrderLine, error) {
		id, err := Int32(d)
		return history.OrderLine{Item: id, Count: 1}, err
	}}
	hash := func(id []byte) uint64 { return uint64(crc32.ChecksumIEEE(id)) }
	s := NewDriver(&history.API{}, format, api.Options{HashID: hash}).BaseSession()
	return s.parseOrders(body, true, 0)
}

func TestValidListsReadAlike(t *testing.T) {
	want := []history.ListedOrder{{ID: uint64(crc32.ChecksumIEEE([]byte("a"))), User: 7, Total: 30, Lines: []history.OrderLine{{Item: 5, Count: 1}}}}
	for _, body := range []string{
		`[{"id":"a","user_id":7,"item_ids":[5],"total":30}]`,
		"\n[ {\r\n\t\"total\" : 30, \"extra\": {\"id\": [null]}, \"item_ids\": [ 5 ], \"user_id\": 7, \"id\": \"\\u0061\" } ]\n",
	} {
		if got, err := parseList([]byte(body)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", body, got, err)
		}
	}
	for _, body := range []string{"[]", "null", "{}", " { } \n"} {
		if got, err := parseList([]byte(body)); err != nil || len(got) != 0 {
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
		`[{"id":"a","user_id":7,"item_ids":[5],"total":30}`:    "malformed",
		`[{"id":"a","item_ids":[5],"total":30}]`:               `"user_id" is missing`,
		`[{"id":1,"user_id":7,"item_ids":[5],"total":30}]`:     `"id": expected a string`,
		`[{"id":"","user_id":7,"item_ids":[5],"total":30}]`:    `"id": expected a string that is not empty`,
		`[{"id":"a","user_id":"7","item_ids":[5],"total":3}]`:  `"user_id": expected an integer`,
		`[{"id":"a","user_id":7,"item_ids":[5],"total":30.5}]`: `"total": expected an integer`,
	} {
		if _, err := parseList([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
}

func FuzzOrderLists(f *testing.F) {
	f.Add([]byte(`[{"id":"a","user_id":7,"item_ids":[5],"total":30,"x":[{}]}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := parseList(body); err == nil && !json.Valid(body) {
			t.Fatalf("%q is not JSON, and was accepted", body)
		}
	})
}

func FuzzIDsStayText(f *testing.F) {
	f.Add("a+b/c=?&#% \r\nX: é;")
	f.Fuzz(func(t *testing.T, id string) {
		target := string(appendEscaped(append(appendEscaped([]byte("/carts/"), id, &pathSafe), "?t="...), id, &querySafe))
		u, err := url.ParseRequestURI(target)
		if err != nil || u.Path != "/carts/"+id || u.Query().Get("t") != id || strings.Count(u.EscapedPath(), "/") != 2 {
			t.Fatalf("%q became %q (%v)", id, target, err)
		}
	})
}
