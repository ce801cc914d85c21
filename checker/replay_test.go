package checker_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	foodapi "flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/checker/food"
	"flashjudge/checker/seat"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/testenv"
	"flashjudge/scenario/forge"
)

// shellText makes a file if a shell ever evaluates it.
const shellText = `'"$(>made)` + "`>made`" + `;>made;[1-2]{a,b}\`

// replayed runs a finding's replay through sh against a mock, and returns the requests that arrived.
func replayed(t *testing.T, sale *checker.Sale, h *history.History) []string {
	t.Helper()
	testenv.Program(t, "curl")
	testenv.Program(t, "jq")
	var mu sync.Mutex
	var got []string
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		line := fmt.Sprintf("%s %s %s %s", r.Method, strings.TrimPrefix(r.URL.Path, "/"+shellText), r.Header.Get("Access-Token"), body)
		got = append(got, strings.Join(strings.Fields(line), " "))
		fmt.Fprintf(w, `{"access_token":"t%d","cart_id":"$(>made)\"%[1]d","hold_id":"h%[1]d"}`, len(got))
	}))
	defer mock.Close()

	h.Settings.Targets = []string{mock.URL + "/" + shellText}
	sh := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-euc", strings.Join(checker.Check(h, sale).Findings[0].Replay, "\n"))
	sh.Dir = t.TempDir()
	sh.Env = []string{"PATH=" + os.Getenv("PATH"), "NAME=ann", `PASSWORD=a "b\`, "SECOND_NAME=bob", "SECOND_PASSWORD=b",
		"ADMIN_NAME=root", "ADMIN_PASSWORD=toor", "OTHERS_SECRET=theirs"}
	if out, err := sh.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if made, _ := os.ReadDir(sh.Dir); len(made) > 0 {
		t.Fatal("the shell evaluated text from the history or the server")
	}
	mu.Lock()
	defer mu.Unlock()
	return got
}

func TestReplaySendsTheSameWrongPassword(t *testing.T) {
	for miss, password := range forge.Passwords(dataset.User{Name: "ann", Password: `a "b\`}, "theirs") {
		h := checkertest.New(foodapi.API, dataset.Catalog{}).Play("checks; 2 login").History
		h.Ops[0].Probe, h.Ops[0].Args = history.BadLogin, h.Ops[0].Args.WithNearMiss(miss)
		want := strings.Join(strings.Fields(fmt.Sprintf(`POST /login {"username":"ann","password":%q}`, password)), " ")
		if got := replayed(t, food.Sale, h); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %q", miss, got, want)
		}
	}
}

func TestReplayRepeatsTheSessions(t *testing.T) {
	const ann, bob = `POST /login {"username":"ann","password":"a \"b\\"}`, `POST /login {"username":"bob","password":"b"}`
	for name, c := range map[string]struct {
		sale   *checker.Sale
		script string
		want   []string
	}{
		"the latest session, and the list": {food.Sale,
			"checks; 2 login; 2 cart#1; exploration; 2 login; 2 cart#2; 2 add#2 1 1; 2 order#2 =A; 2 add#2 1 2; wait -400ms; list 2:A:1x3",
			[]string{ann, "POST /carts t1", `PATCH /carts/$(>made)"2 t1 {"food_id":1,"count":1}`, `POST /orders t1 {"cart_id":"$(>made)\"2"}`,
				`PATCH /carts/$(>made)"2 t1 {"food_id":1,"count":2}`, `POST /login {"username":"root","password":"toor"}`, "GET /admin/orders t6"}},
		"probes": {food.Sale, "checks; 2 login; 2 order 1 malformed MALFORMED_JSON; 2 foods forged",
			[]string{ann, "POST /orders t1 not a json request", "GET /foods forged"}},
		"another's hold": {seat.Sale, "checks; 2 login; 3 login; 2 hold#1 1 2; 3 release#1 foreign:2",
			[]string{ann, bob, `POST /holds t1 {"seat_ids":[1,2]}`, "DELETE /holds/h3 t2"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := replayed(t, c.sale, playIn(c.sale, c.script)); !slices.Equal(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestReplayWaitsAsTheBuyerDid(t *testing.T) {
	replay := check("checks; 2 login; 2 add#1 1 1; 2 order#1 =A; wait 1100ms; 2 orders").Findings[0].Replay
	if replay[len(replay)-2] != "sleep 2" {
		t.Error(strings.Join(replay, "\n"))
	}
}

func TestReplayReachesOneAddressOfAName(t *testing.T) {
	testenv.Program(t, "curl")
	testenv.Program(t, "jq")
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token":"t","asked":%q}`, r.Host+r.URL.Path)
	}))
	defer mock.Close()
	h := play("checks; 2 login; 2 foods forged")
	h.Settings.Targets, h.Settings.NamedURLs = []string{mock.URL + "/api"}, map[int]string{0: "http://shop.test/api"}
	sh := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-euc", strings.Join(checker.Check(h, food.Sale).Findings[0].Replay, "\n"))
	sh.Env = []string{"PATH=" + os.Getenv("PATH"), "NAME=ann", "PASSWORD=a"}
	if out, err := sh.CombinedOutput(); err != nil || !strings.Contains(string(out), "shop.test/api/foods") {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestNoReplayOfLoadOrARace(t *testing.T) {
	for _, script := range []string{"2 login; 2 foods forged", "races; 2 login; 2 add#1 1 2; & 2 add#1 1 2"} {
		if replay := check(script).Findings[0].Replay; replay != nil {
			t.Errorf("%s: %q", script, replay)
		}
	}
}

// editAPI gives a history its own copy of the API, with some changes.
func editAPI(h *history.History, edit func(*history.API)) *history.History {
	h.API = new(*h.API)
	h.API.Endpoints = slices.Clone(h.API.Endpoints)
	edit(h.API)
	return h
}

func TestReplayTreatsTheAPIDescriptionAsText(t *testing.T) {
	const text = "'\"`>made`;>made;\\(env)"
	h := editAPI(play("checks; 2 login; 2 cart#1; 2 add#1 1 1; 2 add#1 1 1 forged"), func(api *history.API) {
		api.ReservationNoun = "\n>made\n" + shellText
		login, cart, add := api.Endpoint(foodapi.Login), api.Endpoint(foodapi.Cart), api.Endpoint(foodapi.Add)
		login.Body = "@" + text + "$name"
		cart.IDField = shellText
		add.Path = "/" + text + "/$reservation"
		add.Body = "$item\x00" + text + "\x00"
	})
	want := []string{"POST /login @" + text + `"ann"`, "POST /carts t1", "PATCH /" + text + "/null t1 1" + text, "PATCH /" + text + "/null forged 1" + text}
	if got := replayed(t, food.Sale, h); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestNoReplayOfADescriptionThatCurlWouldMisread(t *testing.T) {
	for name, edit := range map[string]func(*history.API){
		"a method with shell syntax": func(api *history.API) { api.Endpoint(foodapi.Login).Method = "GET;>made" },
		"a header that names a file": func(api *history.API) { api.TokenHeader = "@file" },
		"a path that names a host":   func(api *history.API) { api.Endpoint(foodapi.Login).Path = "@other.test/" },
	} {
		if replay := checker.Check(editAPI(play("checks; 2 login; 2 foods forged"), edit), food.Sale).Findings[0].Replay; replay != nil {
			t.Errorf("%s: %q", name, replay)
		}
	}
}
