package seat

import (
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

func TestASeatWithAnUnknownHoldComesBackUnlessItMayBeSold(t *testing.T) {
	settings := history.Settings{Targets: []string{"http://127.0.0.1:1"}, Timeout: 3 * time.Second, Hold: 5 * time.Second}
	catalog := dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: 1000}).Catalog
	env, err := buyer.NewEnv(buyer.Setup{Settings: settings, Catalog: catalog}, Scenario.NewDriver)
	if err != nil {
		t.Fatal(err)
	}
	l := newTracker(env, newVenue(catalog.Areas, never))
	seats := l.venue.heldBack
	env.Recorder.AddOps([]history.Op{
		{Kind: history.Reserve, Reason: history.Reset, Args: history.Args{seats[0]}, End: env.Now()},
		{Kind: history.Reserve, Reason: history.Timeout, Args: history.Args{seats[1]}},
		{Kind: history.Order, Reason: history.Reset, Args: history.Args{seats[2]}},
	})
	if enough, short, hopeless := l.timeUntilFree(len(seats)-3), l.timeUntilFree(len(seats)-2), l.timeUntilFree(len(seats)-1); enough != 0 || short <= 0 || hopeless != 0 {
		t.Fatalf("waits: %v with enough seats, %v for the one with an unknown hold, %v for those that are gone", enough, short, hopeless)
	}
	var total time.Duration
	for range 10 {
		total += l.timeUntilFree(len(seats) - 2)
	}
	if total > maxTotalWait {
		t.Fatalf("waited %v in all", total)
	}
}
