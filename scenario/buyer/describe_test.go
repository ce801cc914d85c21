package buyer

import (
	"net/http"
	"strings"
	"testing"

	"flashjudge/api"
	"flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/scenario/scrub"
)

// loggedIn returns a buyer who has the token, and has sent no request.
func loggedIn(t *testing.T, token string) *Buyer {
	t.Helper()
	env, err := NewEnv(Setup{Settings: history.Settings{Targets: []string{"http://timeout"}}}, food.NewDriver)
	if err != nil {
		t.Fatal(err)
	}
	env.Admin = dataset.User{ID: 1, Name: "timeout", Password: `a"b`}
	b := env.AdminOn(0)
	reply := &engine.Reply{Status: http.StatusOK, Body: []byte(`{"user_id":1,"username":"timeout","access_token":"` + token + `"}`)}
	if result := b.Session.Result(&api.Call{Step: food.Login}, reply); result.Reason != 0 {
		t.Fatal(result.Err)
	}
	return b
}

// scrubbed returns text as it is stored, in a run where someone's password is "timeout".
func scrubbed(b *Buyer, text string) string {
	h := &history.History{Notes: []string{text}}
	scrub.History(h, scrub.Passwords([]dataset.User{{Password: "timeout"}}), b.env.HashID)
	return h.Notes[0]
}

func TestTheExcerptLimitLeavesNoPartOfASecret(t *testing.T) {
	// Hiding a long token makes the excerpt so short that its cut end would be seen.
	token := strings.Repeat("a long token ", 100) + "ends"
	b := loggedIn(t, token)
	reply := &engine.Reply{Status: http.StatusInternalServerError, Body: []byte(strings.Repeat(token+",", 4))}
	got := scrubbed(b, b.describeReply(&history.Op{Kind: history.Order, Reason: history.BadStatus}, reply, api.Result{}, nil))
	if got != "500 <secret>,<secret>,<secret>,<secret>" {
		t.Errorf("got %q", got)
	}
}

func TestARequestLosesOnlyItsSecrets(t *testing.T) {
	const token = "token-of-someone"
	b := loggedIn(t, token)
	for want, call := range map[string]api.Call{
		`POST http://timeout/login {"username":"timeout","password":"<secret>"}`: {Step: food.Login},
		"POST http://timeout/login password=something":                           {Step: food.Login, Body: new("password=something")},
		`PATCH http://timeout/carts/7.<secret> {"food_id":4,"count":1} (a valid token in the query)`: {
			Step: food.Add, Reservation: "7." + token[:10], Items: []int32{4}, Count: 1,
		},
		`POST http://timeout/orders {"cart_id":"7.<secret>"} (a valid token in the query)`: {Step: food.Order, Reservation: "7." + token},
	} {
		b.call = call
		if got := scrubbed(b, b.describeRequest(&history.Op{Step: call.Step, Kind: food.API.Endpoint(call.Step).Kind})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALoginsReplyKeepsOnlyItsShape(t *testing.T) {
	got := maskValues(`{"user_id":7,"session":"abc","token":12345678901234567,"cut":"de`)
	if got != `{"user_id":7,"session":"…","token":…,"cut":"…"` {
		t.Errorf("masked as %s", got)
	}
}
