package wire

// BadBody is a request body that every endpoint with a body must refuse.
type BadBody struct {
	Text    string
	Refusal Refusal
}

// BadBodies are sent by the functional checks. Histories store an index into them, and into
// OddBodies, so new ones go last.
var BadBodies = []BadBody{
	{"", EmptyRequest},
	{"not a json request", MalformedJSON},
	{"username=someone&password=something", MalformedJSON},
}

// OddBodies are JSON, but not what any endpoint asks for. The APIs leave the answer open.
var OddBodies = []string{
	`{}`,
	`[]`,
	`null`,
	`{"username":1,"password":2,"food_id":"1","count":"1","cart_id":1,"seat_ids":"1","hold_id":1}`,
	`{"username":null,"password":null,"food_id":null,"count":null,"cart_id":null,"seat_ids":null,"hold_id":null}`,
	`{"username":"","password":"","food_id":1.5,"count":0.5,"cart_id":"","seat_ids":[0.5],"hold_id":""}`,
}
