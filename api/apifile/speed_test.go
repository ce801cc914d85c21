package apifile

import (
	"testing"

	"flashjudge/api"
	"flashjudge/api/food"
	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/history"
)

// foodPurchase returns a function that logs in and buys from the food API, with replies from memory.
func foodPurchase(t testing.TB, driver api.Driver, steps [4]history.Step) func() {
	const cart = "0123456789abcdef0123456789abcdef"
	headers := []string{"Date:Sat, 02 Jan 2027 16:00:00 GMT", "Content-Type:application/json", "Content-Length:44"}
	replies := [4]*engine.Reply{
		replyOf(200, `{"user_id":1234,"username":"robot1234","access_token":"fedcba9876543210fedcba9876543210"}`, headers...),
		replyOf(200, `{"cart_id":"`+cart+`"}`, headers...),
		replyOf(204, ``, headers[0]),
		replyOf(200, `{"id":"00112233445566778899aabbccddeeff"}`, headers...),
	}
	var calls [4]api.Call
	for i, step := range steps {
		calls[i] = api.Call{Step: step, Reservation: cart, Items: []int32{2}, Count: 1, TokenInHeader: true}
	}
	s, r := driver.NewSession(), new(engine.Request)
	return func() {
		s.Reset(dataset.User{ID: 1234, Name: "robot1234", Password: "secret1234"})
		for i := range calls {
			s.Request(&calls[i], r)
			if result := s.Result(&calls[i], replies[i]); result.Reason != 0 {
				t.Fatalf("step %d: %+v", i, result)
			}
		}
	}
}

func filePurchase(t testing.TB) func() {
	return foodPurchase(t, parse(t, example(t, "food.yaml")).NewDriver(), [4]history.Step{0, 1, 2, 3})
}

func TestAPurchaseAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(100, filePurchase(t)); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// BenchmarkPurchase compares the drivers alone, with no engine or network.
func BenchmarkPurchase(b *testing.B) {
	run := func(b *testing.B, purchase func()) {
		b.ReportAllocs()
		for b.Loop() {
			purchase()
		}
	}
	b.Run("built-in", func(b *testing.B) {
		run(b, foodPurchase(b, food.NewDriver(api.Options{Nodes: 1}), [4]history.Step{food.Login, food.Cart, food.Add, food.Order}))
	})
	b.Run("file", func(b *testing.B) { run(b, filePurchase(b)) })
}
