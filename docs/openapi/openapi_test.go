// Package openapi tests the OpenAPI files in this folder against the drivers and the reference servers.
package openapi

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"flashjudge/api/seat/seatmap"
	"flashjudge/dataset"
	"flashjudge/reference"
	"flashjudge/reference/food"
	"flashjudge/reference/seat"
)

var apis = []struct {
	scenario *reference.Scenario
	walk     func(*walker)
}{{food.Scenario, walkFood}, {seat.Scenario, walkSeat}}

func load(t *testing.T, name string) *openapi3.T {
	t.Helper()
	file, err := openapi3.NewLoader().LoadFromFile(name + ".yaml")
	if err == nil {
		err = file.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// reply is one answer that a file documents. code and message are set for a refusal.
type reply struct{ operation, status, contentType, code, message string }

func documentedReplies(file *openapi3.T) (replies []reply) {
	for _, path := range file.Paths.Map() {
		for _, op := range path.Operations() {
			for status, response := range op.Responses.Map() {
				replies = append(replies, repliesOf(op.OperationID, status, response.Value.Content)...)
			}
		}
	}
	return replies
}

func repliesOf(operation, status string, content openapi3.Content) (replies []reply) {
	if len(content) == 0 {
		return []reply{{operation: operation, status: status}}
	}
	for contentType, media := range content {
		choices := media.Schema.Value.OneOf
		if len(choices) == 0 {
			choices = openapi3.SchemaRefs{media.Schema}
		}
		for _, choice := range choices {
			replies = append(replies, reply{operation, status, contentType, enumOf(choice, "code"), enumOf(choice, "message")})
		}
	}
	return replies
}

func enumOf(object *openapi3.SchemaRef, field string) string {
	if property := object.Value.Properties[field]; property != nil {
		return fmt.Sprint(property.Value.Enum...)
	}
	return ""
}

func wantSame(t *testing.T, inFile, inOther []string, other string) {
	t.Helper()
	for _, s := range inFile {
		if !slices.Contains(inOther, s) {
			t.Errorf("only in the file: %s", s)
		}
	}
	for _, s := range inOther {
		if !slices.Contains(inFile, s) {
			t.Errorf("only in the %s: %s", other, s)
		}
	}
}

func TestFilesMatchTheDrivers(t *testing.T) {
	pathVariable := regexp.MustCompile(`\$\w+|\{\w+\}`)
	endpoint := func(name, method, path string, hasBody bool) string {
		return fmt.Sprintf("%s: %s %s, body %t", name, method, pathVariable.ReplaceAllString(path, "*"), hasBody)
	}
	for _, api := range apis {
		t.Run(api.scenario.Name, func(t *testing.T) {
			file := load(t, api.scenario.Name)
			var inFile, inDriver []string
			for path, item := range file.Paths.Map() {
				for method, op := range item.Operations() {
					inFile = append(inFile, endpoint(op.OperationID, method, path, op.RequestBody != nil))
				}
			}
			for _, r := range documentedReplies(file) {
				if r.code == "" {
					inFile = append(inFile, r.operation+" succeeds with "+r.status)
				} else {
					inFile = append(inFile, r.status+" "+r.code+" "+r.message)
				}
			}
			for _, e := range api.scenario.API.Endpoints {
				inDriver = append(inDriver, endpoint(e.Name, e.Method, e.Path, e.Body != ""), fmt.Sprint(e.Name, " succeeds with ", e.Success))
			}
			for _, r := range api.scenario.API.Refusals {
				inDriver = append(inDriver, fmt.Sprintf("%d %s %s", r.Status, r.Code, r.Message))
			}
			wantSame(t, inFile, inDriver, "driver")
		})
	}
}

func TestReferenceGivesEveryDocumentedReply(t *testing.T) {
	for _, api := range apis {
		for _, tokenIn := range []string{openapi3.ParameterInQuery, openapi3.ParameterInHeader} {
			t.Run(api.scenario.Name+"/token in "+tokenIn, func(t *testing.T) {
				w := newWalker(t, api.scenario, tokenIn)
				api.walk(w)
				var documented []string
				for _, r := range documentedReplies(w.file) {
					documented = append(documented, fmt.Sprintf("%+v", r))
				}
				wantSame(t, documented, slices.Collect(maps.Keys(w.seen)), "walk")
			})
		}
	}
}

var users = []dataset.User{
	{ID: dataset.AdminID, Name: "root", Password: "toor"},
	{ID: 2, Name: "ann", Password: "first"},
	{ID: 3, Name: "bob", Password: "second"},
}

func walkFood(w *walker) {
	w.start(dataset.Catalog{Foods: []dataset.Food{{ID: 1, Stock: 2, Price: 7}}}, 0)
	admin, ann, bob := w.login(users[0]), w.login(users[1]), w.login(users[2])
	w.sendSharedMistakes(ann)
	newCart := func(token string) string {
		return w.send(call{step: "cart", token: token}).CartID
	}
	add := func(token, cart string, food, count int, refusal string) {
		w.send(call{step: "add", token: token, id: cart, body: fmt.Sprintf(`{"food_id":%d,"count":%d}`, food, count), refusal: refusal})
	}
	order := func(token, cart, refusal string) {
		w.send(call{step: "order", token: token, body: fmt.Sprintf(`{"cart_id":%q}`, cart), refusal: refusal})
	}

	w.send(call{step: "foods", token: ann})
	cart := newCart(ann)
	add(ann, cart, 1, 3, "")
	add(ann, cart, 1, 1, "FOOD_OUT_OF_LIMIT")
	order(ann, cart, "FOOD_OUT_OF_STOCK")
	add(ann, cart, 1, -2, "")
	add(ann, cart, 99, 1, "FOOD_NOT_FOUND")
	add(ann, "none", 1, 1, "CART_NOT_FOUND")
	add(bob, cart, 1, 1, "NOT_AUTHORIZED_TO_ACCESS_CART")
	order(ann, "none", "CART_NOT_FOUND")
	order(bob, cart, "NOT_AUTHORIZED_TO_ACCESS_CART")
	order(ann, cart, "")
	order(ann, cart, "ORDER_OUT_OF_LIMIT")
	w.listOneOrder(ann, admin)
}

func walkSeat(w *walker) {
	venue := dataset.Catalog{Areas: []dataset.Area{{ID: 1, Name: "Stalls", Price: 50,
		Seats: []dataset.Seat{{ID: 1}, {ID: 2, X: 10}, {ID: 3, X: 20}, {ID: 4, X: 30}, {ID: 5, X: 40}}}}}
	w.start(venue, time.Hour)
	admin, ann, bob := w.login(users[0]), w.login(users[1]), w.login(users[2])
	w.sendSharedMistakes(ann)
	hold := func(token, seats, refusal string) string {
		return w.send(call{step: "hold", token: token, body: `{"seat_ids":[` + seats + `]}`, refusal: refusal,
			invalid: refusal == "SEAT_OUT_OF_LIMIT"}).HoldID
	}
	release := func(token, id, refusal string) {
		w.send(call{step: "release", token: token, id: id, refusal: refusal})
	}
	order := func(token, id, refusal string) {
		w.send(call{step: "order", token: token, body: fmt.Sprintf(`{"hold_id":%q}`, id), refusal: refusal})
	}

	id := hold(ann, "1,2,3,4", "")
	hold(bob, "4,5", "SEAT_TAKEN")
	hold(bob, "99", "SEAT_NOT_FOUND")
	hold(bob, "", "SEAT_OUT_OF_LIMIT")
	hold(bob, "1,2,3,4,5", "SEAT_OUT_OF_LIMIT")
	release(bob, id, "NOT_AUTHORIZED_TO_ACCESS_HOLD")
	order(bob, id, "NOT_AUTHORIZED_TO_ACCESS_HOLD")
	release(ann, id, "")
	release(ann, id, "HOLD_NOT_FOUND")
	order(ann, "none", "HOLD_NOT_FOUND")
	order(ann, hold(ann, "1,2", ""), "")
	order(ann, hold(ann, "3", ""), "ORDER_OUT_OF_LIMIT")
	w.listOneOrder(ann, admin)

	// The maps now have seats in all three states.
	w.send(call{step: "areas", token: ann})
	w.send(call{step: "map", token: ann, id: "99", refusal: "AREA_NOT_FOUND"})
	w.send(call{step: "map", token: ann, id: "1", header: http.Header{"Accept": {"application/json"}}})
	if _, err := seatmap.Decode(w.send(call{step: "map", token: ann, id: "1"}).body); err != nil {
		w.t.Errorf("the binary map: %v", err)
	}

	// Expiry has a server of its own, so that no hold above depends on how fast the test runs.
	const shortHold = 5 * time.Millisecond
	w.start(venue, shortHold)
	ann = w.login(users[1])
	id = hold(ann, "1", "")
	time.Sleep(4 * shortHold)
	order(ann, id, "HOLD_EXPIRED")
}
