package buyer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"flashjudge/api"
	"flashjudge/api/apifile"
	"flashjudge/dataset"
	"flashjudge/history"
)

func TestARedirectIsFollowedWithinOneOp(t *testing.T) {
	auth := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Set-Cookie", "sid=1") }))
	defer auth.Close()
	var shop *httptest.Server
	shop = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/buy/2":
			_ = shop.Listener.Close() // so the next request cannot be sent
			w.Header().Set("Connection", "close")
			fallthrough
		case "/buy/1":
			http.Redirect(w, r, "/done", http.StatusSeeOther)
		default:
			fmt.Fprint(w, r.Header.Get("Cookie"))
		}
	}))
	defer shop.Close()
	file, err := apifile.Parse("shop.yaml", []byte(`
items: [{id: 1, stock: 1}, {id: 2, stock: 1}]
login: {post: "`+auth.URL+`/login"}
buy: {post: "/buy/{{item.id}}", follow: true, ok: {status: 200}, capture: {order: regex sid=.}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	env, err := NewEnv(Setup{Settings: history.Settings{Targets: []string{shop.URL}, Timeout: time.Minute}}, file.NewDriver().Bind)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := env.Engine.Targets[0].Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	if err := env.ConnectHosts(t.Context()); err != nil {
		t.Fatal(err)
	}
	env.Admin = dataset.User{ID: 1}
	b := env.AdminOn(0)
	b.Send(api.Call{Step: file.Login[0]}, nil)
	if op, result := b.Send(api.Call{Step: file.Buy[0], Items: []int32{1}}, nil); !op.OK() || string(result.ID) != "sid=1" || len(b.Ops()) != 2 {
		t.Errorf("%+v, %+v", b.Ops(), result)
	}
	if op, _ := b.Send(api.Call{Step: file.Buy[0], Items: []int32{2}}, nil); op.Outcome() != history.Unknown {
		t.Errorf("%+v", op)
	}
}
