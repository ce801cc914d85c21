package seat

import (
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/internal/wire"
	"flashjudge/scenario"
)

func TestASeatInDoubtComesBackUnlessItMayBeSold(t *testing.T) {
	settings := history.Settings{Targets: []string{"http://127.0.0.1:1"}, Timeout: 3 * time.Second, Hold: 5 * time.Second}
	goods := dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 2, Seats: 1000}).Goods
	stage, err := scenario.NewStage(scenario.Setup{Settings: settings, Goods: goods}, New)
	if err != nil {
		t.Fatal(err)
	}
	l := stage.Sale().(*sale).ledger
	kept := l.venue.kept
	stage.Recorder.Add([]history.Op{
		{Step: wire.Hold, Failure: history.Reset, Args: [4]int32{kept[0]}, End: stage.Now()},
		{Step: wire.Hold, Failure: history.Timeout, Args: [4]int32{kept[1]}},
		{Step: wire.Order, Failure: history.Reset, Args: [4]int32{kept[2]}},
	})
	if enough, short, hopeless := l.lull(len(kept)-3), l.lull(len(kept)-2), l.lull(len(kept)-1); enough != 0 || short <= 0 || hopeless != 0 {
		t.Fatalf("waits: %v with enough seats, %v for the one in doubt, %v for those that are gone", enough, short, hopeless)
	}
	var total time.Duration
	for range 10 {
		total += l.lull(len(kept) - 2)
	}
	if total > mostLull {
		t.Fatalf("waited %v in all", total)
	}
}
