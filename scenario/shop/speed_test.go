package shop_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"flashjudge/api/apifile"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
	"flashjudge/scenario/shop"
)

// BenchmarkRushPurchase measures one buyer of the rush. The server's own allocations are counted too.
func BenchmarkRushPurchase(b *testing.B) {
	const text = `
items: [{id: a, stock: 1000000000}]
buy: [{post: "/buy/{{item.id}}?user={{n}}", ok: {status: 200}}]`
	file, err := apifile.Parse("shop.yaml", []byte(text), nil)
	if err != nil {
		b.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	run, err := scenario.NewRun(scenario.Config{
		Scenario: shop.NewScenario(file), Data: shop.Data(file),
		Settings: history.Settings{Targets: []string{server.URL}, Concurrency: 20, Timeout: time.Minute, ReuseConnections: true},
	})
	if err != nil {
		b.Fatal(err)
	}
	if _, err := run.RunPreflight(b.Context()); err != nil {
		b.Fatal(err)
	}
	plan := run.Plan(nil)
	plan.Duration = time.Hour
	plan.Users = make([]dataset.User, b.N)
	for i := range plan.Users {
		plan.Users[i].ID = int32(i + 1)
	}
	b.ReportAllocs()
	b.ResetTimer()
	if _, err := run.Rush(b.Context(), plan); err != nil {
		b.Fatal(err)
	}
}
